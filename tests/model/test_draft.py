"""Each operation, on text. The results are read with PyYAML, and followed by the rows' names and not their numbers."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from yoloinject.errors import Refusal
from yoloinject.model.document import Document
from yoloinject.model.draft import Draft, Node
from yoloinject.model.writing import write_draft

TEXT = """\
nc: 80  # classes
backbone:
  - [-1, 1, A, [ 16,3 ]]  # 0-P1/2
  - [-1, 2, B, []]  # 1
  - [-1, 1, C, [None]]  # 2

# the neck
head:
  - [-1, 1, D, []]
  - [[-1, 1], 1, E, [1]]  # 4
  # the head
  - [[2, 4], 1, F, [nc]]  # 5
"""
BRACKETED = """\
nc: 80
backbone:
  [[-1, 1, A, [16, 3]],  # 0-P1/2
   [-1, 2, B, []],
   [-1, 1, C, [None]],  # 2
  ]
head: [[-1, 1, D, []], [[-1, 1], 1, E, [1]], [[2, 4], 1, F, [nc]]]  # 5
"""
LAYOUTS = {
    "dashed": TEXT,
    "CRLF, no final newline": TEXT.rstrip().replace("\n", "\r\n"),
    "bracketed": BRACKETED,
    "dumped": yaml.safe_dump(yaml.safe_load(TEXT)),
    "JSON": json.dumps(yaml.safe_load(TEXT)),
}


def drafted(text=TEXT):
    return Draft(Document(Path("m.yaml"), text.encode()))


def wiring(text):
    """Return each row's name with the names of those that it reads."""
    config = yaml.safe_load(text)
    rows = config["backbone"] + config["head"]
    names = [row[2] for row in rows]
    read = [row[0] if isinstance(row[0], list) else [row[0]] for row in rows]
    return [(name, [names[:index][each] for each in read[index] if index]) for index, name in enumerate(names)]


def test_replace_changes_only_the_fields_that_differ():
    draft = drafted()
    draft.replace(draft.nodes[0], "X", [16, 3])
    draft.replace(draft.nodes[1], "B", ["nc", {"on": None, "eps": 1e-5}], repeats=3)
    expected = TEXT.replace("A, [", "X, [").replace("2, B, []", '3, B, [nc, {"on": null, eps: 1.0e-05}]')
    assert write_draft(draft).text == expected


def test_insert_and_redirect_renumber_references_and_comments():
    draft = drafted()
    b = draft.nodes[1]
    draft.redirect(b, draft.insert(Node("X", [], b), "after", b))
    assert write_draft(draft).text.splitlines()[3:] == [
        "  - [-1, 2, B, []]  # 1",
        "  - [-1, 1, X, []] # 2",
        "  - [-1, 1, C, [None]]  # 3",
        "",
        "# the neck",
        "head:",
        "  - [-1, 1, D, []]",
        "  - [[-1, 2], 1, E, [1]]  # 5",
        "  # the head",
        "  - [[3, 5], 1, F, [nc]]  # 6",
    ]


def test_delete_lets_the_readers_read_what_the_row_read():
    draft = drafted()
    draft.delete(draft.nodes[1])
    assert wiring(write_draft(draft).text) == [("A", []), ("C", ["A"]), ("D", ["C"]), ("E", ["D", "A"]), ("F", [*"CE"])]


def test_reconnect_may_change_the_number_of_inputs():
    draft = drafted()
    draft.reconnect(draft.nodes[5], draft.nodes[1:4])
    assert write_draft(draft).text == TEXT.replace("[[2, 4]", "[[1, 2, 3]")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_whole_backbone_becomes_one_row_with_several_outputs(layout):
    draft = drafted(LAYOUTS[layout])
    a, b, c = draft.nodes[:3]
    whole = Node("Whole", [[32, 64]])
    fine, coarse = Node("Fine", [0], whole), Node("Coarse", [1], whole)
    draft.replace_section(a, c, [whole, fine, coarse], {b: fine, c: coarse})
    assert yaml.safe_load(write_draft(draft).text) == {
        "nc": 80,
        "backbone": [[-1, 1, "Whole", [[32, 64]]], [-1, 1, "Fine", [0]], [0, 1, "Coarse", [1]]],
        "head": [[-1, 1, "D", []], [[-1, 1], 1, "E", [1]], [[2, 4], 1, "F", ["nc"]]],
    }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_section_may_be_left_empty(layout):
    draft = drafted(LAYOUTS[layout])
    draft.replace_section(draft.nodes[3], draft.nodes[5], [], {})
    assert yaml.safe_load(write_draft(draft).text)["head"] == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_key_is_set_or_added(layout):
    draft = drafted(LAYOUTS[layout])
    keys = {"nc": 3, "loss": {"box": "wiou: 3", "inner": 0.7}}
    for key, value in keys.items():
        draft.set_key(key, value)
    assert yaml.safe_load(write_draft(draft).text) == yaml.safe_load(TEXT) | keys


