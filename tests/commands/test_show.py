import pytest

from tests.support.cli import refusal, yoloinject
from yoloinject.catalogue.entries import all_entries


@pytest.mark.parametrize("entry", all_entries(), ids=lambda entry: entry.key)
def test_show_gives_the_paper_the_classes_the_options_and_the_limits(entry):
    page, manifest = "".join(yoloinject("show", entry.key).stdout.split()), entry.manifest
    for text in (manifest.paper, manifest.classes[0].name, manifest.recommend[0], *manifest.options, *manifest.limits):
        assert "".join(text.split()) in page


def test_show_takes_other_names_and_explains_them():
    assert "reduction=4" in yoloinject("show", "C3k2_CoT").stdout
    assert "different function" in " ".join(yoloinject("show", "SEAttention").stdout.split())
    assert "Did you mean" in refusal("show", "simm")
