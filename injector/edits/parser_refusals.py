"""Refuse a parser that would not treat a new class as it treats the stock one, or where that cannot be known."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import methodcaller

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import mentions, statements
from yoloinject.checkout.parser import ClassTest, Loop, expressions
from yoloinject.errors import Refusal

NameTest = tuple[ast.expr, Callable[[str], bool]]


def check_extendable(
    checkout: Checkout, loop: Loop, parents: Sequence[str], underived: set[str], heads: set[str]
) -> None:
    """`underived` are the parents of which some new class is no subclass, so that `issubclass` would miss it."""
    for parent in parents:
        if parent in heads:
            _check_head(checkout, loop, parent)
        else:
            _check_block(checkout, loop, parent)
    _check_other_mentions(checkout, loop, set(parents), underived)


def _check_block(checkout: Checkout, loop: Loop, parent: str) -> None:
    at, width = checkout.tasks.at, loop.width_test.members
    for test in loop.tests:
        reached = loop.reaches(test.node, loop.width_branch)
        if not test.members.complete and parent not in test.members.always:
            # A registry that we cannot read is harmless if the parent never gets that far.
            if parent in test.members.ever or parent not in width.ever or reached:
                _cannot_tell(checkout, test, parent)
        elif parent in test.members.ever - test.members.always and parent in width.always and reached:
            _only_sometimes(checkout, test, parent)
    elsewhere = loop.naming(parent)
    if loop is checkout.parser.main and parent not in width.ever and elsewhere:
        raise Refusal(
            f"{at(elsewhere[0].node.lineno)}: {parent} is handled here, but channels are scaled on line "
            f"{loop.width_test.node.lineno}",
            "Move it there.",
        )


def _check_head(checkout: Checkout, loop: Loop, parent: str) -> None:
    branch = loop.branch_of(parent)
    for test in loop.tests:
        if parent in test.members.always or (branch and not loop.reaches(test.node, branch)):
            continue
        if parent in test.members.ever:
            _only_sometimes(checkout, test, parent)
        # A registry that held the head would leave the head's own branch, further down, with nothing to do.
        if not test.members.complete and not (branch and test.statement in loop.branches_before(branch)):
            _cannot_tell(checkout, test, parent)


def _cannot_tell(checkout: Checkout, test: ClassTest, parent: str) -> None:
    raise Refusal(
        f"{checkout.tasks.at(test.node.lineno)}: cannot tell whether `{_group(test)}` holds {parent}, and the new "
        "class must be treated in the same way",
        "Write the condition with a plain set or tuple of classes.",
    )


def _only_sometimes(checkout: Checkout, test: ClassTest, parent: str) -> None:
    raise Refusal(
        f"{checkout.tasks.at(test.node.lineno)}: `{_group(test)}` holds {parent} only under a condition, so the "
        "new class cannot be added there",
        f"List {parent} there without a condition.",
    )


def _group(test: ClassTest) -> str:
    return ast.unparse(test.node.comparators[0])[:60]


def _check_other_mentions(checkout: Checkout, loop: Loop, parents: set[str], underived: set[str]) -> None:
    """Refuse a parent that is named in a way that cannot be extended: `C3k2 is m`, `RULES[m]`, `is_csp(m)`."""
    understood = {test.node for each in checkout.parser.loops for test in each.tests}
    functions = (node for scope in (checkout.tasks.tree, loop.function) for node in statements(scope))
    helpers = {node.name: node for node in functions if isinstance(node, ast.FunctionDef)}
    for statement in statements(loop.function):
        if loop.node.lineno < statement.lineno <= loop.resolved:
            continue  # `m` is still a name here
        for node in expressions(statement):
            match node:
                case ast.Compare() if node not in understood and loop.variable in mentions(node):
                    named = parents & mentions(node)
                case ast.Subscript(table, ast.Name(name)) | ast.Call(ast.Attribute(table), [ast.Name(name), *_]):
                    named = parents & loop.collections.members(table).ever if name == loop.variable else set()
                case ast.Call(ast.Name("issubclass" | "isinstance"), [_, classes]):
                    named = underived & mentions(classes)
                case ast.Call(ast.Name(name), arguments) if name in helpers:
                    handed_over = any(isinstance(each, ast.Name) and each.id == loop.variable for each in arguments)
                    named = parents & _compared(helpers[name]) if handed_over else set()
                case _:
                    continue
            if named:
                _cannot_extend(checkout, loop, node, min(named))
        if isinstance(statement, ast.Match):
            parts = [part for case in statement.cases for part in ast.walk(case.pattern)]
            if named := parents & {getattr(part, "attr", getattr(part, "id", "")) for part in parts}:
                _cannot_extend(checkout, loop, statement, min(named))


def _compared(function: ast.FunctionDef) -> set[str]:
    return {name for node in ast.walk(function) if isinstance(node, ast.Compare) for name in mentions(node)}


def check_name_tests(checkout: Checkout, loop: Loop, twins: Mapping[str, str]) -> None:
    """Refuse where a test on the class's name, such as `"Conv" in m.__name__`, would treat a new class wrongly.

    `twins` gives the stock twin of each new class, or nothing for one that has a branch of its own.
    """
    earlier = {branch.lineno for branch in loop.branches_before(loop.width_branch)}
    for statement in statements(loop.node):
        for node, holds in _name_tests(statement, loop):
            for name, twin in twins.items():
                if not loop.reaches(node, loop.branch_of(twin) or loop.width_branch):
                    continue
                if twin and holds(twin) and not holds(name):
                    _cannot_extend(checkout, loop, node, twin)
                captured = holds(name) and (not holds(twin) if twin else statement.lineno in earlier)
                if captured:
                    raise Refusal(
                        f"{checkout.tasks.at(node.lineno)}: `{ast.unparse(node)}` would catch {name} by its name",
                        "Make that condition compare the whole name.",
                    )


def _name_tests(statement: ast.stmt, loop: Loop) -> Iterator[NameTest]:
    m = loop.variable
    spellings = (f"{m}.__name__", f"str({m})", f"getattr({m}, '__name__'", "t")

    def is_name(node: ast.expr) -> bool:
        code = ast.unparse(node)
        return code in spellings or code.startswith(spellings[2])

    def strings(node: ast.expr) -> tuple[str, ...]:
        constants = (part.value for part in ast.walk(node) if isinstance(part, ast.Constant))
        return tuple(value for value in constants if isinstance(value, str))

    for node in expressions(statement):
        match node:
            case ast.Compare(ast.Constant(str(part)), [ast.In() | ast.NotIn()], [subject]) if is_name(subject):
                yield node, methodcaller("__contains__", part)
            case ast.Compare(subject, [_], [words]) if is_name(subject):
                yield node, strings(words).__contains__
            case ast.Call(ast.Attribute(subject, "startswith" | "endswith" as method), [words]) if is_name(subject):
                yield node, methodcaller(method, strings(words))


def _cannot_extend(checkout: Checkout, loop: Loop, node: ast.expr | ast.stmt, parent: str) -> None:
    raise Refusal(
        f"{checkout.tasks.at(node.lineno)}: this names {parent} in a way that the new class cannot be added to",
        f"Write it as `{loop.variable} is {parent}` or `{loop.variable} in {{{parent}, ...}}`.",
    )
