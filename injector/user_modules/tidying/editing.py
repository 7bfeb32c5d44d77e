"""Edits that leave each line at its number, so that later messages give the lines of the user's file."""

import ast
from collections.abc import Iterable, Sequence

from yoloinject.checkout.source import Source, Splice, last_line, spliced


def edited(source: Source, splices: Iterable[Splice]) -> Source:
    return Source.of_text(source.path, spliced(source.text, splices))


def first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def lines_of(nodes: Iterable[ast.stmt]) -> list[int]:
    return sorted({line for node in nodes for line in range(first_line(node), last_line(node) + 1)})


def replaced(source: Source, node: ast.stmt, text: str) -> Splice:
    """Put code in place of a statement that has at least as many lines."""
    start, end = source.span(node)
    if first_line(node) < node.lineno:
        start = source.line_start(first_line(node)) + len(source.indent(first_line(node)))
    if not _has_own_lines(source, start, end):
        return Splice(start, end, text or "pass")
    if not text:
        start, end = source.line_start(first_line(node)), source.line_end(last_line(node))
    return Splice(start, end, text + "\n" * (last_line(node) - first_line(node) - text.count("\n")))


def without(source: Source, nodes: Iterable[ast.stmt]) -> Source:
    return edited(source, [replaced(source, node, "") for node in nodes])


def _has_own_lines(source: Source, start: int, end: int) -> bool:
    before, after = source.text[:start].rpartition("\n")[2], source.text[end:].partition("\n")[0]
    return not before.strip() and not after.partition("#")[0].strip()


def line_ranges(numbers: Sequence[int], lines: Sequence[str]) -> str:
    """Spell sorted line numbers, as in `lines 3-9, 20`. Empty lines and comments do not interrupt a range."""
    ranges: list[list[int]] = []
    for number in numbers:
        if ranges and not any(line.partition("#")[0].strip() for line in lines[ranges[-1][1] : number - 1]):
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    spelt = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)
    return f"line {spelt}" if len(numbers) == 1 else f"lines {spelt}"
