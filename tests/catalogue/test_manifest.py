import pytest

from yoloinject.catalogue.manifest import parse_manifest
from yoloinject.errors import Refusal

GOOD = {"title": "Gate", "summary": "Gates.", "classes": [{"name": "Gate", "slot": "layer"}]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sumary": ""}, "Did you mean summary"),
        ({"classes": []}, "at least one"),
        ({"classes": [{"name": "Gate"}]}, "missing required field `slot`"),
        ({"group": "atention"}, "Invalid enum value 'atention' - at `..group`"),
        ({"classes": [{"name": "Gate; import os", "slot": "layer"}]}, "not a Python name"),
        ({"hosting": [{"form": "attach", "build": "Gate(c)"}]}, "the suffix"),
        (
            {"suffix": "G", "hosting": [{"form": "attach", "build": "Gate(c)", "hosts": ["C9"]}]},
            "not a block that can hold",
        ),
        ({"options": {"a: b": {"help": ""}}}, "not a Python name"),
        ({"limits": "one"}, "Expected `array`, got `str` - at `..limits`"),
        ({"title": 3}, "Expected `str`, got `int` - at `..title`"),
    ],
)
def test_a_manifest_outside_the_schema_is_refused(change, cause):
    with pytest.raises(Refusal, match=cause):
        parse_manifest(GOOD | change, "manifest.toml")
