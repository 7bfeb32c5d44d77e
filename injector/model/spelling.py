"""Spell values and rows as yaml text that ultralytics reads back as the same values."""

import json
import re
from typing import Any

import yaml

from yoloinject.model.document import READER
from yoloinject.model.draft import NumberedRow
from yoloinject.templates import render

NAME = re.compile(r"[A-Za-z_][\w.]*", re.ASCII)


def row_text(row: NumberedRow) -> str:
    fields = {
        "sources": flow(row.sources),
        "module": bare(row.written_module),
        "arguments": arguments_text(row.arguments),
    }
    return render("row.yaml", repeats=row.repeats, **fields).strip()


def arguments_text(arguments: list[Any]) -> str:
    """Names that the parser evaluates, such as `nc` and `None`, stay bare, as in the stock yamls."""
    return f"[{', '.join(bare(each) for each in arguments)}]"


def bare(value: Any) -> str:
    """Spell a name without quotes, unless yaml would take it for something else, as it does `on` and `null`."""
    if isinstance(value, str) and NAME.fullmatch(value) and yaml.load(value, READER) == value:
        return value
    return flow(value)


def flow(value: Any) -> str:
    """Spell any value on one line."""
    match value:
        case dict():
            return f"{{{', '.join(f'{bare(name)}: {flow(item)}' for name, item in value.items())}}}"
        case list():
            return f"[{', '.join(map(flow, value))}]"
        case bool():
            return str(value)  # True, as in the stock yamls
        case str() if value.isprintable():
            return json.dumps(value, ensure_ascii=False)
    # PyYAML knows its own rules, such as that 1e-05 needs a decimal point.
    quotes = '"' if isinstance(value, str) else None
    listed = yaml.safe_dump([value], default_flow_style=True, default_style=quotes, width=float("inf"))
    return listed.strip()[1:-1]
