"""Which stock block a class is a version of. parse_model must then treat it like that block."""

import re

from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.row_classes.ways import OUTPUTS

WITHOUT_UNDERSCORE = re.compile(r"(C2PSA|SPPF|C3k2|C2f)(?=[A-Z])")  # as in C2PSAMLLA


def parent_of(file: OwnFile, name: str) -> str:
    local, foreign = file.ancestry(name)
    takes = [each.name for each in file.parameters(name)]
    parser = file.checkout.parser

    def is_block(stock: str) -> bool:
        return stock not in ("Conv", "Bottleneck") and file.is_stock(stock) and parser.scales_width(stock)

    ancestors = [*(node.name for node in local[1:]), *foreign]
    base = next(filter(is_block, ancestors), "")
    # A copy of C3k2's source derives from C2f, and a copy of SPPF's from nothing. Their names and parameters tell.
    namesake = "C3k2" if takes[2:4] == ["n", "c3k"] else name.partition("_")[0]
    if not is_block(namesake) and (start := WITHOUT_UNDERSCORE.match(name)):
        namesake = start[1]
    if namesake == name or not is_block(namesake):
        return base
    takes_both_channels = len(takes) > 1 and OUTPUTS.fullmatch(takes[1])
    repeats_alike = parser.takes_repeats(namesake) == (takes[2:3] == ["n"])
    could_be_a_copy = not base or base in file.checkout.lineage(namesake)
    return namesake if takes_both_channels and repeats_alike and could_be_a_copy else base
