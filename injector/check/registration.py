"""A derived block must be in every `if` of `parse_model` that names its parent. Left out, it builds another model."""

import ast
import re
from collections.abc import Iterator

from yoloinject.check.findings import Finding, at
from yoloinject.check.parents import parent_of, telltale_parameters
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import assigned_attributes
from yoloinject.checkout.parser import ClassTest, expressions
from yoloinject.edits.head_type import HEAD_KEY, reads_head_key
from yoloinject.model.document import Row, line_of
from yoloinject.model.graph import Graph
from yoloinject.plan.states import missing_wiring

BY_KINSHIP = re.compile(r"issubclass\((?!\w+, [\w.]*Module\))|__name__|__mro__")
SMALLEST_WIDTH = 8


def registration_findings(graph: Graph) -> Iterator[Finding]:
    checkout = graph.checkout
    known = [row for row in graph.rows if checkout.names.definition(checkout.tasks, row.module)]
    keys = {name: record.key for name, (record, _) in checkout.injected_classes.items()}
    unwired = {key: missing_wiring(checkout, key) for key in {keys[row.module] for row in known if row.module in keys}}
    for row in known:
        if row.module not in keys:
            yield from _added_by_hand(graph, row)
        elif reason := unwired[keys[row.module]]:
            yield at(row, "parser", f"{keys[row.module]} is no longer registered: {reason}", "Run `yoloinject sync`")


def head_key_findings(graph: Graph) -> Iterator[Finding]:
    """Without the line that reads the key, parse_model picks the head by the blocks, and says nothing."""
    checkout, document = graph.checkout, graph.model.document
    if HEAD_KEY not in document.config or reads_head_key(checkout):
        return
    builds_legacy_head = not any(map(graph.sets_head_type, graph.rows))
    if checkout.parser.passes_head_type(graph.rows[-1].module) and builds_legacy_head != document.config[HEAD_KEY]:
        model = "YOLOv8" if builds_legacy_head else "YOLO11"
        cause = f"parse_model has no line that reads `{HEAD_KEY}`, so this model would get {model}'s head"
        cure = "Run `yoloinject sync`. If your own block is not injected here, run `yoloinject add FILE.py`"
        yield Finding("parser", cause, cure, line=line_of(document.nodes[HEAD_KEY]))


def _added_by_hand(graph: Graph, row: Row) -> Iterator[Finding]:
    parent = parent_of(graph.checkout, row.module)
    missing = _missing_tests(graph, row, parent) if parent else []
    if not missing:
        return
    lines = " and ".join(dict.fromkeys(str(test.node.lineno) for test in missing))
    effects = " and ".join(dict.fromkeys(_effect(graph.checkout, test) for test in missing))
    tests = "tests" if len(missing) > 1 else "test"
    cause = f"it is missing from the {tests} for {parent} in parse_model (nn/tasks.py:{lines}), so {effects}"
    yield at(row, "parser", cause, f"Name {row.module} there, beside {parent}")


def _missing_tests(graph: Graph, row: Row, parent: str) -> list[ClassTest]:
    """Return the tests that name the parent, and that this row needs to be in too."""
    parser = graph.checkout.parser
    ours, theirs = parser.main.naming(row.module), parser.main.naming(parent)
    missing = [
        test
        for test in theirs
        if test not in ours
        and _lists_every_member(test)
        and not _alters_its_own_part(graph.checkout, row.module, parent, test)
    ]
    if not ours:
        return missing if _needs_a_rule(graph, row, parent) else []

    own_rules = [test for test in ours if test not in theirs]
    if own_rules == ours:
        # It has a branch of its own. That leaves the kind of head, which any one row may settle.
        settled = HEAD_KEY in graph.model.config or any(map(graph.sets_head_type, graph.rows))
        return [] if settled else [test for test in missing if test.sets_head_type]

    if parser.takes_repeats(row.module) or _has_no_use_for_repeats(graph.checkout, row):
        missing = [test for test in missing if not test.passes_repeats]
    copied_bodies = {_body(test) for test in own_rules if test.body}
    return [test for test in missing if _body(test) not in copied_bodies]


def _needs_a_rule(graph: Graph, row: Row, parent: str) -> bool:
    """A class that no test names gets its arguments as written, which may be just what the row intends."""
    parser = graph.checkout.parser
    if not all(test.members.complete for test in parser.main.tests):
        return False  # a set that cannot be read may hold it
    if any(_goes_by_kinship(node) for node in ast.walk(parser.main.node) if isinstance(node, ast.If)):
        return False
    if isinstance(row.sources, list):
        return True
    widths = [each for each in row.arguments[:2] if type(each) is int and each >= SMALLEST_WIDTH]
    return parser.scales_width(parent) and len(widths) < 2


def _has_no_use_for_repeats(checkout: Checkout, row: Row) -> bool:
    """Tell whether the row is built once, and the class has no repeat count or gets it among the arguments."""
    takes_a_count = telltale_parameters(checkout, row.module)[:1] == ["n"]
    count_is_written = len(row.arguments) > 1 and type(row.arguments[1]) is int
    return row.repeats == 1 and (count_is_written or not takes_a_count)


def _alters_its_own_part(checkout: Checkout, name: str, parent: str, test: ClassTest) -> bool:
    """Tell whether a test changes, after building, a part that this class does not leave to its parent."""
    if test.node.lineno <= checkout.parser.main.built or not test.changed_attributes:
        return False
    for _, node in checkout.names.lineage(checkout.tasks, name):
        if node.name == parent:
            return False
        if any(path[0] == "self" and path[1] in test.changed_attributes for path in assigned_attributes(node)):
            return True
    return True


def _lists_every_member(test: ClassTest) -> bool:
    return test.members.complete and not _goes_by_kinship(test.statement)


def _goes_by_kinship(statement: ast.stmt) -> bool:
    """Tell whether a condition goes by a class's ancestry or name, and so holds for classes that it does not list."""
    condition = next(expressions(statement), None)
    return condition is not None and bool(BY_KINSHIP.search(ast.unparse(condition)))


def _effect(checkout: Checkout, test: ClassTest) -> str:
    """Say what follows for a class that is left out of a test."""
    if test is checkout.parser.main.width_test:
        return "it is not given its input and output channels"
    if test.passes_repeats:
        return "the whole block is repeated instead of its bottlenecks, and its arguments are shifted by one"
    effects = []
    if test.sets_head_type:
        effects.append("the head may be built as another kind")
    has_other_branches = isinstance(test.statement, ast.If) and test.statement.orelse
    if "scale" in (_body(test) if has_other_branches else ast.unparse(test.statement)):
        effects.append("its arguments miss the rule for some scales")
    return " and ".join(effects) or "it is built differently"


def _body(test: ClassTest) -> str:
    return "\n".join(map(ast.unparse, test.body))
