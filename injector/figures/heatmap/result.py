"""What `heatmap` returns."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Detection:
    name: str  # of its class
    confidence: float
    corners: list[list[float]]  # x and y of each of the four, in the image's pixels


@dataclass(frozen=True)
class Heatmap:
    """A notebook shows the first page."""

    pages: list[Path]  # none if no file was asked for
    titles: list[str]  # of the models
    detections: dict[Path, dict[str, list[Detection]]] = field(repr=False)  # by image, and then by title
    skipped: list[Path]  # the images that cannot be read
    warnings: list[str]
    preview: bytes = field(repr=False)  # the first page as a PNG

    @property
    def path(self) -> Path | None:
        return self.pages[0] if self.pages else None

    def _repr_png_(self) -> bytes:
        return self.preview
