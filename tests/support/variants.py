"""Build variants beside their bases in a checkout, and compare them layer by layer."""

import sys
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.measure import MEASURE
from yoloinject.probes.messages.verify import VERIFY
from yoloinject.variants.make import Request, make_variant

PYTHON = Path(sys.executable)


def variant(checkout, base, module, replace=None, insert=None, nc=None, **settings):
    checkout = checkout if isinstance(checkout, Checkout) else Checkout(checkout)
    places = [(text,) if text else () for text in (replace, insert)]
    texts = {name: str(value) for name, value in settings.items()}
    return make_variant(checkout, Request(base, tuple(module.split("+")), *places, texts, nc), PYTHON)


def step_faults(checkout, *bases, losses=("wiou", "slide")):
    """Take a real training step with each loss alone, and list where more or less than its own term changed."""
    made = [[make_variant(checkout, Request(base, losses=(loss,)), PYTHON) for loss in losses] for base in bases]
    configs = [model.config for each in made for model in (each[0].base, *(variant.model for variant in each))]
    steps = iter(
        run_probe(VERIFY, {"stock": None, "names": [], "rows": [], "steps": configs}, checkout.package, PYTHON)["steps"]
    )
    faults = []
    for base in bases:
        stock = next(steps)
        # The class term follows the box term and, where there are such, the masks' one or the keypoints' two.
        class_term = 2 if "-seg" in base else 3 if "-pose" in base else 1
        for loss in losses:
            step, expected = next(steps), 0 if loss == "wiou" else class_term
            terms = zip(step["terms"], stock["terms"], strict=False)
            differing = [index for index, (ours, theirs) in enumerate(terms) if ours != theirs]
            if step["error"] or stock["error"] or differing != [expected]:
                faults.append((base, loss, step, stock))
    return faults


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
