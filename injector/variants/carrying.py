"""Give a new class the values of the row that it replaces, by name, and say what it does not get."""

import ast
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from yoloinject.checkout.signatures import SPELLINGS, Parameter, meanings, usual_names
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.variants.settings import as_yaml

# The values with which a plain layer does nothing special. A class with another default, such as a dilated
# convolution, exists for that default, and so keeps it.
PLAIN = {"g": 1, "d": 1, "mode": "nearest"}
MODES = ("nearest", "bilinear", "bicubic")
AREA_ATTENTION = ("area", "residual", "mlp_ratio")  # A2C2f reads these only if its `a2` is on


def receivers(parameters: list[Parameter], inherited: list[Parameter]) -> dict[str, Parameter]:
    """Return the parameters that can take an old row's values, by ultralytics' names for them.

    `inherited` are those of the stock block that the class is a version of. In any other class, a name such as `attn`
    or `n` may mean anything.
    """
    found = meanings(parameters)
    by_name = {each.name: each for each in parameters}
    if "c3k" in by_name:
        found["c3k"] = by_name["c3k"]
    if "mode" in by_name and by_name["mode"].value in (*MODES, ...):
        found["mode"] = by_name["mode"]
    for name, stock in zip(usual_names(inherited), inherited, strict=True):
        if stock.name in by_name:
            found = {meaning: each for meaning, each in found.items() if each.name != stock.name}
            found[name] = by_name[stock.name]
    return found


def namesakes(parameters: Sequence[Parameter]) -> dict[str, Parameter]:
    """Return the parameters that are spelt like a value of the old block, whether or not they can take it."""
    by_name = {each.name: each for each in parameters}
    return {
        meaning: by_name[name]
        for meaning in ("k", "g", "e", "shortcut")
        for name in reversed(SPELLINGS[meaning])  # the usual spelling wins
        if name in by_name
    }


def carried(name: str, value: Any, parameter: Parameter) -> Any:
    """Return the old value in the form that the parameter takes, or Ellipsis if it must keep its default."""
    default = parameter.value
    if parameter.default is None:
        return value
    if default is ... or (name in PLAIN and value == PLAIN[name]):
        return ...
    if isinstance(default, tuple | list):
        if isinstance(value, tuple | list):
            return value
        is_square = name in ("k", "s", "p") and len(default) == 2 and default[0] == default[1]
        return [value, value] if is_square else ...
    if isinstance(default, int | float):
        return value if isinstance(value, int | float | str) else ...  # text is a name such as `nc`, for the parser
    return value if name == "p" or type(value) is type(default) else ...


def is_same(old: Any, new: Any) -> bool:
    """A kernel of 3 is the same as one of (3, 3)."""
    old, new = as_yaml(old), as_yaml(new)
    return new in (old, [old, old]) or old == [new, new]


def lost_values(graph: Graph, row: Row, module: str, repeats: int | None, handled: Collection[str]) -> dict[str, Any]:
    """Return the row's values that the user should hear of, since the new `module` has no parameter for them.

    `repeats` are the new row's, where they differ from the old one's.
    """
    values = graph.received(row)
    written = [*list(graph.arguments_by_name(row))[: len(row.arguments)], *graph.scale_values(row)]
    unimportant = {"s", "p", "scale", *handled}  # the map's size is always kept
    if values.get("a2") is False:
        unimportant.update(AREA_ATTENTION)

    def matters(name: str, value: Any) -> bool:
        if name in unimportant or value is ... or value == {**PLAIN, "act": True, "n": 1}.get(name):
            return False
        return name in SPELLINGS or value is True or (name in written and value is not False)

    lost = {name: value for name, value in values.items() if matters(name, value)}
    if repeats and graph.checkout.parser.takes_repeats(module):
        lost.pop("n", None)
    elif repeats and row.repeats > 1 and "repeats" not in handled:
        lost["repeats"] = row.repeats
    return lost


def repeats_for(graph: Graph, row: Row, name: str) -> int | None:
    """Return the new row's repeats, where one block counts its bottlenecks by them and the other by its `n`."""
    parser, document = graph.checkout.parser, graph.model.document
    had, has = parser.takes_repeats(row.module), parser.takes_repeats(name)
    if had and not has:
        return 1
    depth = document.scales.get(graph.model.scale, [document.config.get("depth_multiple", 1)])[0]
    if has and not had and row.repeats == 1 and depth == 1 and graph.kind(row) == "block":
        count: int | None = graph.arguments_by_name(row).get("n")
        return count
    return None


def no_parameter_note(name: str, row: Row, lost: Mapping[str, Any]) -> tuple[str, ...]:
    return (f"The old {row.module} has {spelt(lost)}. {name} has no parameter for that.",) if lost else ()


def own_value_note(name: str, row: Row, old: Mapping[str, Any], own: Mapping[str, Any]) -> str:
    return f"The old {row.module} has {spelt(old)}. {name} has {spelt(own)}."


def default_of(parameter: Parameter) -> object:
    """Return a default for a message: its code, where it is no plain value."""
    return ast.unparse(parameter.default) if parameter.default and parameter.value is ... else parameter.value


def spelt(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())
