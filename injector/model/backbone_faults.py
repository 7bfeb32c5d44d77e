"""What to tell a user whose own backbone failed a trial run. `add` and `yaml` say the same."""

from collections.abc import Collection

from yoloinject.errors import Refusal, did_you_mean
from yoloinject.probes.messages.own_backbone import Reason, Unfit

RETURN_MAPS = "Make its `forward` return the maps at strides 8, 16 and 32 in a list, as in `return [p3, p4, p5]`."
ANY_SIZE = (
    "Take the height and the width from the input, not from `img_size` or a square root. Resize position tables with "
    "F.interpolate, and pad the map before you cut it into windows."
)
FAULTS: dict[Reason, tuple[str, str]] = {
    "build": ("{name} cannot be built: {detail}", "Correct the file or its options."),
    "download": (
        "{name} downloads something when it is built, and a backbone must not: {detail}",
        "Build it with no weights. `yoloinject weights --backbone FILE` loads them later.",
    ),
    "run": ("{name} does not run on an image: {detail}", "Correct the file or its options."),
    "scores": (
        "{name} is a classifier: it returns class scores, {detail}, and a backbone returns maps",
        f"{RETURN_MAPS} If it has an option for that, give it: `add --set NAME=VALUE`.",
    ),
    "tokens": (
        "{name} returns tokens, {detail}, and a backbone returns maps",
        "Reshape each one to (batch, channels, height, width).",
    ),
    "one map": ("{name} returns {detail}, and a backbone returns several maps", RETURN_MAPS),
    "one stride": ("all maps of {name} have one size: {detail}", RETURN_MAPS),
    "strides": (
        "the maps of {name} do not fit YOLO's levels: {detail}",
        f"{RETURN_MAPS} Each side must be exactly the image's side divided by the stride, so check the padding.",
    ),
    "one size": ("{name} takes only one image size, and YOLO uses many: {detail}", ANY_SIZE),
    "size": ("{name} does not take every image size that is a multiple of 32, as YOLO needs: {detail}", ANY_SIZE),
    "changes": (
        "{name} makes `{detail}` again when the image size changes, so that tensor cannot be trained or saved",
        "Make it once, in __init__, and resize it in `forward` with F.interpolate.",
    ),
    "training": ("{name} fails in a training step: {detail}", "Correct the file or its options."),
    "saving": (
        "{name} cannot be copied and saved, as the trainer does: {detail}",
        "Do not keep a lambda, a local function or a result of `forward` in an attribute. Use functools.partial or a "
        "class at the top of the file.",
    ),
}


def refusal_of(name: str, answer: Unfit) -> Refusal:
    if answer["reason"] == "option":
        unknown, *known = answer["detail"].split()
        return Refusal(
            f"{name} has no option {unknown!r}", did_you_mean(unknown, known) or f"It has {', '.join(known) or 'none'}."
        )
    cause, cure = FAULTS[answer["reason"]]
    return Refusal(cause.format(name=name, detail=answer["detail"]), cure)


def loads_weights(option: str) -> Refusal:
    return Refusal(
        f"--set {option} would load weights each time that the model is built, and a yaml starts untrained",
        "Leave it out. `yoloinject weights MODEL --backbone FILE` writes a checkpoint with those weights.",
    )


def options_for(strides: Collection[int]) -> list[str] | None:
    """Return the options of `yaml` with which a stock model reads only these strides; None if there are none."""
    if {8, 16, 32} <= set(strides):
        return []
    if {16, 32} <= set(strides):
        return ["--base", "yolov3-tiny"]  # every other model's neck reads P3, whatever its levels
    if {8, 16} <= set(strides):
        return ["--levels", "P3-P4", "--trim-backbone"]
    return None
