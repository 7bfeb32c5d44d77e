"""A tiny data set for each task, drawn on the spot."""

import random

from PIL import Image, ImageDraw

SIZE = 64
NAMES = ("box", "disc")
TASKS = ("detect", "segment", "pose", "obb", "classify")


def draw_dataset(folder, train=8, val=4, task="detect"):
    """Draw red boxes and blue discs with their labels, and return what `data=` takes.

    That is the path of the data yaml, or for `classify` the folder.
    """
    dice = random.Random(0)
    for split, count in (("train", train), ("val", val), ("test", val)):
        for index in range(count):
            label, side = index % 2, dice.randint(16, 40)
            left, top = dice.randint(0, SIZE - side), dice.randint(0, SIZE - side)
            image = Image.new("RGB", (SIZE, SIZE), "white")
            pen = ImageDraw.Draw(image)
            (pen.rectangle, pen.ellipse)[label]((left, top, left + side, top + side), fill=("red", "blue")[label])
            if task == "classify":
                image.save(_new_file(folder / split / NAMES[label] / f"{index}.png"))
            else:
                image.save(_new_file(folder / "images" / split / f"{index}.png"))
                numbers = (label, *_position(task, left / SIZE, top / SIZE, side / SIZE))
                _new_file(folder / "labels" / split / f"{index}.txt").write_text(" ".join(map(str, numbers)) + "\n")
    if task == "classify":
        return folder
    data = folder / "data.yaml"
    keypoints = "kpt_shape: [2, 3]\nflip_idx: [1, 0]\n" if task == "pose" else ""
    data.write_text(f"train: images/train\nval: images/val\ntest: images/test\nnames: [box, disc]\n{keypoints}")
    return data


def _position(task, left, top, side):
    """Describe a shape as the task's label files do. A pose is the middle of the left and of the right edge."""
    right, bottom, middle = left + side, top + side, top + side / 2
    box = (left + side / 2, middle, side, side)
    corners = (left, top, right, top, right, bottom, left, bottom)
    return {"detect": box, "segment": corners, "obb": corners, "pose": (*box, left, middle, 2, right, middle, 2)}[task]


def _new_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
