"""The ways to feed a map to a class that the parameters of its `forward` propose."""

import ast
import re

from yoloinject.probes.messages.row_classes import CHANNELS_LAST, MAP, Layout
from yoloinject.user_modules.infer import OwnFile

TOKENS = Layout(
    name="tokens (batch, tokens, channels)",
    arguments="x.flatten(2).permute(0, 2, 1).contiguous()",
    result="y.permute(0, 2, 1).reshape(b, y.shape[2], h, w).contiguous()",
)
TOKENS_FIRST = Layout(
    name="tokens (tokens, batch, channels)",
    arguments="x.flatten(2).permute(2, 0, 1).contiguous()",
    result="y.permute(1, 2, 0).reshape(b, y.shape[2], h, w).contiguous()",
)
HEIGHT, WIDTH = re.compile("h|height", re.IGNORECASE), re.compile("w|width", re.IGNORECASE)
BOTH_SIDES = re.compile(r"(\w+_)?(size|shape|hw|resolution)", re.IGNORECASE)
SELF_ATTENTION = re.compile(r"q(uery|ueries)? k(eys?)? v(alues?)?", re.IGNORECASE)


def forward_parameters(file: OwnFile, name: str) -> tuple[list[str], list[str]]:
    """Return the parameters of `forward` that need a value, and the others."""
    methods = [node for each in (*file.ancestry(name)[0], *file.stock_ancestors(name)) for node in each.body]
    forward = next((each for each in methods if isinstance(each, ast.FunctionDef) and each.name == "forward"), None)
    if not forward:
        return [], []
    names = [each.arg for each in (*forward.args.posonlyargs, *forward.args.args)][1:]
    needed = len(names) - len(forward.args.defaults)
    return names[:needed], names[needed:]


def propose_layouts(file: OwnFile, name: str) -> list[Layout]:
    """Return none if `forward` needs more than one map and its size."""
    needed, optional = forward_parameters(file, name)
    further = [*needed, *optional][1:]
    plain = [MAP, CHANNELS_LAST, TOKENS, TOKENS_FIRST]
    if SELF_ATTENTION.fullmatch(" ".join(needed)):
        return [_with(each, f"*[{each['arguments']}] * 3", "as queries, keys and values") for each in plain[2:]]

    sides = {each: "h" for each in further if HEIGHT.fullmatch(each)}
    sides |= {each: "w" for each in further if WIDTH.fullmatch(each)}
    sides = sides or {each: "(h, w)" for each in further if BOTH_SIDES.fullmatch(each)}
    if not set(needed[1:]) <= sides.keys():
        return []
    keywords = "".join(f", {name}={value}" for name, value in sides.items())
    sized = [_with(each, each["arguments"] + keywords, "and the map's size") for each in (TOKENS, MAP, CHANNELS_LAST)]
    if needed[1:]:
        return sized
    return [MAP, sized[0], *plain[1:]] if sides else plain


def _with(layout: Layout, arguments: str, words: str) -> Layout:
    return Layout(name=f"{layout['name']} {words}", arguments=arguments, result=layout["result"])
