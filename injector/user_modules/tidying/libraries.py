"""What the user's Python can import, and where a library now keeps a name."""

import ast
import sys
from dataclasses import replace
from pathlib import Path

from yoloinject.checkout.files import Files
from yoloinject.checkout.names import Names
from yoloinject.errors import Refusal
from yoloinject.interpreter import can_import, imported_copy, install_command
from yoloinject.user_modules.tidying.outline import Import

ALWAYS_THERE = {"torch", "torchvision", "numpy", *sys.stdlib_module_names}
PIP_NAMES = {
    "PIL": "pillow",
    "cv2": "opencv-python",
    "pywt": "PyWavelets",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
# The same objects, where their old homes are gone.
MOVED = {
    ("torch._six", "container_abcs"): Import("collections", "abc"),
    ("torch._six", "inf"): Import("math", "inf"),
    ("torchvision.models.utils", "load_state_dict_from_url"): Import("torch.hub", "load_state_dict_from_url"),
}


class Libraries:
    def __init__(self, python: Path) -> None:
        self.python = python
        self._installed = dict.fromkeys(ALWAYS_THERE, True)
        self._timm: Names | None = None

    def has(self, package: str) -> bool:
        if package not in self._installed:
            self._installed[package] = can_import(self.python, package)
        return self._installed[package]

    def current(self, wanted: Import, place: str) -> Import | Refusal:
        """Return an import as the installed library spells it. `place` is the file and line that ask for it."""
        if not self.has(wanted.package):
            command = install_command(self.python, PIP_NAMES.get(wanted.package, wanted.package))
            return Refusal(
                f"{place} imports {wanted.package}, which {self.python} does not have",
                f"If it is a library, install it: {command}\nIf it is a file of yours, put it beside this one.",
            )
        if moved := MOVED.get((wanted.module, wanted.name)):
            return replace(moved, alias=wanted.binds)
        if wanted.package == "timm" and wanted.name:
            return self.in_timm(wanted) or Refusal(
                f"{place} imports {wanted.name} from {wanted.module}, and the installed timm does not have it",
                "Paste it into the file, or install the release of timm that the file was written for.",
            )
        return wanted

    def in_timm(self, wanted: Import) -> Import | None:
        """timm 0.9 moved its layers and helpers. The old modules are gone, or warn at every import."""
        module = wanted.module.replace("timm.models.layers", "timm.layers")
        homes = [module, wanted.module, "timm.layers", "timm.models.layers"]
        if module in ("timm.models.helpers", "timm.models.registry", "timm.models.fx_features"):
            homes.insert(0, "timm.models")
        homes.append(module.replace("timm.models.", "timm.models._"))
        return next((replace(wanted, module=home) for home in homes if self._timm_has(home, wanted.name)), None)

    def _timm_has(self, module: str, name: str) -> bool:
        self._timm = names = self._timm or Names(imported_copy(self.python, "timm") or Path(), Files())
        if names.module_path(names.package, ast.ImportFrom(f"{module}.{name}", [], 0)):
            return True
        path = names.module_path(names.package, ast.ImportFrom(module, [], 0))
        source = names.scan(path) if path else None
        if source is None:
            return False
        # Following the stars of `timm.models` would parse some hundred files, so the plain imports come first.
        plain = (alias for node in source.tree.body if isinstance(node, ast.ImportFrom) for alias in node.names)
        return any(name == (alias.asname or alias.name) for alias in plain) or bool(names.bound(source, name))
