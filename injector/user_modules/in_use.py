"""What to do about the things that a trial run finds when it trains and validates a user's class."""

from collections.abc import Mapping

from yoloinject.probes.messages.in_use import InUse, Topic

UNTRIED = InUse(changes_input=False, frozen=[], needs_float32=False, needs_own_inplace=False)

FIXES: Mapping[Topic, str] = {
    "sizes": "Training and validation use images of many sizes. Make the class take its sizes from its input.",
    "copying": "The trainer copies the model. If `forward` keeps a tensor in `self`, keep its `.detach()`.",
    "saving": "In place of a lambda or an inner function, use a method or a layer. Define classes at the top level.",
    "fusing": "fuse() removes the `bn` of each Conv. To use a batch norm's values, make your own nn.BatchNorm2d.",
}


def wrapper_notes(in_use: InUse) -> list[str]:
    """Return a sentence for each thing that `templates/in_use.py.jinja` adds to the class's wrapper."""
    notes = []
    if frozen := in_use["frozen"]:
        names = f"`{frozen[0]}` and {len(frozen) - 1} more" if frozen[1:] else f"`{frozen[0]}`"
        notes.append(f"The trainer would unfreeze {names}. A wrapper keeps such weights fixed, as buffers.")
    if in_use["needs_float32"]:
        notes.append("It fails in half precision, which a GPU uses. So a wrapper always runs it in float32.")
    if in_use["needs_own_inplace"]:
        notes.append("ultralytics would set inplace=True in it, which changes its result. A wrapper keeps your value.")
    return notes
