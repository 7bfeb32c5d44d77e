"""A class's constructor parameters, read from its source."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from yoloinject.checkout.checkout import Checkout

# Other spellings of the parameter names that ultralytics uses.
SYNONYMS = {"stride": "s", "kernel_size": "k", "scale_factor": "scale"}


@dataclass(frozen=True)
class Parameter:
    name: str
    default: ast.expr | None
    positional: bool = True

    @property
    def value(self) -> object:
        """Return the default, or Ellipsis where there is none that a yaml could hold."""
        try:
            return ast.literal_eval(self.default) if self.default else ...
        except (ValueError, TypeError):
            return ...


def constructor(lineage: Iterable[ast.ClassDef]) -> list[Parameter] | None:
    """Return the parameters of the first `__init__` that spells them out, rather than passing `*args` on."""
    methods = [node for each in lineage for node in each.body if getattr(node, "name", "") == "__init__"]
    signatures = [method.args for method in methods if isinstance(method, ast.FunctionDef)]
    if not signatures:
        return None
    arguments = next((each for each in signatures if not each.vararg), signatures[0])
    names = [*arguments.posonlyargs, *arguments.args]
    defaults = [*[None] * (len(names) - len(arguments.defaults)), *arguments.defaults]
    positional = [Parameter(name.arg, default) for name, default in zip(names, defaults, strict=True)][1:]
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    return [*positional, *(Parameter(name.arg, default, positional=False) for name, default in keywords)]


def signature(checkout: Checkout, name: str) -> list[Parameter] | None:
    """Return the parameters of the class that a yaml row of this name builds."""
    return constructor(node for _, node in checkout.names.lineage(checkout.tasks, name))
