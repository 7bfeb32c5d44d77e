"""Write a small subclass through which parse_model can call a class, and which takes a map and gives one."""

import ast
from collections.abc import Mapping, Sequence

from yoloinject.checkout.signatures import Parameter
from yoloinject.probes.messages.in_use import FROZEN_TO_BUFFERS, InUse
from yoloinject.probes.messages.row_classes import MAP, Layout
from yoloinject.templates import render
from yoloinject.user_modules.row_classes.ways import Way, spelt_arguments, with_defaults

ROLES = ("c1", "c2", "n")  # what parse_model gives, in its order
ON_A_COPY = Layout(name="a copy of its input, since it changes that in place", arguments="x.clone()", result="y")


def is_called_directly(parameters: Sequence[Parameter], way: Way, roles: Sequence[str]) -> bool:
    leading = [each.name for each in parameters[: len(roles)] if each.positional]
    return len(leading) == len(roles) and dict(zip(leading, roles, strict=True)) == way.supplied


def wrapper_parameters(parameters: Sequence[Parameter], way: Way, settings: Mapping[str, object]) -> list[Parameter]:
    """Return the options of the wrapper. It leaves out those whose defaults no yaml could hold."""
    options = [
        Parameter(each.name, each.default)
        for each in with_defaults(parameters, settings)
        if each.name not in way.supplied and (each.default is None or each.value is not ...)
    ]
    return sorted(options, key=lambda each: each.default is not None)


def wrapper(
    name: str,
    parameters: Sequence[Parameter],
    way: Way,
    roles: Sequence[str],
    layout: Layout,
    settings: Mapping[str, object],
    *,
    passes_arguments: bool,
    in_use: InUse,
    float32_methods: Sequence[str],
) -> str:
    options = wrapper_parameters(parameters, way, settings)
    # An option may have the name of a role, as `n` often does.
    names = {role: f"_{role}" if any(each.name == role for each in options) else role for role in ROLES}
    signature = [names[role] for role in roles]
    signature += [f"{each.name}={ast.unparse(each.default)}" if each.default else each.name for each in options]
    given = {each.name: each.name for each in options}
    for parameter, expression in way.supplied.items():
        role = expression.split()[0]
        given[parameter] = expression.replace(role, names[role if role in roles else "c1"])
    return render(
        "wrapper.py",
        name=name,
        signature=", ".join(signature) if passes_arguments else None,
        arguments=spelt_arguments(parameters, given),
        same_channels=[names["c1"], names["c2"]] if "c2" in roles and not way.parameter_for("c2") else None,
        layout=layout,
        takes_a_map=layout == MAP,
        in_use=in_use,
        frozen_to_buffers=FROZEN_TO_BUFFERS,
        float32_methods=float32_methods,
        needs_shape=bool({"b", "h"} & _names_in(layout)),
    )


def _names_in(layout: Layout) -> set[str]:
    tree = ast.parse(f"f({layout['arguments']}), {layout['result']}")
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
