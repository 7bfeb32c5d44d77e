"""A checkout, some checkpoints and some images, with what the tests expect of them."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from tests.figures.heatmap.scenes import scene
from yoloinject.checkout.checkout import Checkout
from yoloinject.figures.heatmap.looking import look_at

ORIENTATION, TURNED = 0x0112, 6  # in EXIF: the viewer must turn the image clockwise
# Odd sizes, with odd and even padding, larger and smaller than the model's.
SCENES = {
    "square.png": scene(0),
    "宽的 it's [1].png": scene(1, 333, 177),
    "tall.png": scene(2, 59, 83),
    "thin.png": scene(3, 401, 149),
    "turned.jpg": scene(4, 143, 211),
}
EMPTY = "void.png"


@dataclass(frozen=True)
class Bench:
    package: Path
    folder: Path

    @classmethod
    def make(cls, package, folder, names):
        (folder / "图片").mkdir()
        for name, (image, _) in SCENES.items():
            if name == "turned.jpg":
                exif = Image.Exif()
                exif[ORIENTATION] = TURNED
                image.rotate(90, expand=True).save(folder / "图片" / name, exif=exif, quality=95)
            else:
                image.save(folder / "图片" / name)
        Image.new("RGB", (120, 80), "grey").save(folder / "图片" / EMPTY)
        path = os.pathsep.join([str(package.parent), os.environ["PYTHONPATH"]])
        command = [sys.executable, "-B", Path(__file__).with_name("write_models.py"), folder, *names]
        done = subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, capture_output=True, cwd=folder)
        assert done.returncode == 0, done.stderr.decode()[-3000:]
        return cls(package, folder)

    @property
    def images(self):
        return self.folder / "图片"

    def file(self, name):
        return self.folder / f"{name}.pt"

    def predicted(self, name, image):
        """Return a row for each detection: its class, its confidence and its corners."""
        return json.loads((self.folder / "expected.json").read_bytes())[name][image]

    def plain_heat(self, image, method):
        return np.load(self.folder / "expected.npz")[image][("layercam", "activation").index(method)]

    def look(self, names, rows=None, images=None, **options):
        """Return the probe's row for each image, by its name."""
        request = {
            "models": [{"checkpoint": str(self.file(name)), "rows": rows} for name in names],
            "images": [str(path) for path in images or sorted(self.images.iterdir())],
            **{"method": "layercam", "classes": [], "conf": 0.25, "imgsz": None, "device": "cpu", "side": 200},
            **options,
        }
        return {row.path.name: row for row in look_at(request, Checkout(self.package), Path(sys.executable))}


def shares(heat, image, boxes):
    """Return the share of the heat that lies in the boxes, and their share of the area."""
    xs = (np.arange(heat.shape[1]) + 0.5) * image.width / heat.shape[1]
    ys = (np.arange(heat.shape[0])[:, None] + 0.5) * image.height / heat.shape[0]
    inside = np.any([(left < xs) & (xs < right) & (top < ys) & (ys < bottom) for left, top, right, bottom in boxes], 0)
    return heat[inside].sum() / max(heat.sum(), 1), inside.mean()
