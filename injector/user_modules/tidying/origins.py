"""Where each name that a user's file needs comes from: a library, the checkout, a file beside it, or nowhere."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.signatures import constructor
from yoloinject.checkout.source import Source
from yoloinject.errors import Refusal
from yoloinject.plan.relink import helper_home, home_of, usual_import
from yoloinject.user_modules.tidying.foreign_text import read_pasted
from yoloinject.user_modules.tidying.libraries import ALWAYS_THERE, Libraries
from yoloinject.user_modules.tidying.outline import Import, Outline, imports_in
from yoloinject.user_modules.tidying.side_effects import without_main_blocks, without_registries

BLOCKS = re.compile(r"(\.+|.*\bmodules\.)(block|conv|transformer|head)|.*\.modules|\.+|ultralytics\.nn\.tasks")
HELPERS = re.compile(r"(\.\.+|ultralytics\.(yolo\.)?)utils\b.*")
# These import the blocks themselves, so an injected file cannot import them in turn.
ABOVE_THE_BLOCKS = re.compile(r"ultralytics(\.(nn|nn\.tasks|nn\.autobackend|(models|engine|solutions)\b.*))?")
# Folders of the project that a file came from. The packages of these names on PyPI are something else.
USUAL_FOLDERS = {
    "common",
    "core",
    "layers",
    "lib",
    "model",
    "models",
    "modules",
    "nets",
    "networks",
    "nn",
    "src",
    "utils",
}
YOLOV5 = re.compile(r"\.*models\.(common|experimental|yolo)|utils\.(general|torch_utils|metrics)")
# What ultralytics took over from YOLOv5 unchanged. Its Bottleneck, for one, has other kernels.
AS_IN_YOLOV5 = {
    *("BottleneckCSP", "C3", "C3Ghost", "C3TR", "C3x", "Concat", "Conv", "DWConv", "DWConvTranspose2d", "Focus"),
    *("GhostBottleneck", "GhostConv", "Proto", "SPP", "SPPF", "TransformerBlock", "TransformerLayer", "autopad"),
    *("LOGGER", "check_version", "fuse_conv_and_bn", "initialize_weights", "make_divisible"),
}


@dataclass(frozen=True)
class Beside:
    """A name that another of the user's files defines."""

    file: Outline
    name: str


Origin = Import | Beside | Refusal


