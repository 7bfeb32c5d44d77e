import json

import pytest

from tests.support.cli import yoloinject


def test_list_groups_and_searches():
    page = yoloinject("list").stdout
    assert page.index("Attention") < page.index("\n  ema ") < page.index("Upsampling") < page.index("\n  carafe ")
    assert [entry["key"] for entry in json.loads(yoloinject("list", "WAVELET", "--json").stdout)] == ["hwd", "wtconv"]
    assert "No module or loss mentions" in yoloinject("list", "zebra").stderr


def test_losses_are_two_groups_with_a_line_for_the_modifiers():
    page = yoloinject("list").stdout
    order = ["Box losses", "\n  wiou ", "inner, focaler, alpha, wise, focus, nwd\n", "Class losses", "\n  slide "]
    assert sorted(order, key=page.index) == order
    assert "\n  loss " not in page
    assert "Modifiers" not in yoloinject("list", "wasserstein").stdout  # nwd takes none


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("Inner-MPDIoU", ["mpdiou"]),
        ("VFL", ["varifocal"]),
        ("class losses", ["focal", "varifocal", "quality_focal", "slide"]),
        ("alpha", ["iou", "giou", "diou", "ciou", "eiou", "siou"]),
    ],
)
def test_a_word_finds_losses(word, expected):
    assert [entry["key"] for entry in json.loads(yoloinject("list", word, "--json").stdout)] == expected


def test_json_gives_losses_the_fields_of_modules():
    entries = {entry["key"]: entry for entry in json.loads(yoloinject("list", "--json").stdout)}
    assert "loss" not in entries
    assert entries["slide"].keys() == entries["ema"].keys()
    assert (entries["slide"]["group"], entries["slide"]["options"]) == ("cls", ["mu"])
