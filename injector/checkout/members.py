"""Work out which classes an expression such as `frozenset({Conv, *EXTRA} | set(FAMILY))` holds."""

import ast
from dataclasses import dataclass
from functools import reduce
from operator import or_

from yoloinject.checkout.names import Names, defined_by, mentions, statements
from yoloinject.checkout.source import Source

Display = ast.Set | ast.Tuple | ast.List
Scope = ast.Module | ast.FunctionDef

WRAPPERS = ("frozenset", "set", "tuple", "list")


@dataclass(frozen=True)
class Members:
    always: frozenset[str] = frozenset()
    ever: frozenset[str] = frozenset()  # also those that a conditional assignment brings
    complete: bool = True  # False where some part could not be followed

    @classmethod
    def of(cls, name: str) -> "Members":
        return cls(frozenset({name}), frozenset({name}))

    def __or__(self, other: "Members") -> "Members":
        return Members(self.always | other.always, self.ever | other.ever, self.complete and other.complete)

    def either(self, other: "Members") -> "Members":
        return Members(self.always & other.always, self.ever | other.ever, self.complete and other.complete)


UNKNOWN = Members(complete=False)


class Collections:
    """The collections that one function, or one module, can see."""

    def __init__(self, names: Names, source: Source, scope: Scope, seen: frozenset[Source] = frozenset()) -> None:
        self.names, self.source, self.scope, self._seen = names, source, scope, seen
        self._outer = None if isinstance(scope, ast.Module) else Collections(names, source, source.tree)
        self._values: dict[str, Members] = {}
        self._writes: dict[str, list[ast.stmt]] = {}
        for node in statements(scope):
            for name in defined_by(node) or _mutated_by(node):
                self._writes.setdefault(name, []).append(node)

    def members(self, node: ast.expr) -> Members:
        match node:
            case ast.Set(items) | ast.Tuple(items) | ast.List(items):
                return reduce(or_, map(self._item, items), Members())
            case ast.BinOp(left, ast.Add() | ast.BitOr(), right):
                return self.members(left) | self.members(right)
            case ast.Call(ast.Name(wrapper), arguments, []) if wrapper in WRAPPERS:
                return reduce(or_, map(self.members, arguments), Members())
            case ast.Call(ast.Attribute(first, "union"), others, []):
                return reduce(or_, map(self.members, [first, *others]))
            case ast.Dict(keys) if None not in keys:
                return Members(ever=frozenset(mentions(node)), complete=False)  # a table: joining it takes a value
            case ast.IfExp(_, first, second):
                return self.members(first).either(self.members(second))
            case ast.Name(name):
                return self._variable(name)
        return Members(ever=frozenset(mentions(node)), complete=False)

    def display(self, node: ast.expr) -> Display | None:
        """Return a literal in this function whose every member is a member of the expression."""
        match node:
            case ast.Set() | ast.Tuple() | ast.List():
                return node if node.elts else None
            case ast.BinOp(left, ast.Add() | ast.BitOr(), right):
                return self._operand(left) or self._operand(right)
            case ast.Call(ast.Name(wrapper), [argument], []) if wrapper in WRAPPERS:
                return self.display(argument)
            case ast.Name(name):
                # A variable that is set once, here, and feeds no other, holds the child just where it holds the parent.
                match self._writes.get(name):
                    case [ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value) as write]:
                        if write in self.scope.body and name not in mentions(value):
                            return self._operand(value)
        return None

    def _operand(self, node: ast.expr) -> Display | None:
        """Like `display`, but never through a variable: that may feed other tests, which lack the parent."""
        match node:
            case ast.Name() | ast.Call(args=[ast.Name()]):
                return None
        return self.display(node)

    def _item(self, node: ast.expr) -> Members:
        if isinstance(node, ast.Starred):
            return self.members(node.value)
        return Members.of(ast.unparse(node)) if isinstance(node, ast.Name | ast.Attribute | ast.Constant) else UNKNOWN

    def _variable(self, name: str) -> Members:
        if name not in self._values:
            # Stored step by step, since `FAMILY = FAMILY + (...)` reads the value so far.
            self._values[name] = UNKNOWN
            start = self._outer._variable(name) if self._outer else self._imported(name)
            self._values[name] = start
            for index, write in enumerate(self._writes.get(name, [])):
                before, after = self._values[name], self._written(name, write)
                if write in self.scope.body:
                    self._values[name] = after
                else:
                    undefined_before = index == 0 and start == UNKNOWN
                    self._values[name] = after if undefined_before else before.either(after)
        return self._values[name]

    def _written(self, name: str, write: ast.stmt) -> Members:
        before = self._values[name]
        match write:
            case ast.Assign([ast.Name()], value) | ast.AnnAssign(value=ast.expr() as value):
                return self.members(value)
            case ast.AugAssign(_, ast.Add() | ast.BitOr(), value):
                return before | self.members(value)
            case ast.Expr(ast.Call(ast.Attribute(_, "add" | "append"), [item])):
                return before | self._item(item)
            case ast.Expr(ast.Call(ast.Attribute(_, "update" | "extend"), [value])):
                return before | self.members(value)
            case ast.ClassDef():
                return Members()  # `FAMILY = (C3k2)` is the class itself, and holds nothing
        return Members(ever=before.ever, complete=False)

    def _imported(self, name: str) -> Members:
        imports = [binding for binding in self.names.bound(self.source, name) if binding.imports]
        origin = self.names.origin(imports[-1]) if imports else None
        if not origin or origin.imports or origin.source in self._seen or len(bound := defined_by(origin.node)) != 1:
            return UNKNOWN
        if isinstance(origin.node, ast.ClassDef):
            return Members()
        other = Collections(self.names, origin.source, origin.source.tree, self._seen | {origin.source})
        return other._variable(bound[0])


def _mutated_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))):
            return [name]
    return []
