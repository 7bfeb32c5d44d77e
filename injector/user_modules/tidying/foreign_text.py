"""Read a file that holds more than Python: a branch for parse_model, yaml rows, or the words of a post."""

import ast
import codeop
import io
import keyword
import re
import textwrap
import warnings
from importlib.util import decode_source
from itertools import takewhile
from pathlib import Path

from yoloinject.checkout.source import MAX_BYTES, Source
from yoloinject.errors import Refusal
from yoloinject.user_modules.tidying.editing import line_ranges

BRANCH, YAML, PROSE = "a branch for parse_model", "yaml", "not Python"
BRANCH_START = re.compile(r"\s*(el)?if +(m +(is|in|==)|(isinstance|issubclass)\(m,)")
PARSER_NAMES = re.compile(r"\bch\[f|\bargs(\[0\]| = \[|\.insert)")
YAML_ROW = re.compile(r"\s*(- *)?\[+ *(-?\d+[] ,]+){2,}[A-Za-z]")  # from, repeats and the module's first letter
YAML_LINE = re.compile(r"\s*(?:(\w+) ?:(?:\s|$)|- |\[|\])")
DEFINITION = re.compile(r"\s*(def |class |return\b|@\w)")
STATEMENT = re.compile(r"import \w|from [\w.]+ import|[\w.\[\], ]+[-+*/]?=|[\w.]+[(（]|<<<<<<< ", re.ASCII)
CONTINUATION = re.compile(r"(else|elif|except|finally)\b")
# Web pages indent with no-break or full-width spaces, and put a zero-width one on each empty line.
WEB_SPACES = str.maketrans({"\xa0": " ", "\u3000": "  ", "\u200b": "", "\ufeff": ""})


def read_pasted(path: Path) -> tuple[Source, list[str]]:
    """Return the Python in a file, with each line at its old number, and notes on the text that is dropped."""
    try:
        source = Source.read(path)
    except Refusal:
        text = _decoded(path)
        if text is None:
            raise
    else:
        source.ensure_decoded()
        text = source.text
    text = io.StringIO(text, newline=None).read() + "\n"
    if not _parses(text):
        text = textwrap.dedent(text.translate(WEB_SPACES))
    lines = io.StringIO(text).readlines()
    foreign = _foreign_lines(lines) if _may_hold_foreign_text(lines) else {}
    kept = ["\n" if index in foreign else line for index, line in enumerate(lines)]
    return Source.of_text(path, "".join(kept)), _notes(lines, foreign)


def _decoded(path: Path) -> str | None:
    if path.stat().st_size > MAX_BYTES:
        return None
    try:
        text = decode_source(path.read_bytes())
    except (SyntaxError, UnicodeDecodeError):
        return None
    return None if "\0" in text else text


def _may_hold_foreign_text(lines: list[str]) -> bool:
    """A yaml row or a branch may be valid Python. Indented, it would become a statement of the class above it."""
    is_suspect = (YAML_ROW.match(line) or _is_parser_branch(lines, index) for index, line in enumerate(lines))
    return any(is_suspect) or not _parses("".join(lines))


def _foreign_lines(lines: list[str]) -> dict[int, str]:
    """Return what each foreign line is, by its index. Stop at a real syntax error, which then stays in the text."""
    foreign: dict[int, str] = {}
    run: dict[int, str] = {}  # the foreign lines since the last statement
    index = 0
    while index < len(lines):
        line = lines[index]
        if _is_empty(line):
            index += 1
        elif not _is_pasted(line, run) and (end := _statement_end(lines, index)):
            foreign |= run
            run, index = {}, end
        elif kind := _kind(line, run):
            run[index] = kind
            index += 1
        elif line[0].isspace():  # the run may be a part of the error, or have cut a class in two
            return foreign
        else:
            return foreign | run
    foreign |= run
    return foreign | _comments_beside(lines, foreign)


def _is_pasted(line: str, run: dict[int, str]) -> bool:
    """Tell a line that is foreign even though Python could read it."""
    return bool(YAML_ROW.match(line) or BRANCH_START.match(line) or (run and line[0].isspace())) or _is_yaml_key(line)


def _is_yaml_key(line: str) -> bool:
    return bool(re.fullmatch(r"(\w+: +[-\d.]+|(anchors|backbone|head): +\[) *(#.*)?\s*", line))


def _kind(line: str, run: dict[int, str]) -> str | None:
    """Return what a line is that starts no statement. None if it may be a broken part of the module."""
    if DEFINITION.match(line):
        return None
    if BRANCH_START.match(line):
        return BRANCH
    last = next(reversed(run.values()), None)
    yaml = YAML_LINE.match(line)
    is_indented = line[0].isspace()
    if last == BRANCH and (is_indented or CONTINUATION.match(line) or line[0] in ")]}"):
        return BRANCH
    if YAML_ROW.match(line) or (yaml and not keyword.iskeyword(yaml[1] or "") and (last or not is_indented)):
        return YAML
    if is_indented:
        return YAML if last == YAML and not STATEMENT.match(line.lstrip()) else None
    starts_a_block = keyword.iskeyword(re.split(r"\W", line)[0]) and line.partition("#")[0].rstrip().endswith(":")
    return None if STATEMENT.match(line) or starts_a_block else PROSE


def _statement_end(lines: list[str], start: int) -> int | None:
    """Return the index after the statement that starts at this line, if one does."""
    if lines[start][0].isspace():
        return None
    end = None
    for index in range(start + 1, len(lines) + 1):
        line = lines[index] if index < len(lines) else "end"
        is_pasted = YAML_ROW.match(line) or (index < len(lines) and _is_parser_branch(lines, index))
        if _is_empty(line) or (line[0].isspace() and not is_pasted):
            continue
        text = "".join(lines[start:index])
        if _parses(text):
            end = index
            if is_pasted or not CONTINUATION.match(line):
                break
        elif not _is_unfinished(text):
            break
    return end


def _is_parser_branch(lines: list[str], index: int) -> bool:
    """Classes have lines such as `if isinstance(m, nn.Conv2d):` too, but those do not go on to parse_model's names."""
    if not BRANCH_START.match(lines[index]):
        return False
    deeper = " " * (len(lines[index]) - len(lines[index].lstrip()) + 1)
    body = takewhile(lambda line: line.expandtabs().startswith(deeper), lines[index + 1 :])
    return any(map(PARSER_NAMES.search, body))


def _comments_beside(lines: list[str], foreign: dict[int, str]) -> dict[int, str]:
    """Return the comments that stand just above foreign lines."""
    comments, kind = {}, ""
    for index in reversed(range(len(lines))):
        if not _is_empty(lines[index]):
            kind = foreign.get(index, "")
        elif kind and lines[index].strip():
            comments[index] = kind
    return comments


def _notes(lines: list[str], foreign: dict[int, str]) -> list[str]:
    dropped: dict[str, list[int]] = {}
    for index in sorted(foreign):
        dropped.setdefault(foreign[index], []).append(index + 1)
    return [f"Dropped {line_ranges(numbers, lines)}: {kind}." for kind, numbers in dropped.items()]


def _is_empty(line: str) -> bool:
    return not line.partition("#")[0].strip()


def _parses(text: str) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            ast.parse(text)
        except SyntaxError:
            return False
        except (RecursionError, MemoryError):
            return True  # Source refuses it, with that cause
    return True


def _is_unfinished(text: str) -> bool:
    """Tell whether more lines could make this valid, as after an open bracket or a decorator."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return codeop.compile_command(text, symbol="exec") is None
        except SyntaxError:
            return False
