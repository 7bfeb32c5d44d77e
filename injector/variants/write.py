"""The work of `yoloinject yaml`: make a variant, find it a file that ultralytics will load, and save it."""

import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.files import Change
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.backbones import backbone_name, has_own_backbone, is_unmeasured
from yoloinject.model.draft import NumberedRow
from yoloinject.model.file_names import Loader
from yoloinject.model.graph import Graph
from yoloinject.model.header import WHOLE_HEADER
from yoloinject.model.heads import Task
from yoloinject.model.lookup import SUFFIXES, Model, ancestors
from yoloinject.model.losses import loss_line
from yoloinject.model.optimizer import FairTraining, fair_training
from yoloinject.model.spelling import row_text
from yoloinject.plan.apply import apply
from yoloinject.plan.changes import diff_lines
from yoloinject.plan.output import plan_output
from yoloinject.tables import ShownAsTable, Table
from yoloinject.variants.make import Variant, make_variant
from yoloinject.variants.naming import file_for, lettered_name
from yoloinject.variants.originals import changed_originals
from yoloinject.variants.provenance import modules_used
from yoloinject.variants.request import Request, split_modules
from yoloinject.variants.settings import parse_settings
from yoloinject.variants.trial_build import own_classes

STDOUT = "-"  # as an output: no file, and so no rule for its name
UNPUBLISHED = re.compile("yolov6|-ghost|-resnet|-rtdetr")  # stock models for which ultralytics has no weights
NOT_BUILT = (
    "The model was not built, because {} runs none of your code. It may not run, and a real run may choose another "
    "default position."
)


@dataclass(frozen=True)
class WrittenVariant(ShownAsTable):
    path: Path  # the name to give to YOLO()
    file: Path  # where it is saved; some releases find a file only without its scale letter
    verb: str | None  # "create", "overwrite" or "identical"; None if nothing was to be written
    data: bytes = field(repr=False)
    patch: list[bytes] = field(repr=False)  # against the base, in the base's own encoding
    changes: list[NumberedRow] = field(repr=False)  # the rows that are new or replaced
    loss: str | None  # the yaml's line that chooses its losses, if it has one
    task: Task
    baseline: str  # the yaml that the first variant was written from, as `yolo` takes it
    pretrained: str | None  # the name of ultralytics' weights for that model, if it is a stock one
    rows_moved: bool
    backbone: str | None  # the name of its backbone, if that is timm's or the user's own
    has_own_backbone: bool
    is_complete: bool  # its backbone has been measured, if it needs that
    fair: FairTraining
    notes: list[str]
    warnings: list[str]

    @property
    def diff(self) -> str:
        return b"".join(self.patch).decode(errors="replace")

    def table(self) -> Table:
        rows = [(row.index, row_text(row), row.origin.module if row.origin else "") for row in self.changes]
        return Table(("row", "is", "was"), [*rows, ("", self.loss, "")] if self.loss else rows, right=("row",))


def write_variant(
    checkout: Checkout,
    python: Path,
    *,
    base: str | Path,
    levels: str | None = None,
    trim_backbone: bool = False,
    neck: str | None = None,
    backbone: str | None = None,
    head: str | None = None,
    module: str | None = None,
    loss: str | None = None,
    replace: str | int | Sequence[str | int] = (),
    insert: str | Sequence[str] = (),
    set: Mapping[str, object] | str | Sequence[str] = (),
    nc: int | None = None,
    output: str | Path | None = None,
    force: bool = False,
    dry_run: bool = False,
    verify: bool = True,
) -> WrittenVariant:
    """Write a copy of a model's yaml with an injected module in it, or another loss."""
    if nc is not None and (type(nc) is not int or nc < 1):
        raise Refusal(f"nc cannot be {nc!r}", "Give the number of classes, which is at least 1.")
    if not isinstance(module, str | None):
        raise Refusal(f"module cannot be {module!r}", "Give one key, or several joined by +, as in cot+sa.")
    if not isinstance(loss, str | None) or loss == "":
        raise Refusal(f"loss cannot be {loss!r}", "Give one name, or a box and a class loss, as in wiou+slide.")
    if isinstance(set, Mapping):
        settings = {name: str(value) for name, value in set.items()}
    else:
        settings = parse_settings(_texts(set))
    named = Path(output) if output and output != STDOUT else None
    for option, value in (("levels", levels), ("neck", neck), ("backbone", backbone), ("head", head)):
        if not isinstance(value, str | None) or value == "":
            raise Refusal(f"{option} cannot be {value!r}", "Give one word. `yoloinject yaml --help` has examples.")
    request = Request(
        str(base),
        name=named.name if named else None,
        levels=levels,
        trim_backbone=trim_backbone,
        neck=neck,
        backbone=backbone,
        head=head,
        modules=split_modules(module or ""),
        replace=_texts(replace),
        insert=_texts(insert),
        losses=split_modules(loss or ""),
        settings=settings,
        nc=nc,
    )
    variant = make_variant(checkout, request, python, verify=verify and not dry_run)
    if (dry_run or not verify) and own_classes(Graph(checkout, variant.model, python)):
        variant.notes.append(NOT_BUILT.format("--dry-run" if dry_run else "--no-verify"))
    written = described(checkout, python, variant, str(base), output)
    if dry_run or output == STDOUT:
        return written
    verb, changes = saving(written, force=force)
    apply(changes)
    return dataclasses.replace(written, verb=verb)


