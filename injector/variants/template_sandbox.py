"""Render a template that may be the user's own, and remember which of its lines wrote each line of the result."""

import re
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import jinja2
from jinja2.ext import Extension
from jinja2.lexer import TOKEN_DATA, Token, TokenStream
from jinja2.sandbox import ImmutableSandboxedEnvironment

from yoloinject.errors import Refusal

MAX_CHARACTERS = 200_000
LINE_MARK = re.compile("\0(\\d+)\0")  # no yaml may hold this character


class TemplateMistake(Exception):
    """What is wrong with one line of a template. The caller knows the file's name."""

    def __init__(self, line: int, cause: str, cure: str) -> None:
        super().__init__(line, cause, cure)
        self.line, self.cause, self.cure = line, cause, cure


@dataclass(frozen=True)
class Rendered:
    text: str
    lines: list[int]  # for each line of the text, the template's line

    def template_line(self, index: int) -> int:
        """`index` counts the text's lines from 0."""
        return self.lines[min(index, len(self.lines) - 1)]


class _MarkLines(Extension):
    """Ends each line of a template's plain text with its number."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == TOKEN_DATA:
                *lines, rest = token.value.split("\n")
                marked = [f"{line}\0{number}\0" for number, line in enumerate(lines, token.lineno)]
                yield Token(token.lineno, token.type, "\n".join([*marked, rest]))
            else:
                yield token


def render_untrusted(source: str, values: Mapping[str, object]) -> Rendered:
    """Render a template that can reach nothing but `values`. A Refusal that one of them raises is passed on."""
    environment = ImmutableSandboxedEnvironment(
        extensions=[_MarkLines],
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        lstrip_blocks=True,
        trim_blocks=True,
    )
    marked = ""
    try:
        for piece in environment.from_string(source + "\n").generate(values):
            marked += piece
            if len(marked) > MAX_CHARACTERS:
                raise TemplateMistake(1, f"it gives more than {MAX_CHARACTERS:,} characters", "Check its loops.")
    except (Refusal, TemplateMistake):
        raise
    except jinja2.TemplateSyntaxError as error:
        raise TemplateMistake(error.lineno, str(error.message).rstrip("."), "Correct the Jinja there.") from error
    except Exception as error:  # a template computes, so it can fail as any Python can
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if "__jinja_exception__" in frame.f_globals]  # the template's own
        cure = f"Correct that line. It can use {', '.join(sorted(values))}."
        raise TemplateMistake(lines[-1] if lines else 1, str(error).rstrip("."), cure) from error
    return Rendered(LINE_MARK.sub("", marked), _line_numbers(marked))


def _line_numbers(marked: str) -> list[int]:
    numbers: list[int] = []
    for line in marked.split("\n"):
        mark = LINE_MARK.search(line)
        numbers.append(int(mark[1]) if mark else max(numbers[-1:], default=1))
    return numbers
