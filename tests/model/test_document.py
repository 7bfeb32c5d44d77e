import time
from pathlib import Path

import pytest
import yaml

from yoloinject.errors import Refusal
from yoloinject.model.document import Document

GOOD = "nc: 2\nbackbone:\n  - [-1, 1, Conv, [16, 3, 2]] # 卷积，步长 2\nhead:\n  - [[0], 1, Detect, [nc]]\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[16, 3", "[16，3", "m.yaml:3: full-width punctuation '，'"),
        ("head:", "head：", "m.yaml:4: full-width"),
        ("-1, 1, Conv", "-1, Conv", "m.yaml:3: row 0 is malformed: it has 3 fields"),
        ("[16, 3, 2]", "16", "arguments are 16"),
        ("-1, 1", "-1, one", "repeat count"),
        ("[[0]", "[[]", "its `from`"),
        ("2]] #", "2] #", "m.yaml:3: this is not valid yaml"),
        ("  - [[0]", "\t- [[0]", "m.yaml:5: this is not valid yaml"),
        ("head:", "heads:", "`head` is missing"),
        ("  - [-1, 1, Conv, [16, 3, 2]]", "  models/resnet.py", "`backbone` is not a list of rows"),
        ("nc: 2", "scales: [1, 2]", "`scales` is malformed"),
        ("nc: 2", "nc: !!python/object/apply:os.getcwd []", "not valid yaml"),
        (GOOD, "", "not a model yaml"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(old, new, cause):
    with pytest.raises(Refusal, match=cause):
        Document(Path("m.yaml"), GOOD.replace(old, new).encode())


@pytest.mark.parametrize(
    "text",
    [
        GOOD + "#" * 300_000,
        BOMB + GOOD,
        "a: &a [*a]\n" + GOOD,
        f"a: {'[' * 50_000}{']' * 50_000}\n" + GOOD,
        GOOD + "  - [-1, 1, A, []]\n" * 1_000,
    ],
    ids=["size", "aliases", "cycle", "nesting", "rows"],
)
def test_a_file_past_a_limit_gets_a_quick_refusal(text, tmp_path):
    (tmp_path / "m.yaml").write_text(text, encoding="utf-8")
    start = time.process_time()
    with pytest.raises(Refusal, match="limit"):
        Document.read(tmp_path / "m.yaml")
    assert time.process_time() - start < 3


def test_values_are_read_as_ultralytics_reads_them():
    document = Document(Path("m.yaml"), f"scales:\n  n: [1, 1]\n{GOOD}".replace("[nc]", "[no, On, None, n]").encode())
    assert list(document.scales) == ["n"]
    assert document.rows[1].arguments == [False, True, "None", "n"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("]] # ", "]]\t# "),
        ("[nc]]\n", "[nc]]\t\n"),
        ("nc: 2", "nc:\t2"),
        ("]] # ", "]]# "),
        ("nc: 2", "nc: 80\nnc: 2"),
        ("nc: 2", "nc: 2\nnames: [人，车]"),
        ("nc: 2", "nc: 2\nscales: None"),
        ("Conv", "Co\x7fnv"),
        ("\n", "\r"),
    ],
)
def test_what_ultralytics_builds_is_read(old, new):
    document = Document(Path("m.yaml"), GOOD.replace(old, new).encode())
    assert document.config["nc"] == 2
    assert [(row.module, row.arguments) for row in document.rows] == [("Conv", [16, 3, 2]), ("Detect", ["nc"])]


def test_numbers_are_those_of_yaml_1_1():
    text = GOOD.replace("[16, 3, 2]", "[{e_lambda: 1e-4}, 1.5e3, 010, 1.0e-4]")
    document = Document(Path("m.yaml"), text.encode())
    assert document.config == yaml.safe_load(text)
    assert document.rows[0].arguments == [{"e_lambda": "1e-4"}, "1.5e3", 8, 0.0001]
    assert document.rows[0].values == [{"e_lambda": "1e-4"}, 1500.0, 8, 0.0001]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030"])
def test_a_value_s_place_is_found_behind_any_comment(encoding):
    document = Document(Path("m.yaml"), f"# 模型 🙂\x7f\r\n{GOOD}".encode(encoding))
    assert document.text[slice(*document.span(document.rows[1].node))] == "[[0], 1, Detect, [nc]]"
