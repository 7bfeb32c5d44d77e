"""Write a draft as edits to its document's text, so that untouched rows and comments stay byte for byte."""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from yaml import CollectionNode, Node

from yoloinject.checkout.source import Splice, spliced
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.document import SECTIONS, Document, Malformed, Row
from yoloinject.model.draft import Draft, NumberedRow
from yoloinject.model.spelling import arguments_text, bare, flow, row_text

LINE_END = re.compile(r"\r\n?|\n|\Z")
EMPTY_LINES = re.compile(r"([ \t]*(\r\n?|\n))+")
COMMA_AND_COMMENT = re.compile(r"[ \t]*,[ \t]*(#[^\r\n]*)?")
LEVELS_IN_COMMENT = re.compile(r"[],\s]*?#.*?\b(P\d(?:/\d+(?:-[a-z]+)?)?(?:, ?P\d)*)")  # P5/32-large, or P3, P4, P5


def write_draft(draft: Draft) -> Document:
    """Return the changed document. It has been read back, and found to hold just what the draft does."""
    document, rows = draft.document, draft.numbered()
    editor = _Editor(document)
    splices = editor.scale_first(draft.first_scale)
    splices += [editor.key(name, value) for name, value in draft.keys.items()]
    for section in SECTIONS:
        splices += editor.section(section, [row for row in rows if row.section == section])
    bom = codecs.BOM_UTF8 if document.data.startswith(codecs.BOM_UTF8) else b""
    try:
        result = Document(document.path, bom + spliced(document.text, splices).encode("utf-8", "surrogateescape"))
        if _holds(result, draft, rows):
            return result
    except Malformed:
        pass
    raise Refusal(
        f"{shown(document.path)} cannot be edited safely in its layout",
        "Write each row on a line of its own, as `- [from, repeats, module, [arguments]]`, without anchors.",
    )


def _holds(result: Document, draft: Draft, rows: Sequence[NumberedRow]) -> bool:
    """Aliases and rare layouts can make an edit reach further than it was meant to."""

    def other_keys(config: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in config.items() if key not in SECTIONS}

    return (
        [(row.section, row.fields, row.guarded) for row in result.rows]
        == [(row.section, row.fields, row.guarded) for row in rows]
        and other_keys(result.config) == other_keys(draft.document.config) | draft.keys
        and next(iter(result.scales), "") == draft.first_scale
    )


