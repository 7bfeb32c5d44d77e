"""The language of --replace and --insert: which rows does `neck:P4` or `before:SPPF` mean?"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from yoloinject.errors import Refusal, did_you_mean
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph, stage_name

Action = Literal["replace", "before", "after"]

SECTIONS = ("backbone", "neck", "all")
KINDS = ("down", "up", "concat")
STAGE = re.compile(r"p(\d)")
RANGE = re.compile(r"(p?)(\d{1,4})-(?:p?)(\d{1,4})")


@dataclass(frozen=True)
class Place:
    """One position. Each of its words leaves fewer rows."""

    action: Action
    words: tuple[str, ...]
    rows: tuple[int, ...] = ()  # where its numbered rows are now, if other changes have moved them

    @property
    def where(self) -> str:
        return ":".join(word.upper() if STAGE.fullmatch(word.lower()) else word for word in self.words)

    @property
    def is_number(self) -> bool:
        """Tell whether it names rows by their numbers, which other changes may shift."""
        return any(word[0].isdigit() for word in self.words)

    def __str__(self) -> str:
        return f"--replace {self.where}" if self.action == "replace" else f"--insert {self.action}:{self.where}"


def parse_policy(replace: Sequence[str], insert: Sequence[str]) -> list[Place]:
    places = [place for text in replace for place in _parse(text, "replace")]
    places += [place for text in insert for place in _parse(text, None)]
    return list(dict.fromkeys(places))


def parse_option(policy: str) -> list[Place]:
    """Parse a position as a manifest writes it: "--replace P5"."""
    option, _, text = policy.partition(" ")
    return _parse(text, "replace" if option == "--replace" else None)


def _parse(text: str, action: Action | None) -> list[Place]:
    inserting, places = action is None, list[Place]()
    plain = unicodedata.normalize("NFKC", text).replace("、", ",")
    plain = "".join(re.sub(r"(?<=\d)\s+(?=[Pp]?\d)", ",", plain).split())  # "1 3" is two rows, never row 13
    for term in filter(None, plain.split(",")):
        words = term.split(":")
        sided = words[0].lower() in ("before", "after")
        if sided and not inserting:
            raise Refusal(f"--replace takes no `{words[0]}:`", f"Did you mean --insert {term}?")
        if sided:  # it holds for the terms that follow, too: after:P3,P4
            action = "before" if words.pop(0).lower() == "before" else "after"
        if action is None or not words or not all(words):
            raise Refusal(f"{term!r} is not a position", "Write it like --replace neck:P4 or --insert before:SPPF.")
        is_bare_stage = not sided and len(words) == 1 and STAGE.match(term.lower())
        if is_bare_stage and places and len(places[-1].words) > 1:
            scope = places[-1].words[0]
            if scope.lower() != "backbone":
                raise Refusal(f"in {text!r}, {term} has two meanings", f"Write {scope}:{term} or backbone:{term}.")
        places += [Place(action, each) for each in _expand(words)]
    if not places:
        raise Refusal("the position is empty", "Write it like --replace P4,P5 or --insert before:SPPF.")
    return places


def _expand(words: list[str]) -> list[tuple[str, ...]]:
    """Spell out P3-P5 as its stages."""
    for index, word in enumerate(words):
        if (span := RANGE.fullmatch(word.lower())) and span[1]:
            low, high = sorted((int(span[2]), min(int(span[3]), 10)))
            return [(*words[:index], f"P{level}", *words[index + 1 :]) for level in range(low, high + 1)]
    return [tuple(words)]


def select(graph: Graph, place: Place) -> list[Row]:
    if place.rows:
        return [graph.rows[index] for index in place.rows]
    words = [word.lower() for word in place.words]
    stages = [word for word in words if STAGE.fullmatch(word)]
    sections = [word for word in words if word in SECTIONS]
    others = [word for word in words if word not in (*stages, *sections)]
    if stages and not sections and others in ([], ["down"]):
        sections = ["backbone"]

    rows = [row for row in graph.rows if all(_in_section(row, section) for section in sections)]
    for word in others:
        matching = _matching(graph, word, place)
        rows = [row for row in rows if row in matching]
    pool = rows if others else _stage_blocks(graph, rows)
    chosen = [row for row in pool if all(stage_name(graph.stride(row.index)).lower() == each for each in stages)]
    if not chosen and not others:
        chosen = _stage_ends(graph, rows, stages[0] if stages else None)
    if not chosen:
        raise Refusal(f"{graph.model.name} has no row at {place.where}", _stages_hint(graph, pool, stages))
    if place.action != "replace" and not others:
        chosen = _ends_of_runs(chosen, place.action)
    return chosen


def _in_section(row: Row, section: str) -> bool:
    return section == "all" or (section == "neck") == (row.section == "head")


def _stage_blocks(graph: Graph, rows: list[Row]) -> list[Row]:
    """Return the repeated blocks. Bare bottlenecks count only in a model that has nothing else, such as YOLOv3."""
    blocks = [row for row in rows if graph.kind(row) == "block"]
    return blocks or [row for row in rows if graph.kind(row) == "unit"]


def _stage_ends(graph: Graph, rows: list[Row], stage: str | None = None) -> list[Row]:
    """Return the last convolution or unknown block at each stride, for the stages that have no repeated block."""
    unknown = [row for row in rows if graph.kind(row) == "other" and not graph.factor(row)]
    plain = [row for row in rows if row in unknown or (graph.kind(row), graph.factor(row)) == ("conv", 1)]
    last = {stage_name(graph.stride(row.index)).lower(): row for row in plain}
    if stage:
        return [last[stage]] if stage in last else []
    return [row for name, row in last.items() if name not in ("", "p0", "p1")]


def _ends_of_runs(rows: list[Row], action: Action) -> list[Row]:
    """A stage of several blocks in a row gets one new layer, at its start or at its end."""
    indices = {row.index for row in rows}
    return [row for row in rows if row.index + (1 if action == "after" else -1) not in indices]


def _matching(graph: Graph, word: str, place: Place) -> list[Row]:
    rows = graph.rows
    if span := RANGE.fullmatch(word) or re.fullmatch(r"()((\d{1,4}))", word):
        low, high = sorted((int(span[2]), int(span[3])))
        if high >= len(rows):
            raise Refusal(
                f"{graph.model.name} has rows 0 to {len(rows) - 1}, and no row {high}", "See `yoloinject layers`."
            )
        return rows[low : high + 1]
    if word == "down":
        return [row for row in rows if graph.kind(row) == "conv" and graph.factor(row) == 2 and not graph.is_stem(row)]
    if word in KINDS:
        return [row for row in rows if graph.kind(row) == word]
    if word == "detect":  # whatever the task calls its head
        return [row for row in rows if graph.kind(row) == "head"]
    if word == "sppf" and (pools := [row for row in rows if graph.kind(row) == word]):  # SPP and SPPELAN too
        return pools
    if named := [row for row in rows if word in _names(graph, row)]:
        return named
    known = [*(row.module for row in rows), *SECTIONS, *KINDS, "Detect"]
    spelt = next(each for each in place.words if each.lower() == word)
    hint = did_you_mean(word, known) or " Use a level (P4), a block's name or a row number."
    raise Refusal(f"{graph.model.name} has no level or block {spelt!r}", f"{hint} See `yoloinject layers`.")


def _names(graph: Graph, row: Row) -> set[str]:
    """C3k2_CoT also answers to the name C3k2, so that variants stack."""
    injected = graph.checkout.injected_classes.get(row.module)
    names = (row.module, row.module.removeprefix("nn."), injected[1].parent if injected else "")
    return {name.lower() for name in names}


def _stages_hint(graph: Graph, pool: list[Row], stages: list[str]) -> str:
    present = sorted({stage_name(graph.stride(row.index)) for row in pool} - {""}) if stages else []
    return (f" There it has {', '.join(present)}." if present else "") + " See `yoloinject layers`."
