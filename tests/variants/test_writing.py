import codecs
import difflib
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.variants import changed, variant
from yoloinject.errors import Refusal

BLOCK = """\
nc: 80 # 类别
scales:
  n: [0.33, 0.25, 1024] # small
  m: [0.67, 0.75, 768] # medium
backbone:
  - [-1, 1, Conv, [64, 3, 2]] # 0-P1/2
  - [-1, 3, C2f, [64, True]]
  - [-1, 1, Conv, [128, 3, 2]]  # 2-P2/4
  - [-1, 3, C2f, [128, True], TAG] # X3 (3)

head:
  # a note
  - [-3, 1, Conv, [128, 3, 2]] # 4 (4x smaller)
  - [[-1, 3], 1, Concat, [1]] # cat 3
  - [[1, 5], 1, Detect, [nc]]
"""
EXPECTED = """\
nc: 3 # 类别
scales:
  m: [0.67, 0.75, 768] # medium
  n: [0.33, 0.25, 1024] # small
backbone:
  - [-1, 1, Conv, [64, 3, 2]] # 0-P1/2
  - [-1, 3, C2f, [64, True]]
  - [-1, 1, Conv, [128, 3, 2]]  # 2-P2/4
  - [-1, 1, SE, []] # 3
  - [-1, 3, C2f_SE, [128, True], TAG] # X3 (4)

head:
  # a note
  - [-4, 1, Conv, [128, 3, 2]] # 5 (4x smaller)
  - [[-1, 4], 1, Concat, [1]] # cat 3
  - [[1, 6], 1, Detect, [nc]]
"""
BRACKETED = """\
nc: 80
scales: {n: [0.33, 0.25, 1024], m: [0.67, 0.75, 768]}
backbone:
  [[-1, 1, Conv, [64, 3, 2]],  # 0-P1/2
   [-1, 3, C2f, [64, True]],
   [-1, 1, Conv, [128, 3, 2]],  # 2-P2/4
   [-1, 3, C2f, [128, True], TAG]]
head: [[-3, 1, Conv, [128, 3, 2]], [[-1, 3], 1, Concat, [1]], [[1, 5], 1, Detect, [nc]]]
"""


@pytest.fixture
def rewrite(everything, tmp_path):
    def rewrite(data, **policy):
        path = tmp_path / "yolov8m-mine.yaml"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return variant(everything, str(path), "se", **policy or {"replace": "P2", "insert": "before:P2", "nc": 3})

    return rewrite


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.encode("gbk"),
    ],
    ids=["plain", "CRLF", "CR", "no final newline", "GBK"],
)
def test_only_what_must_change_changes(rewrite, save):
    assert rewrite(save(BLOCK)).data.endswith(save("\n\n" + EXPECTED))


def test_a_bom_stays_in_front(rewrite):
    data = rewrite(codecs.BOM_UTF8 + BLOCK.encode()).data
    assert data.startswith(codecs.BOM_UTF8 + b"# ") and data.endswith(b"\n\n" + EXPECTED.encode())


@pytest.mark.parametrize(
    "text", [BRACKETED, yaml.safe_dump(yaml.safe_load(BLOCK), sort_keys=False)], ids=["flow", "dumped"]
)
def test_other_styles_give_the_same_model(rewrite, text):
    result = yaml.safe_load(rewrite(text).data)
    assert result == yaml.safe_load(EXPECTED)
    assert next(iter(result["scales"])) == "m"
    expected = changed(rewrite(BLOCK, insert="after:backbone,before:Detect"))
    assert changed(rewrite(text, insert="after:backbone,before:Detect")) == expected


def test_an_edit_that_an_alias_would_spread_is_refused(rewrite):
    text = BLOCK.replace("- [-1, 3, C2f, [64, True]]", "- &a [-1, 3, C2f, [64, True]]")
    with pytest.raises(Refusal, match="without anchors"):
        rewrite(text.replace("[-1, 3, C2f, [128, True], TAG]", "*a"), replace="3")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("head:", "backbone2:\n  - [-1, 1, Conv, [128, 1]]\nhead:", "rows under `backbone2`"),
        ("[[1, 5], 1", "[[1, 9], 1", "not the positions of rows"),
    ],
)
def test_an_unknown_numbering_allows_replacing_but_not_inserting(rewrite, old, new, cause):
    assert list(changed(rewrite(BLOCK.replace(old, new), replace="3"))) == [3]
    with pytest.raises(Refusal, match=cause):
        rewrite(BLOCK.replace(old, new), insert="after:3")


@pytest.mark.parametrize("source", [30, -30])
def test_a_row_that_reads_no_earlier_row_is_refused_with_its_line(everything, tmp_path, source):
    path = tmp_path / "mine.yaml"
    path.write_text(BLOCK.replace("[-1, 1, Conv, [128", f"[{source}, 1, Conv, [128"), encoding="utf-8")
    with pytest.raises(Refusal, match=r"mine.yaml:8: row 2 reads row -?\d+, which does not come before it"):
        variant(everything, str(path), "spd", replace="down")


@settings(max_examples=40)
@given(
    sources=st.lists(st.integers(-8, 8), min_size=3, max_size=3),
    arguments=st.lists(st.sampled_from([0, 2, 1.5, -1, "x", None, [], [2]]), max_size=4),
    module=st.sampled_from(["Conv", "nn.Upsample", "Silence", "CBLinear", "HGStem", "ASFF", "DySample", "GSConv"]),
    key=st.sampled_from(["spd", "gsconv", "dysample", "se"]),
    policy=st.sampled_from([{"replace": "down"}, {"replace": "0-3"}, {"insert": "before:1-3,after:0-2"}]),
)
def test_no_row_makes_it_crash(everything, tmp_path_factory, sources, arguments, module, key, policy):
    rows = [[-1, 1, "Conv", [8, 3, 2]], [sources[0], 1, module, arguments], [sources[1], 1, "Conv", [8, 3, 2]]]
    path = tmp_path_factory.mktemp("odd") / "odd.yaml"
    path.write_text(json.dumps({"backbone": rows, "head": [[sources[2:], 1, "Detect", [1]]]}))
    try:
        made = variant(everything, str(path), key, **policy)
    except Refusal as refusal:
        assert refusal.cure
    else:
        assert changed(made)


def test_a_stock_file_changes_only_in_the_replaced_rows(everything):
    made = variant(everything, "yolo11n", "cot", replace="P4,P5")
    lines = difflib.ndiff(made.base.document.text.splitlines(), made.data.decode().partition("\n\n")[2].splitlines())
    assert [line for line in lines if line[0] == "+"] == [
        "+   - [-1, 2, C3k2_CoT, [512, True]]",
        "+   - [-1, 2, C3k2_CoT, [1024, True]]",
    ]


def test_variants_stack(everything, tmp_path):
    first = variant(everything, "yolo11s", "cot", replace="P5", insert="before:SPPF")
    (tmp_path / first.name).write_bytes(first.data)
    second = variant(everything, str(tmp_path / first.name), "ema", insert="after:P5")
    assert [row.module for row in second.model.document.rows[8:12]] == ["C3k2_CoT", "EMA", "CoTBN", "SPPF"]
    assert (second.name, second.model.scale) == ("yolo11s-cot-p5-before-sppf-ema-after-p5.yaml", "s")