class _Editor:
    """Says where each change goes in the text. A section is a list of dashed lines, or one list in brackets."""

    def __init__(self, document: Document) -> None:
        self.document, self.text, self.span = document, document.text, document.span
        self.newline = document.newline

    def section(self, name: str, rows: Sequence[NumberedRow]) -> Iterator[Splice]:
        old_rows = [row for row in self.document.rows if row.section == name]
        kept = {row.origin.index for row in rows if row.origin}
        deleted = [row for row in old_rows if row.index not in kept]
        for _, pairs in groupby(enumerate(deleted), key=lambda pair: pair[1].index - pair[0]):
            run = [row for _, row in pairs]  # neighbours, which leave at most one empty line behind
            yield from (self._deletion(row, with_gap=True) for row in run[:-1])
            yield self._deletion(run[-1], with_gap=self._is_under_an_empty_line(run[0]))
        if old_rows and not rows and not self._is_bracketed(old_rows[0]):
            start = self._line_start(self.span(old_rows[0].node)[0])
            yield Splice(start, start, f"  []{self.newline}")

        previous: Row | None = None
        waiting: list[NumberedRow] = []  # new rows that go in front of the next old one
        for row in rows:
            if row.origin:
                start = previous.index + 1 if previous else 0
                gone = [each for each in deleted if start <= each.index < row.origin.index]  # new rows take their lines
                yield from (self._before([*gone, row.origin][0], each) for each in waiting)
                yield from self._changes(row.origin, row)
                previous, waiting = row.origin, []
            elif previous and row.side == "after" and not waiting:
                yield self._after(previous, row)
            else:
                waiting.append(row)
        for row in waiting:
            yield self._after(previous, row) if previous else self._before(deleted[0], row)

    def key(self, name: str, value: Any) -> Splice:
        root, entry = self.document.root, f"{bare(name)}: {flow(value)}"
        pairs = [(key, old) for key, old in root.value if key.value == name]
        if not pairs:
            first = root.value[0][0]
            start = self.span(first)[0]
            separator = ", " if root.flow_style else self.newline + " " * first.start_mark.column
            return Splice(start, start, entry + separator)
        key, old = pairs[-1]  # of two, ultralytics reads the last
        start, end = self.span(old)
        if start < end and old.start_mark.line == key.start_mark.line:
            return Splice(start, end, flow(value))
        return Splice(self.span(key)[0], end, entry)

    def scale_first(self, scale: str) -> list[Splice]:
        if next(iter(self.document.scales), scale) == scale:
            return []
        scales = self.document.nodes["scales"]
        spans = {key.value: (self.span(key)[0], self.span(value)[1]) for key, value in scales.value}
        first, (start, end) = next(iter(spans.values())), spans[scale]
        if _is_flow(scales):
            return [Splice(*first, self.text[start:end]), Splice(start, end, self.text[slice(*first)])]
        start, end, top = self._line_start(start), self._line_end(end), self._line_start(first[0])
        return [Splice(top, top, self.text[start:end] + self.newline), Splice(start, self._next_line(end))]

    def _changes(self, old: Row, row: NumberedRow) -> Iterator[Splice]:
        sources, repeats, module, arguments, *_ = old.node.value
        if isinstance(old.sources, list) and isinstance(row.sources, list) and len(old.sources) == len(row.sources):
            for node, was, number in zip(sources.value, old.sources, row.sources, strict=True):
                if number != was:
                    yield Splice(*self.span(node), str(number))
        elif row.sources != old.sources:
            yield Splice(*self.span(sources), flow(row.sources))
        if row.repeats != old.repeats:
            yield Splice(*self.span(repeats), str(row.repeats))
        if (row.module, row.guarded) != (old.module, old.guarded):
            yield Splice(*self.span(module), bare(row.written_module))
        if row.arguments != old.arguments:
            yield Splice(*self.span(arguments), arguments_text(row.arguments))
        if row.index != old.index and (comment := self._index_comment(old)):
            yield Splice(*comment.span(1), str(row.index))
        if row.new_levels:
            end = self.span(old.node)[1]
            if comment := LEVELS_IN_COMMENT.match(self.text, end, self._line_end(end)):
                yield Splice(*comment.span(1), row.new_levels)

    def _index_comment(self, row: Row) -> re.Match[str] | None:
        """Find the row's number in its comment: `# 13`, `# 7-P5/32` or `# X3 (21)`."""
        end = self.span(row.node)[1]
        pattern = re.compile(rf"[],\s]*?#(?: *|[^#\n]*?\()({row.index})(?![\w.])")
        return pattern.match(self.text, end, self._line_end(end))

    def _before(self, neighbour: Row, row: NumberedRow) -> Splice:
        start = self.span(neighbour.node)[0]
        if self._is_bracketed(neighbour):
            return Splice(start, start, f"{row_text(row)}, {_comment(row)}{self._line_under(start)}")
        start = self._line_start(start)
        gap = self.newline if row.ends_group else ""
        return Splice(start, start, self._dashed_line(row) + self.newline + gap)

    def _after(self, neighbour: Row, row: NumberedRow) -> Splice:
        start, end = self.span(neighbour.node)
        line_end = self._line_end(end)
        if not self._is_bracketed(neighbour):
            return Splice(line_end, line_end, self.newline + self._dashed_line(row))
        if COMMA_AND_COMMENT.fullmatch(self.text, end, line_end):
            return Splice(line_end, line_end, f"{self._line_under(start)}{row_text(row)}, {_comment(row)}")
        return Splice(end, end, f",{self._line_under(start)}{row_text(row)}")

    def _deletion(self, row: Row, *, with_gap: bool) -> Splice:
        """`with_gap` takes the empty lines under the row too."""
        start, end = self.span(row.node)
        if not self._is_bracketed(row):
            gap = EMPTY_LINES.match(self.text, self._next_line(end)) if with_gap else None
            return Splice(self._line_start(start), gap.end() if gap else self._next_line(end))
        tail = re.compile(rf"\s*{COMMA_AND_COMMENT.pattern}\s*").match(self.text, end)
        return Splice(start, tail.end() if tail else end)

    def _is_under_an_empty_line(self, row: Row) -> bool:
        above = self.text[: self._line_start(self.span(row.node)[0])].splitlines()
        return bool(above) and not above[-1].strip()

    def _is_bracketed(self, row: Row) -> bool:
        return _is_flow(self.document.nodes[row.section])

    def _dashed_line(self, row: NumberedRow) -> str:
        indent = " " * self.document.nodes[row.section].start_mark.column
        return f"{indent}- {row_text(row)} {_comment(row)}"

    def _line_under(self, position: int) -> str:
        """Return a line break, and the spaces up to this position's column."""
        return self.newline + " " * (position - self._line_start(position))

    def _line_start(self, position: int) -> int:
        return max(self.text.rfind(mark, 0, position) for mark in "\r\n") + 1

    def _line_end(self, position: int) -> int:
        return next(LINE_END.finditer(self.text, position)).start()

    def _next_line(self, position: int) -> int:
        return next(LINE_END.finditer(self.text, position)).end()


def _comment(row: NumberedRow) -> str:
    return f"# {row.index} {row.comment}".rstrip()


def _is_flow(node: Node) -> bool:
    return isinstance(node, CollectionNode) and bool(node.flow_style)
