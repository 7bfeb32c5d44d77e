import pytest

from tests.plan.test_replaced_code import GATE
from tests.support.cli import refusal, yoloinject
from yoloinject.catalogue.entries import all_entries
from yoloinject.catalogue.losses import loss_pages

PAGES = loss_pages().modifiers | loss_pages().losses


def shown(word):
    return " ".join(yoloinject("show", word).stdout.split())


@pytest.mark.parametrize("entry", all_entries(), ids=lambda entry: entry.key)
def test_show_gives_the_paper_the_classes_the_options_and_the_limits(entry):
    page, manifest = "".join(yoloinject("show", entry.key).stdout.split()), entry.manifest
    for text in (
        manifest.paper,
        *manifest.class_names[:1],
        *manifest.recommend[:1],
        *manifest.options,
        *manifest.limits,
    ):
        assert "".join(text.split()) in page


def test_show_takes_other_names_and_explains_them():
    assert "reduction=4" in yoloinject("show", "C3k2_CoT").stdout
    assert "different function" in shown("SEAttention")
    assert "Did you mean simam" in refusal("show", "simma")


@pytest.mark.parametrize("name", PAGES)
def test_show_gives_the_formula_paper_errors_and_advice_of_a_loss(name):
    page, about = shown(name).replace(" ", ""), PAGES[name]
    for text in (*about.formula, about.paper, about.link, *about.errors, *about.advice, *about.options.values()):
        assert text.replace(" ", "") in page


def test_show_gives_defaults_ranges_and_only_the_modifiers_that_fit():
    page = shown("wiou")
    for text in "version=3", "(1, 2 or 3)", "base=1.9", "momentum=0.01", "inner=0.7", "(a number from 0.5 to 1.5)":
        assert text in page
    assert "wise=3" not in page and "alpha=3" not in page


@pytest.mark.parametrize(
    ("word", "command"),
    [
        ("wiou", "--loss wiou"),
        ("WIoU-v1", "--loss wiou --set version=1"),
        ("inner", "--loss ciou --set inner=0.7"),
        ("Inner-Wise-MPDIoU", "--loss mpdiou --set inner=0.7 --set wise=3"),
        ("loss", "--loss wiou"),
    ],
)
def test_show_gives_the_command_on_one_line(word, command):
    assert f"  yoloinject yaml --base yolo11n {command}\n" in yoloinject("show", word).stdout


def test_a_papers_name_shows_the_loss_and_its_modifier():
    page = shown("Inner-MPDIoU")
    for text in "2307.07662", "2311.02877", "W^2 + H^2", "multiplied by `inner`", "divide by 2", "format flag":
        assert text in page


def test_show_refuses_a_combination_that_does_not_exist_and_offers_near_names():
    assert "mpdiou does not take `alpha`" in refusal("show", "Alpha-MPDIoU")
    assert "Did you mean mpdiou" in refusal("show", "mdpiou")


def test_show_gives_the_options_of_an_own_module(checkout):
    (checkout.parent / "my_gate.py").write_text(GATE)
    yoloinject("add", checkout.parent / "my_gate.py", "--prefix", "My", "--no-verify")
    result = yoloinject("show", "my_gate")
    assert "Your own my_gate.py" in result.stdout and "k=1" in result.stdout and not result.stderr
    assert shown("MyGate") == shown("my_gate")
