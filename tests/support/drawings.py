"""A tiny detection data set, drawn on the spot."""

import random

from PIL import Image, ImageDraw

SIZE = 64


def draw_dataset(folder, train=8, val=4):
    """Draw red boxes and blue discs with their labels, and return the path of the data yaml."""
    dice = random.Random(0)
    for split, count in (("train", train), ("val", val), ("test", val)):
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
        for index in range(count):
            label, side = index % 2, dice.randint(16, 40)
            left, top = dice.randint(0, SIZE - side), dice.randint(0, SIZE - side)
            image = Image.new("RGB", (SIZE, SIZE), "white")
            pen = ImageDraw.Draw(image)
            (pen.rectangle, pen.ellipse)[label]((left, top, left + side, top + side), fill=("red", "blue")[label])
            image.save(folder / "images" / split / f"{index}.png")
            box = ((left + side / 2) / SIZE, (top + side / 2) / SIZE, side / SIZE, side / SIZE)
            (folder / "labels" / split / f"{index}.txt").write_text(" ".join(map(str, (label, *box))) + "\n")
    data = folder / "data.yaml"
    data.write_text("train: images/train\nval: images/val\ntest: images/test\nnames: [box, disc]\n")
    return data
