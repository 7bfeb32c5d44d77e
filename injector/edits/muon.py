"""Let a module's 3-D weights train under MuSGD. Some releases send them to Muon, which stops with an assertion.

The edit is the correction that later releases made. No stock weight changes its optimiser by it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import Record
from yoloinject.checkout.source import Splice
from yoloinject.edits.edit import Edit, Splices

TRAINER = "engine/trainer.py"
FAULTY, CORRECTED = "param.ndim >= 2 and use_muon", "param.ndim in {2, 4} and use_muon"
COMMENT = "  # yoloinject: Muon takes only 2-D and 4-D weights"
# Whatever can make a weight of another shape. Where none is made, the edit does no harm.
ODD_WEIGHTS = re.compile(r"Conv(Transpose)?[13]d|Parameter\(|import timm")


@dataclass(frozen=True)
class KeepFromMuon(Edit):
    key: str

    missing_means = "outdated"

    @classmethod
    def ensure(cls, checkout: Checkout, edits: Sequence["KeepFromMuon"]) -> Splices:
        if not any(_needs_it(checkout.records[edit.key]) for edit in edits):
            return {}
        return _rewrite(checkout, FAULTY, rf"{FAULTY}([^\r\n]*)", rf"{CORRECTED}\1{COMMENT}")

    @classmethod
    def undo(cls, checkout: Checkout, edits: Sequence["KeepFromMuon"], *, force: bool) -> Splices:
        going = {edit.key for edit in edits}
        if any(_needs_it(record) for key, record in checkout.records.items() if key not in going):
            return {}
        return _rewrite(checkout, COMMENT, rf"{re.escape(CORRECTED)}(.*){COMMENT}", rf"{FAULTY}\1")


def _needs_it(record: Record) -> bool:
    return bool(ODD_WEIGHTS.search(record.body))


def _rewrite(checkout: Checkout, sign: str, pattern: str, replacement: str) -> Splices:
    if sign.encode() not in (checkout.files.read(checkout.package / TRAINER) or b""):
        return {}  # as in most releases, and then the file need not be parsed
    trainer = checkout.source(TRAINER)
    return {trainer: [Splice(*found.span(), found.expand(replacement)) for found in re.finditer(pattern, trainer.text)]}
