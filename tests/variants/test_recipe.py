"""A recipe's text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yoloinject.errors import Refusal
from yoloinject.variants.policy import parse_policy
from yoloinject.variants.recipe import Recipe, Step, parse_recipe

START = 'base = "yolo11n"\n[[step]]\nname = "A"\nloss = "wiou"\n[[step]]\nname = "B"\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (START + 'modul = "cot"', ["step 2 (B)", "'modul'", "Did you mean module"]),
        (START + 'output = "x.yaml"\nmodule = "cot"', ["step 2 (B)", "no key 'output'"]),
        (START + 'base = "yolo11s"', ["step 2 (B)", "top of the file"]),
        (START, ["step 2 (B)", "changes nothing"]),
        (START + 'replace = "P5"', ["step 2 (B)", "`replace` needs a `module`"]),
        (START + 'module = ["cot", "sa"]', ["step 2 (B)", "`module` cannot be", "with +"]),
        (START + 'module = "cot"\nreplace = true', ["`replace` cannot be True"]),
        (START + 'module = "cot"\nset = 3', ["`set` cannot be 3"]),
        (START + 'levels = "P2-P4"\ntrim-backbone = "yes"', ["`trim-backbone`", "true or false"]),
        (START + "nc = 0", ["`nc` cannot be 0"]),
        (START + "module = “cot”", ["not valid TOML", "line 7", "ASCII quotes"]),
        ('base = "yolo11n"\n[[steps]]\nloss = "wiou"', ["'steps'", "Did you mean step"]),
        ('base = "yolo11n"\n[step]\nloss = "wiou"', ["double brackets"]),
        ('base = "yolo11n"\nloss = "wiou"', ["`loss` is not inside a step"]),
        ('[[step]]\nloss = "wiou"', ["names no base"]),
        ("format = 2\nnew = 1\n" + START, ["later yoloinject", "Upgrade"]),
        ('base = "yolo11n"\n' + '[[step]]\nloss = "wiou"\n' * 51, ["51 steps", "at most 50"]),
        ("base = " + "[" * 5000, ["not valid TOML"]),
    ],
)
def test_a_mistake_is_named_with_its_step_and_key(text, words):
    with pytest.raises(Refusal) as refused:
        parse_recipe(text)
    assert [word for word in words if word not in str(refused.value)] == []


@pytest.mark.parametrize(
    ("written", "path"),
    [
        (r'"blocks\new.py"', "blocks/new.py"),
        (r'"blocks\\gate.py"', "blocks/gate.py"),
        (r"'.\blocks\test.py'", "./blocks/test.py"),
        (r'"C:\Users\模块\block.py"', "C:/Users/模块/block.py"),
        (r'"C:\users\up.py"', "C:/users/up.py"),
        (r'"\\server\share\gate.py"', "//server/share/gate.py"),
        (r'"\u6a21\\gate.py"', "模/gate.py"),
    ],
)
def test_a_backslash_in_a_path_is_no_escape(written, path):
    assert parse_recipe(f"{START}module = {written}").steps[1].modules == (path,)


@pytest.mark.parametrize("written", ["{ wiou.inner = 0.7 }", '{ "wiou.inner" = "0.7" }', '"wiou.inner=0.7"'])
def test_settings_may_be_a_table_or_a_text(written):
    assert parse_recipe(f'{START}loss = "wiou"\nset = {written}').steps[1].settings == {"wiou.inner": "0.7"}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    name=st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=12),
    replace=st.lists(st.sampled_from(["P4", "6", "neck:P3", "down:P4", "C2PSA"]), max_size=3).map(tuple),
    values=st.dictionaries(st.sampled_from(["k", "sk.kernels", "mode"]), st.sampled_from(["3", "[3, 5]", "a'b\"c"])),
)
def test_a_recipe_that_we_write_means_the_same_when_it_is_read(name, replace, values):
    step = Step(name=name, modules=("cot", "sa"), replace=replace, settings=values, levels="P2-P4", trim_backbone=True)
    [read] = parse_recipe(Recipe("我的 models/a.yaml", (step,)).text).steps
    assert parse_policy(read.replace, ()) == parse_policy(replace, ())
    assert vars(read) | {"replace": replace} == vars(step)


def test_a_backslash_in_the_path_of_an_option_is_no_escape():
    recipe = parse_recipe('base = "yolo11n"\n[[step]]\nmodule = "cot"\nset = { then = "blocks\\new.py" }')
    assert recipe.steps[0].settings == {"then": "blocks/new.py"}
