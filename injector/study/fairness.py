"""Arguments under which the models would not be trained alike, and stored runs that were not."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from yoloinject.errors import Refusal
from yoloinject.probes.messages.training import Arguments, BuiltModel
from yoloinject.study.arguments import trained_size
from yoloinject.weights.transfer import RowTransfer


def unfair_arguments(arguments: Arguments) -> Iterator[Refusal]:
    """Yield the faults that show in the arguments alone."""
    if hours := arguments.get("time"):
        yield Refusal(f"time={hours} gives a slower model fewer epochs", "Leave it out, and set epochs= instead.")
    batch = arguments.get("batch", 1)
    if not isinstance(batch, int) or batch < 1:
        yield Refusal(f"batch={batch} would not give every model the same batch", "Give a whole number: batch=16.")


def unfair_to_models(arguments: Arguments, models: Mapping[str, BuiltModel], baseline: str) -> Iterator[Refusal]:
    """Yield the faults that show once the models are built."""
    imgsz = arguments["imgsz"]
    sizes = {trained_size(imgsz, model["stride"]): name for name, model in models.items()}
    if len(sizes) > 1:
        rounded = " and ".join(f"to {size} for {name}" for size, name in sizes.items())
        yield Refusal(f"ultralytics rounds imgsz={imgsz} {rounded}", f"Use imgsz={max(sizes)}.")
    unfrozen = [name for name, model in models.items() if not model["frozen"]]
    if 0 < len(unfrozen) < len(models):
        yield Refusal(
            f"freeze={arguments['freeze']} names layers of {baseline}, and {unfrozen[0]} has none of their weights",
            "Leave freeze out, or compare only variants of one model. "
            "With another backbone, freeze must include all the layers that it replaces.",
        )


def unlike_baseline(model: BuiltModel, pretrained: Sequence[RowTransfer] = ()) -> str:
    """Say how the first release, which left the trainer to itself, mistreated a model; or nothing."""
    audit = model["audit"]
    if not audit:
        return ""
    reasons = []
    if audit["other_learning_rates"]:
        reasons.append("the optimizer chose its learning rates by layer number")
    if set(audit["frozen"]) != set(model["frozen"]):
        reasons.append("freeze included new layers, or missed some of the baseline's")
    if audit["resets_weights"]:
        reasons.append("the trainer reset the weights of --from")
    if pretrained and _was_carried_wrongly(pretrained):
        reasons.append("the weights of --from did not all reach the right layers")
    return ", and ".join(reasons)


def _was_carried_wrongly(rows: Sequence[RowTransfer]) -> bool:
    """The first release skipped a head of another class, kept misordered channels, and confused identical layers."""
    head = rows[-1]
    if head.arrived and head.module != head.source_module:
        return True
    if any(row.left_out for row in rows):
        return True
    return any(row.arrived and copy.source is None and copy.module == row.module for row, copy in pairwise(rows))
