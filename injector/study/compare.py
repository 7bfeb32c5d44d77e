"""The work of the `compare` command."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.extras import require_extra
from yoloinject.progress import Progress, ignore
from yoloinject.study.arguments import checked
from yoloinject.study.design import Design
from yoloinject.study.folder import Study
from yoloinject.study.models import line_up
from yoloinject.study.sweep import Sweep

if TYPE_CHECKING:
    from yoloinject.study.comparison import Comparison

MAX_SEEDS = 100
SPLITS = ("val", "test")

Word = str | os.PathLike[str]


def compare(
    checkout: Checkout,
    python: Path,
    *models: Word,
    data: Word,
    seeds: int = 3,
    out: Word = "study",
    weights: Word | None = None,
    backbone_weights: Word | Sequence[Word] = (),
    split: str = "val",
    ablation: str | None = None,
    base: Word | None = None,
    levels: str | Sequence[str] = (),
    trim_backbone: bool = False,
    neck: str | Sequence[str] = (),
    backbone: str | Sequence[str] = (),
    head: str | Sequence[str] = (),
    module: str | Sequence[str] = (),
    loss: str | Sequence[str] = (),
    replace: str | Sequence[str] = (),
    insert: str | Sequence[str] = (),
    set: Mapping[str, object] | None = None,
    device: str | int | None = None,
    ray: str | None = None,
    train: Mapping[str, object] | None = None,
    progress: Progress = ignore,
) -> "Comparison":
    """Train models over several seeds, and report their differences from the first.

    The first of `models` may be a recipe. `weights` is the command's `--from`. `train` goes to ultralytics' trainer.
    """
    if type(seeds) is not int or not 1 <= seeds <= MAX_SEEDS:
        raise Refusal(f"{seeds!r} is not a number of seeds", f"Give a whole number from 1 to {MAX_SEEDS}.")
    if split not in SPLITS:
        raise Refusal(f"a study cannot report the split {split!r}", f"Choose {' or '.join(SPLITS)}.")
    if weights and not str(weights).lower().endswith(".pt"):
        raise Refusal(f"--from {weights} is not a checkpoint", "Give a .pt file, such as yolo11n.pt.")
    arguments = checked(train or {})
    require_extra("run")
    if ray:
        require_extra("ray")
    from yoloinject.study.run import run_study  # it imports the extra's packages

    sweep = Sweep(
        base=str(base) if base else None,
        modules=_listed(module),
        replace=_listed(replace),
        insert=_listed(insert),
        settings={name: str(value) for name, value in (set or {}).items()},
        losses=_listed(loss),
        levels=_listed(levels),
        trim_backbone=trim_backbone,
        necks=_listed(neck),
        backbones=_listed(backbone),
        heads=_listed(head),
    )
    found = line_up(checkout, [str(model) for model in models], sweep, python, Study(Path(out)), ablation)
    design = Design(
        models=found.models,
        layout=found.layout,
        notes=found.notes,
        data=str(Path(data).absolute() if Path(data).exists() else data),
        seeds=seeds,
        split=split,
        arguments=arguments,
        weights=str(weights) if weights else None,
        backbone_weights=_listed(backbone_weights),
        devices=None if device is None else str(device),
        ray=ray,
    )
    return run_study(design, Path(out), checkout, python, progress)


def _listed(words: Word | Sequence[Word]) -> tuple[str, ...]:
    return (str(words),) if isinstance(words, str | os.PathLike) else tuple(map(str, words))
