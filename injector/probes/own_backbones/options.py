"""Find the options that a model takes."""

from __future__ import annotations

import inspect
from typing import Any

from .maps import Unusable


def ensure_known_options(build: Any, options: dict[str, Any]) -> None:
    """Many models take **kwargs and ignore them, so a mistyped option would change nothing and say nothing."""
    known = _parameters(build, set())
    if known is not None and (unknown := set(options) - known):
        raise Unusable("option", " ".join([min(unknown), *sorted(known)]))


def _parameters(build: Any, seen: set[Any]) -> set[str] | None:
    """Return the names that a function or class takes, with those of what it passes its **kwargs to.

    None if they may go to another library, whose options cannot be known.
    """
    seen.add(build)
    function = inspect.unwrap(inspect.getattr_static(build, "__init__") if isinstance(build, type) else build)
    if not inspect.isfunction(function):
        return set()
    parameters = inspect.signature(function).parameters.values()
    names = {each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)}
    if not any(each.kind is each.VAR_KEYWORD for each in parameters):
        return names - {"self"}
    code = function.__code__
    if "create_model" in code.co_names:
        return None
    if {"get", "pop"} & set(code.co_names):  # as in kwargs.get("depths")
        names |= {each for each in code.co_consts if isinstance(each, str) and each.isidentifier()}
    called = build.__bases__ if isinstance(build, type) else [function.__globals__.get(name) for name in code.co_names]
    for inner in called:
        if callable(inner) and getattr(inner, "__module__", "") == build.__module__ and inner not in seen:
            more = _parameters(inner, seen)
            if more is None:
                return None
            names |= more
    return names - {"self"}
