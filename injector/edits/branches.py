"""Give a class that is parsed like no stock block its own `elif` in the parser, right after the width branch."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import mentions
from yoloinject.checkout.parser import ClassTest, Loop
from yoloinject.checkout.source import Source, Splice, last_line
from yoloinject.edits.edit import Edit, Splices
from yoloinject.edits.parser_refusals import check_name_tests
from yoloinject.errors import Refusal

VARIABLES = {"args", "c2", "ch", "f"}  # what the branches read and write


@dataclass(frozen=True)
class Branch:
    """The statements are a stored format: `remove` knows our branch by them. The comment may change."""

    comment: str
    statements: tuple[str, ...]


@dataclass(frozen=True)
class AddBranch(Edit):
    name: str
    branch: Branch

    order = -1  # a branch may hold conditions, so it goes before they are edited

    @classmethod
    def ensure(cls, checkout: Checkout, edits: Sequence["AddBranch"]) -> Splices:
        splices = []
        for loop in checkout.parser.loops:
            if missing := [edit for edit in edits if not loop.naming(edit.name)]:
                check_name_tests(checkout, loop, {edit.name: "" for edit in missing})
                splices.append(_insert(checkout.tasks, loop, missing))
        return {checkout.tasks: splices}

    @classmethod
    def undo(cls, checkout: Checkout, edits: Sequence["AddBranch"], *, force: bool) -> Splices:
        tasks, names = checkout.tasks, {edit.name for edit in edits}
        splices: list[Splice] = []
        for test in _own_branches(checkout, names):
            start, end = tasks.line_start(test.statement.lineno), tasks.line_start(last_line(test.body[-1]) + 1)
            if splices and splices[-1].start <= start < splices[-1].end:
                continue  # it lies inside a branch that goes
            if not force and not any(edit._is_written_at(tasks, test) for edit in edits):
                raise Refusal(
                    f"{tasks.at(test.statement.lineno)}: this branch has your edits",
                    "Save a copy if you want them, then run `yoloinject remove` with --force.",
                )
            splices.append(Splice(start, end))
        return {tasks: splices}

    def conflicts(self, checkout: Checkout, alternatives: Sequence[Edit]) -> bool:
        others = [edit for edit in alternatives if isinstance(edit, AddBranch) and edit != self]
        for test in _own_branches(checkout, {self.name}):
            if not self._is_written_at(checkout.tasks, test) and any(
                edit._is_written_at(checkout.tasks, test) for edit in others
            ):
                return True
        return checkout.parser.scales_width(self.name)

    def _is_written_at(self, tasks: Source, test: ClassTest) -> bool:
        if test.members.ever != {self.name}:
            return False
        body = "".join(tasks.lines[test.statement.lineno : last_line(test.body[-1])])
        same_code = list(map(ast.unparse, test.body)) == [
            ast.unparse(ast.parse(each)) for each in self.branch.statements
        ]
        return same_code and "#" not in body


def _insert(tasks: Source, loop: Loop, edits: Sequence[AddBranch]) -> Splice:
    width_branch = loop.width_branch
    if lacking := VARIABLES - mentions(loop.node):
        raise Refusal(
            f"{tasks.at(width_branch.lineno)}: this parser has no variable `{min(lacking)}`, which the branch for "
            f"{edits[0].name} needs",
            "Give the loop's variables ultralytics' own names.",
        )
    outer, inner = tasks.indent(width_branch.lineno), tasks.indent(width_branch.body[-1].lineno)
    if inner == outer:
        inner += "    "
    lines = []
    for edit in edits:
        lines.append(f"{outer}elif {loop.variable} is {edit.name}:  # {edit.branch.comment}")
        lines += [inner + line for statement in edit.branch.statements for line in statement.splitlines()]
    above = last_line(width_branch.body[-1])
    position = tasks.line_start(above + 1)
    return Splice(position, position, "".join(line + tasks.newline(above) for line in lines))


def _own_branches(checkout: Checkout, names: set[str]) -> list[ClassTest]:
    """Return each `elif` whose condition names these classes and nothing else."""
    found = []
    for test in (test for loop in checkout.parser.loops for test in loop.tests):
        only_ours = test.members.complete and test.members.ever and test.members.ever <= names
        whole_condition = isinstance(test.statement, ast.If) and test.statement.test is test.node
        if (
            only_ours
            and whole_condition
            and checkout.tasks.lines[test.statement.lineno - 1].lstrip().startswith("elif")
        ):
            found.append(test)
    return found
