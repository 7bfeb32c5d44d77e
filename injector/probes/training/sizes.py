"""Box AP for small, medium and large objects, by COCO's rules, in the original image's pixels."""

from __future__ import annotations

from typing import Any

import torch
from faster_coco_eval import COCO, COCOeval_faster

SIZES = ("small", "medium", "large")


class Boxes:
    """The labels and predictions of a validation, in COCO's form."""

    def __init__(self) -> None:
        self.images = 0
        self.labels: list[dict[str, Any]] = []
        self.predictions: list[dict[str, Any]] = []

    def listen(self, validator: Any) -> None:
        """Take a copy of all that a validator scores. Its own JSON confuses images that share a file name."""
        update_metrics = validator.update_metrics

        def copying(predictions: Any, batch: dict[str, Any]) -> None:
            # Older segmentation validators pair the boxes with the mask prototypes.
            for index, found in enumerate(predictions[0] if isinstance(predictions, tuple) else predictions):
                self._add_image(batch, index, found, validator.args.single_cls)
            update_metrics(predictions, batch)

        validator.update_metrics = copying

    def _add_image(self, batch: dict[str, Any], index: int, found: Any, single_class: bool) -> None:
        self.images += 1
        height, width = batch["img"].shape[2:]
        full_height, full_width = batch["ori_shape"][index]
        fitting = batch["ratio_pad"][index]  # without the padding where images are stretched, as for RT-DETR
        (gain_y, gain_x), (pad_x, pad_y) = fitting if isinstance(fitting[0], (tuple, list)) else (fitting, (0, 0))

        def entry(label: float, left: float, top: float, right: float, bottom: float) -> dict[str, Any]:
            left, right = (min(max((x - pad_x) / gain_x, 0), full_width) for x in (left, right))
            top, bottom = (min(max((y - pad_y) / gain_y, 0), full_height) for y in (top, bottom))
            box = [left, top, right - left, bottom - top]
            return {"image_id": self.images, "category_id": 0 if single_class else int(label), "bbox": box}

        own = batch["batch_idx"] == index
        centres, sides = (batch["bboxes"][own].cpu() * torch.tensor([width, height] * 2)).chunk(2, dim=1)
        corners = torch.cat([centres - sides / 2, centres + sides / 2], dim=1)
        for label, box in zip(batch["cls"][own].flatten().tolist(), corners.tolist()):
            self.labels.append(entry(label, *box))
        if isinstance(found, dict):
            found = torch.cat([found["bboxes"], found["conf"][:, None], found["cls"][:, None]], dim=1)
        for *box, score, label in found[:, :6].tolist():
            self.predictions.append({**entry(label, *box), "score": score})

    def ap_by_size(self) -> dict[str, float]:
        """Return AP50-95 for each size of which there are objects."""
        evaluation = COCOeval_faster(self._coco(self.labels), self._coco(self.predictions), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        scores = {size: float(evaluation.stats_as_dict[f"AP_{size}"]) for size in SIZES}
        return {size: score for size, score in scores.items() if score >= 0}

    def _coco(self, boxes: list[dict[str, Any]]) -> Any:
        return COCO(
            {
                "images": [{"id": image} for image in range(1, self.images + 1)],
                "categories": [{"id": label} for label in sorted({box["category_id"] for box in self.labels})],
                "annotations": [
                    {**box, "id": number, "area": box["bbox"][2] * box["bbox"][3], "iscrowd": 0}
                    for number, box in enumerate(boxes, 1)
                ],
            }
        )
