"""Let a yaml state its type of head, which parse_model otherwise picks by the blocks that it has met.

A user's block may replace every C3k2, and the head must not change with them. A yaml without the key builds as before.
"""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import defined_by
from yoloinject.checkout.records import Record
from yoloinject.checkout.source import last_line
from yoloinject.edits.edit import Edit, Splices
from yoloinject.edits.lines import after_line, delete_lines

HEAD_KEY = "injected_legacy_head"  # true for YOLOv8's class branch, false for YOLO11's
COMMENT = "  # yoloinject: a yaml may state its type of head"


@dataclass(frozen=True)
class ReadHeadKey(Edit):
    key: str
    slot: str  # the line stays while any class of the user's has this slot

    missing_means = "outdated"

    @classmethod
    def ensure(cls, checkout: Checkout, edits: Sequence["ReadHeadKey"]) -> Splices:
        tasks, loop = checkout.tasks, checkout.parser.main
        has_flag = any("legacy" in defined_by(node) for node in loop.function.body if node.lineno < loop.node.lineno)
        is_needed = any(has_own_block(checkout.records[edit.key], edit.slot) for edit in edits)
        if not has_flag or not is_needed or _lines(checkout):
            return {}
        # At the top of the loop, it has the last word at the head's row.
        first, config = loop.node.body[0], loop.function.args.args[0].arg
        indent = tasks.lines[first.lineno - 1][: first.col_offset]
        line = f'{indent}legacy = {config}.get("{HEAD_KEY}", legacy){COMMENT}'
        return {tasks: [after_line(tasks, first.lineno - 1, line)]}

    @classmethod
    def undo(cls, checkout: Checkout, edits: Sequence["ReadHeadKey"], *, force: bool) -> Splices:
        going = {edit.key for edit in edits}
        if any(has_own_block(record, edits[0].slot) for key, record in checkout.records.items() if key not in going):
            return {}
        return {
            checkout.tasks: [delete_lines(checkout.tasks, node.lineno, last_line(node)) for node in _lines(checkout)]
        }


def has_own_block(record: Record, slot: str) -> bool:
    return bool(record.manifest and any(row.slot == slot for row in record.manifest.classes))


def reads_head_key(checkout: Checkout) -> bool:
    return bool(_lines(checkout))


def _lines(checkout: Checkout) -> list[ast.stmt]:
    assignments = (node for node in checkout.parser.main.node.body if isinstance(node, ast.Assign))
    return [node for node in assignments if HEAD_KEY in ast.unparse(node)]
