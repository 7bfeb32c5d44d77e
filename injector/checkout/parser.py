"""The loops in `tasks.py` that turn yaml rows into layers, and the tests that they make of each row's class."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from yoloinject.checkout.members import Collections, Display, Members
from yoloinject.checkout.names import Names, assigned_attributes, defined_by, mentions, statements
from yoloinject.checkout.source import Source, last_line
from yoloinject.errors import Refusal

# Every known checkout has it in the width-scaling set and nowhere else in the parser. No parent class is so reliable.
ANCHOR = "GhostConv"


@dataclass(frozen=True, eq=False)
class ClassTest:
    """A comparison such as `m is C3k2`, `m in base_modules` or `m not in (C2f, *EXTRA)`."""

    node: ast.Compare
    statement: ast.stmt
    members: Members
    display: Display | None  # the literal that a new member joins; without one, the test itself is widened

    @property
    def body(self) -> list[ast.stmt]:
        return self.statement.body if isinstance(self.statement, ast.If) else []

    @property
    def sets_head_type(self) -> bool:
        """Tell whether it clears the `legacy` flag, which picks the head's class branch."""
        return any("legacy" in defined_by(node) for node in self.body)

    @property
    def passes_repeats(self) -> bool:
        """Tell whether it makes the row's repeat count the third argument."""
        return any(isinstance(node, ast.Expr) and ".insert(2, n)" in ast.unparse(node) for node in self.body)

    @property
    def changed_attributes(self) -> set[str]:
        """Return the attributes on the way to those that it sets: `cv1` and `act` for `layer.cv1.act = ...`."""
        return {name for node in self.body for path in assigned_attributes(node) for name in path[1:]}

    @property
    def counts_arguments(self) -> bool:
        return isinstance(self.statement, ast.If) and "len(args)" in ast.unparse(self.statement.test)


@dataclass(frozen=True, eq=False)
class Loop:
    function: ast.FunctionDef
    node: ast.For
    variable: str  # `m`
    tests: list[ClassTest]
    width_test: ClassTest
    collections: Collections
    resolved: int  # the line up to which `m` may still be a name, and not yet a class
    built: int  # the line of `m(*args)`

    @property
    def width_branch(self) -> ast.If:
        assert isinstance(self.width_test.statement, ast.If)
        return self.width_test.statement

    def branch_of(self, name: str) -> ast.If | None:
        """Return the branch that gives this class its arguments."""
        if name in self.width_test.members.ever:
            return self.width_branch
        later = (node for each in self.width_branch.orelse for node in ast.walk(each) if isinstance(node, ast.If))
        taken = {test.statement for test in self.naming(name) if name in test.members.always}
        return next((node for node in (*self.branches_before(self.width_branch), *later) if node in taken), None)

    def branches_before(self, branch: ast.If) -> list[ast.If]:
        """Return the branches that get a row before this one does."""
        return [node for node in self._with_else if node.orelse[0].lineno <= branch.lineno <= last_line(node)]

    @cached_property
    def _with_else(self) -> list[ast.If]:
        return [node for node in statements(self.node) if isinstance(node, ast.If) and node.orelse]

    def reaches(self, node: ast.expr, branch: ast.If) -> bool:
        """Tell whether a row that takes this branch can come to this node."""
        skipped = [branch.orelse, *(earlier.body for earlier in self.branches_before(branch))]
        return not any(block and block[0].lineno <= node.lineno <= last_line(block[-1]) for block in skipped)

    def naming(self, name: str) -> list[ClassTest]:
        return [test for test in self.tests if name in test.members.ever]


