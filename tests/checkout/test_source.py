import time

import pytest

from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import WIDTH, lookalike, parser
from yoloinject.checkout.source import Splice, spliced
from yoloinject.errors import Refusal


@pytest.mark.parametrize(
    ("tasks", "cause"),
    [
        (parser() + "x = 1\n" * 700_000, "over the limit"),
        (parser() + "x = " + "1 + " * 400 + "1\n", "nested past the limit"),
        (parser() + "x = " + "-" * 100_000 + "1\n", "nested past the limit"),
        (parser() + "x = " + "(" * 1000 + ")" * 1000, "too many nested"),
        (parser(WIDTH[:-1] + ", " + "*[" * 60 + "]" * 60 + "}"), "nested past the limit"),
        (("\n" * 3 + "# 注意力\n" + parser()).encode("gbk"), "tasks.py:4: not valid UTF-8"),
        (parser().encode("utf-16"), "Save it as UTF-8"),
        ("x = 1\n", "no parse_model"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_edited_gets_a_quick_refusal(tasks, cause, tmp_path):
    package = lookalike(tmp_path, tasks)
    start = time.process_time()
    assert cause in refusal("add", "cot", "--target", package)
    assert time.process_time() - start < 3


def test_undeclared_gbk_is_no_obstacle_to_reading(tmp_path):
    package = lookalike(tmp_path, f"# 注意力\n{parser()}".encode("gbk"))
    assert "blocks C2f, C3k2" in yoloinject("status", "--target", package).stdout


def test_overlapping_splices_are_rejected():
    assert spliced("abcdef", [Splice(3, 3, "+"), Splice(1, 3), Splice(3, 4, "D")]) == "a+Def"
    with pytest.raises(Refusal, match="overlap on line 2"):
        spliced("a\nbcdef", [Splice(2, 6), Splice(3, 4, "C")])
