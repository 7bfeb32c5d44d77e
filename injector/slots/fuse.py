"""`Cls(c, number_of_inputs)`: makes one map of several that have the same channels and size."""

from yoloinject.edits.branches import Branch
from yoloinject.slots.merge import Merge


class Fuse(Merge):
    meaning = "fuses any number of inputs with equal channels and size"
    branch = Branch("fuses inputs with equal channels", ("c2 = ch[f[0]]", "args = [c2, len(f), *args]"))
    supplied = 2
    joins_maps = True


SLOT = Fuse()
