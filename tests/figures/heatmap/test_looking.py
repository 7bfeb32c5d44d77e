"""The heat and the detections, from real checkpoints in real releases."""

import numpy as np
import pytest
from PIL import Image

from tests.figures.heatmap.bench import EMPTY, SCENES, Bench, shares
from tests.figures.heatmap.scenes import NAMES, SIZE, scene
from tests.support.checkouts import release
from tests.support.wide import wide

YOLO26 = ["yolo26", "yolo26-seg", "yolo26-pose", "yolo26-obb"]
TRAINED = {
    "installed": ["detect", "segment", "pose", "obb", "v10", *YOLO26],
    "8.4.0": ["detect", *YOLO26],  # its one-to-one branch detaches its inputs
    "8.3.150": ["detect", "segment", "pose", "obb", "v10"],  # so does this one's
    "8.1.34": ["detect", "segment", "pose", "obb"],
    "8.0.136": ["detect", "segment", "pose"],
}
UNTRAINED = {"installed": ["lscd", "rtdetr"], "8.3.150": ["rtdetr"]}
RELEASES = ["installed", "8.3.150", *map(wide, ("8.4.0", "8.1.34", "8.0.136"))]


@pytest.fixture(scope="module")
def installed(stocked, tmp_path_factory):
    names = [*TRAINED["installed"], *UNTRAINED["installed"], "random"]
    return Bench.make(stocked, tmp_path_factory.mktemp("installed"), names)


@pytest.fixture(scope="module", params=RELEASES)
def seen(request, tmp_path_factory):
    """Return a release's bench, its trained models, all its models, and the rows that they give."""
    version = request.param
    names = [*TRAINED[version], *UNTRAINED.get(version, [])]
    if version == "installed":
        bench = request.getfixturevalue("installed")
    else:
        bench = Bench.make(release(version), tmp_path_factory.mktemp(version), names)
    return bench, TRAINED[version], names, bench.look(names)


def assert_same_heat(heat, expected):
    resized = np.asarray(Image.fromarray(expected).resize(heat.shape[::-1], Image.Resampling.BILINEAR))
    assert np.abs(heat / 255 - resized / resized.max()).max() < 0.03  # a shift by one pixel of the input gives 0.1


def test_the_detections_are_those_of_predict(seen):
    bench, _, names, rows = seen
    numbers = {name: number for number, name in NAMES.items()}
    for image, row in rows.items():
        for name, model in zip(names, row.look["models"], strict=True):
            found = [
                [numbers[each["name"]], each["confidence"], *np.ravel(each["corners"])] for each in model["detections"]
            ]
            np.testing.assert_allclose(found, bench.predicted(name, image), atol=1e-3, err_msg=f"{name} on {image}")
            assert model["imgsz"] == SIZE
            assert found or image == EMPTY


def test_the_heat_is_the_formula_s_with_the_letterbox_undone(seen):
    bench, _, _, rows = seen
    for image in SCENES:
        assert_same_heat(rows[image].heat[0], bench.plain_heat(image, "layercam"))


def test_every_head_puts_its_heat_on_the_objects(seen):
    _, trained, names, rows = seen
    for index, name in enumerate(names):
        inside, area = np.mean([shares(rows[image].heat[index], *SCENES[image]) for image in SCENES], axis=0)
        assert inside > (3 * area if name in trained else 0), name


def test_there_is_no_heat_without_a_detection(seen):
    _, trained, _, rows = seen
    assert not rows[EMPTY].heat[: len(trained)].any()


def test_a_turned_photo_is_shown_upright(seen):
    row, upright = seen[3]["turned.jpg"], SCENES["turned.jpg"][0]
    assert (row.look["width"], row.look["height"]) == upright.size
    assert np.abs(row.image - np.asarray(upright.resize(row.image.shape[1::-1]), float)).mean() < 6


def test_masks_and_keypoints_come_with_their_detections(seen):
    _, _, names, rows = seen
    for name, model in zip(names, rows["square.png"].look["models"], strict=True):
        assert any(each["keypoints"] for each in model["detections"]) == ("pose" in name)
        assert any(each["outline"] for each in model["detections"]) == ("seg" in name)


def test_the_method_without_a_gradient_is_its_formula(installed):
    rows = installed.look(["detect"], method="activation")
    for image in SCENES:
        assert_same_heat(rows[image].heat[0], installed.plain_heat(image, "activation"))
    assert not rows[EMPTY].heat.any()


@pytest.mark.parametrize("rows", [None, [2]])
def test_trained_weights_put_the_heat_on_the_class_and_random_ones_do_not(installed, tmp_path, rows):
    scenes = {f"{seed}.png": scene(seed) for seed in range(100, 116)}
    for name, (image, _) in scenes.items():
        image.save(tmp_path / name)
    found = installed.look(["detect", "random"], rows, sorted(tmp_path.iterdir()), classes=["disc"])

    def on_discs(model):
        return np.mean(
            [shares(found[name].heat[model], image, boxes[1:]) for name, (image, boxes) in scenes.items()], 0
        )

    (trained, area), (random, _) = on_discs(0), on_discs(1)
    assert sum(row.heat[1].any() for row in found.values()) >= 12  # so there is heat to judge
    assert area < 0.05
    assert trained > 0.5
    assert random < 0.15
    assert {each["name"] for row in found.values() for each in row.look["models"][0]["detections"]} == {"disc"}
