"""What a row of SPPF, SPP or SPPELAN hands on to the block that takes its place, and what it cannot."""

from collections.abc import Collection

from yoloinject.slots._rows import Misfit, ModelRow

POOLS = 3  # one after the other, in SPPF and in all that are modelled on it


def pool_size(row: ModelRow) -> int | None:
    """Return the size of the one pool that gives the row's maps when it is chained: 5 for SPP's 5, 9 and 13."""
    match row.named.get("k"):
        case int(size):
            return size
        case [int(size), second, third] if (second, third) == (2 * size - 1, 3 * size - 2):
            return size
    return None


def unlike_the_pool(name: str, row: ModelRow, *, pools: bool, kept: Collection[str] = ()) -> tuple[str, ...]:
    """Say what the row does that a classic SPPF does not. `pools` tells whether the new block has pools at all.

    `kept` names the values that it does get.
    """
    traits = []
    if row.named.get("shortcut") and "shortcut" not in kept:
        traits.append("adds its input to its output")
    if "shortcut" in row.named and len(row.arguments) > 2 and "act" not in kept:  # the form that came with YOLO26
        traits.append("has no activation in its first Conv")
    if pools and row.named.get("n", POOLS) != POOLS and "n" not in kept:
        traits.append(f"pools {row.named['n']} times")
    if pools and "k" in row.named and not pool_size(row) and "k" not in kept:
        traits.append(f"pools at the sizes {row.named['k']}")
    return (f"This {row.module} {' and '.join(traits)}. {name} does not keep that.",) if traits else ()


def ensure_same_channels(name: str, row: ModelRow) -> None:
    if not row.keeps_channels:
        raise Misfit(f"changes the number of channels, which {name} cannot")
