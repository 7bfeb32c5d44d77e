from pathlib import Path

import pytest
import yaml

from tests.support.cli import yoloinject
from tests.support.variants import variant
from yoloinject.errors import Refusal

BODY = "backbone:\n- [-1, 1, Conv, [16, 3, 2]]\n- [-1, 1, C2f, [16]]\nhead:\n"


@pytest.fixture
def with_three_classes(everything, tmp_path):
    def write(text):
        (tmp_path / "mine.yaml").write_text(text)
        return yaml.safe_load(variant(everything, str(tmp_path / "mine.yaml"), "se", replace="1", nc=3).data)

    return write


@pytest.mark.parametrize("top", ["nc: 80\n", "", "nc: 1\nnc: 80\n"], ids=["nc", "no nc", "nc twice"])
@pytest.mark.parametrize(
    ("head", "arguments"),
    [("Detect, [80]", ["nc"]), ("Segment, [80, 32, 256]", ["nc", 32, 256]), ("Detect_Mine, ['80']", ["nc"])],
)
def test_a_head_with_its_own_number_is_made_to_read_nc(with_three_classes, top, head, arguments):
    config = with_three_classes(f"{top}{BODY}- [[1], 1, {head}]\n")
    assert (config["nc"], config["head"][0][3]) == (3, arguments)


@pytest.mark.parametrize("head", ["Depth, [256]", "Mystery, [80]"])
def test_a_head_that_cannot_be_given_the_number_is_refused(with_three_classes, head):
    with pytest.raises(Refusal, match="--nc has no effect on row 2"):
        with_three_classes(f"nc: 80\n{BODY}- [[1], 1, {head}]\n")


def test_a_yolo_world_yaml_keeps_its_count(everything):
    with pytest.raises(Refusal, match="YOLO-World yaml with another nc"):
        variant(everything, "yolov8s-world", "se", nc=3)


def test_alone_on_a_variant_it_adds_no_module(checkout):
    yoloinject("add", "se", "--no-verify")
    yoloinject("yaml", "--base", "yolo11n", "-o", "yolo11n-se.yaml")
    before = yaml.safe_load(Path("yolo11n-se.yaml").read_bytes())
    assert yaml.safe_load(yoloinject("yaml", "--base", "yolo11n-se.yaml", "--nc", "3", "-o", "-").stdout) == before | {
        "nc": 3
    }
