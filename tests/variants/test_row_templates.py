import pytest

from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from yoloinject.catalogue.manifest import Manifest, Option
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.draft import Draft
from yoloinject.model.lookup import load_model
from yoloinject.model.writing import write_draft
from yoloinject.variants.row_templates import RowTemplate

OPTIONS = {
    "kernel": Option("the kernel", default=3, minimum=1, odd=True),
    "mode": Option("the upsampling", default="nearest"),
    "reduction": Option("a parameter of a class"),
}
LOOP = """\
{# Two rows for each level. #}
{% for level in levels %}
a{{ level }}: [N{{ level }}, 1, Conv, [64, {{ options.kernel }}]]
b{{ level }}: [[-1, N{{ level }}], 1, Concat, [1]]
P{{ level }}: b{{ level }}
{% endfor %}
"""


def graft(checkout, text, levels=(3,), **settings):
    """Put a template's rows before the head of YOLO11n, and return the lines from the first new one on."""
    draft = Draft(load_model(checkout, "yolo11n").document)
    head = draft.nodes[-1]
    manifest = Manifest("Mine", "Rows.", needs=("gsconv",), head=text, options=OPTIONS)
    inputs = {f"N{level}": node for level, node in enumerate(head.inputs, 3)}
    new = RowTemplate(checkout, "mine", manifest, "head").rows(inputs, levels, settings)
    for node in new.nodes:
        draft.insert(node, "before", head)
    draft.reconnect(head, list(new.outputs.values()))
    return [line.strip() for line in write_draft(draft).text.splitlines()[-len(new.nodes) - 1 :]]


def test_names_become_numbers_and_outputs_get_their_level(everything):
    assert graft(everything, LOOP, levels=(3, 4), kernel="5") == [
        "- [16, 1, Conv, [64, 5]] # 23",
        "- [[-1, 16], 1, Concat, [1]] # 24 (P3/8)",
        "- [19, 1, Conv, [64, 5]] # 25",
        "- [[-1, 19], 1, Concat, [1]] # 26 (P4/16)",
        "- [[24, 26], 1, Detect, [nc]] # Detect(P3, P4, P5)",
    ]


@pytest.mark.parametrize(
    ("last_line", "cause"),
    [
        ("x: [a33, 1, Conv, [8]]", "there is no row a33 above this line. Did you mean a3"),
        ("x: [4, 1, Conv, [8]]", "there is no row 4 above"),
        ("x: [x, 1, Conv, [8]]", "there is no row x above"),
        ("a3: [N3, 1, Conv, [8]]", "the name a3 is used already"),
        ("N3: [a3, 1, Conv, [8]]", "the name N3 is used already"),
        ("x: [a3, Conv, [8]]", "x is not a row"),
        ("x: [a3, 1, Conv, [8]", "this is not valid yaml"),
        ("x: [a3, 1, Cnov, [8]]", "has no layer Cnov"),
        ("x: [a3, 1, Conv, [8]]", "no row reads x"),
        ("x: [a3, 1, Conv, [{{ chanels }}]]", "'chanels' is undefined. Correct that line. It can use levels, options"),
        ("x: [a3, 1, Conv, [{{ 8 // 0 }}]]", "by zero"),
        ("{% endif %}", "unknown tag 'endif'"),
        ("{{ levels.append(6) }}", "is unsafe"),
        ("{{ levels.__class__ }}", "is unsafe"),
    ],
)
def test_a_mistake_is_reported_at_its_line_in_the_template(everything, last_line, cause):
    with pytest.raises(Refusal) as caught:
        graft(everything, LOOP + last_line, levels=(3, 4, 5))
    assert str(caught.value).startswith("mine/head.yaml.jinja:7: ")
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LOOP.replace("[[-1, N", "[[-1, B"), ":4: there is no row B3"),
        ("x: [N3, 1, Conv, [8]]", ":1: no row is named P3"),
        ("\n- [N3, 1, Conv, [8]]", ":2: this is not a list of named rows"),
        ("", ":1: this is not a list of named rows"),
        ("{% for i in range(99999) %}x{{ i }}: N3\n{% endfor %}", "more than 200,000 characters"),
        ('{{ refuse("mine needs P2", "Add it.") }}', "^mine needs P2. Add it.$"),
    ],
)
def test_other_templates_that_give_no_rows(everything, text, message):
    with pytest.raises(Refusal, match=message):
        graft(everything, text)


@pytest.mark.parametrize(("settings", "cure"), [({"kernel": "4"}, "odd"), ({"mode": "a], 1"}, "one word")])
def test_settings_are_checked(everything, settings, cure):
    with pytest.raises(Refusal, match=cure):
        graft(everything, LOOP, **settings)


def test_a_class_must_be_injected_and_follows_its_prefix(tmp_path):
    package, text = copy_checkout(tmp_path), "P3: [N3, 1, GSConv, [64]]"
    with pytest.raises(Refusal, match=r"gsconv is not injected.*yoloinject add gsconv"):
        graft(Checkout(package), text)
    yoloinject("add", "gsconv", "--prefix", "My", "--target", package, "--no-verify")
    assert graft(Checkout(package), text)[0] == "- [16, 1, MyGSConv, [64]] # 23 (P3/8)"
