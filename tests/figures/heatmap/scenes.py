"""Pictures of red boxes and blue discs among shapes of other colours, and the model that has learnt them."""

import random
from pathlib import Path

from PIL import Image, ImageDraw

NAMES = {0: "box", 1: "disc"}
SIZE = 96
WEIGHTS = Path(__file__).with_name("scenes.npz")  # from learn_scenes.py
CLUTTER = ("green", "yellow", "black", "white", "cyan", "lime")
BACKBONE = [
    [-1, 1, "Conv", [8, 3, 2]],
    [-1, 1, "Conv", [16, 3, 2]],
    [-1, 1, "Conv", [16, 3, 2]],
    [-1, 1, "C2f", [16, True]],
    [-1, 1, "Conv", [16, 3, 2]],
    [-1, 1, "C2f", [16, True]],
]


def config(head="Detect", arguments=(), backbone=BACKBONE, sources=(3, 5), **keys):
    rows = [[list(sources), 1, head, ["nc", *arguments]]]
    return {"nc": 2, "depth_multiple": 1.0, "width_multiple": 1.0, "backbone": backbone, "head": rows, **keys}


def scene(seed, width=SIZE, height=SIZE):
    """Return an image with one box and one disc, and the left, top, right and bottom of each."""
    dice, scale = random.Random(seed), max(width, height) / SIZE

    def somewhere():
        side = dice.uniform(14, 26) * scale
        left, top = dice.uniform(0, width - side), dice.uniform(0, height - side)
        return left, top, left + side, top + side

    image = Image.new("RGB", (width, height), (dice.randint(90, 170),) * 3)
    pen = ImageDraw.Draw(image)
    for _ in range(14):
        dice.choice((pen.rectangle, pen.ellipse))(somewhere(), fill=dice.choice(CLUTTER))
    while True:
        box, disc = somewhere(), somewhere()
        if box[2] < disc[0] or disc[2] < box[0] or box[3] < disc[1] or disc[3] < box[1]:
            break
    pen.rectangle(box, fill="red")
    pen.ellipse(disc, fill="blue")
    return image, [box, disc]
