"""What each row does in its model. A neck has rows of one class and stride for different jobs.

At P3 of a model with P2, one block joins what comes down from P4, and another what comes up from P2. Their shapes may
be equal, but the weights of one are of no use to the other.
"""

from __future__ import annotations

from enum import Enum, auto

from .rows import Row


class Role(Enum):
    FIRST_PASS = auto()  # nothing that it reads has been upsampled: the backbone, and what the neck does with it first
    TOP_DOWN = auto()
    BOTTOM_UP = auto()
    BEFORE_UPSAMPLING = auto()
    BEFORE_HEAD = auto()  # it branches off the neck, and only the head gains from it


def roles_of(rows: list[Row]) -> list[set[Role]]:
    """Return each row's roles. Two rows do the same job if they share one."""
    roles = _directions(rows)
    feeds_resizer = _feeding_a_resizer(rows)
    for index, row in enumerate(rows):
        if len(row.inputs) != 1 or row.in_backbone:
            continue
        [source] = row.inputs
        if 0 < rows[source].size < row.size:
            roles[source].add(Role.BEFORE_UPSAMPLING)
        elif index not in feeds_resizer and (source in feeds_resizer or Role.BEFORE_HEAD in roles[source]):
            roles[index].add(Role.BEFORE_HEAD)
    return roles


def _directions(rows: list[Row]) -> list[set[Role]]:
    """A row that resizes a map sets a direction. That holds for the row that joins the map, and for those after it."""
    directions: list[set[Role]] = []
    unjoined: list[set[Role]] = []  # the directions that a row's output has taken since it was last joined
    upsampled: set[int] = set()
    for index, row in enumerate(rows):
        moves = set() if row.in_backbone else _moves(rows, row, unjoined)
        if Role.TOP_DOWN in moves or not upsampled.isdisjoint(row.inputs):
            upsampled.add(index)
        if index not in upsampled:
            moves = set()
            directions.append({Role.FIRST_PASS})
        else:
            directions.append(set(moves or (role for source in row.inputs for role in directions[source])))
        unjoined.append(moves if len(row.inputs) == 1 else set())
    return directions


def _moves(rows: list[Row], row: Row, unjoined: list[set[Role]]) -> set[Role]:
    """Return the directions from which a row's inputs have just come."""
    moves = set()
    for source in row.inputs:
        if source < 0 or not (row.size and rows[source].size):
            continue
        if rows[source].size == row.size:
            moves |= unjoined[source]
        else:
            moves.add(Role.TOP_DOWN if rows[source].size < row.size else Role.BOTTOM_UP)
    return moves


def _feeding_a_resizer(rows: list[Row]) -> set[int]:
    """Return the rows that resize one map, and all the rows that those depend on."""
    found: set[int] = set()
    for index, row in reversed(list(enumerate(rows))):
        resizes = row.size and len(row.input_sizes) == 1 and row.input_sizes != [row.size]
        if resizes or index in found:
            found.update([index, *row.inputs])
    return found
