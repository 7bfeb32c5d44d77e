"""The Jinja templates, and the one way to render them."""

import json
from functools import cache
from pathlib import Path

import jinja2


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        lstrip_blocks=True,
        trim_blocks=True,
    )
    environment.filters["toml"] = json.dumps  # a JSON string is a TOML string too
    return environment


def render(template: str, /, **values: object) -> str:
    """Render `<template>.jinja`. Only HTML templates escape their values."""
    return _environment().get_template(f"{template}.jinja").render(values)
