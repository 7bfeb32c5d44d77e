"""Find the scores of `predict`'s detections in the network's output, where they still have a gradient."""

from __future__ import annotations

from typing import Any, Iterator

import torch

from ..tensors import tensors_in

BOX = 4  # the numbers in front of the scores
ROUNDING = 1e-6  # scores this near to each other cannot be told apart
TOLERANCE = 2e-3  # a GPU may choose other kernels when gradients are on


class ScoresNotFound(Exception):
    """The head's output has none of the known layouts."""


def sum_of_logits(output: Any, classes: torch.Tensor, confidences: torch.Tensor) -> torch.Tensor:
    """Add up the detections' class scores, each weighted by its confidence.

    They are taken before the sigmoid, whose gradient is least for the surest detections.
    """
    matches = [_match(table, classes, confidences) for table in _score_tables(output) if table.shape[1] > classes.max()]
    error, scores = min(matches, key=lambda match: match[0], default=(1.0, confidences))
    if error > TOLERANCE:
        raise ScoresNotFound("the scores of its detections are not in its head's output. Try --method activation")
    return (scores.detach() * torch.logit(scores, eps=1e-7)).sum()


def _score_tables(output: Any) -> Iterator[torch.Tensor]:
    """Read the output in each way that a head may mean it, as a table with a column for each class."""
    for tensor in tensors_in(output):
        if tensor.dim() == 3 and tensor.is_floating_point():
            table = tensor[0]
            yield table[BOX:].T  # a column for each anchor, before NMS
            yield table[:, BOX:]  # a row for each query
            if table.shape[1] >= BOX + 2 and _are_classes(table[:, BOX + 1]):  # end to end: box, score, class
                numbers = table[:, BOX + 1, None]
                yield table[:, BOX, None] * (numbers == torch.arange(int(numbers.max()) + 1, device=table.device))


def _are_classes(values: torch.Tensor) -> bool:
    return bool(((values == values.round()) & (values >= 0)).all())


def _match(table: torch.Tensor, classes: torch.Tensor, confidences: torch.Tensor) -> tuple[float, torch.Tensor]:
    """Return how badly the worst detection is matched, and the scores that match."""
    if not len(table):
        return 1.0, table
    chosen, worst = torch.zeros_like(table, dtype=torch.bool), 0.0
    with torch.no_grad():
        for number, confidence in zip(classes.tolist(), confidences.tolist()):
            gaps = (table[:, number] - confidence).abs()
            chosen[:, number] |= gaps <= gaps.min() + ROUNDING * confidence
            worst = max(worst, float(gaps.min()))
    return worst, table[chosen]
