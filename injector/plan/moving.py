"""Move injected files to where the blocks now are. The oldest releases had `nn/modules.py`, and no such folder."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.files import Change
from yoloinject.checkout.source import Source
from yoloinject.plan.injected import file_change
from yoloinject.plan.relink import relink
from yoloinject.templates import render

STOCK_IMPORT = re.compile(r"^from \. import \w+ as _stock", re.MULTILINE)


def moves(checkout: Checkout, keys: Collection[str]) -> list[Change]:
    changes = []
    for key in keys:
        record, path = checkout.records.get(key), checkout.injected_path(key)
        if not record or record.path == path:
            continue
        body = STOCK_IMPORT.sub(f"from . import {checkout.block.path.stem} as _stock", record.body)
        body = relink(Source.of_text(record.path, body), checkout, complete=True)
        changes.append(file_change(checkout, path, replace(record, path=path, body=body).text))
        if checkout.single_file:
            changes.append(Change(record.path, checkout.files.read(record.path), None))
        else:
            changes.append(file_change(checkout, record.path, render("forwarder.py", module=path.stem)))
    return changes


def forwarder(checkout: Checkout, key: str) -> Path | None:
    """Return the file that a move left in the old place, if there is one."""
    path = checkout.package / "nn" / checkout.injected_path(key).name
    text = (checkout.files.read(path) or b"").decode(errors="replace")
    return path if text.split() == render("forwarder.py", module=path.stem).split() else None
