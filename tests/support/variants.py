"""Build variants beside their bases in a checkout, and compare them layer by layer."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.measure import MEASURE
from yoloinject.probes.messages.verify import VERIFY
from yoloinject.variants.make import make_variant
from yoloinject.variants.request import Request

PYTHON = Path(sys.executable)
LOSSES = ("wiou", "slide")


def variant(checkout, base, module, replace=None, insert=None, nc=None, **settings):
    checkout = checkout if isinstance(checkout, Checkout) else Checkout(checkout)
    places = {name: (text,) for name, text in (("replace", replace), ("insert", insert)) if text}
    texts = {name: str(value) for name, value in settings.items()}
    return make_variant(
        checkout, Request(base, modules=tuple(module.split("+")), **places, settings=texts, nc=nc), PYTHON, verify=False
    )


def changed(made):
    """Return the rows that a variant adds or replaces, as read back from its text, by number."""
    rows = made.model.document.rows
    return {row.index: rows[row.index].fields for row in made.rows if row.changed}


def build_beside_bases(package, variants):
    """Build the variants and their bases in one process, and return the layers of each as (variant, base)."""
    return _beside_bases(variants, run_probe(MEASURE, _to_measure(variants), package, PYTHON, timeout=3600))


def step_faults(checkout, *bases, losses=LOSSES):
    """Take a real training step with each loss alone, and list where more or less than its own term changed."""
    return _step_faults(bases, losses, run_probe(VERIFY, _to_step(checkout, bases, losses), checkout.package, PYTHON))


def build_and_step(checkout, variants, base):
    """Return what `build_beside_bases` and `step_faults` do, from one process."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "request.json").write_text(
            json.dumps([_to_measure(variants), _to_step(checkout, [base], LOSSES)])
        )
        command = [PYTHON, Path(__file__).with_name("two_probes.py"), checkout.package, scratch]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        assert result.returncode == 0, result.stderr[-2000:]
        built, stepped = json.loads(Path(scratch, "answer.json").read_bytes())
    return _beside_bases(variants, built), _step_faults([base], LOSSES, stepped)


def _to_measure(variants):
    bases = {made.base.name: made.base.config for made in variants}
    return {"configs": [*bases.values(), *(made.model.config for made in variants)], "size": 64}


def _beside_bases(variants, built):
    stock = dict(zip(dict.fromkeys(made.base.name for made in variants), built, strict=False))
    return [(layers, stock[made.base.name]) for made, layers in zip(variants, built[len(stock) :], strict=True)]


def _to_step(checkout, bases, losses):
    made = [[make_variant(checkout, Request(base, losses=(loss,)), PYTHON) for loss in losses] for base in bases]
    configs = [model.config for each in made for model in (each[0].base, *(variant.model for variant in each))]
    return {"stock": None, "names": [], "rows": [], "steps": configs}


def _step_faults(bases, losses, answer):
    steps, faults = iter(answer["steps"]), []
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
