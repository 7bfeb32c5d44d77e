"""A derived block must be in every test of `parse_model` that names its parent. Left out, it builds another model."""

import ast
import re
from collections.abc import Iterator

from yoloinject.check.findings import Finding, at
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import defined_by
from yoloinject.checkout.parser import ClassTest, expressions
from yoloinject.checkout.signatures import signature
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.model.stock_blocks import STOCK
from yoloinject.slots import twin_of

BY_KINSHIP = re.compile(r"issubclass\((?!\w+, [\w.]*Module\))|__name__|__mro__")


def parent_of(checkout: Checkout, name: str) -> str | None:
    """Return the block that a class is derived or copied from, among those that the parser names."""
    main = checkout.parser.main
    if name in checkout.injected_classes:
        return twin_of(checkout.injected_classes[name][1]) or None
    if name in STOCK and main.naming(name):
        return None
    ancestors = [each for each in checkout.lineage(name)[1:] if main.naming(each)]
    # A pasted copy keeps its parent's parameters, and as a rule its name.
    ours = _parameter_names(checkout, name)
    known = (each for each in main.width_test.members.ever if each != name)
    namesakes = sorted((each for each in known if re.search(rf"{re.escape(each)}(?![a-z0-9])", name)), key=len)
    copied = [each for each in reversed(namesakes) if ours and _parameter_names(checkout, each) == ours]
    if copied and not (ancestors and copied[0] in checkout.lineage(ancestors[0])[1:]):
        return copied[0]
    alike = (each for each in ("C3k2", "C2f") if ours and _parameter_names(checkout, each) == ours)
    return next((each for each in (*ancestors, *alike) if main.naming(each)), None)


def stock_parents(graph: Graph) -> dict[str, str]:
    """Return the stock block behind each derived block of a model."""
    parents = {row.module: parent_of(graph.checkout, row.module) for row in graph.rows}
    return {name: parent for name, parent in parents.items() if parent in STOCK and parent != name}


def registration_findings(graph: Graph) -> Iterator[Finding]:
    checkout, main = graph.checkout, graph.checkout.parser.main
    for row in graph.rows:
        if not checkout.names.definition(checkout.tasks, row.module):
            continue
        parent, own = parent_of(checkout, row.module), main.naming(row.module)
        injected = row.module in checkout.injected_classes
        if injected and not own and not parent:
            yield at(row, "parser", "parse_model has no rule for this injected class", "Run `yoloinject sync`")
        if not parent or not (missing := _missing_tests(graph, row, parent)):
            continue
        lines = " and ".join(dict.fromkeys(str(test.node.lineno) for test in missing))
        effects = " and ".join(dict.fromkeys(_effect(checkout, test) for test in missing))
        tests = "tests" if len(missing) > 1 else "test"
        cause = f"it is missing from the {tests} for {parent} in parse_model (nn/tasks.py:{lines}), so {effects}"
        cure = "Run `yoloinject sync`" if injected else f"Name {row.module} there, beside {parent}"
        yield at(row, "parser", cause, cure)


def _missing_tests(graph: Graph, row: Row, parent: str) -> list[ClassTest]:
    parser = graph.checkout.parser
    own, theirs = parser.main.naming(row.module), parser.main.naming(parent)
    missing = [test for test in theirs if test not in own and test.members.complete and not _by_kinship(test.statement)]
    if not own:
        # It gets its arguments as written, which may be just what the row intends.
        spells_widths = len(row.arguments) > 1 and all(type(each) is int and each >= 8 for each in row.arguments[:2])
        needs_rule = isinstance(row.sources, list) or (parser.scales_width(parent) and not spells_widths)
        unreadable = not all(test.members.complete for test in parser.main.tests) or _by_kinship(parser.main.node)
        return missing if needs_rule and not unreadable else []
    if not any(test in theirs for test in own):
        # It has a branch of its own. That leaves the kind of head, which any one row may settle.
        settled = any(parser.sets_head_type(each.module) for each in graph.rows)
        return [] if settled else [test for test in missing if _sets_head_type(test)]
    rules = [test for test in own if test not in theirs]
    if parser.takes_repeats(row.module) or (row.repeats == 1 and _has_no_use_for_repeats(graph, row)):
        missing = [test for test in missing if not _passes_repeats(test)]
    copied = {_body(test) for test in rules}
    return [test for test in missing if _body(test) not in copied or not test.body]


def _has_no_use_for_repeats(graph: Graph, row: Row) -> bool:
    """Tell whether the class has no repeat count, or the row gives it among the arguments."""
    third = _parameter_names(graph.checkout, row.module)[:1]
    return third != ["n"] or (len(row.arguments) > 1 and type(row.arguments[1]) is int)


def _effect(checkout: Checkout, test: ClassTest) -> str:
    if test is checkout.parser.main.width_test:
        return "it is not given its widths"
    if _passes_repeats(test):
        return "it is stacked whole instead of repeating its units, with its arguments one place early"
    changes = {
        "the head may be built as another kind": "legacy",
        "its arguments miss the rule for some scales": "scale",
    }
    code = ast.unparse(test.statement) if not getattr(test.statement, "orelse", None) else _body(test)
    return " and ".join(text for text, word in changes.items() if word in code) or "it is built differently"


def _parameter_names(checkout: Checkout, name: str) -> list[str]:
    """Return the two parameters after the widths, which tell the stock blocks apart."""
    return [each.name for each in (signature(checkout, name) or [])[2:4]]


def _body(test: ClassTest) -> str:
    return "\n".join(map(ast.unparse, test.body))


def _passes_repeats(test: ClassTest) -> bool:
    return any(isinstance(node, ast.Expr) and ".insert(2, n)" in ast.unparse(node) for node in test.body)


def _sets_head_type(test: ClassTest) -> bool:
    return any("legacy" in defined_by(node) for node in test.body)


def _by_kinship(statement: ast.stmt) -> bool:
    """Tell whether a condition goes by a class's ancestry or name, and so holds for classes that it does not list."""
    branches = [node for node in ast.walk(statement) if isinstance(node, ast.If)]
    conditions = branches if isinstance(statement, ast.For) else [statement]
    return any(BY_KINSHIP.search(ast.unparse(node)) for each in conditions for node in list(expressions(each))[:1])