class Parser:
    def __init__(self, names: Names, tasks: Source) -> None:
        functions = [node for node in tasks.tree.body if isinstance(node, ast.FunctionDef)]
        self.loops = [loop for function in functions for loop in _loops(function, names, tasks)]
        # Python keeps the last of two definitions.
        function = next((node for node in reversed(functions) if node.name == "parse_model"), None)
        if not function:
            raise Refusal(f"{tasks.at(1)}: there is no parse_model function here", "Restore the file, or fix --target.")
        anchored = (loop for loop in self.loops if loop.function is function and loop.naming(ANCHOR))
        if not (main := next(anchored, None)):
            raise Refusal(
                f"{tasks.at(function.lineno)}: cannot find the `if` in parse_model that scales the channels",
                f"Write it as `if m in {{..., {ANCHOR}, ...}}`, or as a variable that holds such a set.",
            )
        self.main = main

    def scales_width(self, name: str) -> bool:
        return name in self.main.width_test.members.ever

    def sets_head_type(self, name: str) -> bool:
        """Tell whether meeting this class clears the `legacy` flag, which picks the head's class branch."""
        return any(test.sets_head_type for test in self.main.naming(name))

    def passes_head_type(self, head: str) -> bool:
        """Tell whether a head may get the `legacy` flag. Those of YOLOv10 and RT-DETR do not."""
        return any("legacy" in mentions(node) for test in self.main.naming(head) for node in test.body)

    def takes_repeats(self, name: str) -> bool:
        """Tell whether the row's repeat count becomes this class's third argument."""
        inserting = [test for test in self.main.naming(name) if test.passes_repeats]
        return bool(inserting) and all(isinstance(test.node.ops[0], ast.In | ast.Is | ast.Eq) for test in inserting)

    def counts_arguments(self, name: str) -> bool:
        """Tell whether the parser changes this class after building it, if the row has few arguments."""
        return any(test.counts_arguments and test.node.lineno > self.main.built for test in self.main.naming(name))

    def appends_arguments(self, name: str) -> bool:
        """Tell whether a rule for this class adds arguments after those of the row."""
        rules = (node for test in self.main.naming(name) if test is not self.main.width_test for node in test.body)
        return any(re.search(r"args(\.extend|\.append| \+=)", ast.unparse(node)) for node in rules)

    def has_scale_rule(self, name: str, scale: str) -> bool:
        """Tell whether the parser changes this class's arguments at this scale, as in `scale in "mlx"`."""
        return bool(self._scale_rules(name, scale))

    def scale_values(self, name: str, scale: str) -> list[object]:
        """Return the values that such a rule gives: `True` for `args[3] = True`."""
        given: list[ast.AST] = []
        for node in (node for rule in self._scale_rules(name, scale) for node in rule.body):
            match node:
                case ast.Assign([ast.Subscript(ast.Name("args"))], value) | ast.AugAssign(ast.Name("args"), _, value):
                    given += ast.walk(value)
                case ast.Expr(ast.Call(ast.Attribute(ast.Name("args")), [*_, value])):
                    given += ast.walk(value)
        return [node.value for node in given if isinstance(node, ast.Constant)]

    def _scale_rules(self, name: str, scale: str) -> list[ast.If]:
        rules = (test.statement for test in self.main.naming(name) if test is not self.main.width_test)
        conditions = (node for rule in rules for node in ast.walk(rule) if isinstance(node, ast.If))
        return [node for node in conditions if any(_holds_at(scale, each) for each in ast.walk(node.test))]

    @cached_property
    def offsets_numbers(self) -> bool:
        """Tell whether layers after a whole-backbone row are numbered `i + 4`, not by their position."""
        for node in ast.walk(self.main.node):
            match node:
                case ast.IfExp(body=ast.BinOp(ast.Name("i"), ast.Add())):
                    return True
        return False


def _holds_at(scale: str, node: ast.AST) -> bool:
    match node:
        case ast.Compare(ast.Name("scale"), [ast.In()], [ast.Constant(str(letters))]):
            return scale in letters
        case ast.Compare(ast.Name("scale"), [ast.In()], [group]):
            return repr(scale) in ast.unparse(group)
    return False


def expressions(statement: ast.stmt) -> Iterator[ast.AST]:
    """Walk a statement's own expressions, leaving out the statements inside it."""
    if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
        for child in ast.iter_child_nodes(statement):
            if isinstance(child, ast.expr):
                yield from ast.walk(child)


def _loops(function: ast.FunctionDef, names: Names, tasks: Source) -> Iterator[Loop]:
    collections, covered = None, 0
    for node in statements(function):
        if isinstance(node, ast.For) and node.lineno > covered and (call := _constructor(node)):
            variable = ast.unparse(call.func)
            collections = collections or Collections(names, tasks, function)
            tests = list(_tests(node, variable, collections))
            branches = [test for test in tests if test.body and isinstance(test.node.ops[0], ast.In)]
            # A fork's second parser may have a short list without the anchor.
            width = (test for name in (ANCHOR, "Conv") for test in branches if name in test.members.ever)
            if width_test := next(width, None):
                covered = last_line(node)
                resolved = _resolved(node, variable, width_test.node.lineno)
                # `m in globals()` asks about a name, and holds for a new class as soon as it is imported.
                tests = [test for test in tests if test.members.complete or test.node.lineno > resolved]
                yield Loop(function, node, variable, tests, width_test, collections, resolved, call.lineno)


def _resolved(loop: ast.For, variable: str, before: int) -> int:
    """Return the last line of the statements that turn a row's name into a class."""
    assignments = (node for node in statements(loop) if variable in defined_by(node) and node.lineno < before)
    lookups = [node for node in assignments if mentions(node) & {"globals", "eval", "getattr"}]
    return max(map(last_line, lookups), default=0)


def _constructor(loop: ast.For) -> ast.Call | None:
    """Return the loop's `m(*args)`."""
    assigned = {name for node in (loop, *statements(loop)) for name in defined_by(node)}
    for node in ast.walk(loop):
        match node:
            case ast.Call(ast.Name(name), [ast.Starred(), *_]) if name in assigned:
                return node
    return None


def _tests(loop: ast.For, variable: str, collections: Collections) -> Iterator[ClassTest]:
    for statement in statements(loop):
        for node in expressions(statement):
            match node:
                case ast.Compare(ast.Name(name), [ast.In() | ast.NotIn()], [group]) if name == variable:
                    yield ClassTest(node, statement, collections.members(group), collections.display(group))
                case ast.Compare(ast.Name(name), [_], [ast.Name() | ast.Attribute() as one]) if name == variable:
                    yield ClassTest(node, statement, Members.of(ast.unparse(one)), None)
