"""A short title for each checkpoint, from the parts of the paths that differ."""

import re
from collections.abc import Sequence
from pathlib import Path

USUAL_NAMES = ("best", "last")
SEED = re.compile(r"seed-\d+")

Parts = tuple[str, ...]


def titles_of(checkpoints: Sequence[Path]) -> list[str]:
    """`a/weights/best.pt` and `b/weights/best.pt` give `a` and `b`. The paths must differ."""
    whole = [path.absolute().with_suffix("").parts for path in checkpoints]
    paths = [tuple(part for part in parts[:-1] if part != "weights") + parts[-1:] for parts in whole]
    if len(set(paths)) < len(paths):
        paths = whole
    while len(paths) > 1 and len({parts[-1] for parts in paths}) == 1 and all(len(parts) > 1 for parts in paths):
        paths = [parts[:-1] for parts in paths]
    return ["/".join(_shortest_end(parts, [each for each in paths if each != parts])) for parts in paths]


def _shortest_end(parts: Parts, others: Sequence[Parts]) -> Parts:
    count = 2 if parts[-1] in USUAL_NAMES else 1
    while any(other[-count:] == parts[-count:] for other in others):
        count += 1
    if SEED.fullmatch(parts[-count:][0]):  # in a study, the folder above has the model's name
        count += 1
    return parts[-count:]
