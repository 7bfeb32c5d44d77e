"""A model yaml: its values as ultralytics reads them, and where each one stands in the text."""

import ast
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.modules.loss.options import GUARD

MAX_BYTES = 200_000
MAX_ROWS = 1_000
MAX_VALUES = 50_000  # with every alias expanded
MAX_DEPTH = 20

SECTIONS = ("backbone", "backbone2", "head")  # in the order in which their rows are numbered
ROW_FORM = "[from, repeats, module, [arguments]]"
BUILT_FROM = {*SECTIONS, "nc", "scales", "kpt_shape", "depth_multiple", "width_multiple", "reg_max", "ch", "channels"}
NOT_CODE = re.compile(r""""[^"\n]*"|'[^'\n]*'|(^|[] \t,])#.*""")  # strings and comments
FULL_WIDTH = re.compile("[，：；［］【】（）｛｝“”‘’＃－、\u3000\xa0]")
PLAIN_MARKS = {"【": "[", "】": "]", "、": ",", "“": '"', "”": '"', "‘": "'", "’": "'"}

# As in ultralytics, which reads with this loader, and skips all other characters and the bytes that are not UTF-8.
READER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
READABLE = re.compile("[\t\n\r\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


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
    guarded: bool = False  # a Conv under the name that stops a checkout without the losses

    @property
    def line(self) -> int:
        return line_of(self.node)

    @property
    def inputs(self) -> list[int]:
        """Return the numbers of the rows that this one reads. The image is -1."""
        written = self.sources if isinstance(self.sources, list) else [self.sources]
        return [self.index + source if source < 0 else source for source in written]

    @property
    def fields(self) -> list[Any]:
        return [self.sources, self.repeats, self.module, self.arguments]

    @property
    def stray_inputs(self) -> list[int]:
        """Return those of the inputs that are no earlier row. Only the first row can read the image."""
        earlier = range(self.index) if self.index else [-1]
        return [source for source in self.inputs if source not in earlier]

    @property
    def inner_key(self) -> str | None:
        return inner_key_in(self.arguments)

    @property
    def values(self) -> list[Any]:
        """Return the arguments as `parse_model` passes them on: it evaluates a string such as `None` or `1e-4`."""
        return [evaluated(each) for each in self.arguments]


class Document:
    def __init__(self, path: Path, data: bytes) -> None:
        self.path, self.data = path, data
        if b"\0" in data:
            raise Malformed(path, 1, "this is not UTF-8 text", "Save the yaml as UTF-8")
        self.text = data.decode("utf-8-sig", "surrogateescape")  # this carries GBK comments through
        self._positions = [found.start() for found in READABLE.finditer(self.text)]  # of what the reader is given
        try:
            self.root, self.config = self._parse("".join(READABLE.findall(self.text)))
            self.nodes: dict[str, Node] = {str(key.value): value for key, value in self.root.value}
            self.rows = self._rows()
            self._check_scales()
        except Malformed:
            self._check_lines_for_punctuation()  # the likeliest cause, and one that is hard to see
            raise
        self._check_values_for_punctuation()

    @classmethod
    def read(cls, path: Path) -> "Document":
        if path.stat().st_size > MAX_BYTES:
            raise Refusal(f"{shown(path)} is over the limit of {MAX_BYTES:,} bytes", "Is it really a model yaml?")
        return cls(path, path.read_bytes())

    @property
    def scales(self) -> dict[str, list[float]]:
        return self.config.get("scales") or {}

    @property
    def inner_keys(self) -> list[str]:
        return [row.inner_key for row in self.rows if row.inner_key]

    @property
    def newline(self) -> str:
        return next((mark for mark in ("\r\n", "\n", "\r") if mark in self.text), "\n")

    def ensure_connected(self) -> None:
        """Refuse to go on to renumbering unless every row reads earlier rows."""
        if row := next((row for row in self.rows if row.stray_inputs), None):
            raise Refusal(
                f"{shown(self.path)}:{row.line}: row {row.index} reads row {row.stray_inputs[0]}, so the `from` "
                "values are not the positions of rows, and cannot be renumbered",
                "Correct that `from`, or use --replace, which moves no row.",
            )

    def span(self, node: Node) -> tuple[int, int]:
        """Return a value's place in the text. A block collection's own end mark lies past the comments after it."""
        last: Any = node
        while not isinstance(last, ScalarNode) and not last.flow_style:
            last = last.value[-1] if isinstance(last, SequenceNode) else last.value[-1][1]
        start, end = node.start_mark.index, last.end_mark.index
        after = self._positions[end - 1] + 1
        return (self._positions[start] if start < end else after), after

    def _parse(self, text: str) -> tuple[MappingNode, dict[str, Any]]:
        try:
            self._check_nesting(text)
            root = yaml.compose(text, READER)
            if isinstance(root, MappingNode):
                self._check_size(root)
                config = READER("").construct_document(root)
                if isinstance(config, dict):
                    return root, {key: None if value == "None" else value for key, value in config.items()}
        except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:  # as in `!!bool maybe`
            raise self._invalid(error) from error
        raise Malformed(self.path, 1, "this is not a model yaml", "It needs a `backbone` and a `head`")

    def _invalid(self, error: Exception) -> Malformed:
        problem, mark = str(error), None
        if isinstance(error, yaml.MarkedYAMLError):
            unclosed = "flow" in (error.context or "")  # a missing bracket is noticed only lines later
            problem, mark = error.problem or problem, error.context_mark if unclosed else error.problem_mark
        cause = " ".join(f"this is not valid yaml: {problem}".split())[:160]
        cure = "Check the brackets, commas and indentation (spaces, not tabs)"
        return Malformed(self.path, mark.line + 1 if mark else 1, cause, cure)

    def _check_lines_for_punctuation(self) -> None:
        for number, line in enumerate(self.text.split("\n"), 1):
            code = NOT_CODE.sub("", line)
            prose = re.match(r"\s*(\w+): +[^\[\s【［]", code)
            if not prose or prose[1] in BUILT_FROM:
                self._check_punctuation(code, number)

    def _check_values_for_punctuation(self) -> None:
        """`[16，3]` is valid yaml: a list of one string, on which the model fails later."""
        for key, value in self.nodes.items():
            if key in BUILT_FROM:
                for node, _ in _walk(value):
                    if isinstance(node, ScalarNode) and not node.style:
                        self._check_punctuation(node.value, line_of(node))

    def _check_punctuation(self, code: str, line: int) -> None:
        if found := FULL_WIDTH.search(code):
            mark = found[0]
            plain = PLAIN_MARKS.get(mark) or unicodedata.normalize("NFKC", mark)
            cause = f"full-width punctuation {mark!r} (U+{ord(mark):04X})"
            raise Malformed(self.path, line, cause, f"Type {plain!r} in its place")

    def _check_nesting(self, text: str) -> None:
        """Count the levels before composing, which recurses in C and so would crash."""
        depth = 0
        for event in yaml.parse(text, READER):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_DEPTH:
                raise self._too_large(f"{MAX_DEPTH} levels of nesting")

    def _check_size(self, root: Node) -> None:
        """Walk the values, aliases expanded, before anything is built from them."""
        for count, (_, depth) in enumerate(_walk(root), 1):
            if depth > MAX_DEPTH:
                raise self._too_large(f"{MAX_DEPTH} levels of nesting")
            if count > MAX_VALUES:
                raise self._too_large(f"{MAX_VALUES:,} values, aliases expanded")

    def _too_large(self, limit: str) -> Refusal:
        return Refusal(f"{shown(self.path)} is over the limit of {limit}", "Is it really a model yaml?")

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
                    guarded = module == GUARD
                    return Row(
                        index, section, sources, repeats, "Conv" if guarded else module, arguments, node, guarded
                    )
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


def inner_key_in(arguments: list[Any]) -> str | None:
    """Return the key of the attention module that a row's option `then` puts inside its bottlenecks."""
    options = (each for each in arguments if isinstance(each, dict))
    return next((str(each["then"]) for each in options if each.get("then")), None)


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _walk(root: Node) -> Iterator[tuple[Node, int]]:
    """Yield every node with its depth, in the order of the text."""
    pending = [(root, 1)]
    while pending:
        node, depth = pending.pop()
        yield node, depth
        if isinstance(node, SequenceNode):
            pending += [(child, depth + 1) for child in reversed(node.value)]
        elif isinstance(node, MappingNode):
            pending += [(child, depth + 1) for key, value in reversed(node.value) for child in (value, key)]


def evaluated(argument: Any) -> Any:
    """Return the value of a row's argument. The parser evaluates text, where it can."""
    try:
        return ast.literal_eval(argument) if isinstance(argument, str) else argument
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return argument
