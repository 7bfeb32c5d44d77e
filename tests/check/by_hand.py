"""A checkout edited as the tutorials say, mistakes included, and small models to use it in."""

import sys
from pathlib import Path

from tests.support.checkouts import copy_checkout
from yoloinject.check.run import check

BLOCKS = Path(__file__).with_name("faulty_blocks.py")

WIDTH_SET = "            Classify,\n            Conv,\n"
REPEAT_SET = "'repeat' arguments\n        {\n"
IN_BOTH_SETS = ["C2f_CoT", "C2f_Gated", "C2f_Sound", "C3k2_CRA", "C3k2_Pasted"]
IN_WIDTH_SET = [*IN_BOTH_SETS, "C2f_SA", "C2f_Pasted", "Renamed", "GatedConv", "SoundConv", "OneWidth", "CBAM"]
IN_WIDTH_SET += ["SPPF_Gated", "SPPF_ReLU"]
HEAD_SET = "                Detect,\n"
LEGACY_SET = "if m in {Detect, YOLOEDetect, "
HEADS = ["DetectWithoutScores", "DetectWithExtra", "DetectOffInScores"]
OWN_BRANCH = """\
        elif m is C2f_Branch:
            c2 = make_divisible(min(args[0], max_channels) * width, 8)
            args, n = [ch[f], c2, n, *args[1:]], 1
"""

SMALL = """\
nc: 2
scales:
  n: [1.0, 0.5, 1024]
  m: [1.0, 1.0, 1024]
backbone:
  - [-1, 1, Conv, [16, 3, 2]] # 0-P1/2
  - [-1, 1, Conv, [16, 3, 2]] # 1-P2/4
  - [-1, 1, Conv, [32, 3, 2]] # 2-P3/8
  - [-1, 1, Conv, [32, 3, 2]] # 3-P4/16
  - [-1, 1, Conv, [64, 3, 2]] # 4-P5/32
  - ROW
head:
  - [-1, 1, Conv, [64, 1, 1]]
  - [[6], 1, Detect, [nc]]
"""


def small(row="[-1, 1, Conv, [64, 1]]"):
    """Return a yaml whose row 5, on line 11, is this one. At scale n it gets 32 channels."""
    return SMALL.replace("ROW", row)


def with_head(name):
    return small().replace("Detect", name)


def replace_once(text, old, new):
    assert text.count(old) == 1, old
    return text.replace(old, new)


def edited_checkout(folder):
    package = copy_checkout(folder)
    (package / "nn/modules/mine.py").write_bytes(BLOCKS.read_bytes())
    tasks = package / "nn/tasks.py"
    text = tasks.read_text(encoding="utf-8")
    imports = "from ultralytics.nn.modules import CBAM\nfrom ultralytics.nn.modules.mine import *\n\n\n"
    text = replace_once(text, "class BaseModel(", imports + "class BaseModel(")
    text = replace_once(text, WIDTH_SET, f"{WIDTH_SET}            {', '.join(IN_WIDTH_SET)},\n")
    text = replace_once(text, REPEAT_SET, f"{REPEAT_SET}            {', '.join(IN_BOTH_SETS)},\n")
    text = replace_once(text, "        elif m is AIFI:\n", OWN_BRANCH + "        elif m is AIFI:\n")
    text = replace_once(text, HEAD_SET, f"{HEAD_SET}                {', '.join(HEADS)},\n")
    text = replace_once(text, LEGACY_SET, f"{LEGACY_SET}{', '.join(HEADS)}, ")
    tasks.write_text(text, encoding="utf-8")
    return package


def examine(checkout, yamls, **options):
    """Check some yamls' texts in one set of probes, and return the report on each under the same key."""
    paths = [checkout.package.parent / f"yolo11-{number}.yaml" for number in range(len(yamls))]
    for path, text in zip(paths, yamls.values(), strict=True):
        path.write_text(text, encoding="utf-8")
    named = [path.with_name(path.name.replace("yolo11", "yolo11n")) for path in paths]
    result = check(checkout, Path(sys.executable), *named, cost=False, **options)
    return {key: model.report for key, model in zip(yamls, result.models, strict=True)}
