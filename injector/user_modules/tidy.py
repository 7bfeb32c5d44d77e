"""Make a file that was pasted from a post fit to be imported by a checkout."""

import ast
import io
from collections.abc import Iterator
from pathlib import Path

from yoloinject.checkout.files import Files
from yoloinject.checkout.names import defined_by, mentions
from yoloinject.checkout.records import FIELD, NOTICE, read_record
from yoloinject.checkout.source import Source, Splice, last_line, spliced
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.injected import without_generated


def read_tidy(path: Path) -> Source:
    """Return the file without its `__main__` block and the imports that only that needs."""
    if not path.is_file():
        raise Refusal(f"there is no file {shown(path)}", "Check the path, or give a key from `yoloinject list`.")
    original = _read_pasted(path)
    original.ensure_decoded()
    text = io.StringIO(original.text, newline=None).read()
    _check_not_an_edited_copy(path, text)
    text = FIELD.sub("", without_generated(text)).replace(NOTICE, "")  # it may be a copy of an injected file
    source = Source.of_text(path, text + "\n")
    trials = [node for node in source.tree.body if _is_main_block(node)]
    kept = [node for node in source.tree.body if node not in trials]
    _check_quiet(source, kept)
    needed = {name for node in kept for name in mentions(node)}
    tried = {name for node in trials for name in mentions(node)}
    idle = [node for node in kept if _is_idle_import(node, needed, tried) and _has_own_lines(node, kept)]
    # Imports leave a blank line, so that later messages give the lines of the user's file.
    splices = [Splice(*source.span(node), "\n" * (last_line(node) - node.lineno)) for node in idle]
    splices += [Splice(*source.span(node)) for node in trials]
    return edited(source, splices)


def _is_main_block(node: ast.stmt) -> bool:
    tests = ("__name__ == '__main__'", "'__main__' == __name__")
    return isinstance(node, ast.If) and ast.unparse(node.test).startswith(tests) and not node.orelse


def _check_not_an_edited_copy(path: Path, text: str) -> None:
    """What we generated is cut off, to be generated anew. Edits in that part would go with it."""
    source = without_generated(text)
    record = read_record(path, Files()) if source != text else None
    if record and record.edited:
        line = len(source.splitlines())
        raise Refusal(
            f"{shown(path)} is an edited copy of an injected file, and edits below line {line} would be lost",
            "To keep them, put it back as nn/modules/injected_KEY.py and run `yoloinject sync`. Or delete that part.",
        )


def _read_pasted(path: Path) -> Source:
    try:
        return Source.read(path)
    except Refusal as refusal:
        if "U+00A0" not in refusal.cause:
            raise
    return Source(path, path.read_bytes().replace("\xa0".encode(), b" "))  # web pages indent with no-break spaces


def edited(source: Source, splices: list[Splice]) -> Source:
    return Source.of_text(source.path, spliced(source.text, splices))


def _has_own_lines(node: ast.stmt, body: list[ast.stmt]) -> bool:
    return sum(other.lineno <= last_line(node) and node.lineno <= last_line(other) for other in body) == 1


def _is_idle_import(node: ast.stmt, needed: set[str], tried: set[str]) -> bool:
    if isinstance(node, ast.ImportFrom):
        names = {alias.asname or alias.name for alias in node.names}
        # `from ultralytics import YOLO` would be a cycle here, used or not.
        idle = bool(names & tried) or node.module == "ultralytics"
    else:
        names = set(defined_by(node)) if isinstance(node, ast.Import) else set()
        idle = bool(names & tried)
    return idle and not names & needed


def _check_quiet(source: Source, body: list[ast.stmt]) -> None:
    """Refuse trial code that is not under `__main__`: it would run whenever ultralytics is imported."""
    noisy = {"print", *(node.name for node in body if isinstance(node, ast.ClassDef))}
    for call in _calls(body):
        if isinstance(call.func, ast.Name) and call.func.id in noisy:
            raise Refusal(
                f"{source.at(call.lineno)}: this would run every time that ultralytics is imported",
                'Delete it, or put it under `if __name__ == "__main__":`.',
            )


def _calls(body: list[ast.stmt]) -> Iterator[ast.Call]:
    for statement in body:
        if isinstance(statement, ast.Expr | ast.Assign | ast.For | ast.With):
            yield from (node for node in ast.walk(statement) if isinstance(node, ast.Call))
