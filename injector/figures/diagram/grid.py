"""Give each box a cell. Every stride has a band of tiers, and in it the boxes line up so that arrows run straight."""

from dataclasses import dataclass

from yoloinject.figures.diagram.columns import Column, columns_of
from yoloinject.figures.diagram.network import Network, Node, Part

# What an arrangement of a band costs.
BENT_ARROW, DETOUR, EXTRA_TIER, TIER_APART = 10, 24, 9, 1
MOST_EXTRA_TIERS = 3
KEPT_ARRANGEMENTS = 40  # while going through the columns


@dataclass(frozen=True)
class Cell:
    column: int
    tiers: range  # more than one for a tall box


@dataclass(frozen=True)
class Grid:
    cells: dict[int, Cell]  # by the row's number
    parts: list[Part]  # of each column
    strides: list[float]  # of each tier


def grid_of(network: Network) -> Grid:
    columns = columns_of(network)
    column_of = {node.number: index for index, column in enumerate(columns) for node in column}
    strides: list[float] = []
    tier_of: dict[int, int] = {}
    for stride in network.strides:
        stacks = [[node for node in column if node.strides == (stride,)] for column in columns]
        tiers = _Band(network, stacks, column_of).best_tiers()
        tier_of |= {number: len(strides) + tier for number, tier in tiers.items()}
        strides += [stride] * (max(tiers.values(), default=0) + 1)

    cells = {}
    for number, node in network.nodes.items():
        if node.is_tall:
            cells[number] = Cell(column_of[number], _tall_tiers(network, node, tier_of, strides))
        else:
            cells[number] = Cell(column_of[number], range(tier_of[number], tier_of[number] + 1))
    return Grid(cells, [column[0].part for column in columns], strides)


def _tall_tiers(network: Network, node: Node, tier_of: dict[int, int], strides: list[float]) -> range:
    """Reach from the finest level to the coarsest, far enough to meet every arrow there."""
    linked = [*node.inputs, *(reader.number for reader in network.readers(node.number))]
    met = [tier_of[each] for each in linked if each in tier_of]
    ends = []
    for stride in (node.strides[0], node.strides[-1]):
        ends += [tier for tier in met if strides[tier] == stride] or [strides.index(stride)]
    return range(min(ends), max(ends) + 1)


class _Band:
    """The boxes of one stride. Each column's stack stays together, and slides up or down."""

    def __init__(self, network: Network, stacks: list[Column], column_of: dict[int, int]) -> None:
        self.stacks, self.column_of = [stack for stack in stacks if stack], column_of
        members = {node.number for stack in stacks for node in stack}
        tall = {number for number, node in network.nodes.items() if node.is_tall}
        self.links = [
            (source, target)
            for source, target in network.links
            if column_of[source] != column_of[target] and {source, target} <= members | tall and {source, target} - tall
        ]
        self.beside_tall = {end for link in self.links if tall.intersection(link) for end in link}

    def best_tiers(self) -> dict[int, int]:
        least = max(map(len, self.stacks), default=0)
        arrangements = [self._arranged(least + extra) for extra in range(MOST_EXTRA_TIERS + 1)]
        best = min(arrangements, key=self._cost)
        top = min(best.values(), default=0)
        return {number: tier - top for number, tier in best.items()}

    def _arranged(self, height: int) -> dict[int, int]:
        kept: list[dict[int, int]] = [{}]
        for stack in self.stacks:
            slid = [
                {node.number: top + place for place, node in enumerate(stack)} for top in range(height - len(stack) + 1)
            ]
            kept = sorted((tiers | more for tiers in kept for more in slid), key=self._cost)[:KEPT_ARRANGEMENTS]
        return kept[0]

    def _cost(self, tiers: dict[int, int]) -> int:
        taken = {(self.column_of[number], tier) for number, tier in tiers.items()}
        cost = EXTRA_TIER * (max(tiers.values(), default=0) - min(tiers.values(), default=0))
        for source, target in self.links:
            ends = [tiers[each] for each in (source, target) if each in tiers]
            if not ends:
                continue
            between = range(self.column_of[source] + 1, self.column_of[target])
            if all(any((column, tier) in taken for column in between) for tier in ends):
                cost += DETOUR
            elif ends[0] != ends[-1]:
                cost += BENT_ARROW + TIER_APART * abs(ends[0] - ends[-1])
        # The arrows into and out of a tall box look best at one height.
        cost += TIER_APART * len({tiers[each] for each in self.beside_tall if each in tiers})
        return cost
