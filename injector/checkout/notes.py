"""The comment that each edited file keeps for each module, saying whose source it was edited for.

    # yoloinject: cot, from the catalogue, adds CoT, CoTBN, C2f_CoT
    # yoloinject: my_ema, from "EMA.py", adds EMA, C2f_EMA

Git or an upgrade may restore any of the other files. This line is then all that tells two modules of one name apart.
It is a stored format: every later release must read it.
"""

import json
import re
from dataclasses import dataclass

from yoloinject.checkout.records import CATALOGUE
from yoloinject.checkout.source import Source

NOTE = re.compile(r'# yoloinject: (\w+), from (the catalogue|"(?:[^"\\]|\\["\\bfnrt]|\\u[0-9a-f]{4})*"), adds (.*)')


@dataclass(frozen=True)
class Note:
    key: str
    source: str  # as `Record.source`
    names: tuple[str, ...]

    def __str__(self) -> str:
        source = "the catalogue" if self.source == CATALOGUE else json.dumps(self.source)
        return f"# yoloinject: {self.key}, from {source}, adds {', '.join(self.names)}"


def read_notes(source: Source) -> dict[int, Note]:
    """Return a file's notes by their line numbers."""
    notes = {}
    for number, line in enumerate(source.lines, 1):
        if found := NOTE.match(line):
            origin = CATALOGUE if found[2] == "the catalogue" else json.loads(found[2], strict=False)
            notes[number] = Note(found[1], origin, tuple(re.findall(r"\w+", found[3])))
    return notes
