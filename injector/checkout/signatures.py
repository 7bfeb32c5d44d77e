"""A class's constructor parameters, read from its source."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from yoloinject.checkout.checkout import Checkout

# Other spellings of the parameter names that ultralytics uses.
SYNONYMS = {"stride": "s", "kernel_size": "k", "scale_factor": "scale"}
# Those that people use in their own classes. `meanings` also looks at the default, since each can mean something else.
SPELLINGS = {
    "k": ("k", "kernel_size", "kernel", "ksize", "k_size", "ks", "kersize", "kernelsize"),
    "s": ("s", "stride", "strides"),
    "p": ("p", "padding", "pad"),
    "g": ("g", "groups", "group"),
    "d": ("d", "dilation"),
    "e": ("e", "expansion", "expand_ratio", "expansion_ratio", "exp_ratio"),
    "act": ("act", "activation", "use_act"),
    "shortcut": ("shortcut", "use_shortcut", "residual", "use_residual", "add", "add_identity", "skip", "has_skip"),
    "scale": ("scale", "scale_factor", "upscale_factor", "up_factor"),
}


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


def meanings(parameters: Iterable[Parameter]) -> dict[str, Parameter]:
    """Return the parameters that mean what ultralytics' `k`, `s`, `e` and so on do, by those names."""
    by_name = {each.name: each for each in parameters}
    found = {}
    for meaning, spellings in SPELLINGS.items():
        candidates = (by_name[name] for name in spellings if name in by_name)
        if parameter := next((each for each in candidates if _can_mean(meaning, each)), None):
            found[meaning] = parameter
    if "k" not in found:  # then a `p` or a `d` is more likely a probability or a dimension
        return {meaning: each for meaning, each in found.items() if each.name not in ("p", "d")}
    return found


def usual_names(parameters: Sequence[Parameter]) -> list[str]:
    """Return ultralytics' name for each parameter, or its own where ultralytics has none."""
    usual = {each.name: meaning for meaning, each in meanings(parameters).items()}
    # An `s` that is no stride must not pass for one.
    return [
        usual.get(each.name, f"own {each.name}" if each.name in ("s", "scale") else each.name) for each in parameters
    ]


def same_size_padding(usual: Mapping[str, Parameter], values: Mapping[str, object]) -> int | None:
    """Return the padding that keeps the map's size, if a class needs to be told. Conv works it out by itself."""
    if "k" not in usual or "p" not in usual or usual["p"].value is None:
        return None
    kernel = values.get("k", usual["k"].value)
    dilation = values.get("d", usual["d"].value) if "d" in usual else 1
    if isinstance(kernel, int) and kernel % 2 == 1 and isinstance(dilation, int):
        return kernel // 2 * dilation
    return None


def _can_mean(meaning: str, parameter: Parameter) -> bool:
    """Judge by the default: `p=0.1` is no padding, and `expansion=4` is no share of the output's channels."""
    value = parameter.value
    if parameter.default is None:
        return meaning != "e" or parameter.name == "e"
    if meaning == "act":
        return True
    if meaning == "shortcut":
        return isinstance(value, bool)
    if meaning == "e":
        is_share = isinstance(value, float) or (parameter.name == "e" and type(value) is int)
        return is_share and isinstance(value, int | float) and 0.1 <= value <= 1
    if meaning == "scale":
        return type(value) in (int, float)
    if meaning == "d":
        return type(value) is int and value <= 8
    if isinstance(value, tuple | list):
        return meaning in ("k", "s", "p")
    return type(value) is int or (value is None and meaning == "p")
