"""Reach the user's file that a trial run is about."""

from __future__ import annotations

from typing import Any

from .messages import BROKEN_CHECKOUT, ON_TRIAL
from .target import load


def ensure_checkout_imports() -> None:
    """Do not blame the user's file for a checkout that is broken without it."""
    try:
        load("nn.tasks")
    except Exception as error:
        raise ImportError(BROKEN_CHECKOUT) from error


def load_own() -> Any:
    """Import it from beside the checkout's blocks, where it will be injected."""
    ensure_checkout_imports()
    is_folder = hasattr(load("nn.modules"), "__path__")  # the oldest releases have one nn/modules.py
    return load(f"nn.modules.{ON_TRIAL}" if is_folder else f"nn.{ON_TRIAL}")
