"""Add a class to every condition in the parser that mentions its twin, the stock block that it is parsed like."""

from collections.abc import Sequence
from dataclasses import dataclass

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import assigned_attributes
from yoloinject.checkout.parser import ClassTest, Loop
from yoloinject.edits.comparisons import join_tests, leave_tests
from yoloinject.edits.edit import Edit, Splices
from yoloinject.edits.parser_refusals import check_extendable, check_name_tests


@dataclass(frozen=True)
class JoinConditions(Edit):
    key: str
    name: str
    twin: str
    derived: bool  # from its twin, so that `issubclass` says the same of both
    is_head: bool = False  # its twin has a branch of its own, and is not among the blocks whose channels are scaled

    @classmethod
    def ensure(cls, checkout: Checkout, edits: Sequence["JoinConditions"]) -> Splices:
        twins = list(dict.fromkeys(edit.twin for edit in edits))
        underived = {edit.twin for edit in edits if not edit.derived}
        heads = {edit.twin for edit in edits if edit.is_head}
        joining: dict[ClassTest, list[str]] = {}
        for loop in checkout.parser.loops:
            check_extendable(checkout, loop, twins, underived, heads)
            check_name_tests(checkout, loop, {edit.name: edit.twin for edit in edits})
            for edit in edits:
                for test in loop.naming(edit.twin):
                    if edit.name not in test.members.ever and not edit._would_be_altered_by(test, loop, checkout):
                        joining.setdefault(test, []).append(edit.name)
        injected = {name for trace in checkout.traces.values() for name in trace.names}
        return {checkout.tasks: join_tests(checkout.tasks, joining, injected)}

    @classmethod
    def undo(cls, checkout: Checkout, edits: Sequence["JoinConditions"], *, force: bool) -> Splices:
        tests = [test for loop in checkout.parser.loops for test in loop.tests]
        return {checkout.tasks: leave_tests(checkout.tasks, tests, {edit.name for edit in edits})}

    def conflicts(self, checkout: Checkout, alternatives: Sequence[Edit]) -> bool:
        parser, loop = checkout.parser, checkout.parser.main
        for rule in (parser.takes_repeats, parser.sets_head_type):
            if rule(self.name) and not rule(self.twin):
                return True
        shared = (test for test in loop.naming(self.name) if self.twin in test.members.ever)
        return any(self._would_be_altered_by(test, loop, checkout) for test in shared)

    def _would_be_altered_by(self, test: ClassTest, loop: Loop, checkout: Checkout) -> bool:
        """Tell whether the condition changes, after building, a part that this class has made its own way."""
        parts = test.changed_attributes if test.node.lineno > loop.built else set()
        source = checkout.names.scan(checkout.injected_path(self.key)) if parts else None
        if not source:
            return False
        lineage = checkout.names.lineage(source, self.name)
        own = (path for file, node in lineage if file is source for path in assigned_attributes(node))
        return any(path[0] == "self" and path[1] in parts for path in own) or all(file is source for file, _ in lineage)