class Origins:
    def __init__(self, checkout: Checkout, python: Path) -> None:
        self.checkout, self.libraries = checkout, Libraries(python)
        self.passed_over: set[str] = set()  # taken from the checkout, though the user's fork has them too
        self._files: dict[Path, Outline] = {}
        self._found: dict[tuple[Outline, Import], Origin | None] = {}

    def of_name(self, file: Outline, name: str) -> list[Origin]:
        """Return the origins of a name that a file reads. There are none if it is built in, or the file's own."""
        if imports := [each for each in file.imports if each.binds == name]:
            return [self.of_import(file, each) for each in imports]
        if name not in file.undefined:
            return []
        if origin := self.through_stars(file, name):
            return [origin]
        place = file.source.at(file.undefined[name])
        if usual := usual_import(name, self.checkout):
            (wanted,) = imports_in(ast.parse(usual).body[0])
            is_ours = wanted.package in ("", "ultralytics")
            return [wanted if is_ours else self.libraries.current(wanted, place)]
        if unread := [star for star in file.stars if self.is_unread(file, star)]:
            return [replace(unread[-1], name=name)]
        lost = [star.module for star in file.stars if self._is_lost(file, star)]
        cure = f"Paste it into the file, or put the file of `{lost[0]}` beside it." if lost else ""
        cause = f"{place}: {name} is defined neither here nor in the checkout's blocks"
        return [Refusal(cause, cure or "Paste it into the file, or import it.")]

    def of_import(self, file: Outline, wanted: Import) -> Origin:
        if (file, wanted) not in self._found:
            self._found[file, wanted] = None  # files may import each other
            self._found[file, wanted] = self._find(file, wanted)
        return self._found[file, wanted] or _not_there(file, wanted, None)

    def through_stars(self, file: Outline, name: str) -> Origin | None:
        for star in reversed(file.stars):
            if self.is_unread(file, star):
                continue
            wanted = replace(star, name=name)
            origin = self.of_import(file, wanted)
            is_other_than_ours = YOLOV5.fullmatch(star.module) and name == "Bottleneck"
            if not isinstance(origin, Refusal) or is_other_than_ours:
                return origin
        return None

    def is_unread(self, file: Outline, star: Import) -> bool:
        """Tell a star import from an installed library. Only running it shows which names it gives."""
        return star.package != "timm" and self._is_library(file, star) and self.libraries.has(star.package)

    def _is_lost(self, file: Outline, star: Import) -> bool:
        return not BLOCKS.fullmatch(star.module) and not _file_named(file.source.path, star.module)

    def _is_library(self, file: Outline, wanted: Import) -> bool:
        if wanted.package in ALWAYS_THERE:
            return True
        if wanted.package in ("", "ultralytics", self.checkout.package.name) or YOLOV5.fullmatch(wanted.module):
            return False
        path = _file_named(file.source.path, wanted.module)
        if path is None:
            return wanted.package not in USUAL_FOLDERS or self.libraries.has(wanted.package)
        is_beside = path == _file_named(file.source.path, f".{wanted.module}")
        return not is_beside and self.libraries.has(wanted.package)

    def _find(self, file: Outline, wanted: Import) -> Origin:
        if self._is_library(file, wanted):
            return self.libraries.current(wanted, file.source.at(wanted.line))
        stock, path = self._in_checkout(wanted), _file_named(file.source.path, wanted.module)
        if stock and (not path or path.is_relative_to(self.checkout.package.resolve())):
            return stock
        path = path or _file_named(file.source.path, f".{wanted.module.rpartition('.')[2]}")
        if not path or not wanted.name or ABOVE_THE_BLOCKS.fullmatch(wanted.module):
            return stock or _not_there(file, wanted, path)
        try:
            origin = self._in_file(self._read(path), wanted.name)
        except Refusal as refusal:
            return refusal
        if isinstance(origin, Beside) and stock and self._is_stock(origin, wanted):
            self.passed_over.add(wanted.binds)
            return stock
        if isinstance(origin, Import):
            return replace(origin, alias="" if origin.binds == wanted.binds and not origin.alias else wanted.binds)
        return origin or stock or _not_there(file, wanted, path)

    def _read(self, path: Path) -> Outline:
        if path not in self._files:
            source, _ = without_registries(without_main_blocks(read_pasted(path)[0]))
            self._files[path] = Outline(source)
        return self._files[path]

    def _in_file(self, file: Outline, name: str) -> Origin | None:
        if imports := [each for each in file.imports if each.binds == name]:
            return self.of_import(file, imports[-1])
        return Beside(file, name) if name in file.makers else self.through_stars(file, name)

    def _in_checkout(self, wanted: Import) -> Import | None:
        """Return the import as the injected file must spell it, if the checkout has that name."""
        checkout, name = self.checkout, wanted.name
        from_yolov5 = bool(YOLOV5.fullmatch(wanted.module)) and name in AS_IN_YOLOV5
        if name and (from_yolov5 or BLOCKS.fullmatch(wanted.module)) and (home := home_of(name, checkout)):
            is_same = BLOCKS.fullmatch(wanted.module) and re.match(r"\.\w|ultralytics\.nn\.modules", wanted.module)
            return wanted if is_same else replace(wanted, module=home)
        if ABOVE_THE_BLOCKS.fullmatch(wanted.module):
            return None
        if wanted.package in ("", "ultralytics", checkout.package.name) and self._checkout_has(wanted.module, name):
            return wanted
        home = helper_home(name, checkout) if from_yolov5 or HELPERS.fullmatch(wanted.module) else None
        return replace(wanted, module=home) if home else None

    def _checkout_has(self, module: str, name: str) -> bool:
        if not name:
            return self._checkout_file(module) is not None
        source = self._checkout_file(module)
        is_bound = source is not None and bool(self.checkout.names.bound(source, name))
        return is_bound or self._checkout_file(f"{module.removesuffix('.')}.{name}") is not None

    def _checkout_file(self, module: str) -> Source | None:
        name = module.lstrip(".")
        node = ast.ImportFrom(name, [], len(module) - len(name))
        path = self.checkout.names.module_path(self.checkout.injected_path("any"), node)
        return self.checkout.names.scan(path) if path else None

    def _is_stock(self, origin: Beside, wanted: Import) -> bool:
        """Tell whether a definition is a fork's copy of the checkout's, and not another class of that name."""
        if YOLOV5.fullmatch(wanted.module) or HELPERS.fullmatch(wanted.module):
            return True
        source, names = origin.file.source, self.checkout.names
        in_a_fork = source.path.parent.name == "modules" or "Ultralytics" in source.lines[0]
        ours = self._checkout_file(f".{source.path.stem}")
        if not in_a_fork or not ours or not names.bound(ours, origin.name):
            return False
        theirs = origin.file.definitions.get(origin.name)
        if not isinstance(theirs, ast.ClassDef):
            return True
        stock = constructor(node for _, node in names.lineage(ours, origin.name)) or []
        return {each.name for each in constructor([theirs]) or []} <= {each.name for each in stock}


def _file_named(importer: Path, module: str) -> Path | None:
    """Return the user's file that an import names, seen from the importer's folder or one above it."""
    name, importer = module.lstrip("."), importer.resolve()
    level = len(module) - len(name)
    folders = importer.parents[level - 1 : level] if level else importer.parents
    return next((path for folder in folders for path in _files(folder, name) if path != importer), None)


def _files(folder: Path, module: str) -> Iterator[Path]:
    stem = folder.joinpath(*module.split("."))
    candidates = [stem / "__init__.py", stem.parent / f"{stem.name}.py"] if module else [stem / "__init__.py"]
    return filter(Path.is_file, candidates)


def _not_there(file: Outline, wanted: Import, path: Path | None) -> Refusal:
    place, module = file.source.at(wanted.line), wanted.module
    if ABOVE_THE_BLOCKS.fullmatch(module):
        cause = f"{place}: a module cannot have `{wanted}`, since ultralytics imports the module first"
        return Refusal(cause, "Import the blocks by name, from ultralytics.nn.modules.")
    if not wanted.name or _file_named(file.source.path, f"{module.removesuffix('.')}.{wanted.name}"):
        cause = f"{place}: `{wanted}` takes a whole file, which the checkout does not have"
        return Refusal(cause, "Import the names that you need from it, as in `from helpers import Gate`.")
    if path:
        return Refusal(f"{place}: {path.name} has no {wanted.name}", "Correct the import, or paste it into the file.")
    if YOLOV5.fullmatch(module):
        cause = f"{place}: YOLOv5's {wanted.name} is not the same as anything in the checkout"
    elif BLOCKS.fullmatch(module):
        cause = f"{place}: {wanted.name} is defined neither here nor in the checkout's blocks"
    else:
        cause = f"{place}: neither the checkout nor this file's folder has {wanted.name} in a module {module}"
    return Refusal(cause, f"Paste {wanted.name} into the file.")
