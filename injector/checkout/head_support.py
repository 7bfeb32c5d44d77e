"""What a checkout needs before a class can derive from one of its heads, and how a user's own head is called."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.signatures import Parameter, constructor

WRAPPER = "_HeadInARow"  # the first parent of each class that we write around a user's head
STOCK_ARGUMENTS = ("nm", "npr", "kpt_shape", "ne")  # in the rows of Segment, Pose and OBB, after the number of classes
STOCK_DEFAULTS = {"reg_max": 16, "end2end": False}  # newer parsers pass these, from the yaml's top-level keys
TRIAL_VALUE = 64  # for an option with no default. Nearly all of those are hidden channels.
CHANNELS = re.compile(r"ch|chs|(in_?)?channels(_list)?|in_?chs?|filters")


def finds_word_in_name(checkout: Checkout, word: str) -> bool:
    """Tell whether ultralytics knows a yaml's task by this word anywhere in its head's name, as in `"detect" in m`."""
    guess = checkout.names.definition(checkout.tasks, "guess_model_task")
    for node in ast.walk(guess.node) if guess else ():
        match node:
            case ast.Compare(ast.Constant(found), [ast.In()], [ast.Name()]) if found == word:
                return True
    return False


def has_method(checkout: Checkout, name: str, method: str) -> bool:
    members = (member for _, node in checkout.names.lineage(checkout.tasks, name) for member in node.body)
    return any(isinstance(member, ast.FunctionDef) and member.name == method for member in members)


@dataclass(frozen=True)
class HeadCall:
    """Where each parameter of a user's head gets its value."""

    row: tuple[str, ...]  # those that a row fills, in order; none if the head is called exactly as the stock one is
    from_parser: dict[str, str]  # its names for `ch`, `reg_max` and `end2end`
    options: list[Parameter]  # those that no stock head has


def head_call(lineage: Sequence[ast.ClassDef]) -> HeadCall:
    """`lineage` is the user's class, and then its ancestors in the same file."""
    lineage = [node for node in lineage if node.name not in (WRAPPER, "_Copy")]
    methods = (method for node in lineage for method in node.body if isinstance(method, ast.FunctionDef))
    signatures = [method.args for method in methods if method.name == "__init__"]
    parameters = constructor(lineage) or []
    if all(each.vararg for each in signatures):
        return HeadCall((), {}, [each for each in parameters if not each.positional])

    by_name = {each.name: each for each in parameters}
    # A default of the head's own, such as reg_max=8, is a part of its design.
    from_parser = {
        name: name
        for name, usual in STOCK_DEFAULTS.items()
        if (by_name[name].value in (usual, ...) if name in by_name else signatures[0].kwarg)
    }
    from_parser["ch"] = _channels_parameter(parameters[1:])
    others = [each for each in parameters[1:] if each.name not in from_parser.values()]
    stock = [name for name in STOCK_ARGUMENTS if name in by_name]
    options = [each for each in others if each.name not in stock]
    row = (*(each.name for each in parameters[:1]), *stock, *(each.name for each in options))
    return HeadCall(row, from_parser, options)


def _channels_parameter(parameters: Sequence[Parameter]) -> str:
    named = [each.name for each in parameters if CHANNELS.fullmatch(each.name) and not isinstance(each.value, int)]
    empty = [each.name for each in parameters if each.value in ((), [])]
    return "ch" if "ch" in named else next(iter(named + empty), "ch")
