"""Small changes to the injected copy of a user's file. Each prevents a failure that would be hard to notice."""

import ast

from yoloinject.checkout.names import defined_by, mentions
from yoloinject.checkout.source import Splice, last_line
from yoloinject.errors import Refusal
from yoloinject.user_modules.infer import OwnFile


def ensure_forward_runs(file: OwnFile, name: str) -> None:
    """After fuse(), ultralytics calls `forward_fuse` in place of `forward` on subclasses of Conv and others."""
    for used in file.classes_used_by(name):
        node = file.classes[used]
        fused = [each.name for each in file.stock_ancestors(used) if "forward_fuse" in _methods(each)]
        if fused and "forward" in _methods(node) and "forward_fuse" not in _methods(node):
            raise Refusal(
                f"{file.source.at(node.lineno)}: {used} derives from {fused[0]}, so fuse() would silently skip its "
                "forward",
                f"Derive it from nn.Module and hold the {fused[0]} as a child, or give it a forward_fuse.",
            )


def split_forwards(file: OwnFile) -> list[Splice]:
    """Export calls `forward_split` in place of `forward` on subclasses of C2f."""
    splices = []
    for name, node in file.classes.items():
        is_c2f = any(each.name == "C2f" for each in file.stock_ancestors(name))
        if is_c2f and "forward" in _methods(node) and "forward_split" not in _methods(node):
            indent, end = file.source.indent(node.body[-1].lineno), file.source.line_end(last_line(node))
            splices.append(Splice(end, end, f"\n\n{indent}forward_split = forward  # what export calls on a C2f"))
    return splices


def channels_parameter(file: OwnFile, name: str) -> Splice | None:
    """Give a class a first parameter for the channels from parse_model, unless other code builds it without them."""
    node, source = file.classes[name], file.source
    if any(name in mentions(other) for other in source.tree.body if other is not node):
        return None
    for method in node.body:
        if isinstance(method, ast.FunctionDef) and method.name == "__init__" and method.args.args:
            first = method.args.args[0]
            end = source.span(ast.copy_location(ast.Name(first.arg), first))[1]
            return Splice(end, end, ", _width")  # headers hold the checksum of code with this name
    if file.parameters(name) or node.body[0].lineno == node.lineno:  # no method can follow `class A(B): pass`
        return None
    indent, end = source.indent(node.body[-1].lineno), source.line_end(last_line(node))
    return Splice(end, end, f"\n\n{indent}def __init__(self, _width):\n{indent * 2}super().__init__()")


def _methods(node: ast.ClassDef) -> set[str]:
    return {method for statement in node.body for method in defined_by(statement)}
