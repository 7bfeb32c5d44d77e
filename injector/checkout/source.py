"""A Python file as it lies on disk: its bytes, its syntax tree, and the positions that connect them."""

import ast
import contextlib
import io
import tokenize
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path

from yoloinject.checkout.files import Files
from yoloinject.console import shown
from yoloinject.errors import Refusal

MAX_BYTES = 4_000_000
MAX_DEPTH = 300  # every `elif` is one level deeper than the last

Located = ast.expr | ast.stmt


@dataclass(frozen=True)
class Splice:
    """Put `text` in place of the characters from `start` to `end`."""

    start: int
    end: int
    text: str = ""


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Apply splices. Insertions at one position keep their order."""
    pieces, position = [], 0
    for splice in sorted(splices, key=lambda each: (each.start, each.end)):
        if splice.start < position:
            line = text.count("\n", 0, splice.start) + 1
            raise Refusal(f"two edits overlap on line {line}", "Put each statement there on a line of its own.")
        pieces += [text[position : splice.start], splice.text]
        position = splice.end
    return "".join(pieces) + text[position:]


class Source:
    def __init__(self, path: Path, data: bytes, encoding: str = "") -> None:
        self.path, self.data, self.encoding = path, data, "utf-8"
        with contextlib.suppress(SyntaxError):
            self.encoding = encoding or tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        # Python accepts undeclared GBK in comments, so such a file can be read. It only cannot be edited.
        self.text = data.decode(self.encoding, "replace")
        self.tree = self._parse()

    @classmethod
    def read(cls, path: Path, files: Files | None = None) -> "Source":
        files = files or Files()
        if files.size(path) > MAX_BYTES:
            raise Refusal(f"{shown(path)} is over the limit of {MAX_BYTES:,} bytes for a Python file", "Split it.")
        return cls(path, files.read(path) or b"")

    @classmethod
    def of_text(cls, path: Path, text: str) -> "Source":
        """Wrap text that is decoded already, whatever coding line it may still hold."""
        return cls(path, text.encode(), encoding="utf-8")

    def ensure_decoded(self) -> None:
        """Refuse a file whose text has lost something in decoding."""
        if self.text.encode(self.encoding, "replace") != self.data:
            line = self.text.count("\n", 0, max(self.text.find("\ufffd"), 0)) + 1
            raise Refusal(f"{self.at(line)}: not valid UTF-8, nor of a declared encoding", "Save it as UTF-8.")

    def _parse(self) -> ast.Module:
        too_deep = Refusal(f"{shown(self.path)} is nested past the limit of {MAX_DEPTH} levels", "Flatten it.")
        try:
            tree, levels = _parsed(self.path.name, self.text)
        except (SyntaxError, ValueError) as error:
            self._check_merged()
            self.ensure_decoded()
            place, cause = self.at(getattr(error, "lineno", None) or 1), getattr(error, "msg", error)
            raise Refusal(f"{place}: this is not valid Python: {cause}", "Correct it and try again.") from error
        except (RecursionError, MemoryError):
            raise too_deep from None
        if levels > MAX_DEPTH:
            raise too_deep
        return tree

    def _check_merged(self) -> None:
        for number, line in enumerate(self.lines, 1):
            if line.startswith("<<<<<<< "):
                raise Refusal(
                    f"{self.at(number)}: git has left a merge conflict here",
                    "Where one side is yoloinject's edit, keep the other side. Then run `yoloinject sync`, "
                    "which makes that edit again.",
                )

    @cached_property
    def lines(self) -> list[str]:
        return io.StringIO(self.text, newline="").readlines()  # str.splitlines also breaks at form feeds

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines))]

    def at(self, line: int) -> str:
        return f"{shown(self.path)}:{line}"

    def newline(self, line: int) -> str:
        """Return the line end in use at this line: some files mix them."""
        endings = (text[len(text.rstrip("\r\n")) :] for text in reversed(self.lines[max(line - 2, 0) : line]))
        return next(filter(None, endings), "\n")

    def indent(self, line: int) -> str:
        text = self.lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t"))]

    def line_start(self, line: int) -> int:
        return self._line_starts[line - 1]

    def line_end(self, line: int) -> int:
        """Return the position just before this line's line end."""
        return self.line_start(line) + len(self.lines[line - 1].rstrip("\r\n"))

    def span(self, node: Located) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(last_line(node), node.end_col_offset or 0)

    def _offset(self, line: int, column: int) -> int:
        return self.line_start(line) + len(self.lines[line - 1].encode()[:column].decode())  # ast counts bytes

    def encode(self, text: str) -> bytes:
        """Encode an edited text as this file is encoded."""
        self.ensure_decoded()
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise Refusal(
                f"{shown(self.path)} cannot hold the new names as {self.encoding}", "Save it as UTF-8."
            ) from error


def last_line(node: Located) -> int:
    return node.end_lineno or node.lineno


@lru_cache(maxsize=64)
def _parsed(name: str, text: str) -> tuple[ast.Module, int]:
    """Return a file's tree and its depth. In a notebook or a script, each command reads the same files again."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the file's own invalid escapes are not our business
        tree = ast.parse(text, name)
    return tree, depth(tree)


def depth(node: ast.AST) -> int:
    level, count = [node], 0
    while level:
        # As ast.iter_child_nodes, which would take a third of a dry run.
        fields = [value for parent in level for value in vars(parent).values()]
        fields += [item for value in fields if type(value) is list for item in value]
        level = [value for value in fields if isinstance(value, ast.AST)]
        count += 1
    return count
