"""Small changes to the injected copy of a user's file, each against a failure that would be silent or obscure."""

import ast

from yoloinject.checkout.names import defined_by, mentions
from yoloinject.checkout.source import Splice, last_line
from yoloinject.errors import Refusal
from yoloinject.user_modules.infer import OwnFile


def bypassed_forwards(file: OwnFile) -> list[Splice]:
    """Export and fuse() call another method in place of `forward` on subclasses of C2f, Conv and others."""
    splices = []
    for name, node in file.classes.items():
        methods = {method for statement in node.body for method in defined_by(statement)}
        stock = {each.name: each for each in file.stock_ancestors(name)}
        fused = [each.name for each in stock.values() if any("forward_fuse" in defined_by(part) for part in each.body)]
        if "forward" in methods and fused and "forward_fuse" not in methods:
            raise Refusal(
                f"{file.source.at(node.lineno)}: {name} derives from {fused[0]}, so fuse() would silently skip its "
                "forward",
                f"Derive it from nn.Module and hold the {fused[0]} as a child, or give it a forward_fuse.",
            )
        if "forward" in methods and "C2f" in stock and "forward_split" not in methods:
            line = (
                f"\n\n{file.source.indent(node.body[-1].lineno)}forward_split = forward  # what export calls on a C2f"
            )
            end = file.source.line_end(last_line(node))
            splices.append(Splice(end, end, line))
    return splices


def width_parameter(file: OwnFile, name: str) -> Splice:
    """Give a class the first parameter that parse_model fills, so that the width cannot land in an option."""
    node, source = file.classes[name], file.source
    if any(name in mentions(other) for other in file.classes.values() if other is not node):
        raise Refusal(f"{source.at(node.lineno)}: {name} takes no width", "Give it `c1` as its first parameter.")
    for method in node.body:
        if isinstance(method, ast.FunctionDef) and method.name == "__init__" and method.args.args:
            first = method.args.args[0]
            end = source.span(ast.copy_location(ast.Name(first.arg), first))[1]
            return Splice(end, end, ", _width")
    indent, end = source.indent(node.body[-1].lineno), source.line_end(last_line(node))
    return Splice(end, end, f"\n\n{indent}def __init__(self, _width):\n{indent * 2}super().__init__()")
