"""Give a class that has no stock twin its own branch in the parser, right after the width branch."""

import ast
from collections.abc import Collection, Sequence

from yoloinject.catalogue.manifest import SLOT_MEANINGS, RowClass
from yoloinject.checkout.names import mentions
from yoloinject.checkout.parser import Loop
from yoloinject.checkout.source import Source, Splice, last_line
from yoloinject.errors import Refusal
from yoloinject.templates import render

VARIABLES = {"args", "c2", "ch", "f"}  # what the branches read and write


def add_branches(source: Source, loop: Loop, rows: Sequence[RowClass]) -> list[Splice]:
    if not (missing := [row for row in rows if not loop.naming(row.name)]):
        return []
    branch = loop.width_branch
    if lacking := VARIABLES - mentions(loop.node):
        raise Refusal(
            f"{source.at(branch.lineno)}: this parser has no variable `{min(lacking)}`, which the branch for "
            f"{missing[0].name} needs",
            "Give the loop's variables ultralytics' own names.",
        )
    outer, inner = source.indent(branch.lineno), source.indent(branch.body[-1].lineno)
    inner = inner if inner != outer else f"{outer}    "
    line = last_line(branch.body[-1])
    text = render("branches.py", rows=missing, m=loop.variable, outer=outer, inner=inner)
    position = source.line_start(line + 1)
    return [Splice(position, position, text.replace("\n", source.newline(line)))]


def drop_branches(source: Source, loop: Loop, names: Collection[str], *, force: bool) -> list[Splice]:
    """Delete each `elif` whose test names these classes and nothing else."""
    splices = []
    for test in loop.tests:
        branch = test.statement
        ours = test.members.complete and test.members.ever and test.members.ever <= set(names)
        alone = isinstance(branch, ast.If) and branch.test is test.node
        if ours and alone and source.lines[branch.lineno - 1].lstrip().startswith("elif"):
            splice = Splice(source.line_start(branch.lineno), source.line_start(last_line(test.body[-1]) + 1))
            if not force and not _as_written(source.text[splice.start : splice.end], loop, min(test.members.ever)):
                raise Refusal(
                    f"{source.at(branch.lineno)}: this branch has your edits",
                    "Save a copy if you want them, then use --force.",
                )
            splices.append(splice)
    return splices


def _as_written(code: str, loop: Loop, name: str) -> bool:
    rows = (RowClass(name, slot) for slot in SLOT_MEANINGS)
    return code.split() in (
        render("branches.py", rows=[row], m=loop.variable, outer="", inner="").split() for row in rows
    )
