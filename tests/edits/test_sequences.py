import ast
from pathlib import Path

import libcst as cst
from hypothesis import given, settings
from hypothesis import strategies as st

from yoloinject.checkout.source import Source, spliced
from yoloinject.edits.fragments import extend, shorten

GAPS = st.sampled_from(["", " ", "  ", "\n", "\n    ", "  # note\n    ", "\n\n    # note\n\t", "\r\n  ", " \\\n "])
NEW = [f"New{'x' * length}" for length in (0, 5, 30, 45, 60)]


@st.composite
def sequences(draw):
    opener, closer = draw(st.sampled_from(["()", "[]", "{}"]))
    names = ["A", "Bottleneck" * 6, "C", "D" * 50][: draw(st.integers(1, 4))]
    items = "".join(f"{name},{draw(GAPS)}" for name in names[:-1]) + names[-1]
    comma = "," if (opener, len(names)) == ("(", 1) else draw(st.sampled_from(["", ","]))
    return f"x = {opener}{draw(GAPS)}{items}{comma}{draw(GAPS)}{closer}\n"


def edited(text, edit, *arguments):
    source = Source(Path("x.py"), text.encode())
    return spliced(text, [edit(source, source.tree.body[0].value, *arguments)])


def members(text):
    return [item.id for item in ast.parse(text).body[0].value.elts]


@settings(max_examples=400)
@given(text=sequences(), adding=st.permutations(NEW), removing=st.permutations(NEW))
def test_names_come_and_go_in_any_order_without_a_trace(text, adding, removing):
    current = text
    for batch in (adding[:2], adding[2:3], adding[3:]):
        current = edited(current, extend, [cst.Element(cst.Name(name)) for name in batch])
    assert members(current) == members(text) + adding
    for name in removing:
        current = edited(current, shorten, [name])
    assert current == text
