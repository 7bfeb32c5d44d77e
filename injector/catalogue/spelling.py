"""When two words are the same name. Methods' names are so alike that a near miss is mostly another method."""

import re
from collections.abc import Iterable
from functools import cache

SHORTEST_CORRECTED = 4  # EMA and EAM are two methods


@cache
def plain(word: str) -> str:
    """Drop what papers vary: case, spaces, underscores, and hyphens of any kind."""
    return re.sub(r"[\s_\-\u2010-\u2015]", "", word.lower())


def mistyped(word: str, names: Iterable[str]) -> str | None:
    """Return the name that a word spells in another style, or with two letters swapped, or with a gap in "Ghost".

    In an abbreviation, one letter more, fewer or changed is never corrected: MSCA, MCA and MLCA are three methods. Nor
    is its first letter moved: FaPN is not AFPN.
    """
    spelt = {plain(name): name for name in sorted(names, reverse=True)}
    typed = plain(word)
    if typed in spelt:
        return spelt[typed]
    if gapped := next((name for name in spelt.values() if typed in _with_gaps(name)), None):
        return gapped
    # In C2f_EAM the method's own name is the last part.
    start = len(typed) - len(plain(re.split(r"[_\-]", word)[-1]))
    if len(typed) - start < SHORTEST_CORRECTED:
        return None
    swaps = (typed[:at] + typed[at + 1] + typed[at] + typed[at + 2 :] for at in range(start + 1, len(typed) - 1))
    return next((spelt[swap] for swap in swaps if swap in spelt), None)


def _with_gaps(name: str) -> list[str]:
    """Spell a name without one letter of a whole word in it, such as Ghost in C3Ghost."""
    letters = [at for word in re.finditer(r"(?<=[A-Z])[a-z]{4,}", name) for at in range(*word.span())]
    return [plain(name[:at] + name[at + 1 :]) for at in letters]


def correction(word: str, names: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that offers the name that was mistyped; or nothing."""
    meant = mistyped(word, names)
    return f" Did you mean {meant}?" if meant else ""
