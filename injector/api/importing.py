"""`Project.use`: make this process, and those that it starts, import a checkout."""

import importlib
import os
import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from pathlib import Path
from types import ModuleType

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.locate import importable_name
from yoloinject.errors import Refusal

RESTART = "Restart Python (in a notebook, the kernel or the session)"


def use(checkout: Checkout) -> None:
    package, name = checkout.package, importable_name(checkout.package)
    if name in sys.modules and not is_imported(package):
        other = getattr(sys.modules[name], "__file__", None) or "another folder"
        raise Refusal(
            f"this Python has already imported {name} from {other}, and cannot change to {package}",
            f"{RESTART}, and call use() before you import {name}.",
        )
    if is_stale(checkout):
        raise Refusal(f"{package} has changed since this Python imported it", f"{RESTART}, and call use() again.")

    root = str(package.parent)
    sys.path[:] = [root, *(folder for folder in sys.path if folder != root)]
    others = [folder for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder not in ("", root)]
    os.environ["PYTHONPATH"] = os.pathsep.join([root, *others])
    importlib.invalidate_caches()


def restart_warnings(package: Path) -> list[str]:
    """Call this before changing a checkout, so that `use` can tell afterwards."""
    if not is_imported(package):
        return []
    watching(package)
    return [f"this Python has imported the checkout already, and keeps the old code. {RESTART}."]


def is_imported(package: Path) -> bool:
    file = getattr(sys.modules.get(package.name), "__file__", None)
    return file is not None and Path(file).parent.resolve() == package


def is_stale(checkout: Checkout) -> bool:
    """Tell whether this process holds other code than the checkout now has. Python never reads a module twice."""
    watch = watching(checkout.package)
    tasks = sys.modules.get(f"{checkout.package.name}.nn.tasks")
    if not tasks or not is_imported(checkout.package):
        return False
    return watch.imported != watch.read() or not all(hasattr(tasks, name) for name in checkout.injected_classes)


class Watch(MetaPathFinder):
    """Remembers a checkout's model code as it was when this process imported it. It finds nothing itself."""

    def __init__(self, package: Path) -> None:
        self.package = package
        self.imported = self.read()  # the best that can be known of an import that came before us

    def read(self) -> dict[Path, int]:
        return {path: hash(path.read_bytes()) for path in self.package.glob("nn/**/*.py")}

    def find_spec(self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        if fullname == f"{self.package.name}.nn":
            self.imported = self.read()


def watching(package: Path) -> Watch:
    for finder in sys.meta_path:
        if isinstance(finder, Watch) and finder.package == package:
            return finder
    sys.meta_path.insert(0, watch := Watch(package))
    return watch
