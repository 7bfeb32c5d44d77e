"""Read the heads in a user's file: subclasses of Detect, Segment, Pose or OBB, and pasted copies of them."""

from dataclasses import replace

from yoloinject.catalogue.manifest import Manifest, Reads, RowClass
from yoloinject.checkout.head_support import TRIAL_VALUE, has_method
from yoloinject.checkout.source import Source, Splice
from yoloinject.errors import FailedTrial, Refusal
from yoloinject.model.head_faults import cause_of, cure_for, doubts
from yoloinject.model.heads import HEADS
from yoloinject.plan.scopes import add_prefix
from yoloinject.probes.messages import Config
from yoloinject.probes.messages.own_head import OWN_HEAD, HeadCase, HeadFault, HeadRequest, HeadTried
from yoloinject.slots.head import SLOT, task_arguments
from yoloinject.user_modules.head_source import OwnHead, wrappers
from yoloinject.user_modules.kinds._reader import Accepted, Offer, Reader, Reading, ensure_settings_exist
from yoloinject.user_modules.tidy import edited

# What a head is tried on, until it works. Most take any levels, but some are written for four, or for equal channels.
LAYOUTS = (Reads((8, 16, 32)), Reads((4, 8, 16, 32)), Reads((8, 16, 32), channels=(1, 1, 1)))
PARENTS = ("Detect", "Segment", "Segment26", "Pose", "Pose26", "OBB", "OBB26")

USE_OLDER = (
    'Use it with that release: run `pip install "ultralytics<8.4"` and `yoloinject init yolo83`, and then add it with '
    "`--target yolo83`."
)
BRING_OLDER = "Paste the stock heads that it derives from into the file, as that release has them in head.py."
USE_NEWER = "Use it with that release: run `pip install -U ultralytics` and `yoloinject init --upgrade`."


def read(offer: Offer) -> Reading:
    heads = _proposed(offer)
    if heads:
        ensure_settings_exist(offer, [each.name for head in heads for each in head.call.options])
    declined = {head.own_name: refusal for head in heads if (refusal := _unsuitable(head))}
    heads = [head for head in heads if head.own_name not in declined]
    notes: dict[OwnHead, list[str]] = {}
    layouts = dict.fromkeys(heads, LAYOUTS[0])
    if heads and offer.trial:
        source, wrapping = offer.file.source, _wrapping(heads)
        text = add_prefix(edited(source, list(wrapping.splices)), "_", wrapping.wrapped)
        source = Source.of_text(source.path, f"{text}\n\n{wrapping.code}")
        answers = offer.trial.ask(OWN_HEAD, HeadRequest(cases=[_case(head) for head in heads]), source)
        for head, tried in zip(heads, answers, strict=True):
            layouts[head] = LAYOUTS[len(tried) - 1]
            if facts := tried[-1]["facts"]:
                notes[head] = doubts(head.name, facts)
            else:
                fault = _furthest(tried)
                fault["error"] = offer.trial.with_own_lines(fault["error"], source)
                declined[head.own_name] = _failure(head, fault)
    heads = [head for head in heads if head.own_name not in declined]
    accepted = [each for head in heads for each in _accepted(head, layouts[head], notes.get(head))]
    helpers, manifest = [head.own_name for head in heads], Manifest("", "", group="head")
    return replace(_wrapping(heads), accepted=accepted, declined=declined, helpers=helpers, manifest=manifest)


def _proposed(offer: Offer) -> list[OwnHead]:
    """A head is offered even if another derives from it, as Segment_LSCD does from Detect_LSCD."""
    file = offer.file
    names = offer.names if offer.own.class_name else [name for name in file.modules if not name.startswith("_")]
    heads = [OwnHead(file, name, offer.own.settings) for name in names if name in file.classes]
    heads = [head for head in heads if head.is_head or (offer.own.slot and offer.own.class_name)]
    # A pasted Detect is the user's head only if the file has no other for that task.
    taken = {head.parent for head in heads if not file.is_stock(head.own_name)}
    return [head for head in heads if not (file.is_stock(head.own_name) and head.parent in taken)]


