"""Fit a module's source to a checkout: point its imports at the files there, and supply those that it lacks."""

import ast
import re
from collections.abc import Iterable

from yoloinject.catalogue.entries import CATALOGUE
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.source import Source, Splice, last_line, spliced
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.scopes import undefined_names

# What code that was written to be pasted into block.py takes for granted.
USUAL_IMPORTS = {
    "math": "import math",
    "np": "import numpy as np",
    "torch": "import torch",
    "F": "import torch.nn.functional as F",
    "nn": "from torch import nn",
}


def relink(source: Source, checkout: Checkout, *, complete: bool) -> str:
    """Return the source with relative imports. Unless it is known to be `complete`, supply the names that it lacks.

    The injected file is imported while `nn.modules` is still half-built, so it must name the defining files.
    """
    splices = []
    imports = [node for node in source.tree.body if isinstance(node, ast.ImportFrom)]
    for node in imports:
        if _from_blocks(source, node, checkout):
            aliases = [alias for alias in node.names if alias.name != "*"]  # what a star gave is supplied below
            if complete and (lacking := [alias.name for alias in aliases if not _home(alias.name, checkout)]):
                raise _too_old(source, lacking[0], checkout)
            apart = node.lineno > 1 and re.match(r"import |from (?!\.|ultralytics)", source.lines[node.lineno - 2])
            text = "\n".join(_imports(source, node.lineno, aliases, checkout))
            splices.append(Splice(*source.span(node), f"\n{text}" if apart and text else text))
    if not complete:
        stars = (node for node in imports if node.names[0].name == "*")
        foreign_star = any(not _from_blocks(source, node, checkout) for node in stars)
        splices += _supply(source, checkout, certain=not foreign_star)
    return spliced(source.text, splices)


def _too_old(source: Source, name: str, checkout: Checkout) -> Refusal:
    module = source.path.parent.name if source.path.is_relative_to(CATALOGUE) else shown(source.path)
    return Refusal(
        f"{module} needs {name}, which ultralytics {checkout.version} does not have",
        "Use a newer ultralytics, or leave that module out.",
    )


def _from_blocks(source: Source, node: ast.ImportFrom, checkout: Checkout) -> bool:
    """Tell whether an import asks for the checkout's blocks. Refuse one that asks for a file which it lacks."""
    module = node.module or ""
    usual = r"(.*\bmodules\.)?(block|conv|transformer|head)|(.*\.)?modules"
    if (node.level or module.startswith(("ultralytics.nn", f"{checkout.package.name}.nn"))) and re.fullmatch(
        usual, module
    ):
        return True
    ours = node.level or module.partition(".")[0] == "ultralytics"
    if ours and not checkout.names.module_path(checkout.injected_path("any"), node):
        raise Refusal(
            f"{source.at(node.lineno)}: the checkout has no module {'.' * node.level}{module}",
            "Paste what the file needs from it into the file.",
        )
    return False


def _home(name: str, checkout: Checkout) -> str | None:
    """Return the relative module from which the injected file can import one of the checkout's names."""
    siblings = [checkout.folder / f"{stem}.py" for stem in ("conv", "transformer", "head")]
    for file in (checkout.block.path, checkout.exports.path, *siblings):
        source = checkout.names.scan(file)
        if source and (binding := checkout.names.definition(source, name)):
            path = binding.source.path
            sibling = path.parent == checkout.folder and path.stem != "__init__"
            if sibling or source is checkout.block:
                return f".{(path if sibling else source.path).stem}"
    return None


def _imports(source: Source, line: int, aliases: Iterable[ast.alias], checkout: Checkout) -> list[str]:
    homes: dict[str, list[str]] = {}
    for alias in aliases:
        home = _home(alias.name, checkout)
        if not home:
            raise Refusal(
                f"{source.at(line)}: {alias.name} is defined neither here nor in the checkout's blocks",
                "Paste it into the file, or import it.",
            )
        homes.setdefault(home, []).append(ast.unparse(alias))
    return [f"from {home} import {', '.join(names)}" for home, names in sorted(homes.items())]


def _supply(source: Source, checkout: Checkout, *, certain: bool) -> list[Splice]:
    undefined = undefined_names(source)
    lines = [statement for name, statement in USUAL_IMPORTS.items() if name in undefined]
    for name, line in undefined.items():
        if name not in USUAL_IMPORTS and (certain or _home(name, checkout)):
            lines += _imports(source, line, [ast.alias(name)], checkout)
    preamble = [node for node in source.tree.body if getattr(node, "module", "") == "__future__"]
    if not preamble and ast.get_docstring(source.tree) is not None:
        preamble = source.tree.body[:1]
    position = source.line_start(last_line(preamble[-1]) + 1) if preamble else 0
    return [Splice(position, position, "\n".join(lines) + "\n\n")] if lines else []
