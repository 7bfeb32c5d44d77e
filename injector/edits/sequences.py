"""Add names to a comma-separated sequence in its own layout, and take them out again to the byte."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import libcst as cst

Gap = cst.BaseParenthesizableWhitespace
Item = cst.BaseElement | cst.ImportAlias
Container = cst.Set | cst.List | cst.Tuple | cst.ImportFrom

LINE_LENGTH = 120
NOTHING, SPACE = cst.SimpleWhitespace(""), cst.SimpleWhitespace(" ")


@dataclass(frozen=True)
class Margin:
    """Where the sequence stands in its file."""

    column: int  # at which its last item ends
    hang: str  # the indentation of a continuation line
    newline: str

    def line_break(self, indent: str) -> cst.ParenthesizedWhitespace:
        end = cst.TrailingWhitespace(newline=cst.Newline(self.newline))
        return cst.ParenthesizedWhitespace(first_line=end, last_line=cst.SimpleWhitespace(indent))


class Items:
    """A sequence as items and the gaps around them: `gaps[i]` precedes `items[i]`, and the last gap the bracket."""

    def __init__(self, node: Container) -> None:
        self._node = node
        self._field = "names" if isinstance(node, cst.ImportFrom) else "elements"
        self.items: list[Item] = list(getattr(node, self._field))
        self._brackets = _brackets(node)
        opener, closer = self._brackets or (None, None)
        commas = [item.comma for item in self.items if isinstance(item.comma, cst.Comma)]
        self._trailing_comma = bool(commas) and len(commas) == len(self.items)
        self.gaps: list[Gap] = [opener.whitespace_after if opener else NOTHING]
        self.gaps += [comma.whitespace_after for comma in commas]
        self.gaps += [] if self._trailing_comma or not self.items else [NOTHING]
        if closer and not closer.whitespace_before.empty:
            self.gaps[-1] = closer.whitespace_before

    @property
    def names(self) -> list[str]:
        return [name_of(item) for item in self.items]

    def append(self, items: Sequence[Item], margin: Margin) -> None:
        one_a_line = all(map(_breaks, self.gaps[-3:-1])) and len(self.gaps) > 1
        if isinstance(self._node, cst.Tuple) and len(self.items) == 1 and not one_a_line:
            self._trailing_comma = False  # it was there only to make a tuple
        column = margin.column
        for item in items:
            width = len(name_of(item)) + 4  # with its comma, a space and perhaps quotes
            wraps = self._brackets is not None and (one_a_line or column + width >= LINE_LENGTH)
            tail = self.gaps.pop()
            if not self.items:
                self.gaps += [NOTHING, tail]
            elif wraps and isinstance(tail, cst.ParenthesizedWhitespace):
                # The old last line keeps its comment.
                hang = cst.SimpleWhitespace(margin.hang)
                self.gaps += [tail.with_changes(last_line=hang), margin.line_break(tail.last_line.value)]
            else:
                self.gaps += [margin.line_break(margin.hang) if wraps else SPACE, tail]
            self.items.append(item)
            column = (len(margin.hang) if wraps else column) + width

    def insert_before_last(self, items: Sequence[Item], margin: Margin) -> None:
        gap = margin.line_break(margin.hang) if all(map(_breaks, self.gaps[-2:])) else SPACE
        self.items[-1:-1] = items
        self.gaps[-1:-1] = [gap] * len(items)

    def remove(self, names: Collection[str]) -> None:
        for index in reversed([index for index, name in enumerate(self.names) if name in names]):
            before, after = self.gaps[index : index + 2]
            ends_line = _breaks(after) or index == len(self.items) - 1
            if isinstance(before, cst.ParenthesizedWhitespace) and isinstance(after, cst.ParenthesizedWhitespace):
                gap = _without_line(before, after)
            elif len(self.items) == 1 or (index and ends_line and not _has_comment(before)):
                gap = after
            else:
                gap = before
            self.gaps[index : index + 2] = [gap]
            del self.items[index]

    def node(self) -> Container:
        items = []
        for item, gap in zip(self.items, self.gaps[1:], strict=True):
            comma = item.comma if isinstance(item.comma, cst.Comma) else cst.Comma()
            items.append(item.with_changes(comma=comma.with_changes(whitespace_after=gap)))
        if items:
            last = items[-1].comma
            assert isinstance(last, cst.Comma)
            comma_stays = self._trailing_comma or (isinstance(self._node, cst.Tuple) and len(items) == 1)
            ending = last.with_changes(whitespace_after=NOTHING) if comma_stays else cst.MaybeSentinel.DEFAULT
            items[-1] = items[-1].with_changes(comma=ending)
        node = self._node
        if self._brackets:
            opener, closer = self._brackets
            node = _with_brackets(
                node,
                opener.with_changes(whitespace_after=self.gaps[0] if items else NOTHING),
                closer.with_changes(whitespace_before=self.gaps[-1]),
            )
        return node.with_changes(**{self._field: items})


def name_of(item: Item) -> str:
    """Return the name that an item is, imports or quotes; nothing for any other item."""
    match item:
        case cst.ImportAlias(name=cst.Name(value=name), asname=None) | cst.Element(value=cst.Name(value=name)):
            return name
        case cst.Element(value=cst.SimpleString() as string):
            return string.raw_value
    return ""


def _brackets(node: Container) -> tuple[Any, Any] | None:
    match node:
        case cst.Set():
            return node.lbrace, node.rbrace
        case cst.List():
            return node.lbracket, node.rbracket
        case cst.Tuple():
            return (node.lpar[-1], node.rpar[0]) if node.lpar else None
    return (node.lpar, node.rpar) if node.lpar else None


def _with_brackets(node: Container, opener: Any, closer: Any) -> Container:
    match node:
        case cst.Set():
            return node.with_changes(lbrace=opener, rbrace=closer)
        case cst.List():
            return node.with_changes(lbracket=opener, rbracket=closer)
        case cst.Tuple():
            return node.with_changes(lpar=[*node.lpar[:-1], opener], rpar=[closer, *node.rpar[1:]])
    return node.with_changes(lpar=opener, rpar=closer)


def _breaks(gap: Gap) -> bool:
    return isinstance(gap, cst.ParenthesizedWhitespace)


def _has_comment(gap: Gap) -> bool:
    if not isinstance(gap, cst.ParenthesizedWhitespace):
        return False
    return bool(gap.first_line.comment) or any(line.comment for line in gap.empty_lines)


def _without_line(before: cst.ParenthesizedWhitespace, after: cst.ParenthesizedWhitespace) -> Gap:
    """Join the gaps around an item that has a line to itself. A comment that the user has put on it stays."""
    end = after.first_line
    remark = []
    if end.comment:
        remark.append(cst.EmptyLine(whitespace=before.last_line, comment=end.comment, newline=end.newline))
    return before.with_changes(
        empty_lines=[*before.empty_lines, *remark, *after.empty_lines], last_line=after.last_line
    )