def described(
    checkout: Checkout, python: Path, variant: Variant, base: str, output: str | Path | None
) -> WrittenVariant:
    """Find a variant its file, and say what there is to know of it. `base` is as it was typed. Nothing is written."""
    path = Path(output) if output and output != STDOUT else Path(variant.name)
    file = path if output == STDOUT else file_for(Loader(checkout), variant.base, path, variant.family)
    family = [variant.base, *ancestors(checkout, variant.base)]
    document, first = variant.base.document, family[-1]
    typed = [base, *(each.base for each in family if each.base)][-1]
    baseline = typed if typed.lower().endswith(SUFFIXES) else f"{typed}.yaml"
    used = [need.key for need in modules_used(checkout, variant.model.document)]
    return WrittenVariant(
        path=path,
        file=file,
        verb=None,
        data=variant.data,
        patch=diff_lines(document.data, variant.data, os.fsencode(shown(document.path)), os.fsencode(file)),
        changes=[row for row in variant.rows if row.changed],
        loss=loss_line(variant.model.document),
        task=Graph(checkout, variant.model, python).task,
        baseline=baseline,
        pretrained=_pretrained_name(checkout, first),
        rows_moved=len(variant.rows) != len(first.document.rows),
        backbone=backbone_name(checkout, variant.model),
        has_own_backbone=has_own_backbone(checkout, variant.model),
        is_complete=not is_unmeasured(checkout, variant.model),
        fair=fair_training(checkout, variant.model, variant.base),
        notes=variant.notes,
        warnings=[*variant.warnings, *changed_originals(checkout, python, used)],
    )


def saving(variant: WrittenVariant, *, force: bool) -> tuple[str, list[Change]]:
    """Return the word for what saving a variant does, and the change to its file, if there is one."""
    if not variant.is_complete:
        raise Refusal(f"the channels of {variant.backbone} must be measured in a trial run", "Leave out --no-verify.")
    return plan_output(variant.file, variant.data, force=force or _differs_only_in_header(variant.file, variant.data))


def _differs_only_in_header(file: Path, data: bytes) -> bool:
    """Tell whether a file is this very variant, as another release or another spelling of the command wrote it."""
    return file.is_file() and WHOLE_HEADER.sub(b"", file.read_bytes()) == WHOLE_HEADER.sub(b"", data)


def _texts(given: str | int | Sequence[str | int] | None) -> tuple[str, ...]:
    """Take one value as well as several, as an option that may be repeated does."""
    if given is None:
        return ()
    return (str(given),) if isinstance(given, str | int) else tuple(map(str, given))


def _pretrained_name(checkout: Checkout, model: Model) -> str | None:
    """Return the name under which ultralytics publishes the nearest weights for a stock model."""
    if not model.document.path.is_relative_to(checkout.package) or UNPUBLISHED.search(model.name):
        return None
    name = lettered_name(Loader(checkout), model)
    if name.startswith(("yolov3", "yolov5")):
        return f"{name.replace('-p6', '6')}u.pt"
    return f"{re.sub('-p[26]$', '', name)}.pt"
