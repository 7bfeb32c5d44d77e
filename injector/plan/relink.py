"""Fit a module's source to a checkout: point its imports at the files there, and supply those that it lacks."""

import ast
import re
from collections.abc import Iterable

from yoloinject.catalogue.entries import CATALOGUE
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.source import Source, Splice, last_line, spliced
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.scopes import extensions_used_by, undefined_names

# What code that was written to be pasted into block.py takes for granted.
USUAL_IMPORTS = {
    "math": "import math",
    "np": "import numpy as np",
    "torch": "import torch",
    "F": "import torch.nn.functional as F",
    "nn": "from torch import nn",
}
# Names that mean one thing wherever posts use them. The checkout's own meaning of a name comes first.
COMMON_MODULES = ("collections", "copy", "einops", "functools", "itertools", "timm", "torchvision", "warnings")
COMMON_NAMES = {
    "collections": ("OrderedDict", "namedtuple"),
    "copy": ("deepcopy",),
    "einops": ("rearrange",),
    "einops.layers.torch": ("Rearrange",),
    "functools": ("partial",),
    "timm.layers": ("DropPath", "drop_path", "to_2tuple", "to_3tuple", "to_4tuple", "to_ntuple", "trunc_normal_"),
    "torch": ("Tensor", "einsum"),
    "torch.autograd": ("Function",),
    "torch.nn": ("Parameter", "init"),
    "torch.nn.modules.utils": ("_pair",),
    "torchvision.ops": ("DeformConv2d", "deform_conv2d"),
    "typing": ("Any", "Callable", "Dict", "List", "Optional", "Sequence", "Tuple", "Type", "Union"),
}
HELPERS = ("LOGGER", "bbox_iou", "check_version", "dist2bbox", "fuse_conv_and_bn", "make_anchors", "make_divisible")
HELPER_FILES = ("utils.torch_utils", "utils.ops", "utils.tal", "utils.metrics", "utils.checks", "utils")


def relink(source: Source, checkout: Checkout, *, complete: bool) -> str:
    """Return the source with relative imports. Unless it is known to be `complete`, supply the names that it lacks.

    The injected file is imported while `nn.modules` is still half-built, so it must name the defining files.
    """
    splices = []
    imports = [node for node in source.tree.body if isinstance(node, ast.ImportFrom)]
    for node in imports:
        if _from_blocks(source, node, checkout):
            aliases = [alias for alias in node.names if alias.name != "*"]  # what a star gave is supplied below
            if complete and (lacking := [alias.name for alias in aliases if not home_of(alias.name, checkout)]):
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


def home_of(name: str, checkout: Checkout) -> str | None:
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
        home = home_of(alias.name, checkout)
        if not home:
            raise _undefined(source, line, alias.name)
        homes.setdefault(home, []).append(ast.unparse(alias))
    return [f"from {home} import {', '.join(names)}" for home, names in sorted(homes.items())]


def _undefined(source: Source, line: int, name: str) -> Refusal:
    cause = f"{source.at(line)}: {name} is defined neither here nor in the checkout's blocks"
    return Refusal(cause, "Paste it into the file, or import it.")


def usual_import(name: str, checkout: Checkout) -> str | None:
    """Return the import of a name that pasted code takes for granted."""
    if name in USUAL_IMPORTS:
        return USUAL_IMPORTS[name]
    if name in COMMON_MODULES:
        return f"import {name}"
    homes = [home_of(name, checkout), *(module for module, names in COMMON_NAMES.items() if name in names)]
    if name in HELPERS:
        homes.insert(0, helper_home(name, checkout))
    return next((f"from {home} import {name}" for home in homes if home), None)


def helper_home(name: str, checkout: Checkout) -> str | None:
    """Return the module of ultralytics' `utils` that has a name. Releases keep these in different files."""
    for module in (f"ultralytics.{folder}{file}" for folder in ("", "yolo.") for file in HELPER_FILES):
        path = checkout.names.module_path(checkout.tasks.path, ast.ImportFrom(module, [], 0))
        source = checkout.names.scan(path) if path else None
        if source and checkout.names.bound(source, name):
            return module
    return None


def _supply(source: Source, checkout: Checkout, *, certain: bool) -> list[Splice]:
    undefined = undefined_names(source)
    lines = [statement for name, statement in USUAL_IMPORTS.items() if name in undefined]
    for name, line in undefined.items():
        if statement := usual_import(name, checkout):
            lines.append(statement)
        elif certain:
            raise _undefined(source, line, name)
    if "torchvision" in extensions_used_by(source.tree) and not re.search(r"(?m)^import torchvision", source.text):
        lines.append("import torchvision")
    lines = list(dict.fromkeys(lines))
    preamble = [node for node in source.tree.body if getattr(node, "module", "") == "__future__"]
    if not preamble and ast.get_docstring(source.tree) is not None:
        preamble = source.tree.body[:1]
    position = source.line_start(last_line(preamble[-1]) + 1) if preamble else 0
    return [Splice(position, position, "\n".join(lines) + "\n\n")] if lines else []