def _unsuitable(head: OwnHead) -> Refusal | None:
    where = f"{head.file.source.at(head.lineage[0].lineno)}: {head.own_name}"
    if head.has_anchors:
        return Refusal(
            f"{where} is a YOLOv5 or YOLOv7 head with anchors, and the loss of ultralytics has no anchors",
            "Run `yoloinject new my_head --slot head`, and put your layers into the head that it writes.",
        )
    if head.parent not in PARENTS:
        cause = f"{where} derives from {head.parent}, which needs a model and a loss of its own"
        return Refusal(cause, "Derive it from Detect, Segment, Pose or OBB.")
    return SLOT.unsupported(head.file.checkout, RowClass(head.row_name, SLOT.name, head.parent, reads=LAYOUTS[0]))


def _wrapping(heads: list[OwnHead]) -> Reading:
    """A copy of an injected file has its wrappers already."""
    bare = [head for head in heads if not head.is_wrapped]
    splices: set[Splice] = {splice for head in bare for splice in head.splices}
    return Reading(splices=list(splices), wrapped=[head.own_name for head in bare], code=wrappers(bare) if bare else "")


def _case(head: OwnHead) -> HeadCase:
    required = {
        each.name: TRIAL_VALUE for each in head.call.options if each.default is None and each.name not in head.defaults
    }
    arguments = [*task_arguments(head.parent), *([required] if required else [])]
    return {"own_class": head.name, "configs": [_model(layout, head.parent, arguments) for layout in LAYOUTS]}


def _model(layout: Reads, parent: str, arguments: list[object]) -> Config:
    """Return a small model whose maps have the channels of YOLO11n's."""
    strides = (2, 4, 8, 16, 32)
    stem = [[-1, 1, "Conv", [256 if layout.channels else 32 * stride, 3, 2]] for stride in strides]
    row = [[strides.index(stride) for stride in layout.strides], 1, parent, arguments]
    scale = {"depth_multiple": 1.0, "width_multiple": 0.25, "scales": {"n": [1.0, 0.25, 1024]}, "scale": "n"}
    return {"nc": 3, "kpt_shape": [17, 3], **scale, "backbone": stem, "head": [row]}


def _furthest(tried: list[HeadTried]) -> HeadFault:
    """The fault that says most is that of a model which could be built."""
    faults = [each["fault"] for each in tried if each["fault"]]
    three, four = (fault["error"] for fault in faults[:2])
    unbuilt = three if three == four else f"on three levels, {three}; on four, {four}"
    return next((fault for fault in faults if fault["step"] != "build"), HeadFault(step="build", error=unbuilt))


def _failure(head: OwnHead, fault: HeadFault) -> Refusal:
    checkout = head.file.checkout
    cause = f"{head.file.source.at(head.lineage[0].lineno)}: {cause_of(head.own_name, fault)}"
    this = f"and this checkout is {checkout.version}"
    if not has_method(checkout, "Detect", "forward_head"):
        if head.is_for_named_outputs:
            return Refusal(f"{cause}. It is written for ultralytics 8.4, {this}", USE_NEWER)
    elif head.needs_older_detect:
        # Those releases cannot load a pose or OBB model whose head has a new name.
        cure = USE_OLDER if HEADS[head.parent].task in ("detect", "segment") else BRING_OLDER
        return Refusal(f"{cause}. It is written for ultralytics 8.3 or older, {this}", cure)
    return FailedTrial(cause, cure_for(fault))


def _accepted(head: OwnHead, layout: Reads, notes: list[str] | None) -> list[Accepted]:
    """With no trial run, `notes` is None."""
    is_tried = notes is not None
    evidence = f"it is a copy of {head.parent}" if head.is_copy else "it derives from a stock head"
    if is_tried:
        evidence += f", and it trains and predicts on the strides {', '.join(map(str, layout.strides))}"
    unconfirmed = "" if is_tried else "that it trains with this checkout's loss"
    accepted = [Accepted(RowClass(head.name, SLOT.name, head.parent, reads=layout), evidence, unconfirmed, notes or ())]
    if head.row_name != head.name:
        evidence = f"it is {head.name} under a name from which YOLO() can read the task"
        accepted.append(Accepted(RowClass(head.row_name, SLOT.name, head.parent, reads=layout), evidence))
    return accepted


READER = Reader((SLOT.name,), read)
