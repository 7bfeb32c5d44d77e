import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageColor

from yoloinject.figures.heatmap.looking import Row
from yoloinject.figures.heatmap.page import BOXES, Page, overlay

REQUEST = {"method": "layercam", "classes": [], "conf": 0.25, "side": 400}


def page(name="cell", title="mine", file="a.png"):
    """A black image of 1000 by 500, with a box and the heat both at x 600 to 800 and y 100 to 300."""
    corners = [[600, 100], [800, 100], [800, 300], [600, 300]]
    found = {"name": name, "confidence": 0.9, "corners": corners, "outline": [], "keypoints": []}
    heat = np.zeros((2, 200, 400), np.uint8)
    heat[0, 40:120, 240:320] = 255
    models = [{"detections": each, "imgsz": 64, "rows": [3, 5], "levels": [3, 4]} for each in ([found] * 7, [])]
    row = Row(Path(file), {"width": 1000, "height": 500, "models": models}, np.zeros((200, 400, 3), np.uint8), heat)
    return Page([row], [title, "other"], REQUEST)


def test_a_box_is_drawn_around_its_heat():
    pixels = np.asarray(Image.open(io.BytesIO(page().saved_as("png"))).convert("RGB"), int)
    hottest = overlay(np.zeros((1, 1, 3), np.uint8), np.full((1, 1), 255, np.uint8))[0, 0]

    def bounds(colour):
        points = np.argwhere(np.abs(pixels - colour).max(axis=2) < 8)
        points = points[points[:, 0] < len(pixels) - 80]  # not the key
        return np.array([*points.min(axis=0), *points.max(axis=0)])

    top, left, bottom, right = box = bounds(ImageColor.getrgb(BOXES))
    assert np.abs(box - bounds(hottest)).max() <= 2
    assert abs(bottom - top - 80) <= 1 and abs(right - left - 80) <= 1


def test_a_box_without_heat_can_be_seen_on_a_white_image():
    def dark_pixels(corners):
        white = page()
        [row] = white.rows
        row.image[:], row.heat[:] = 255, 0
        row.look["models"][0]["detections"][0]["corners"] = corners
        return (np.asarray(Image.open(io.BytesIO(white.saved_as("png"))).convert("L")) < 100).sum()

    inside = np.array([[600, 100], [800, 100], [800, 300], [600, 300]])
    assert dark_pixels(inside) - dark_pixels(inside + 2000) > 4 * 80  # each side has 80 pixels


def test_more_heat_is_always_lighter():
    ramp = overlay(np.full((1, 256, 3), 128, np.uint8), np.arange(256, dtype=np.uint8)[None])[0]
    lightness = (ramp[::5] / 255) ** 2.2 @ [0.2126, 0.7152, 0.0722]
    assert (np.diff(lightness) > 0).all()


def test_the_user_s_words_stay_text():
    svg = page(name="$\\x$", title="<b>&改进", file="$^$.png").saved_as("svg")
    texts = {each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")}
    assert {"<b>&改进", "$\\x$ × 7", "$^$.png", "Nothing detected at conf 0.25", "64 px, P3/P4, rows 3, 5"} <= texts


def test_a_long_caption_loses_whole_classes():
    crowded = page()
    seen = crowded.rows[0].look["models"][0]
    counts = {"pedestrian": 25, "motorcycles": 12, "tricycle": 11}
    seen["detections"] = [{**seen["detections"][0], "name": name} for name in counts for _ in range(counts[name])]
    assert "pedestrian × 25, motorcycles × 12, …" in ElementTree.fromstring(crowded.saved_as("svg")).itertext()
