"""A model yaml: its values as ultralytics reads them, and where each one stands in the text."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from yoloinject.console import shown
from yoloinject.errors import Refusal

MAX_BYTES = 200_000
MAX_ROWS = 1_000
MAX_VALUES = 50_000  # with every alias expanded
MAX_DEPTH = 20

SECTIONS = ("backbone", "backbone2", "head")  # in the order in which their rows are numbered
ROW_FORM = "[from, repeats, module, [arguments]]"
NOT_CODE = re.compile(r""""[^"\n]*"|'[^'\n]*'|(^|[ \t])#.*""", re.MULTILINE)  # strings and comments
FULL_WIDTH = re.compile("[，：；［］【】（）｛｝“”‘’＃－、\u3000\xa0]")
UNPRINTABLE = re.compile("[^\t\n\r\x20-\x7e\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\U00010000-\U0010ffff]")


class Malformed(Refusal):
    """The file is no model yaml. `check` reports this as a finding; every other command refuses."""

    def __init__(self, path: Path, line: int, cause: str, cure: str) -> None:
        super().__init__(f"{shown(path)}:{line}: {cause}", f"{cure}.")
        self.line, self.fault = line, cause


@dataclass(frozen=True)
class Row:
    index: int
    section: str
    sources: int | list[int]  # the `from` field as written
    repeats: int
    module: str
    arguments: list[Any]
    node: SequenceNode

    @property
    def line(self) -> int:
        return line_of(self.node)

    @property
    def inputs(self) -> list[int]:
        """Return the numbers of the rows that this one reads. The image is -1."""
        written = self.sources if isinstance(self.sources, list) else [self.sources]
        return [self.index + source if source < 0 else source for source in written]


