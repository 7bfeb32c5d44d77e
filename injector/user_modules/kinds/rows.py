"""Classes that go into one row, read one map and give one."""

import re

from yoloinject.catalogue.manifest import Manifest, Option, RowClass
from yoloinject.checkout.signatures import SYNONYMS, meanings
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.slots import slot_named, twin_of
from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.kinds._reader import Accepted, Offer, Reader, Reading
from yoloinject.user_modules.repairs import width_parameter
from yoloinject.user_modules.tidy import edited

CHANNELS = r"(c|ch|chs|chans?|channels?|dims?|planes?|features?|feats?|filters?)"
WIDTH = re.compile(rf"c_?1|inp|d_model|((in|input|num|n|embed|gate)_?)?{CHANNELS}(_?(in|num))?", re.IGNORECASE)
OUTPUT_WIDTH = re.compile(rf"c_?2|oup|ouc|planes|(out|output)_?{CHANNELS}|{CHANNELS}_?out", re.IGNORECASE)
HALVING = re.compile("down|spd|hwd|space_?to_?depth", re.IGNORECASE)
NO_WIDTH = re.compile(r"k|k_?size|kernel(_?size)?|ratio|reduction|groups?|eps", re.IGNORECASE)


def read(offer: Offer) -> Reading:
    file, wanted = offer.file, offer.own.class_name
    candidates = [name for name in offer.names if name in file.classes]
    if not candidates:
        return Reading()
    # Posts often give one block for several hosts. Each is then wired as its own host's twin.
    parents = {_parent(file, name) for name in candidates}
    if len(candidates) > 1 and ("" in parents or len(parents) < len(candidates)):
        cause = f"{shown(file.source.path)} could mean {' or '.join(candidates)}"
        return Reading(declined=dict.fromkeys(candidates, Refusal(cause, f"Choose one with --class {candidates[-1]}.")))
    first = candidates[0]
    others = [name for name in file.classes if name.endswith(f"_{first}")] if wanted else candidates[1:]
    row, evidence = _row_class(file, first, offer.own.slot)
    blocks = [RowClass(name, "block", _parent(file, name)) for name in others if _parent(file, name)]
    accepted = [Accepted(row, evidence), *(Accepted(each, f"it is modelled on {each.parent}") for each in blocks)]
    needs_parameter = slot_named(row.slot).takes_one_width and _takes_no_width(file, first)
    splices = [width_parameter(file, first)] if needs_parameter else []
    manifest = _manifest(OwnFile(edited(file.source, splices), file.checkout), [row, *blocks])
    return Reading(accepted, manifest=manifest, splices=splices)


def _parent(file: OwnFile, name: str) -> str:
    """Return the stock block whose twin a class must be, if any."""
    local, foreign = file.ancestry(name)
    takes = [each.name for each in file.parameters(name)]
    parser = file.checkout.parser

    def is_block(stock: str) -> bool:
        return stock not in ("Conv", "Bottleneck") and file.is_stock(stock) and parser.scales_width(stock)

    ancestors = [*(node.name for node in local[1:]), *foreign]
    base = next(filter(is_block, ancestors), "")
    # A copy of C3k2's source derives from C2f, and a copy of SPPF's from nothing. Their names and parameters tell.
    namesake = "C3k2" if takes[2:4] == ["n", "c3k"] else name.partition("_")[0]
    if namesake == name or not is_block(namesake):
        return base
    takes_two_widths = len(takes) > 1 and OUTPUT_WIDTH.fullmatch(takes[1])
    repeats_alike = parser.takes_repeats(namesake) == (takes[2:3] == ["n"])
    could_be_a_copy = not base or base in file.checkout.lineage(namesake)
    return namesake if takes_two_widths and repeats_alike and could_be_a_copy else base


def _row_class(file: OwnFile, name: str, slot: str | None) -> tuple[RowClass, str]:
    parent = _parent(file, name)
    if slot:
        return RowClass(name, slot, parent if slot_named(slot).follows_parent else ""), "you said so"
    if parent:
        return RowClass(name, "block", parent), f"it is modelled on {parent}"

    parameters = file.parameters(name)
    names = [SYNONYMS.get(each.name, each.name) for each in parameters]
    defaults = dict(zip(names, (each.value for each in parameters), strict=True))
    two_widths = len(names) > 1 and OUTPUT_WIDTH.fullmatch(names[1]) and defaults[names[1]] is not None
    if two_widths and (WIDTH.fullmatch(names[0]) or names[0].startswith("in")):
        halves = defaults.get("s", 2 if HALVING.search(name) else 1) == 2
        if names[2:3] == ["n"]:
            slot = "block"
        elif "shortcut" in names:
            slot = "unit"
        else:
            slot = "down" if halves else "conv"
        return RowClass(name, slot), f"it takes `{names[0]}, {names[1]}` first"
    if names[:1] == ["nc"]:
        raise Refusal(
            f"{file.source.at(file.classes[name].lineno)}: {name} is a head, which cannot be added yet",
            "Choose another class with --class.",
        )
    if names and WIDTH.fullmatch(names[0]):
        enlarges = "scale" in names and re.search("up|sample|carafe", name, re.IGNORECASE)
        return RowClass(name, "up" if enlarges else "layer"), f"it takes the width `{names[0]}` first"
    if _takes_no_width(file, name):
        return RowClass(name, "layer"), "it needs no width, so it is given one to ignore"
    raise Refusal(
        f"{file.source.at(file.classes[name].lineno)}: cannot tell what {name}({', '.join(names)}) takes first",
        "Say --slot layer (one width), or --slot conv, unit or down (the input and the output width).",
    )


def _takes_no_width(file: OwnFile, name: str) -> bool:
    first = next(iter(file.parameters(name)), None)
    return not first or isinstance(first.value, bool | float | str) or bool(NO_WIDTH.fullmatch(first.name))


def _manifest(file: OwnFile, rows: list[RowClass]) -> Manifest:
    row = rows[0]
    slot = slot_named(row.slot)
    supplied = slot.supplied
    if slot.follows_parent and not file.checkout.parser.takes_repeats(twin_of(row)):
        supplied -= 1
    parameters = file.parameters(row.name)[supplied:]
    for parameter in parameters:
        if parameter.default is None and not row.parent:
            raise Refusal(
                f"{file.source.at(file.classes[row.name].lineno)}: {row.name} needs `{parameter.name}`, which "
                "parse_model cannot know",
                "Give it a default; `yaml --set` can then change it.",
            )
    names = {SYNONYMS.get(each.name, each.name): each.name for each in parameters}
    settable = [each.name for each in parameters if each.value is not ... and each.name != names.get("s")]
    hosting = slot.own_hosting(row.name, meanings(parameters))
    return Manifest(
        title="",
        summary="",
        recommend=(
            *slot.own_places(meanings(parameters)),
            *(f"--replace {each.parent}" for each in rows if each.parent),
        ),
        suffix=row.name,
        hosting=(hosting,) if hosting else (),
        options={name: Option(f"a parameter of {row.name}") for name in settable if name not in ("then", "where")},
    )


READER = Reader(("layer", "conv", "unit", "block", "down", "up", "sppf"), read)
