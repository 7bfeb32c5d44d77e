from pathlib import Path

import pytest

from yoloinject.figures.heatmap.titles import titles_of


@pytest.mark.parametrize(
    ("files", "titles"),
    [
        ("base.pt mine.pt", "base mine"),
        ("runs/train/weights/best.pt", "train/best"),
        ("runs/train/weights/best.pt runs/train2/weights/best.pt", "train train2"),
        ("runs/train/weights/best.pt runs/train/weights/last.pt", "train/best train/last"),
        ("yolo11n.pt runs/训练/weights/best.pt", "yolo11n 训练/best"),
        ("runs/a/seed-0/weights/best.pt runs/b/seed-0/weights/best.pt", "a b"),
        ("runs/a/seed-0/best.pt runs/a/seed-1/best.pt runs/b/seed-0/best.pt", "a/seed-0 a/seed-1 b/seed-0"),
        ("study/runs/mine/seed-0/weights/best.pt", "mine/seed-0/best"),
        ("a/weights/best.pt a/best.pt", "weights a"),
    ],
)
def test_each_checkpoint_gets_its_own_short_title(files, titles):
    assert titles_of([Path(file) for file in files.split()]) == titles.split()