@pytest.mark.parametrize("old", ["nc:", "nc:\n- 1\n- 2", "nc: 1\nnc:\t2"])
def test_a_key_is_set_whatever_it_held(old):
    draft = drafted(TEXT.replace("nc: 80", old))
    draft.set_key("nc", 3)
    assert write_draft(draft).config["nc"] == 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda draft, nodes: draft.delete(nodes[4]), r"row 4 \(E\) cannot be deleted: row 5"),
        (lambda draft, nodes: draft.replace_section(nodes[1], nodes[1], [], {}), r"row 2 \(C\) reads row 1"),
        (lambda draft, nodes: draft.reconnect(nodes[1], nodes[3]), "would not read rows that come before it"),
        (lambda draft, nodes: draft.insert(Node("X", []), "after", nodes[1]), "the new X would not read"),
        (lambda draft, nodes: draft.set_key("head", []), "cannot be set"),
    ],
)
def test_a_change_that_leaves_no_model_is_refused(change, cause):
    draft = drafted()
    with pytest.raises(Refusal, match=cause):
        change(draft, draft.nodes)
        write_draft(draft)


@settings(max_examples=200)
@given(st.sampled_from(list(LAYOUTS)), st.data())
def test_any_changes_give_the_graph_that_was_meant(layout, data):
    draft, expected = drafted(LAYOUTS[layout]), wiring(TEXT)

    def rename_inputs(old, new):
        expected[:] = [(name, [new if each == old else each for each in inputs]) for name, inputs in expected]

    for step in range(data.draw(st.integers(1, 6))):
        at = data.draw(st.integers(1, len(expected) - 1))
        node, (name, inputs), new = draft.nodes[at], expected[at], f"N{step}"
        earlier = data.draw(st.lists(st.integers(0, at - 1), min_size=1, max_size=3))
        nodes, names = [draft.nodes[each] for each in earlier], [expected[each][0] for each in earlier]
        match data.draw(st.sampled_from(["replace", "before", "after", "delete", "reconnect", "section"])):
            case "replace":
                draft.replace(node, new, [step])
                rename_inputs(name, new)
                expected[at] = (new, inputs)
            case "before" | "after" as side:
                draft.insert(Node(new, [], nodes), side, node)
                expected.insert(at + (side == "after"), (new, names))
            case "delete" if len(inputs) == 1 and len(expected) > 2:
                draft.delete(node)
                del expected[at]
                rename_inputs(name, inputs[0])
            case "reconnect":
                draft.reconnect(node, nodes)
                expected[at] = (name, names)
            case "section":
                old, one = draft.nodes[at : at + 2], Node(new, [], nodes[0])
                draft.replace_section(old[0], old[-1], [one], dict.fromkeys(old, one))
                for each, _ in expected[at : at + 2]:
                    rename_inputs(each, new)
                expected[at : at + 2] = [(new, names[:1])]

    text = write_draft(draft).text
    assert wiring(text) == expected
    if layout == "dashed":
        assert all(kept in text for kept in ("  - [-1, 1, A, [ 16,3 ]]  # 0-P1/2\n", "\n# the neck\n", "# the head\n"))


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
        max_leaves=5,
    )
)
def test_any_value_is_read_back_as_it_was_given(value):
    draft = drafted()
    draft.replace(draft.nodes[2], "C", [{"option": value}])
    assert yaml.safe_load(write_draft(draft).text)["backbone"][2][3] == [{"option": value}]
