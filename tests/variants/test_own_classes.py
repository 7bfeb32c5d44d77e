"""A user's class in `yaml`: what it gets from the old row, which blocks it replaces, and the trial run."""

import ast
import re
from pathlib import Path

import pytest

from tests.support.checkouts import copy_checkout, release, snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.variants import PYTHON, build_beside_bases, changed, differences, variant
from yoloinject.check.source import source_findings
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model
from yoloinject.variants.make import make_variant
from yoloinject.variants.request import Request


def layer(name, parameters, body, forward="self.body(x)", *, reads_all=True):
    names = [each.arg for each in ast.parse(f"lambda {parameters}: 0", mode="eval").body.args.args]
    return f"""
class {name}(nn.Module):
    def __init__(self, {parameters}):
        super().__init__()
        self.values = [{", ".join(names if reads_all else [])}]
        self.body = {body}

    def forward(self, x):
        return {forward}
"""


def version(name, parent, parameters, passed):
    return f"class {name}({parent}):\n    def __init__(self, {parameters}):\n        super().__init__({passed})\n"


PLAIN = "Conv(c1, c2)"
FILES = {
    "csp": version("C3_Mine", "C3", "c1, c2, n=1, shortcut=False, g=1, e=0.5", "c1, c2, n, shortcut, g, e"),
    "fast": "class C2f_Mine(C2f): ...\n",
    "eleven": "class C3k2_Mine(C3k2): ...\n",
    "pool": version("SPPF_Mine", "SPPF", "c1, c2, k=7", "c1, c2, k"),
    "parallel": layer("WideSPP", "c1, c2, k=(5, 9, 13)", PLAIN),
    "automatic": layer("AutoSPP", "c1, c2, k=None", PLAIN),
    "wide": layer("WideBottleneck", "c1, c2, shortcut=True, k=7, groups=2, e=0.5", PLAIN),
    "padded": layer("Padded", "c1, c2, shortcut=True, k=5, padding=2", "nn.Conv2d(c1, c2, k, 1, padding)"),
    "whole": layer("Whole", "c1, c2", PLAIN),
    "spelt": layer("Spelt", "c1, c2, n=1, expansion=0.5, residual=False, c3k=False", PLAIN),
    "other": layer("Other", "c1, c2, n=1, expansion=4, attn=True, groups=2", PLAIN),
    "fixed": layer("Fixed", "c1, c2, n=1, act=nn.ReLU(), e=0.5", PLAIN),
    "torchlike": layer(
        "TorchLike",
        "c1, c2, kernel_size=1, stride=1, padding=0, dilation=1, groups=1",
        "nn.Conv2d(c1, c2, kernel_size, stride, padding, dilation, groups)",
    ),
    "dilated": layer("Dilated", "c1, c2, k=3, s=1, padding=2, d=2, p=0.1", "nn.Conv2d(c1, c2, k, s, padding, d)"),
    "neck": layer("Narrow", "c1, c2, shortcut=True, k=(1, 1), e=1.0", PLAIN),
    "grow": layer("GrowUp", "c, scale_factor=4, mode='bilinear'", "nn.Upsample(scale_factor=scale_factor, mode=mode)"),
    "unpadded": layer("OnlyStrideOne", "c1, c2, s=1", "Conv(c1, c2, 3, s * s)"),
    "patch": layer("Patch", "c1, size=7", "nn.Conv2d(c1, c1, size, size)", "x * self.body(x).mean((2, 3), True)"),
    "idle": layer("IdleSPP", "c1, c2, n=1, shortcut=False, k=5", "Conv(c1, c2, k)", reads_all=False),
    "spare": layer("Spare", "c1, c2, k=3, s=1, g=0, d=1", "Conv(c1, c2, k, s)", reads_all=False),
    "stored": layer("Stored", "c1, c2, shortcut=True", f"{PLAIN}; self.add = shortcut", reads_all=False),
    "handed": layer("Deaf", "c1, c2, n=1, shortcut=False", PLAIN, reads_all=False)
    + version("Handed", "Deaf", "c1, c2, n=1, shortcut=False", "c1, c2, n, shortcut=shortcut"),
    "large": layer("Large", "c1, c2, k=7, s=1", "Conv(c1, c2, k, s)"),
    "window": layer("Window", "c1", "nn.Sequential(nn.PixelUnshuffle(2), nn.PixelShuffle(2))"),
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    package = copy_checkout(tmp_path_factory.mktemp("own"))
    for name, code in FILES.items():
        (package.parent / f"{name}.py").write_text(code)
    yoloinject("add", *(package.parent / f"{name}.py" for name in FILES), "--target", package, "--no-verify")
    return package


@pytest.fixture(scope="module")
def opened(package):
    return Checkout(package)


@pytest.mark.parametrize(
    ("base", "key", "row", "arguments", "note"),
    [
        # Stock C3 has shortcut=True by default, and C3k2 too.
        ("yolov5n", "csp", 2, [128, True], "C3_Mine gets shortcut=True from the old C3"),
        ("yolov5n", "csp", 13, [512, False], None),
        ("yolo11n", "fast", 2, [256, True, 1, 0.25], "gets shortcut=True, e=0.25"),
        ("yolo11m", "fast", 13, [512, True], "has c3k=True. C2f_Mine has no parameter"),
        ("yolo12l", "fast", 6, [512, True], "has a2=True, area=4, residual=True, mlp_ratio=1.2. C2f_Mine has no"),
        ("yolo26n", "fast", 22, [1024, True], "has c3k=True, attn=True"),
        ("yolo11m", "eleven", 2, [256, False, 0.25], None),
        ("yolov8m", "eleven", 12, [512, False, 0.5, False, 1, False], "parse_model gives C3k2_Mine c3k=True"),
        ("yolo11m", "spelt", 2, [256, 0.25, True, True], "c3k=True is right for this scale"),
        ("yolo26n", "other", 2, [256], "Other has no.*e=0.25. Other has expansion=4.*g=1. Other has groups=2"),
        ("yolo11n", "fixed", 2, [256], "has e=0.25. Fixed has e=0.5"),
        ("yolo11n", "torchlike", 3, [256, 3, 2, 1], "gets kernel_size=3"),
        ("yolov5n", "torchlike", 0, [64, 6, 2, 2], "gets kernel_size=6"),
        ("yolov5n", "dilated", 10, [512, 1, 1, 0], "has d=1. Dilated has d=2"),
        ("yolov3", "neck", 20, [512, False, [3, 3], 0.5], "gets k=.3, 3., e=0.5, shortcut=False"),
        ("yolo11n", "grow", 11, [2], "has mode=nearest. GrowUp has mode=bilinear"),
        ("yolo11n", "pool", 9, [1024, 5], None),
        ("yolo26n", "pool", 9, [1024, 5], "adds its input to its output and has no activation"),
        ("yolov3-spp", "pool", 12, [512, 5], "has k=.5, 9, 13.. SPPF_Mine has k=5"),
        ("yolo11n", "parallel", 9, [1024], "has k=5. WideSPP has k=.5, 9, 13."),
        ("yolov3-spp", "parallel", 12, [512], None),
        ("yolo11n", "automatic", 9, [1024], "has k=5. AutoSPP has k=None"),
        ("yolo11n", "whole", 9, [1024], "has k=5. Whole has no parameter"),
        ("yolov8n", "wide", 2, [128, True, {"like_stock": True}], "keeps its own k=7, groups=2"),
        ("yolov8n", "large", 2, [128, True, {"k": 7, "like_stock": True}], "keeps its own k=7"),
        ("yolov8n", "torchlike", 2, [128, True, {"like_stock": True}], "gets kernel_size=3"),
        ("yolov8n", "dilated", 2, [128, True, {"like_stock": True}], "keeps its own d=2"),
        ("yolo26n", "idle", 9, [1024], "^[^_]*adds its input to its output.*never uses its `shortcut`"),
        ("yolov8n", "spare", 3, [256, 3, 2], r"never uses its `g`\."),
        ("yolov8n", "stored", 2, [128, True, {"like_stock": True}], "shortcut=True. Stored does not get that"),
        ("yolov8n", "handed", 2, [128], "has shortcut=True.*never uses its `shortcut`, `n`"),
    ],
)
def test_the_old_row_s_values_arrive_by_name_or_the_difference_is_said(opened, base, key, row, arguments, note):
    made = variant(opened, base, key, replace=str(row))
    assert changed(made)[row][3] == arguments
    assert re.search(note, " ".join(made.notes)) if note else not made.notes, made.notes


def test_a_convolution_in_a_block_has_its_own_kernel_or_the_chosen_one(opened):
    cases = [("large", {}, 7), ("large", {"k": 5}, 5), ("torchlike", {"kernel_size": 5}, 5)]
    variants = [variant(opened, "yolov8n", key, replace="2", **settings) for key, settings, _ in cases]
    assert changed(variants[2])[2][3][-1]["padding"] == 2
    for (layers, stock), (key, _, kernel) in zip(build_beside_bases(opened.package, variants), cases, strict=True):
        # Row 2 has one bottleneck, with 16 channels. TorchLike has a bias in place of a batch norm.
        added = 16 * 16 * (kernel**2 - 9) - (16 if key == "torchlike" else 0)
        assert layers[2]["parameters"] - stock[2]["parameters"] == added


def test_a_bottleneck_s_padding_follows_the_chosen_kernel(opened):
    assert changed(variant(opened, "yolov8n", "padded", replace="2", k=7))[2][3][-1]["padding"] == 3


@pytest.mark.parametrize(
    ("base", "row", "said"), [("yolov10n", 22, "lk=True.*each CIB"), ("rtdetr-l", 16, "each RepConv")]
)
def test_a_block_that_needs_other_bottlenecks_for_a_convolution_says_so(opened, base, row, said):
    assert re.search(said, " ".join(variant(opened, base, "large", replace=str(row)).notes))


def test_a_value_from_add_stays_when_the_edited_file_is_added_again(checkout):
    def added(parameters, *words):
        Path("mine.py").write_text(layer("Mine", parameters, PLAIN))
        yoloinject("add", "mine.py", "--no-verify", *words)
        return set(Checkout(checkout).manifest("mine").settings)

    assert added("c1, c2, d=1", "--set", "d=2") == {"d=2"}
    assert added("c1, c2, d=1, g=1") == {"d=2"}
    assert added("c1, c2, d=1, g=1", "--set", "g=4") == {"d=2", "g=4"}
    assert added("c1, c2, d=1", "--set", "d=3") == {"d=3"}


def test_a_value_from_add_is_not_replaced_by_the_old_row_s(checkout):
    for key in ("large", "wide"):
        Path(f"{key}.py").write_text(FILES[key])
    yoloinject("add", "large.py", "--set", "k=1", "--no-verify")
    yoloinject("add", "wide.py", "--set", "e=0.25", "--no-verify")
    opened = Checkout(checkout)
    assert changed(variant(opened, "yolov8n", "large", replace="3"))[3][3] == [256, 1, 2]
    assert "keeps its own k=1" in variant(opened, "yolov8n", "large", replace="2").notes[0]
    assert changed(variant(opened, "yolov8n", "wide", replace="2"))[2][3][-1]["e"] == 0.25


@pytest.mark.parametrize("settings", [(), pytest.param(("--set", "p=1"), marks=pytest.mark.wide)])
def test_a_class_that_works_out_its_padding_keeps_its_own(checkout, settings):
    Path("mine.py").write_text(layer("Mine", "c1, c2, k=3, s=1, p=1, d=2", "nn.Conv2d(c1, c2, k, s, p * d, d)"))
    printed = yoloinject("add", "mine.py", *settings).stderr
    assert "stride 2" not in printed and "Left out" not in printed
    assert changed(variant(Checkout(checkout), "yolo11n", "mine"))[17] == [-1, 1, "Mine", [256, 3, 2]]


@pytest.mark.wide
def test_a_class_that_pads_for_its_own_kernel_keeps_it(checkout):
    Path("mine.py").write_text(layer("Mine", "c1, c2, k=7, s=1", "nn.Conv2d(c1, c2, k, s, 3)"))
    printed = yoloinject("add", "mine.py").stderr
    assert "stride 2" not in printed and "Left out" not in printed
    assert changed(variant(Checkout(checkout), "yolo11n", "mine"))[17] == [-1, 1, "Mine", [256, 7, 2]]
    assert "keeps its own k=7" in variant(Checkout(checkout), "yolo11n", "mine", replace="P4").notes[0]


def test_a_class_with_two_channels_on_a_block_s_output_is_said_not_to_replace_it(opened):
    [note] = variant(opened, "yolo11n", "whole", replace="2,4").notes
    assert note.startswith("Rows 2, 4: Whole does not replace the C3k2. It is added after the block's own layers")
    assert not variant(opened, "yolo11n", "whole", replace="2", where="unit").notes
    assert not variant(opened, "yolo11n", "window", replace="2").notes


def test_a_block_of_another_yolo_keeps_the_head_and_all_other_rows(opened):
    cases = [("yolo11n", "fast"), ("yolo12n", "fast"), ("yolo26n", "csp"), ("yolov8n", "eleven")]
    variants = [variant(opened, base, key, replace="all") for base, key in cases]
    for made, (layers, stock) in zip(variants, build_beside_bases(opened.package, variants), strict=True):
        assert len(changed(made)) == 8 and not differences(made, layers, stock), made.name
    assert "injected_legacy_head" not in variant(opened, "yolo11n", "fast", replace="neck").model.config


def test_yolov9_s_count_of_bottlenecks_becomes_the_repeats(opened):
    assert changed(variant(opened, "yolov9t", "fast", replace="P4")) == {6: [-1, 3, "C2f_Mine", [96]]}


def test_the_advice_for_a_block_never_adds_a_row(opened):
    with pytest.raises(Refusal, match="not been built: --replace P5"):
        variant(opened, "yolo11n", "fast", replace="down")


def test_the_line_for_the_head_goes_with_the_last_block(checkout):
    original = snapshot(checkout)
    for key in ("csp", "fast"):
        Path(f"{key}.py").write_text(FILES[key])
    yoloinject("add", "csp.py", "fast.py", "--no-verify")
    yoloinject("remove", "csp")
    assert (checkout / "nn/tasks.py").read_text(encoding="utf-8").count("injected_legacy_head") == 1
    yoloinject("remove", "fast")
    assert snapshot(checkout) == original


def test_check_yaml_and_status_notice_that_the_line_for_the_head_is_gone(checkout):
    def causes():
        opened = Checkout(checkout)
        graph = Graph(opened, load_model(opened, "yolo11n-mine.yaml"), PYTHON)
        return [each.cause for each in source_findings(graph, None, None, graph.known_strides, {})]

    Path("fast.py").write_text(FILES["fast"])
    yoloinject("add", "fast.py", "--no-verify")
    yoloinject("yaml", "--base", "yolo11n", "--replace", "all", "--no-verify", "-o", "yolo11n-mine.yaml")
    tasks = checkout / "nn/tasks.py"
    tasks.write_bytes(re.sub(rb".*injected_legacy_head.*\n", b"", tasks.read_bytes()))

    [cause] = causes()
    assert "would get YOLOv8's head" in cause
    assert "does not read it" in refusal("yaml", "--base", "yolo11n-mine.yaml", "--nc", "3", "--no-verify")
    assert "outdated  fast" in yoloinject("status", code=1).stdout
    yoloinject("sync", "--no-verify")
    assert not causes()


def built(checkout, key, **changes):
    return make_variant(checkout, Request("yolo11n", modules=(key,), **changes), PYTHON)


def test_the_default_position_is_the_first_that_runs(opened):
    made = built(opened, "unpadded")
    assert [row[2] for row in changed(made).values()] == ["C3k2_OnlyStrideOne"]
    assert "does not run with --replace neck:down" in made.notes[0]


def test_a_model_that_does_not_run_is_written_only_on_request(package, tmp_path):
    file = tmp_path / "yolo11n-broken.yaml"
    # With too small a map from row 1 on, every later row still runs.
    words = ("yaml", "--base", "yolo11n", "--module", "unpadded", "--replace", "1", "-o", file, "--target", package)
    message = " ".join(refusal(*words).split())
    assert "size [80, 80], and must have the size [160, 160]" in message and "This works: --insert after:1" in message
    assert not file.exists()
    assert "runs none of your code" in yoloinject(*words, "--dry-run").stderr
    yoloinject(*words, "--no-verify")
    assert file.exists()


def test_limits_on_the_image_size_are_said(opened):
    assert built(opened, "patch").notes == [f"This model needs images of at least {7 * 32} pixels."]
    with pytest.raises(Refusal, match="validation also uses sizes such as 672x736"):
        built(opened, "window", insert=("after:P5",))


SEVERAL = (
    layer("Gate", "c1, gain=2", "nn.Conv2d(c1, c1, 2 * gain - 1, padding=gain - 1)")
    + layer("Mix", "c1, rate=1", "nn.Conv2d(c1, c1, 1, groups=rate)")
    + layer("Shrink", "c1, c2, kernel_size, heads, stride=1", "Conv(c1, c2, kernel_size, stride, g=heads)")
)


@pytest.fixture
def several(checkout):
    Path("blocks.py").write_text(SEVERAL)
    yoloinject("add", "blocks.py", "--no-verify")
    return Checkout(checkout)


def test_each_class_of_a_file_has_its_own_position_and_options(several):
    assert changed(variant(several, "yolo11n", "Mix", rate=2)) == {9: [-1, 1, "Mix", [1024, 2]]}
    assert changed(variant(several, "yolo11n", "Shrink", heads=4))[17] == [-1, 1, "Shrink", [256, 3, 4, 2]]
    for module, settings, message in [
        ("blocks", {}, "several classes: Gate, Mix, Shrink"),
        ("Gate", {"rate": 2}, "no option 'rate'"),
        ("Shrink", {}, "Give one with --set heads="),
        ("Shrink", {"replace": "P5"}, "Give one with --set heads="),
        ("Shrink", {"insert": "after:P5", "heads": 4}, "--set kernel_size=3"),
        ("C2f_Mix", {}, "Use --module C3k2_Mix, or --module Mix"),
    ]:
        with pytest.raises(Refusal, match=message):
            variant(several, "yolo11n", module, **settings)

    # Row 8 has 256 channels, and its two bottlenecks have 64.
    added = {
        "Gate": ({}, 256 * 256 * 9 + 256),
        "Mix": ({"rate": 2}, 256 * 128 + 256),
        "Shrink": ({"heads": 4}, 2 * (64 * 16 * 9 - 64 * 64 * 9)),
    }
    variants = [variant(several, "yolo11n", name, replace="P5", **settings) for name, (settings, _) in added.items()]
    for (layers, stock), (_, count) in zip(build_beside_bases(several.package, variants), added.values(), strict=True):
        assert layers[8]["parameters"] - stock[8]["parameters"] == count


def test_a_recipe_chooses_a_class_and_its_header_gives_the_same_model(checkout):
    Path("blocks.py").write_text(SEVERAL)
    recipe = 'base = "yolo11n"\n[[step]]\nmodule = "blocks.py:{}"\nreplace = "P4"\nset = {{ rate = 2 }}\n'
    Path("paper.toml").write_text(recipe.format("Mux"))
    assert "Choose from Gate, Mix, Shrink" in refusal("apply", "paper.toml", "--no-verify")
    Path("paper.toml").write_text(recipe.format("Mix"))
    yoloinject("apply", "paper.toml", "--no-verify")
    yoloinject("apply", "yolo11n-paper.yaml", "--no-verify", "-o", "yolo11n-again.yaml")
    first, again = (load_model(Checkout(checkout), f"yolo11n-{name}.yaml") for name in ("paper", "again"))
    assert first.document.rows[6].fields[2:] == ["C3k2_Mix", [512, True, {"rate": 2}]]
    assert again.config == first.config


@pytest.mark.parametrize("release_name", ["8.3.0", "8.3.150"])
def test_the_parser_s_own_values_are_read_in_older_releases(release_name):
    parser = Checkout(release(release_name)).parser
    assert [parser.scale_values("C3k2", scale) for scale in "sm"] == [[], [True]]
    assert parser.scale_values("A2C2f", "l") == ([] if release_name == "8.3.0" else [True, 1.2])
