"""The next command to run, spelt so that it works from where the user stands."""

import contextlib
import os
import shutil
from pathlib import Path

from yoloinject.api.injecting import Injection
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.locate import import_name, nearby_package
from yoloinject.commands.printing import say, warn
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.interpreter import find_python, imported_copy, is_shadowed

NOTEBOOK_ADVICE = "In Python, before you import ultralytics: from yoloinject import Project; Project().use()"


def in_notebook() -> bool:
    """Tell whether a notebook has started this command. There, `pip install -e` breaks the running kernel."""
    return not {"JPY_PARENT_PID", "COLAB_RELEASE_TAG", "KAGGLE_KERNEL_RUN_TYPE"}.isdisjoint(os.environ)


def our_command(name: str, package: Path, python: Path, *words: object) -> str:
    """Spell a yoloinject command, with --target and --python only where they would not be found."""
    nearby = None
    with contextlib.suppress(Refusal):
        nearby = nearby_package()
    options = [] if nearby == package else ["--target", shown(package)]
    options += [] if python == find_python(None) else ["--python", str(python)]
    return command_line("yoloinject", name, *options, *words)


def yolo_command(package: Path, python: Path, *words: object) -> str:
    """Spell a `yolo` command. It stands alone only if the `yolo` that the shell finds imports this checkout."""
    script = shutil.which("yolo")
    beside = script and python.parent in Path(script).parents[:2]  # Windows keeps scripts one folder below python
    if beside and package.name == "ultralytics" and imported_copy(python) == package:
        return command_line("yolo", *words)
    return our_command("run", package, python, "yolo", *words)


def other_copy(package: Path, python: Path) -> str:
    """Return a sentence if the user's Python would not import this checkout."""
    name = import_name(package)
    if is_shadowed(python, name):
        warn(
            f"Python started in this folder takes {Path(name).resolve()} for the package, and fails with an "
            "ImportError. Work from inside it, or put `yoloinject run` before your commands."
        )
    imported = imported_copy(python, name)
    if imported == package:
        return ""
    return f"Your Python {f'imports {imported}, not' if imported else 'does not find'} this checkout, {package}."


def explain_copy(package: Path, python: Path) -> None:
    """If the user's Python would not import this checkout, say so, and how to fix that."""
    if not (problem := other_copy(package, python)):
        return
    say(problem)
    if in_notebook():
        say(f"Put `yoloinject run` before your commands. {NOTEBOOK_ADVICE}")
        return
    installable = any((package.parent / name).is_file() for name in ("pyproject.toml", "setup.py"))
    install = command_line("pip", "install", "-e", package.parent)
    if python != find_python(None):
        install = f"{command_line(python, '-m')} {install}"
    permanent = install if installable else "`pip install -e` on a full checkout (`yoloinject init` makes one)"
    say(f"Put `yoloinject run` before your commands. To fix this permanently: {permanent}")


def explain_copy_once(done: Injection, python: Path) -> None:
    """Explain it with a checkout's first modules. After that, every command that we print starts in the right way."""
    created = {change.path for change in done.changes if change.before is None}
    checkout = Checkout(done.package)
    if created and all(checkout.injected_path(key) in created for key in checkout.injected_keys):
        explain_copy(done.package, python)
