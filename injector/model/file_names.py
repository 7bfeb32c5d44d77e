"""What this checkout makes of a model file's name: the scale, the file that it opens, and the kind of model.

Releases and forks differ in all three, so the rules are read from the checkout's source.
"""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import defined_by, statements

SCALE_LETTERS = "nsmlx"
WITHOUT_LETTER = r"(\d+)([nslmx])(.+)?$"  # yolo11n-seg -> yolo11-seg
SCALE_LETTER = r"yolo(e-)?[v]?\d+([nslmx])"


class Loader:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self._load = self._function("yaml_model_load", "nn/tasks.py")
        self._unifying = [node for node in statements(self._load) if "unified_path" in defined_by(node)]

    def scale_letter(self, path: Path) -> str:
        """Return the scale that a file name asks for, or nothing."""
        function = self._function("guess_model_scale", "nn/tasks.py")
        if not function.body:
            return ""
        found = re.search(next(patterns_in(function), SCALE_LETTER), path.stem)
        if not found or not found.groups():
            return ""
        return found.groups()[-1] or ""

    def without_letter(self, path: Path) -> Path:
        """Return the other name under which the loader looks for a file. The letter may be taken from a folder."""
        for node in ast.walk(self._load):
            match node:
                case ast.If(ast.Compare(ast.Constant(str(word)), [ast.NotIn()]), [first, *_]):
                    if first in self._unifying and word in str(path):  # one fork exempts its own family
                        return path
        patterns = (pattern for node in self._unifying for pattern in patterns_in(node))
        return Path(re.sub(next(patterns, WITHOUT_LETTER), r"\1\3", str(path))) if self._unifying else path

    def opens(self, path: Path, planned: Path | None = None) -> Path | None:
        """Return the file that `model=path` really loads, were the `planned` file there too."""
        if re.search("yolov[35]", str(path)):
            path = Path(str(path).replace("u.yaml", ".yaml"))
        names = [self.without_letter(path), path] if self._letterless_first else [path, self.without_letter(path)]
        for name in names[:1] if self.needs_letterless_file else names:
            if name == planned or name.is_file():
                return name
            if not name.is_absolute() and (packaged := self.packaged(name)):
                return packaged[0]
        return None

    def hidden_by(self, planned: Path) -> Path | None:
        """Return a file that its own name loads today, and would not load if the `planned` file were there."""
        for name in (planned, planned.absolute()):
            text = str(name)
            for number in re.finditer(r"\d+", text):
                for letter in SCALE_LETTERS:
                    other = Path(text[: number.end()] + letter + text[number.end() :])
                    if other.is_file() and self.opens(other) == other != self.opens(other, planned=name):
                        return other
        return None

    def packaged(self, name: Path) -> list[Path]:
        return [path for path in self.yamls if path.parts[-len(name.parts) :] == name.parts]

    @cached_property
    def yamls(self) -> list[Path]:
        return sorted(path for path in self.checkout.package.rglob("*.y*ml") if path.suffix in (".yaml", ".yml"))

    @cached_property
    def _letterless_first(self) -> bool:
        return bool(re.search(r"check_yaml\(unified_path.*\) or ", ast.unparse(self._load)))

    @cached_property
    def needs_letterless_file(self) -> bool:
        """Tell whether `check_file` reports a missing file as found, so that only the first name is ever tried."""
        return self._letterless_first and "if hard else file" in ast.unparse(
            self._function("check_file", "utils/checks.py")
        )

    def family_words(self, path: Path) -> set[str]:
        """Return the words in a file name for which `yolo` picks another model class, such as "rtdetr" or "sam"."""
        return {word for word in self._family_words if word in path.stem.lower()}

    def goes_by(self, family: str) -> bool:
        """Tell whether `yolo` picks a model class of its own for a file with this word in its name."""
        return family in self._family_words

    @cached_property
    def _family_words(self) -> set[str]:
        functions = [self._function("entrypoint", path) for path in ("cfg/__init__.py", "yolo/cfg/__init__.py")]
        functions.append(self._function("__init__", "models/yolo/model.py"))
        tests = [node.test for function in functions for node in statements(function) if isinstance(node, ast.If)]
        chosen = (test for test in tests if re.search(r"in [\w.()]*stem", ast.unparse(test)))
        words = (node.value for test in chosen for node in ast.walk(test) if isinstance(node, ast.Constant))
        return {word for word in words if isinstance(word, str) and not word.startswith(".")}

    def _function(self, name: str, file: str) -> ast.FunctionDef | ast.Module:
        """Return a function or method of the checkout, or an empty stand-in."""
        source = self.checkout.names.scan(self.checkout.package / file)
        top = source.tree.body if source else []
        nodes = [*top, *(node for each in top if isinstance(each, ast.ClassDef) for node in each.body)]
        functions = (node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == name)
        return next(functions, ast.Module([], []))


def patterns_in(scope: ast.AST) -> Iterator[str]:
    """Yield the regular expressions that are written out in calls such as `re.sub(...)`."""
    for node in ast.walk(scope):
        match node:
            case ast.Call(ast.Attribute(ast.Name("re")), [ast.Constant(str(pattern)), *_]):
                yield pattern
