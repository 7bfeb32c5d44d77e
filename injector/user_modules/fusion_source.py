"""What the source of a user's class proposes about it as a fusion of several inputs. A trial run then decides."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from yoloinject.checkout.names import defined_by
from yoloinject.checkout.signatures import Parameter
from yoloinject.probes.messages.own_fusion import Call, Role, Roles
from yoloinject.user_modules.infer import OwnFile

CHANNELS = re.compile(r"(^|_)(c|ch|chs|chn|inc|inp|nin)_?\d?($|_)|chan|dim(?!ension)|plane|feat|filter|width", re.I)
OUTPUT = re.compile(r"(^|_)(c?_?out|output|oup|ouc|outc)($|_|ch|dim|pl|feat)|^c_?[23]$", re.IGNORECASE)
COUNT = re.compile(r"n|num|height|length|inputs|(n|num)_?(in|ins|inputs?|levels?|branch(es)?|maps|feats|features)")
OPTION = re.compile(r"head|group|kernel|^k$|^r$|ratio|reduc|factor|stride|drop|bias|mode|dimension", re.IGNORECASE)
NO_MAP = re.compile(r"[hw]|height|width|.*(size|shape)|training|temperature", re.IGNORECASE)
TAKE_LISTS = ("cat", "concat", "stack", "sum", "len", "zip", "enumerate", "list", "tuple", "reversed")
LEADING = 4  # channels come among the first parameters
MOST_INPUTS = 4


@dataclass(frozen=True)
class OwnFusion:
    file: OwnFile
    name: str
    settings: Mapping[str, object]  # from `add --set`

    @cached_property
    def parameters(self) -> list[Parameter]:
        return self.file.parameters(self.name)

    def _method(self, name: str) -> ast.FunctionDef | None:
        lineage = [*self.file.ancestry(self.name)[0], *self.file.stock_ancestors(self.name)]
        methods = (method for node in lineage for method in node.body if isinstance(method, ast.FunctionDef))
        return next((method for method in methods if method.name == name), None)

    # How it is called

    @cached_property
    def _inputs(self) -> list[str]:
        forward = self._method("forward")
        return [each.arg for each in forward.args.args[1:]] if forward else []

    @property
    def proposed_calls(self) -> list[Call]:
        """Return the ways to call it that its `forward` points to. A class that reads one map has none."""
        forward = self._method("forward")
        if not forward:
            return []
        required = self._inputs[: max(len(self._inputs) - len(forward.args.defaults), 0)]
        if 1 < len(required) <= MOST_INPUTS:
            return [] if any(map(NO_MAP.fullmatch, required)) else [{"inputs": len(required), "as_list": False}]
        if not required and forward.args.vararg:
            return _calls(as_list=False) if _is_list(forward.args.vararg.arg, forward) else []
        if not required or not _is_list(required[0], forward):
            return []
        count = len(self._unpacked) or _highest_index(required[0], forward) + 1
        return [{"inputs": count, "as_list": True}] if 1 < count <= MOST_INPUTS else _calls(as_list=True)

    @property
    def is_surely_a_fusion(self) -> bool:
        """Tell whether it cannot work on one map. `x[0]` alone may also mean the first image of a batch."""
        return len(self.proposed_calls) == 1

    @property
    def only_joins(self) -> bool:
        forward = self._method("forward")
        return bool(forward and "cat(" in ast.unparse(forward.body[-1]))

    @property
    def all_calls(self) -> list[Call]:
        return self.proposed_calls or [*_calls(as_list=True), *_calls(as_list=False)]

    @property
    def _unpacked(self) -> list[str]:
        """Return the names in a line such as `deep, skip = x`."""
        forward = self._method("forward")
        for node in ast.walk(forward) if forward else ():
            match node:
                case ast.Assign([ast.Tuple(names)], ast.Name(source)) if [source] == self._inputs[:1]:
                    return list(map(ast.unparse, names)) if all(isinstance(each, ast.Name) for each in names) else []
        return []

    def input_names(self, call: Call) -> tuple[str, ...]:
        names = self._unpacked if call["as_list"] else self._inputs[: call["inputs"]]
        return tuple(names) if len(names) == call["inputs"] else ()

    # How it is built

    @cached_property
    def proposed_roles(self) -> list[Roles]:
        """Return each way to give its constructor the channels, the likeliest first."""
        choices = [self._roles(index, each) for index, each in enumerate(self.parameters)]
        found = []
        for chosen in product(*choices):
            roles = {each.name: role for each, role in zip(self.parameters, chosen, strict=True) if role}
            single = [role for role in roles.values() if role not in ("value", "sum")]
            if len(single) == len(set(single)):
                found.append(roles)
        return found

    def _roles(self, index: int, parameter: Parameter) -> list[Role | None]:
        """None stands for an option that keeps its default."""
        name, default, is_required = parameter.name, parameter.value, parameter.default is None
        as_option: list[Role | None] = ["value" if is_required else None]
        if name in self.settings:
            return ["value"]
        if isinstance(default, bool | float | str) or OPTION.search(name) or index >= LEADING:
            return as_option
        counts: list[Role | None] = ["count"] if COUNT.fullmatch(name) and default not in (0, 1, None) else []
        if counts and not CHANNELS.search(name):
            return [*counts, *as_option]
        if not is_required and not CHANNELS.search(name) and not OUTPUT.search(name):
            return as_option
        constructor = self._method("__init__")
        if isinstance(default, list | tuple) or (constructor and _is_list(name, constructor)):
            return ["list", *as_option]
        if OUTPUT.search(name):
            roles: list[Role | None] = ["output", "second", "third", "sum"]
            return [*as_option, *roles] if default is None else [*roles, *as_option]
        if index == 0:
            return ["first", "sum", "list", "second", *counts, *as_option]
        roles = ["output", "second", "third", "first", "list"]
        return [*roles, *as_option] if is_required else [*as_option, *roles]

    @property
    def doubtful(self) -> list[str]:
        names = [each.name for each in self.parameters]
        return [name for name in names if not CHANNELS.search(name) and not OUTPUT.search(name)]

    @property
    def trial_values(self) -> dict[str, object]:
        """Return a value to try for each parameter that has no default: an odd kernel, or else 4."""
        required = [each.name for each in self.parameters if each.default is None]
        return {**{name: 3 if re.search("kernel|^k$|k_?size", name) else 4 for name in required}, **self.settings}


def _calls(*, as_list: bool) -> list[Call]:
    return [{"inputs": count, "as_list": as_list} for count in range(2, MOST_INPUTS + 1)]


def _highest_index(name: str, function: ast.FunctionDef) -> int:
    """Return 2 for code that reads `x[2]` and nothing beyond."""
    subscripts = (node for node in ast.walk(function) if isinstance(node, ast.Subscript))
    indices = [ast.unparse(node.slice) for node in subscripts if ast.unparse(node.value) == name]
    return max((int(index) for index in indices if index.isdigit()), default=0)


def _is_list(name: str, function: ast.FunctionDef) -> bool:
    """Tell whether a function uses a parameter as a list, before it gives that name another value."""
    for statement in function.body:
        nodes = list(ast.walk(statement))
        is_assigned = any(isinstance(node, ast.Assign) and name in defined_by(node) for node in nodes)
        if is_assigned and not isinstance(statement, ast.Assign | ast.If):
            return False  # in a loop, the uses may be those of the new value
        if any(_uses_as_list(node, name) for node in nodes):
            return True
        if is_assigned:
            return False
    return False


def _uses_as_list(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Subscript(ast.Name(used), ast.Constant(int()) | ast.UnaryOp() | ast.Name() | ast.Slice()):
            return used == name
        case ast.Assign([ast.Tuple() | ast.List()], ast.Name(used)) | ast.Starred(ast.Name(used)):
            return used == name
        case ast.For(iter=ast.Name(used)) | ast.comprehension(iter=ast.Name(used)):
            return used == name
        case ast.Call(ast.Name(called) | ast.Attribute(ast.Name("torch"), called), arguments) if called in TAKE_LISTS:
            is_of_a_tensor = called == "sum" and isinstance(node.func, ast.Attribute)
            return not is_of_a_tensor and name in map(ast.unparse, arguments)
    return False
