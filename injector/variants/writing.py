"""Write a variant as edits to its base's text, so that untouched rows and comments stay byte for byte."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml
from yaml import SequenceNode

from yoloinject.checkout.source import Splice, spliced
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.document import SECTIONS, Document, Malformed
from yoloinject.model.lookup import Model
from yoloinject.templates import render
from yoloinject.variants.renumber import NewRow


def write_variant(base: Model, rows: Sequence[NewRow], header: str, nc: int | None) -> bytes:
    document = base.document
    text = _Text(document)
    splices = [Splice(0, 0, header.replace("\n", text.newline)), *text.scale_first(base.scale)]
    if nc is not None:
        if "nc" not in document.nodes:
            raise Refusal(f"{shown(document.path)} has no `nc` to set", "Leave out --nc.")
        splices.append(Splice(*document.span(document.nodes["nc"]), str(nc)))
    for row in rows:
        splices += [text.new_row(row)] if row.side else text.changed_row(row)
    bom = codecs.BOM_UTF8 if document.data.startswith(codecs.BOM_UTF8) else b""
    data = bom + spliced(document.text, splices).encode("utf-8", "surrogateescape")
    _check_reading(base, rows, nc, data)
    return data


def row_text(row: NewRow) -> str:
    # A row's own arguments are written as they were. Ours are text to the parser too, which evaluates bare strings.
    arguments = [_flow(value, inert=value not in row.beside.arguments) for value in row.arguments]
    return render("row.yaml", row=row, sources=_flow(row.sources), arguments=arguments).strip()


def _flow(value: Any, *, inert: bool = False) -> str:
    match value:
        case dict():
            pairs = (f"{name}: {'null' if item is None else _flow(item)}" for name, item in value.items())
            return f"{{{', '.join(pairs)}}}"
        case list() | tuple():
            return f"[{', '.join('null' if item is None else _flow(item) for item in value)}]"
        case "None":
            return "None"
        case str():
            return json.dumps(repr(value) if inert else value, ensure_ascii=False)
        case float() if "." not in repr(value):
            return repr(value).replace("e", ".0e")  # PyYAML takes 1e-05 for a string
    return repr(value)


class _Text:
    def __init__(self, document: Document) -> None:
        self.document, self.text = document, document.text
        self.newline = "\r\n" if "\r\n" in self.text else "\n"

    def changed_row(self, row: NewRow) -> Iterator[Splice]:
        old = row.beside
        sources, _, module, arguments, *_ = old.node.value
        nodes = sources.value if isinstance(sources, SequenceNode) else [sources]
        for node, number in zip(nodes, row.sources if isinstance(row.sources, list) else [row.sources], strict=True):
            if str(number) != node.value and row.sources != old.sources:
                yield Splice(*self.document.span(node), str(number))
        if row.module != old.module:
            yield Splice(*self.document.span(module), row.module)
        if row.arguments != old.arguments:
            yield Splice(*self.document.span(arguments), row_text(row).partition(f"{row.module}, ")[2][:-1])
        # An index comment: `# 13`, `# 7-P5/32` or `# X3 (21)`.
        end = self.document.span(old.node)[1]
        comment = re.compile(rf"[],\s]*?#(?: *|[^#\n]*?\()({old.index})(?![\w.])").match(
            self.text, end, self._line_end(end)
        )
        if comment and row.index != old.index:
            yield Splice(*comment.span(1), str(row.index))

    def new_row(self, row: NewRow) -> Splice:
        section = self.document.nodes[row.beside.section]
        start, end = self.document.span(row.beside.node)
        code, comment = row_text(row), f" # {row.index}"
        if isinstance(section, SequenceNode) and section.flow_style:  # one bracketed list
            indent = self.newline + " " * (start - self._line_start(start))
            if row.side == "before":
                return Splice(start, start, f"{code},{comment}{indent}")
            rest = self.text[end : self._line_end(end)]
            if re.fullmatch(r"\s*,\s*(#.*)?", rest):
                return Splice(end + len(rest), end + len(rest), f"{indent}{code},{comment}")
            return Splice(end, end, f",{indent}{code}")
        line = f"{' ' * section.start_mark.column}- {code}{comment}"
        if row.side == "before":
            return Splice(self._line_start(start), self._line_start(start), line + self.newline)
        return Splice(self._line_end(end), self._line_end(end), self.newline + line)

    def scale_first(self, scale: str) -> list[Splice]:
        """Move the chosen scale first: ultralytics builds that one when a file's name has no letter."""
        if next(iter(self.document.scales), scale) == scale:
            return []
        scales: Any = self.document.nodes["scales"]
        spans = {key.value: (self.document.span(key)[0], self.document.span(value)[1]) for key, value in scales.value}
        first, (start, end) = next(iter(spans.values())), spans[scale]
        if scales.flow_style:
            return [Splice(*first, self.text[start:end]), Splice(start, end, self.text[slice(*first)])]
        start, end, top = self._line_start(start), self._line_end(end), self._line_start(first[0])
        return [Splice(top, top, self.text[start:end] + self.newline), Splice(self._line_end(start - 1), end)]

    def _line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def _line_end(self, position: int) -> int:
        end = self.text.find("\n", position)
        return len(self.text) if end < 0 else end - (self.text[end - 1] == "\r")


def _check_reading(base: Model, rows: Sequence[NewRow], nc: int | None, data: bytes) -> None:
    """Read the result back. Aliases and rare layouts can make an edit reach further than it was meant to."""

    def rest(config: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in config.items() if key not in SECTIONS}

    try:
        result = Document(base.document.path, data)
        wanted = [_reread(row) if row.changed else row.fields for row in rows]
        same = [[row.sources, row.repeats, row.module, row.arguments] for row in result.rows] == wanted
        if same and rest(result.config) == rest(base.document.config) | ({} if nc is None else {"nc": nc}):
            return
    except Malformed:
        pass
    raise Refusal(
        f"{shown(base.document.path)} cannot be edited safely in its layout",
        "Write each row on a line of its own, as `- [from, repeats, module, [arguments]]`, without anchors.",
    )


def _reread(row: NewRow) -> Any:
    return yaml.safe_load(row_text(row))
