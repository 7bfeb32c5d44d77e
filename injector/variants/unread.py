"""Find the parameters of a user's class that its code never reads. A value that goes there is lost."""

import ast
from collections.abc import Collection, Sequence

from yoloinject.checkout.signatures import constructor


def unread_note(name: str, parameters: Sequence[str]) -> tuple[str, ...]:
    return (f"The code of {name} never uses its `{'`, `'.join(parameters)}`.",) if parameters else ()


def unread(lineage: Sequence[ast.ClassDef]) -> set[str]:
    """Return the constructor's parameters that have no effect, since the class never reads them."""
    nodes = [node for each in lineage for node in ast.walk(each)]
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)}
    attributes |= {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    if any(not ast.unparse(base).endswith("Module") for each in lineage[-1:] for base in each.bases):
        attributes |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}  # nn.Conv2d may read them
    for index, each in enumerate(lineage):
        for method in each.body:
            if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                parents = lineage[index + 1 :]
                read = _names_read(method, attributes, parents)
                names = {parameter.name for parameter in constructor([each]) or []}
                if method.args.vararg and not names:  # it passes all on
                    return unread(parents)
                return set() if read & {"locals", "vars"} else names - read
    return set()


def _names_read(method: ast.FunctionDef, attributes: Collection[str], parents: Sequence[ast.ClassDef]) -> set[str]:
    """It is no use of a value to store it in an attribute that nothing reads, or to give it to a parent like that."""
    idle: list[ast.expr] = []
    for node in ast.walk(method):
        match node:
            case ast.Assign([ast.Attribute(ast.Name("self"), attribute)], value) if attribute not in attributes:
                idle.append(value)
            case ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__"), arguments, keywords):
                names, ignored = [each.name for each in constructor(parents) or []], unread(parents)
                given = [*zip(names, arguments, strict=False), *((each.arg, each.value) for each in keywords)]
                idle += [value for name, value in given if name in ignored]
    return {node.id for node in ast.walk(method) if isinstance(node, ast.Name) and node not in idle}
