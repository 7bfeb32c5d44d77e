import pytest

from yoloinject.study.fairness import unfair_arguments, unfair_to_models, unlike_baseline
from yoloinject.weights.transfer import RowTransfer

FAIR = {"other_learning_rates": False, "resets_weights": False, "frozen": ["a"]}


def built(stride=32, frozen=(), audit=None):
    return {"stride": stride, "frozen": list(frozen), "audit": audit}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"time": 0.5}, "fewer epochs"), ({"batch": -1}, "same batch"), ({"batch": 0.6}, "same batch")],
)
def test_what_goes_by_the_clock_or_by_free_memory_is_unfair(arguments, message):
    [fault] = unfair_arguments(arguments)
    assert message in fault.cause


def test_the_defaults_are_fair():
    assert not list(unfair_arguments({"time": None, "batch": 16}))
    assert not list(unfair_to_models({"imgsz": 640}, {"p5": built(), "p6": built(64), "p4": built(16)}, "p5"))


def test_every_model_must_get_the_same_image_size():
    [fault] = unfair_to_models({"imgsz": 160}, {"p5": built(), "p6": built(64)}, "p5")
    assert str(fault) == "ultralytics rounds imgsz=160 to 160 for p5 and to 192 for p6. Use imgsz=192."


def test_freeze_must_mean_something_in_every_model():
    [fault] = unfair_to_models({"imgsz": 64, "freeze": 10}, {"n": built(frozen=["a"]), "s": built()}, "n")
    assert "freeze=10 names layers of n, and s has none" in fault.cause


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"other_learning_rates": True}, "learning rates"),
        ({"frozen": ["b"]}, "freeze"),
        ({"resets_weights": True}, "reset"),
    ],
)
def test_a_run_that_the_trainer_mistreated_is_found_out(change, reason):
    assert not unlike_baseline(built(frozen=["a"], audit=FAIR))
    assert reason in unlike_baseline(built(frozen=["a"], audit=FAIR | change))


def row(module, source_module, left_out=()):
    source, arrived = (0, ["weight"]) if source_module else (None, [])
    return RowTransfer(0, module, source, source_module, arrived, [], list(left_out), False, False)


@pytest.mark.parametrize(
    ("rows", "wrongly"),
    [
        ([row("C2f", "C2f"), row("SE", ""), row("Detect", "Detect")], False),
        ([row("C2f", "C2f"), row("Segment", "Detect")], True),
        ([row("ADown", "ADown", ["cv1.conv.weight"]), row("Detect", "Detect")], True),
        ([row("C2f", "C2f"), row("C2f", ""), row("Detect", "Detect")], True),
    ],
)
def test_a_run_that_started_from_misplaced_weights_is_found_out(rows, wrongly):
    assert ("--from" in unlike_baseline(built(frozen=["a"], audit=FAIR), rows)) == wrongly
