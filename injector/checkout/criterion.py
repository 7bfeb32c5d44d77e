"""Where a checkout makes its detection loss."""

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING

from yoloinject.checkout.source import Source
from yoloinject.console import shown
from yoloinject.errors import Refusal

if TYPE_CHECKING:
    from yoloinject.checkout.checkout import Checkout

# Where releases have kept it. The injected losses look in the same places.
CRITERION_FILES = ("utils/loss.py", "yolo/utils/loss.py", "yolo/v8/detect/train.py")
CURE = "Keep one criterion, in utils/loss.py, that sets `self.bce` and `self.bbox_loss = BboxLoss(...)`."


@dataclass(frozen=True)
class Criterion:
    source: Source
    constructor: ast.FunctionDef

    @property
    def place(self) -> str:
        return self.source.at(self.constructor.lineno)

    @property
    def parameters(self) -> list[str]:
        return [each.arg for each in self.constructor.args.args]


def files_holding(checkout: "Checkout", text: bytes) -> list[Source]:
    """Return those of the usual files that hold some text. The others are not parsed."""
    paths = (path for path in CRITERION_FILES if text in (checkout.files.read(checkout.package / path) or b""))
    return [checkout.source(path) for path in paths]


def find_criterion(checkout: "Checkout") -> Criterion:
    """Return the one constructor that makes a `BboxLoss`. Every task's criterion goes through it."""
    usual = [each for source in files_holding(checkout, b"BboxLoss") for each in _criteria(source)]
    if not usual:
        raise Refusal(f"{shown(checkout.package)} makes its loss in a way that yoloinject cannot follow", CURE)
    if others := usual[1:] + _elsewhere(checkout):
        raise Refusal(
            f"{others[0].place}: this is a second criterion, beside the one at {usual[0].place}, so a model could "
            "train with its stock loss and say nothing",
            CURE,
        )
    criterion = usual[0]
    if len(criterion.parameters) < 2 or not _assigned(criterion.constructor, "bce"):
        raise Refusal(f"{criterion.place}: this criterion does not take the model, or has no `self.bce`", CURE)
    return criterion


def _elsewhere(checkout: "Checkout") -> list[Criterion]:
    """Return the criteria in other files that the package imports. People keep spare copies, which do not count."""
    usual = {checkout.package / path for path in CRITERION_FILES}
    texts = {path: checkout.files.read(path) or b"" for path in sorted(checkout.package.rglob("*.py"))}
    found = []
    for path in (path for path, text in texts.items() if path not in usual and b"BboxLoss" in text):
        imported = any(f".{path.stem} import".encode() in text for text in texts.values())
        if imported and (source := checkout.names.scan(path)):
            found += _criteria(source)
    return found


def _criteria(source: Source) -> list[Criterion]:
    classes = (node for node in source.tree.body if isinstance(node, ast.ClassDef))
    methods = (node for each in classes for node in each.body if isinstance(node, ast.FunctionDef))
    return [Criterion(source, node) for node in methods if node.name == "__init__" and _makes_box_loss(node)]


def _makes_box_loss(constructor: ast.FunctionDef) -> bool:
    calls = (node for value in _assigned(constructor, "bbox_loss") for node in ast.walk(value))
    return any(isinstance(node, ast.Call) and ast.unparse(node.func) == "BboxLoss" for node in calls)


def _assigned(constructor: ast.FunctionDef, attribute: str) -> list[ast.expr]:
    assignments = (node for node in ast.walk(constructor) if isinstance(node, ast.Assign))
    return [node.value for node in assignments if ast.unparse(node.targets[0]).endswith(f".{attribute}")]
