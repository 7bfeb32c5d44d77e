"""Find the package folder that the user means. A package is any folder that holds `nn/tasks.py`."""

from pathlib import Path

from yoloinject.errors import Refusal

CURE = "`yoloinject init` makes one from the installed ultralytics."


def is_package(folder: Path) -> bool:
    return (folder / "nn" / "tasks.py").is_file()


def is_installed(package: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(package.parts)


def named_package(target: Path) -> Path:
    """Return the package at, or up to two folders below, a path given as --target."""
    package = _usual_package(target.resolve()) or _package_below(target.resolve(), "*", "*/*")
    if not package:
        raise Refusal(f"{target} is not an ultralytics checkout: it holds no nn/tasks.py", CURE)
    return package


def nearby_package() -> Path | None:
    """Return the checkout in or above the current folder. An installed copy is never picked unasked."""
    here = Path.cwd().resolve()
    for folder in (here, *here.parents):
        package = _usual_package(folder)
        if not package and (folder == here or (folder / ".git").exists()):
            package = _package_below(folder, "*")  # under another name: only where it cannot be a mere neighbour
        if package and not is_installed(package):
            return package
    package = _package_below(here, "*/ultralytics")  # a clone here under another name, such as ultralytics-main
    return package if package and not is_installed(package) else None


def import_name(package: Path) -> str:
    """Return the name that the package is imported by. A repository that is itself the package may have any name."""
    return package.name if package.name.isidentifier() else "ultralytics"


def importable_name(package: Path) -> str:
    if not package.name.isidentifier():
        raise Refusal(f"Python cannot import a folder called {package.name!r}", "Rename it to ultralytics.")
    return package.name


def _usual_package(folder: Path) -> Path | None:
    candidates = (folder, folder / "ultralytics", folder / "ultralytics" / "ultralytics")
    return next((candidate.resolve() for candidate in candidates if is_package(candidate)), None)


def _package_below(folder: Path, *patterns: str) -> Path | None:
    for pattern in patterns:
        found = sorted(path.parents[1] for path in folder.glob(f"{pattern}/nn/tasks.py"))
        if len(found) > 1:
            raise Refusal(f"{folder} holds several checkouts: {', '.join(map(str, found))}", "Name one with --target.")
        if found:
            return found[0].resolve()
    return None
