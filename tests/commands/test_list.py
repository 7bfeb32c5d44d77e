import json

from tests.support.cli import yoloinject


def test_list_groups_and_searches():
    page = yoloinject("list").stdout
    assert page.index("Attention") < page.index("\n  ema ") < page.index("Upsampling") < page.index("\n  carafe ")
    assert [entry["key"] for entry in json.loads(yoloinject("list", "WAVELET", "--json").stdout)] == ["hwd", "wtconv"]
    assert "No module mentions" in yoloinject("list", "zebra").stderr
