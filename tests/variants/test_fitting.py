import re
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import yoloinject
from tests.support.variants import PYTHON, changed, variant
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal


@pytest.mark.parametrize(
    ("base", "module", "policy", "rows"),
    [
        ("yolo11n", "cot", {}, {8: [-1, 2, "C3k2_CoT", [1024, True]]}),
        ("yolov10m", "cot", {"replace": "P5"}, {8: [-1, 3, "C2fCIB_CoT", [1024, True]]}),
        ("yolov3", "cot", {"replace": "20"}, {20: [-1, 1, "CoTBN", [512, False]]}),
        ("yolov3", "pconv", {"replace": "20"}, {20: [-1, 1, "FasterBlock", [512]]}),
        ("yolov8n", "cot", {"insert": "before:SPPF"}, {9: [-1, 1, "CoTBN", [1024]]}),
        ("yolov8n", "cra", {}, {9: [-1, 1, "ChannelReductionAttention", []]}),
        ("yolo11n", "sa", {"insert": "after:P3", "G": 4}, {5: [-1, 1, "ShuffleAttention", [512, 16, 4]]}),
        ("yolo11n", "cbam", {"insert": "after:P5", "kernel_size": 3}, {9: [-1, 1, "CBAM", [1024, 3]]}),
        (
            "yolov8n",
            "cot",
            {"insert": "before:SPPF", "reduction": 8},
            {9: [-1, 1, "CoTBN", [1024, True, [3, 3], 0.5, 8]]},
        ),
        (
            "yolo11n",
            "cot",
            {"replace": "P5", "depthwise": "TRUE", "then": "EMA"},
            {8: [-1, 2, "C3k2_CoT", [1024, True, {"depthwise": True, "then": "ema"}]]},
        ),
        ("yolo11n", "se", {"where": "unit"}, {8: [-1, 2, "C3k2_SE", [1024, True, {"where": "unit"}]]}),
        (
            "yolo11n",
            "simam",
            {"replace": "P5", "e_lambda": "1e-5"},
            {8: [-1, 2, "C3k2_SimAM", [1024, True, {"e_lambda": 1e-5}]]},
        ),
        ("yolo11n", "spd", {"replace": "down:P4"}, {5: [-1, 1, "SPDConv", [512]]}),
        ("yolo11n", "hwd", {"replace": "down:P4"}, {5: [-1, 1, "HWD", [512]]}),
        ("yolo11n", "gsconv", {"replace": "17"}, {17: [-1, 1, "GSConv", [256, 3, 2]]}),
        ("yolo11n", "gsconv", {"replace": "16"}, {16: [-1, 2, "C3k2_GS", [256, False]]}),
        ("yolo11n", "VoVGSCSP", {"replace": "16"}, {16: [-1, 2, "VoVGSCSP", [256]]}),
        ("yolov10n", "rfaconv", {"replace": "5"}, {5: [-1, 1, "RFAConv", [512, 3, 2]]}),
        ("yolo11n", "dysample", {"replace": "11"}, {11: [-1, 1, "DySample", []]}),
        ("yolo11n", "bifpn", {"replace": "12"}, {12: [[-1, 6], 1, "BiFPN_Concat", []]}),
        ("yolo11n", "asff", {}, {23 + index: [[16, 19, 22], 1, "ASFF", [2 - index]] for index in range(3)}),
        (
            "yolo11n",
            "sa+cot",
            {"replace": "P5"},
            {8: [-1, 2, "C3k2_CoT", [1024, True]], 9: [-1, 1, "ShuffleAttention", []]},
        ),
    ],
)
def test_a_module_takes_these_rows(everything, base, module, policy, rows):
    assert changed(variant(everything, base, module, **policy)) == rows


def test_an_options_mapping_stays_clear_of_the_position_that_the_parser_overwrites(everything, tmp_path):
    stock = (everything.package / "cfg/models/11/yolo11.yaml").read_text(encoding="utf-8")
    (tmp_path / "yolo11m-short.yaml").write_text(stock.replace("[512, True]", "[512]"), encoding="utf-8")
    made = variant(everything, str(tmp_path / "yolo11m-short.yaml"), "cot", replace="P4", reduction=8)
    assert changed(made)[6][3] == [512, False, {"reduction": 8}]


