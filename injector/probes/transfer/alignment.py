"""Find, for each row of a variant, the row that stands in its place in the source."""

from __future__ import annotations

from typing import Container, NamedTuple

from .pairing import Classes
from .roles import Role, roles_of
from .rows import Row

# What makes two rows alike. Each consideration mostly decides between rows that tie on those above it.
ALL_TENSORS_FIT = 2.0
SAME_CLASS = 1.0
SAME_STRIDES = SAME_SECTION = SAME_SETTINGS = 0.25
EACH_SHARED_NEIGHBOUR = 1 / 16


class Alignment(NamedTuple):
    score: float
    partners: dict[int, int]


def align(classes: Classes, ours: list[Row], theirs: list[Row]) -> dict[int, int]:
    """Return the best pairing of rows that keeps their order. The heads are always each other's partners."""
    our_roles, their_roles = roles_of(ours), roles_of(theirs)
    our_neighbours, their_neighbours = _neighbours(classes, ours, our_roles), _neighbours(classes, theirs, their_roles)
    # As in a diff: best[j] is the best alignment of our rows so far with their first j rows.
    best = [Alignment(0, {})] * len(theirs)
    for i, row in enumerate(ours[:-1]):
        previous, best = best, [Alignment(0, {})]
        for j, other in enumerate(theirs[:-1]):
            choices = [previous[j + 1], best[j]]  # without our row, and without theirs
            if our_roles[i] & their_roles[j] and (likeness := _likeness(classes, row, other)):
                likeness += EACH_SHARED_NEIGHBOUR * len(our_neighbours[i] & their_neighbours[j])
                choices.append(Alignment(previous[j].score + likeness, {**previous[j].partners, i: j}))
            best.append(max(choices, key=lambda choice: choice.score))

    # A trained row must read what it was trained on, so of identical rows in a chain the first ones are paired.
    partners: dict[int, int] = {}
    for i, j in best[-1].partners.items():
        partners[_first_free_copy(ours, i, partners)] = _first_free_copy(theirs, j, partners.values())
    return {**partners, len(ours) - 1: len(theirs) - 1}


def _likeness(classes: Classes, ours: Row, theirs: Row) -> float:
    """Return 0 for rows that cannot stand in the same place."""
    same_strides = ours.shape[2:] == theirs.shape[2:] and set(ours.input_sizes) == set(theirs.input_sizes)
    if not same_strides and not (ours.works_on_every_level and theirs.works_on_every_level):
        return 0
    score = SAME_STRIDES
    if ours.in_backbone == theirs.in_backbone:
        score += SAME_SECTION
    elif ours.settings != theirs.settings:
        return 0  # a yaml may list the same row in the other section, but a neck's own row is none of a backbone's
    if not classes.alike(ours.blocks[0], theirs.blocks[0]):
        return score if ours.shape == theirs.shape else 0
    score += SAME_CLASS
    if ours.settings == theirs.settings:
        score += SAME_SETTINGS
    if offered := len(theirs.layer.state_dict()):
        score += ALL_TENSORS_FIT * len(classes.pair_rows(ours, theirs)) / offered
    elif ours.shape == theirs.shape:
        score += ALL_TENSORS_FIT
    return score


def _neighbours(classes: Classes, rows: list[Row], roles: list[set[Role]]) -> list[set[tuple[str, str]]]:
    """Describe what each row reads and what reads it, which tells apart rows that are otherwise alike."""
    found: list[set[tuple[str, str]]] = [set() for _ in rows]
    for index, row in enumerate(rows):
        for source in row.inputs:
            if source >= 0:
                found[index].add(("reads", classes.role(rows[source].blocks[0])))
                found[index].update(("follows", role.name) for role in roles[source])
                found[source].add(("feeds", classes.role(row.blocks[0])))
    return found


def _first_free_copy(rows: list[Row], index: int, taken: Container[int]) -> int:
    """Go back from a row, for as long as it reads an identical row that has no partner."""
    while index > 0 and rows[index].inputs == [index - 1] and index - 1 not in taken:
        row, before = rows[index], rows[index - 1]
        if (row.settings, row.shape, repr(row.layer)) != (before.settings, before.shape, repr(before.layer)):
            break
        index -= 1
    return index
