"""What a study is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from yoloinject.model.lookup import Model
from yoloinject.probes.messages.training import Arguments
from yoloinject.study.layout import Layout


@dataclass(frozen=True)
class Design:
    models: Mapping[str, Model]  # the baseline comes first
    layout: Layout
    notes: Sequence[str]  # from writing the variants
    data: str
    seeds: int
    split: str
    arguments: Arguments
    weights: str | None  # as the user named them
    backbone_weights: Sequence[str]  # likewise
    devices: str | None  # likewise
    ray: str | None
