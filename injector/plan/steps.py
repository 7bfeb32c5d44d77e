"""Judge training steps: a chosen loss must change its own term, and leave every other as it was, to the bit."""

from collections.abc import Sequence

from yoloinject.catalogue.losses import TERMS
from yoloinject.probes.messages.verify import Stepped, StepTrial


def step_failure(trials: Sequence[StepTrial], results: Sequence[Stepped], control: Stepped) -> str | None:
    """Say what is wrong with the steps of some trials, beside the same model's step with its stock loss."""
    # A criterion has at least three terms, the box term first. Some releases list those of both heads of a dual model.
    most_changed = 2 if len(control["terms"]) >= 6 else 1
    for trial, result in zip(trials, results, strict=True):
        name = TERMS[trial["term"]]
        if result["error"]:
            return f"a training step with another {name} loss fails: {result['error']}"
        changed = [index for index, term in enumerate(result["terms"]) if term != control["terms"][index]]
        if not changed and trial["may_be_stock"]:
            continue
        if not changed:
            return f"the criterion ignores the {name} loss that a yaml chooses: other code replaces it"
        if len(changed) > most_changed or (0 in changed) != (trial["term"] == "box"):
            return f"another {name} loss changes other terms too: {control['terms']} became {result['terms']}"
    return None
