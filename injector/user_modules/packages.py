"""Check that the user's Python has the packages that a file imports."""

import ast
import sys
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.source import Source
from yoloinject.console import command_line
from yoloinject.errors import Refusal
from yoloinject.interpreter import can_import


def check_imports(source: Source, checkout: Checkout, python: Path) -> None:
    """Refuse a third-party import that the target's Python lacks. One inside `try` is the file's own business."""
    guarded = {node for each in ast.walk(source.tree) if isinstance(each, ast.Try) for node in ast.walk(each)}
    lines: dict[str, int] = {}
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and node not in guarded and not getattr(node, "level", 0):
            modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            lines |= {module.partition(".")[0]: node.lineno for module in modules}
    given = {"torch", "torchvision", "numpy", "ultralytics", checkout.package.name, *sys.stdlib_module_names}
    if module := next((name for name in sorted(lines.keys() - given) if not can_import(python, name)), None):
        raise Refusal(
            f"{source.at(lines[module])} imports {module}, which {python} does not have",
            f"If it is a library, install it ({command_line('pip', 'install', module)}); if it is a file of yours, "
            "paste it into this one.",
        )
