"""Build variants beside their bases in a checkout, and compare them layer by layer."""

import sys
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.measure import MEASURE
from yoloinject.variants.make import Request, make_variant

PYTHON = Path(sys.executable)


def variant(checkout, base, module, replace=None, insert=None, nc=None, **settings):
    checkout = checkout if isinstance(checkout, Checkout) else Checkout(checkout)
    places = [(text,) if text else () for text in (replace, insert)]
    texts = {name: str(value) for name, value in settings.items()}
    return make_variant(checkout, Request(base, tuple(module.split("+")), *places, texts, nc), PYTHON)


def changed(made):
    """Return the rows that a variant adds or replaces, as read back from its text, by number."""
    rows = made.model.document.rows
    return {row.index: rows[row.index].fields for row in made.rows if row.changed}


def build_beside_bases(package, variants):
    """Build the variants and their bases in one process, and return the layers of each as (variant, base)."""
    bases = {made.base.name: made.base.config for made in variants}
    configs = [*bases.values(), *(made.model.config for made in variants)]
    built = run_probe(MEASURE, {"configs": configs, "size": 64}, package, PYTHON, timeout=3600)
    stock = dict(zip(bases, built, strict=False))
    return [(layers, stock[made.base.name]) for made, layers in zip(variants, built[len(bases) :], strict=True)]


def differences(made, layers, stock):
    """List every way in which a built variant departs from its base, other than as asked."""
    found = []
    kept = [(row, layer) for row, layer in zip(made.rows, layers, strict=True) if row.origin]
    for (row, layer), old in zip(kept, stock, strict=True):
        if not row.changed and layer != old:
            found.append(f"row {row.index} is {layer}, and was {old}")
        elif row.changed and (layer["shape"] != old["shape"] or layer["name"] not in (row.module, "Sequential")):
            found.append(f"row {row.index} is {layer}, in place of {old}")
    return found
