from tests.support.lookalikes import lookalike, parser
from yoloinject.checkout.checkout import Checkout

SHARED_BRANCH = """\
elif m in {Stem, Stage}:
    args = [ch[f], *args]
    if m is Stage:
        args.insert(2, n)
"""


def test_a_class_does_not_take_repeats_for_sharing_a_branch_with_one_that_does(tmp_path):
    found = Checkout(lookalike(tmp_path, parser(later=SHARED_BRANCH))).parser
    assert [name for name in ("Conv", "C2f", "Stem", "Stage") if found.takes_repeats(name)] == ["C2f", "Stage"]