class Document:
    def __init__(self, path: Path, data: bytes) -> None:
        self.path, self.data = path, data
        if b"\0" in data:
            raise Malformed(path, 1, "this is not UTF-8 text", "Save the yaml as UTF-8")
        # ultralytics skips the bytes that it cannot decode, such as GBK comments. Here they are carried through.
        self.text = data.decode("utf-8-sig", "surrogateescape")
        self.root, self.config = self._parse()
        self.nodes: dict[str, Node] = {str(key.value): value for key, value in self.root.value}
        self.rows = self._rows()
        self._check_scales()

    @classmethod
    def read(cls, path: Path) -> "Document":
        if path.stat().st_size > MAX_BYTES:
            raise Refusal(f"{shown(path)} is over the limit of {MAX_BYTES:,} bytes", "Is it really a model yaml?")
        return cls(path, path.read_bytes())

    @property
    def scales(self) -> dict[str, list[float]]:
        return self.config.get("scales") or {}

    def _parse(self) -> tuple[MappingNode, dict[str, Any]]:
        self._check_punctuation()
        # Counted first, since ruamel takes seconds to scan a long run of brackets.
        brackets = re.findall(r"[][{}]", NOT_CODE.sub("", self.text))
        if max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0) > MAX_DEPTH:
            raise self._too_large(f"{MAX_DEPTH} levels of nesting")
        yaml = YAML(typ="safe", pure=True)
        try:
            root = yaml.compose(UNPRINTABLE.sub("?", self.text))  # of the same length, so that positions hold
            if not isinstance(root, MappingNode):
                raise Malformed(self.path, 1, "this is not a model yaml", "It needs a `backbone` and a `head`")
            self._check_size(root)
            return root, yaml.constructor.construct_document(root)
        except RecursionError:
            raise self._too_large(f"{MAX_DEPTH} levels of nesting") from None
        except (YAMLError, ValueError, TypeError) as error:
            mark = getattr(error, "context_mark", None) if "flow" in str(getattr(error, "context", "")) else None
            mark = mark or getattr(error, "problem_mark", None)
            cause = f"this is not valid yaml: {getattr(error, 'problem', None) or error}"
            cure = "Check the brackets, commas and indentation (spaces, not tabs)"
            raise Malformed(self.path, mark.line + 1 if mark else 1, " ".join(cause.split())[:160], cure) from error

    def _check_punctuation(self) -> None:
        for number, line in enumerate(self.text.split("\n"), 1):
            code = NOT_CODE.sub("", line)
            prose = re.match(r"\s*(?!(nc|scales|backbone|head)\b)\w+: +[^\[\s【［]", code)
            if not prose and (found := FULL_WIDTH.search(code)):
                mark = found[0]
                plain = {"【": "[", "】": "]", "、": ",", "“": '"', "”": '"', "‘": "'", "’": "'"}.get(mark)
                plain = plain or unicodedata.normalize("NFKC", mark)
                cause = f"full-width punctuation {mark!r} (U+{ord(mark):04X})"
                raise Malformed(self.path, number, cause, f"Type {plain!r} in its place")

    def _check_size(self, root: Node) -> None:
        """Walk the values, aliases expanded, before anything is built from them."""
        pending, count = [(root, 1)], 0
        while pending:
            node, depth = pending.pop()
            count += 1
            if depth > MAX_DEPTH:
                raise self._too_large(f"{MAX_DEPTH} levels of nesting")
            if count + len(pending) > MAX_VALUES:
                raise self._too_large(f"{MAX_VALUES:,} values, aliases expanded")
            if isinstance(node, ScalarNode):
                if not node.style and node.value.lower() in ("yes", "no", "on", "off"):
                    node.tag = "tag:yaml.org,2002:bool"  # as for PyYAML, which ultralytics reads with
            else:
                children = (
                    node.value if isinstance(node, SequenceNode) else [part for pair in node.value for part in pair]
                )
                pending += [(child, depth + 1) for child in children]

    def _too_large(self, limit: str) -> Refusal:
        return Refusal(f"{shown(self.path)} is past the limit of {limit}", "Is it really a model yaml?")

    def _rows(self) -> list[Row]:
        rows: list[Row] = []
        for section in SECTIONS:
            node = self.nodes.get(section)
            if section == "backbone2" and not node:
                continue
            if not isinstance(node, SequenceNode) or (section == "backbone" and not node.value):
                cause = f"`{section}` is {'not a list of rows' if node else 'missing'}"
                raise Malformed(
                    self.path, line_of(node or self.root), cause, f"List its rows there, each as {ROW_FORM}"
                )
            for row_node, fields in zip(node.value, self.config[section], strict=True):
                rows.append(self._row(len(rows), section, row_node, fields))
        if len(rows) > MAX_ROWS:
            raise self._too_large(f"{MAX_ROWS:,} rows")
        return rows

    def _row(self, index: int, section: str, node: SequenceNode, fields: Any) -> Row:
        match fields:
            case [sources, repeats, module, arguments, *_]:  # some forks add a fifth field
                listed = sources if isinstance(sources, list) else [sources]
                if not listed or any(type(source) is not int for source in listed):
                    fault = f"its `from` is {sources!r}, not a row number or a list of them"
                elif type(repeats) is not int:
                    fault = f"its repeat count is {repeats!r}, not a whole number"
                elif not isinstance(module, str):
                    fault = f"its module is {module!r}, not a class's name"
                elif not isinstance(arguments, list):
                    fault = f"its arguments are {arguments!r}, not a list"
                else:
                    return Row(index, section, sources, repeats, module, arguments, node)
            case list():
                fault = f"it has {len(fields)} fields, not 4"
            case _:
                fault = f"it is {str(fields)[:60]!r}, not a list"
        raise Malformed(self.path, line_of(node), f"row {index} is malformed: {fault}", f"Write it as {ROW_FORM}")

    def _check_scales(self) -> None:
        lists = isinstance(self.scales, dict) and all(
            isinstance(key, str) and isinstance(values, list) and len(values) > 1 for key, values in self.scales.items()
        )
        if not lists:
            cure = "Write each as `n: [depth, width, max_channels]`"
            raise Malformed(self.path, line_of(self.nodes.get("scales", self.root)), "`scales` is malformed", cure)


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def span_of(node: Node) -> tuple[int, int]:
    """Return a value's place in the text. A block collection's own end mark lies past the comments after it."""
    last: Any = node
    while not isinstance(last, ScalarNode) and not last.flow_style:
        last = last.value[-1] if isinstance(last, SequenceNode) else last.value[-1][1]
    return node.start_mark.index, last.end_mark.index
