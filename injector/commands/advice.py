"""The next command to run, spelt so that it works from where the user stands."""

import os
import shutil
from pathlib import Path

from yoloinject.api.injecting import Injection
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.locate import import_name, nearby_package
from yoloinject.commands.printing import say, warn
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.interpreter import find_python, imported_copy, install_command, is_shadowed


def in_notebook() -> bool:
    """Tell whether a notebook has started this command. There, `pip install -e` breaks the running kernel."""
    return not {"JPY_PARENT_PID", "COLAB_RELEASE_TAG", "KAGGLE_KERNEL_RUN_TYPE"}.isdisjoint(os.environ)


def notebook_advice(package: Path) -> str:
    target = "" if _is_nearby(package) else repr(shown(package))
    return f"In Python, before you import ultralytics: from yoloinject import Project; Project({target}).use()"


def our_command(name: str, package: Path, python: Path, *words: object) -> str:
    """Spell a yoloinject command, with --target and --python only where they would not be found."""
    options = [] if _is_nearby(package) else ["--target", shown(package)]
    options += [] if python == find_python(None) else ["--python", str(python)]
    return command_line("yoloinject", name, *options, *words)


def train_command(package: Path, python: Path, task: str, *settings: str) -> str:
    """Spell `yolo train`. It stands alone only if the `yolo` that the shell finds imports this checkout."""
    takes_words = any((package / folder).is_dir() for folder in ("cfg", "yolo/cfg"))
    mode = ["train"] if takes_words else [f"task={task}", "mode=train"]  # the first releases take only settings
    script = shutil.which("yolo")
    beside = script and python.parent in Path(script).parents[:2]  # Windows keeps scripts one folder below python
    if beside and package.name == "ultralytics" and imported_copy(python) == package:
        return command_line("yolo", *mode, *settings)
    return our_command("run", package, python, "yolo", *mode, *settings)


def pip_command(package: Path, python: Path) -> str:
    """Spell the command after which the user's Python imports this checkout from any folder."""
    if python == find_python(None):
        return command_line("pip", "install", "-e", package.parent)
    return install_command(python, "-e", str(package.parent))


def warn_if_shadowed(package: Path, python: Path) -> None:
    name = import_name(package)
    if is_shadowed(python, name):
        warn(
            f"Python started in this folder takes {Path(name).resolve()} for the package, and fails with an "
            f"ImportError. Work from inside it, or put `{our_command('run', package, python)}` before your commands."
        )


def explain_copy(package: Path, python: Path) -> None:
    """If the user's Python would not import this checkout, say so, and how to fix that."""
    warn_if_shadowed(package, python)
    imported = imported_copy(python, import_name(package))
    if imported == package:
        return
    say(f"Your Python {f'imports {imported}, not' if imported else 'does not find'} this checkout, {package}.")
    if in_notebook():
        fix = notebook_advice(package)
    elif any((package.parent / name).is_file() for name in ("pyproject.toml", "setup.py")):
        fix = f"To fix this permanently: {pip_command(package, python)}"
    else:
        fix = "To fix this permanently: `pip install -e` on a full checkout (`yoloinject init` makes one)"
    say(f"Put `{our_command('run', package, python)}` before your commands. {fix}")


def explain_copy_once(done: Injection, python: Path) -> None:
    """Explain it with a checkout's first modules. After that, every command that we print starts in the right way."""
    created = {change.path for change in done.changes if change.before is None}
    checkout = Checkout(done.package)
    if created and all(checkout.injected_path(key) in created for key in checkout.injected_keys):
        explain_copy(done.package, python)


def _is_nearby(package: Path) -> bool:
    try:
        return nearby_package() == package
    except Refusal:  # there are several
        return False
