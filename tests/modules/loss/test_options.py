import pickle

import pytest
import yaml

from yoloinject.modules.loss.options import (
    BOX_LOSSES,
    CLASS_LOSSES,
    MODIFIERS,
    LossError,
    accepted_options,
    read_losses,
)


def read(text):
    return read_losses(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("ciou", {}),
        ("wiou", {"version": 3, "base": 1.9, "delta": 3, "momentum": 0.01}),
        ("{name: wiou, version: 2}", {"version": 2, "momentum": 0.01}),
        ("{name: wiou, version: 1}", {"version": 1}),
        ("{name: giou, wise: 3, delta: 2.7}", {"wise": 3, "base": 1.9, "delta": 2.7, "momentum": 0.01}),
        ("{name: iou, nwd: 0.5, inner: 1.5}", {"inner": 1.5, "nwd": 0.5, "constant": 12.8, "units": "pixels"}),
    ],
)
def test_defaults_are_filled_in_and_read_back_unchanged(text, options):
    choices = read(f"box: {text}")
    assert (choices.box.options, choices.cls) == (options, None)
    assert read_losses({"box": {"name": choices.box.name, **options}}) == choices


def test_each_term_has_its_own_options_and_the_yaml_is_left_alone():
    value = {"box": {"name": "ciou", "alpha": 3}, "cls": {"name": "focal", "alpha": 0.5}}
    assert read_losses(value) == (("ciou", {"alpha": 3}), ("focal", {"gamma": 2, "alpha": 0.5}))
    assert value["box"] == {"name": "ciou", "alpha": 3}


def test_accepted_options():
    assert accepted_options("nwd") == ["constant", "units"]
    assert accepted_options("focal") == ["gamma", "alpha"]
    assert set(accepted_options("ciou")) == {*MODIFIERS, "base", "delta", "momentum", "constant", "units"}
    assert not BOX_LOSSES.keys() & CLASS_LOSSES.keys()


REFUSED = {
    "": "must hold `box`, `cls` or both",
    "{}": "must hold `box`, `cls` or both",
    "wiou": "must hold `box`, `cls` or both",
    "bbox: wiou": "holds 'bbox'",
    "box:": "names no loss",
    "box: {inner: 0.7}": "names no loss",
    "box: WIoU": "no box loss 'WIoU'",
    "box: [wiou]": "no box loss ['wiou']",
    "box: slide": "no box loss 'slide'",
    "cls: wiou": "no cls loss 'wiou'",
    "box: {name: ciou, ratio: 0.7}": "no option 'ratio'",
    "box: {name: ciou, 1: 2}": "no option 1",
    "cls: {name: slide, inner: 0.7}": "no option 'inner'",
    "box: {name: wiou, momentum: 1e-2}": "write 0.01",
    "box: {name: wiou, momentum: 0}": "above 0, up to 1",
    "box: {name: wiou, version: true}": "1, 2 or 3, not True",
    "box: {name: wiou, version: 4}": "1, 2 or 3, not 4",
    "box: {name: wiou, base: 1}": "above 1",
    "box: {name: wiou, delta: 0}": "above 0",
    "box: {name: ciou, inner: true}": "not True",
    "box: {name: ciou, inner: null}": "not None",
    "box: {name: ciou, inner: .nan}": "not nan",
    "box: {name: ciou, inner: 0.49}": "from 0.5 to 1.5",
    "box: {name: ciou, inner: 1.51}": "from 0.5 to 1.5",
    "box: {name: ciou, focus: .inf}": "not inf",
    f"box: {{name: ciou, focus: {10**400}}}": "a number above 0",
    "box: {name: ciou, focus: 0}": "above 0",
    "box: {name: ciou, alpha: 0}": "above 0",
    "box: {name: ciou, nwd: 1.1}": "from 0 to 1",
    "box: {name: ciou, wise: 1}": "2 or 3",
    "box: {name: ciou, focaler: 0.95}": "two numbers",
    "box: {name: ciou, focaler: [0.5, 0.5]}": "two numbers",
    "box: {name: ciou, focaler: [0, 1.1]}": "two numbers",
    "box: {name: ciou, focaler: [0, 0.5, 1]}": "two numbers",
    "box: {name: ciou, focaler: [false, '1']}": "two numbers",
    "box: {name: siou, theta: 0.5}": "from 1 up",
    "box: {name: shape_iou, scale: -1}": "from 0 to 5",
    "box: {name: nwd, units: metres}": "pixels or cells",
    "cls: {name: slide, mu: 0.1}": "from 0.2 to 1",
    "cls: {name: focal, alpha: 3}": "from 0 to 1",
    "box: {name: mpdiou, alpha: 3}": "defined only for iou, giou, diou, ciou, eiou, siou",
    "box: {name: wiou, wise: 3}": "Set `version` instead",
    "box: {name: focal_eiou, focus: 0.5}": "Set `gamma` instead",
    "box: {name: nwd, inner: 0.7}": "takes no modifiers",
    "box: {name: nwd, nwd: 0.5}": "takes no modifiers",
    "box: {name: ciou, base: 1.7}": "no effect on ciou without `wise: 3`",
    "box: {name: ciou, wise: 2, delta: 2}": "no effect on ciou without `wise: 3`",
    "box: {name: ciou, constant: 20}": "no effect on ciou without `nwd`",
    "box: {name: wiou, version: 2, base: 1.7}": "no effect on wiou without `version: 3`",
    "box: {name: wiou, version: 1, momentum: 0.1}": "without `version: 2` or `version: 3`",
}


@pytest.mark.parametrize("text", REFUSED, ids=lambda text: text[:50])
def test_refusals_give_a_cause_and_a_cure(text):
    with pytest.raises(LossError) as caught:
        read(text)
    error = caught.value
    assert REFUSED[text] in str(error)
    assert not error.cause.endswith(".") and error.cure.endswith(".")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)  # as when it leaves a worker process
