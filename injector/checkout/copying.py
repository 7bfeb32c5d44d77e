"""Make a checkout of one's own from an installed ultralytics."""

import hashlib
import json
import re
import shutil
import tempfile
from importlib.metadata import distributions
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.locate import is_package
from yoloinject.errors import Refusal
from yoloinject.interpreter import imported_copy
from yoloinject.templates import render

CLUTTER = {"__pycache__", ".ipynb_checkpoints", ".DS_Store", "Thumbs.db"}
WRITTEN_BY_INIT = b"# Written by `yoloinject init`"  # how its pyproject.toml begins
CHECKSUMS = "ultralytics-checksums.json"  # of the copy as it was made, by which an upgrade finds the user's edits


def installed_package(python: Path) -> Path:
    """Return the release that pip installed. A checkout in front of it, as after `use()`, is passed over."""
    passed: list[Path] = []
    while (package := imported_copy(python, without=passed)) and _is_worked_on(package):
        if package.parent in passed:
            raise Refusal(
                f"{python} imports {package}, which is a checkout with changes, and not a release",
                "Run `pip install --force-reinstall --no-deps ultralytics` first.",
            )
        passed.append(package.parent)
    if not package or not is_package(package):
        raise Refusal(
            f"{python} has no ultralytics to copy", 'Run `pip install ultralytics`, or `pip install ".[run]"`.'
        )
    return package


def made_by_init(package: Path) -> bool:
    project = package.parent / "pyproject.toml"
    return project.is_file() and WRITTEN_BY_INIT in project.read_bytes()


def _is_worked_on(package: Path) -> bool:
    return made_by_init(package) or (is_package(package) and bool(Checkout(package).traces))


def copy_installed(source: Path, root: Path) -> Path:
    """Copy the package into a new project folder that `pip install -e` accepts, and return the new package."""
    if is_package(root) or is_package(root / "ultralytics"):
        raise Refusal(
            f"{root} is a checkout already",
            "Use it as it is, with `yoloinject add`. For a second copy, give the name of a new folder.",
        )
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise Refusal(f"{root} exists and is not an empty folder", "Give the name of a new one.")
    installed = next(iter(distributions(name="ultralytics", path=[str(source.parent)])), None)
    version = installed.version if installed else Checkout(source).version
    project = render(
        "pyproject.toml",
        version=version if re.fullmatch(r"\d[\w.+]*", version) else "0",
        dependencies=[line for line in (installed and installed.requires) or [] if "extra ==" not in line],
        scripts=installed.entry_points.select(group="console_scripts") if installed else [],
    )
    root.parent.mkdir(parents=True, exist_ok=True)
    # Built aside and then moved, so that a failure leaves no half of a checkout.
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".yoloinject-") as scratch:
        built = Path(scratch, "project")
        for file in source.rglob("*"):
            if file.is_file() and "__pycache__" not in file.parts:
                copy = built / "ultralytics" / file.relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)  # without its mode: an installed copy may be read-only
        (built / "pyproject.toml").write_text(project, encoding="utf-8")
        sums = checksums(Checkout(built / "ultralytics"))
        (built / CHECKSUMS).write_text(json.dumps(sums, indent=0), encoding="ascii")
        if licence := installed and (installed.read_text("licenses/LICENSE") or installed.read_text("LICENSE")):
            (built / "LICENSE").write_text(licence, encoding="utf-8")
        root.mkdir(exist_ok=True)
        for part in sorted(built.iterdir()):
            part.rename(root / part.name)
    return root.resolve() / "ultralytics"


def checksums(checkout: Checkout) -> dict[str, str]:
    """Return a checksum of each file that `init` writes. Line ends do not count: git may change them."""
    root, sums = checkout.package.parent, {}
    for path in (root / "pyproject.toml", *sorted(checkout.package.rglob("*"))):
        name = path.relative_to(root)
        if not CLUTTER.intersection(name.parts) and (data := checkout.files.read(path)) is not None:
            sums[name.as_posix()] = hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()
    return sums
