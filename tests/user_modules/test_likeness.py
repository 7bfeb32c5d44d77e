"""A class that does what the stock one does must give the stock model, wherever it is put."""

from pathlib import Path

import pytest

from tests.support.checkouts import copy_checkout
from tests.support.cli import refusal, yoloinject
from tests.support.variants import build_beside_bases, changed, differences, variant
from yoloinject.errors import Refusal

FILES = {
    "unit": "class SameUnit(Bottleneck): ...\n",
    "plain": """
class SameConv(nn.Module):
    def __init__(self, c1, c2, kernel_size=3, stride=1, padding=1):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(c1, c2, kernel_size, stride, padding, bias=False), nn.BatchNorm2d(c2))
    def forward(self, x):
        return self.layers(x)
""",
    "square": """
class Square(nn.Module):
    def __init__(self, c1, c2, k=3, s=1):
        super().__init__()
        self.conv = Conv(c1, c2, k, s)
    def forward(self, x):
        return x + self.conv(x)
""",
    "area": "class A2C2f_Mine(A2C2f): ...\n",
    "csp": "class C3k2_Mine(C3k2): ...\n",
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    package = copy_checkout(tmp_path_factory.mktemp("likeness"))
    for name, code in FILES.items():
        (package.parent / f"{name}.py").write_text(code)
    yoloinject("add", *(package.parent / f"{name}.py" for name in FILES), "--target", package, "--no-verify")
    return package


def test_the_rest_of_a_block_keeps_its_channels_and_kernels(package):
    places = [("yolo11n", "all"), ("yolo11m", "P2"), ("yolov5n", "all"), ("yolov8n", "all")]
    variants = [variant(package, base, key, replace=place) for key in ("unit", "plain") for base, place in places]
    variants.append(variant(package, "yolov5n", "plain", replace="10"))
    assert changed(variants[-1])[10][3] == [512, 1, 1, 0]
    widened = variant(package, "yolo11n", "square", replace="P2")
    *built, (wide, narrow) = build_beside_bases(package, [*variants, widened])
    for made, (layers, stock) in zip(variants, built, strict=True):
        assert not differences(made, layers, stock)
        assert [each["parameters"] for each in layers] == [each["parameters"] for each in stock], made.name
    # A class that needs equal widths gets them: two 3x3 convolutions and a norm, for 16 channels in place of 8.
    assert wide[2]["parameters"] - narrow[2]["parameters"] == 2 * 16 * 8 * 9 + 2 * 8


@pytest.mark.parametrize(
    ("base", "key", "settings", "cause"),
    [
        ("yolo12l", "area", {"mlp_ratio": 1.5}, "which these options would move"),
        ("yolo11m", "csp", {"c3k": False}, "gets its `c3k` from parse_model"),
    ],
)
def test_an_option_that_the_parser_would_move_or_overwrite_is_refused(package, base, key, settings, cause):
    with pytest.raises(Refusal, match=cause):
        variant(package, base, key, replace="6", **settings)
    assert variant(package, f"{base[:-1]}n", key, replace="6", **settings)


def test_any_stock_class_that_fuse_bypasses_is_refused_as_a_parent(package, tmp_path):
    Path(tmp_path, "rep.py").write_text("class RepGate(RepConv):\n    def forward(self, x):\n        return x\n")
    assert "derives from RepConv, so fuse()" in refusal("add", tmp_path / "rep.py", "--target", package)