@pytest.mark.parametrize(
    ("base", "module", "policy", "cause"),
    [
        ("yolo11n", "cra", {"replace": "P3"}, "no C3k at scale n"),
        ("yolo11s", "cra", {"replace": "P3-P5"}, "--replace P3: row 4"),
        ("yolo26m", "cra", {"replace": "neck:P5"}, "no C3k"),
        ("yolo12n", "cot", {"replace": "P4"}, "no bottleneck.*This works: --insert after:P4"),
        ("yolo12n", "se", {"replace": "P4", "where": "unit"}, "no bottleneck"),
        ("yolov9c", "se", {"replace": "P4"}, "This works: --insert after:P4"),
        ("yolo11n", "spd", {"replace": "P4"}, "This works: --replace down:P4"),
        ("yolo11n", "spd", {"insert": "before:SPPF"}, "row of its own"),
        ("yolov10n", "spd", {"replace": "down:P4"}, "not a plain Conv"),
        ("yolov9c", "adown", {"replace": "down:P4"}, "needs no change to be ADown"),
        ("yolov5n", "gsconv", {"replace": "0"}, "kernel or a padding"),
        ("yolo11n", "VoVGSCSP", {"replace": "all"}, "would change the head"),
        ("yolov8n-p2", "asff", {}, "three levels in a row"),
        ("yolo11n", "cot", {"insert": "after:concat"}, "no row can state"),
        ("yolo11n", "cot+pconv", {"replace": "P5"}, "already has cot"),
        ("yolo11n", "cot", {"reducton": 8}, "Did you mean reduction"),
        ("yolo11n", "cot", {"reduction": 0}, "at least 1"),
        ("yolo11n", "cot", {"reduction": "2.5"}, "a whole number"),
        ("yolo11n", "cot", {"reduction": "__import__('os')"}, "a whole number"),
        ("yolo11n", "cot", {"depthwise": 3}, "true or false"),
        ("yolo11n", "cot", {"then": "spd"}, "no injected attention module"),
        ("yolo11n", "lska", {"k_size": 9}, "choose from 7, 11"),
        ("yolo11n", "se", {"insert": "before:SPPF", "where": "unit"}, "no effect at this position"),
    ],
)
def test_a_module_that_does_not_fit_is_refused(everything, base, module, policy, cause):
    with pytest.raises(Refusal, match=cause):
        variant(everything, base, module, **policy)


def test_a_wide_policy_lists_the_rows_that_it_skips(everything):
    made = variant(everything, "yolo11n", "cra", replace="C3k2")
    assert list(changed(made)) == [6, 8, 22]
    assert [note.split()[2] for note in made.notes] == ["2", "4", "13", "16", "19"]


def test_attention_over_all_positions_warns_on_a_fine_map(everything):
    assert not variant(everything, "yolo11m", "cra", replace="P5").warnings
    assert "stride 4" in variant(everything, "yolo11m", "cra", replace="P2").warnings[0]


def test_two_classes_of_one_module_both_get_their_rows(everything):
    made = variant(everything, "yolo11n", "VoVGSCSP+GSConv", replace="16,17")
    assert [row[2] for row in changed(made).values()] == ["VoVGSCSP", "GSConv"]


POOLS = """\
from torch import nn
from ultralytics.nn.modules import SPPF

class SPPF_Gate(SPPF):
    def __init__(self, c1, c2, k=5, n=3, shortcut=False, r=16):
        super().__init__(c1, c2, k, n, shortcut)
        self.gate = nn.Linear(c2 // r, 1)
"""
PASTED = """\
from torch import nn
from ultralytics.nn.modules import Conv

class SPPF_ReLU(nn.Module):
    def __init__(self, c1, c2, k=5, r=16):
        super().__init__()
        self.cv1 = Conv(c1, c2, 1, act=nn.ReLU())
        self.gate = nn.Linear(c2 // r, 1)

    def forward(self, x):
        return self.cv1(x)
"""
SHOW_POOL = """\
import sys
from ultralytics.nn.tasks import parse_model, yaml_model_load
for name in sys.argv[1:]:
    pool = parse_model(yaml_model_load(name), 3, verbose=False)[0][9]
    print("pool:", type(pool.cv1.act).__name__, pool.gate.in_features if hasattr(pool, "gate") else "-")
"""


def test_options_do_not_change_the_activation_that_the_parser_gives_sppf(checkout):
    Path("pools.py").write_text(POOLS)
    Path("pasted.py").write_text(PASTED)
    yoloinject("add", "pools.py", "pasted.py", "--no-verify")
    opened, names = Checkout(checkout), ["yolo11n.yaml", "yolo26n.yaml"]
    for base, module in (("yolo11n", "pools"), ("yolo26n", "pools"), ("yolo11n", "pasted")):
        made = variant(opened, base, module, replace="SPPF", r=8)
        Path(made.name).write_bytes(made.data)
        names.append(made.name)
    printed = subprocess.run([PYTHON, "-c", SHOW_POOL, *names], capture_output=True, text=True, check=True).stdout
    assert re.findall("pool: (.*)", printed) == ["SiLU -", "Identity -", "SiLU 32", "Identity 32", "ReLU 32"]
