"""One reader for each family of kinds. `_reader.py` says what a reader gets and what it answers."""

from yoloinject.user_modules.kinds import as_stated, backbones, fusions, heads, losses, rows
from yoloinject.user_modules.kinds._reader import Reader

# A name that one reader claims is not offered to the next, so the most special family comes first.
READERS: tuple[Reader, ...] = (
    losses.READER,
    heads.READER,
    backbones.READER,
    fusions.READER,
    rows.READER,  # last, since almost any class could be a row
)


def readers_for(kind: str | None) -> list[Reader]:
    """Return the readers to ask. `kind` is what --slot says."""
    if not kind:
        return list(READERS)
    return [reader for reader in READERS if kind in reader.kinds] or [Reader((kind,), as_stated.read)]
