"""Work out from its source which class of a file is the public one, and how the parser must call it."""

import re

from yoloinject.catalogue.manifest import Manifest, Option, RowClass
from yoloinject.checkout.class_file import ClassFile
from yoloinject.checkout.names import mentions
from yoloinject.checkout.signatures import SYNONYMS, meanings
from yoloinject.console import shown
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.slots import slot_named, twin_of

CHANNELS = r"(c|ch|chs|chans?|channels?|dims?|planes?|features?|feats?|filters?)"
WIDTH = re.compile(rf"c_?1|inp|d_model|((in|input|num|n|embed|gate)_?)?{CHANNELS}(_?(in|num))?", re.IGNORECASE)
OUTPUT_WIDTH = re.compile(rf"c_?2|oup|ouc|planes|(out|output)_?{CHANNELS}|{CHANNELS}_?out", re.IGNORECASE)
HALVING = re.compile("down|spd|hwd|space_?to_?depth", re.IGNORECASE)
NO_WIDTH = re.compile(r"k|k_?size|kernel(_?size)?|ratio|reduction|groups?|eps", re.IGNORECASE)


class OwnFile(ClassFile):
    def public_classes(self, wanted: str | None, slot: str | None) -> tuple[list[RowClass], str]:
        """Return the classes that yamls are to name, and the evidence for the first one's slot."""
        file = shown(self.source.path)
        if wanted and wanted not in self.classes:
            raise Refusal(f"{file} has no class {wanted}", f"{did_you_mean(wanted, self.classes)} Correct --class.")
        modules = [name for name in self.classes if set(self.ancestry(name)[1]) - {"Function", "object", "Enum"}]
        used = {name for node in self.classes.values() for name in mentions(node) - {node.name}}
        roots = [name for name in modules if name not in used]
        # A pasted copy of a stock class stays private to the file.
        candidates = [name for name in roots if not self._is_stock(name) and not name.startswith("_")] or roots
        if not wanted and not candidates:
            raise Refusal(f"{file} defines no torch module", "Give a file with a class that derives from nn.Module.")
        # Posts often give one block for several hosts. Each is then wired as its own host's twin.
        parents = {self._parent(name) for name in candidates}
        if not wanted and len(candidates) > 1 and ("" in parents or len(parents) < len(candidates)):
            raise Refusal(f"{file} could mean {' or '.join(candidates)}", f"Choose one with --class {candidates[-1]}.")
        first = wanted or candidates[0]
        others = [name for name in self.classes if name.endswith(f"_{first}")] if wanted else candidates[1:]
        row, evidence = self._row_class(first, slot)
        return [row, *(RowClass(name, "block", self._parent(name)) for name in others if self._parent(name))], evidence

    def _parent(self, name: str) -> str:
        """Return the stock block whose twin a class must be, if any."""
        local, foreign = self.ancestry(name)
        takes = [each.name for each in self.parameters(name)]
        parser = self.checkout.parser

        def is_block(stock: str) -> bool:
            return stock not in ("Conv", "Bottleneck") and self._is_stock(stock) and parser.scales_width(stock)

        ancestors = [*(node.name for node in local[1:]), *foreign]
        base = next(filter(is_block, ancestors), "")
        # A copy of C3k2's source derives from C2f, and a copy of SPPF's from nothing. Their names and parameters tell.
        namesake = "C3k2" if takes[2:4] == ["n", "c3k"] else name.partition("_")[0]
        if namesake == name or not is_block(namesake):
            return base
        takes_two_widths = len(takes) > 1 and OUTPUT_WIDTH.fullmatch(takes[1])
        repeats_alike = parser.takes_repeats(namesake) == (takes[2:3] == ["n"])
        could_be_a_copy = not base or base in self.checkout.lineage(namesake)
        return namesake if takes_two_widths and repeats_alike and could_be_a_copy else base

    def _row_class(self, name: str, slot: str | None) -> tuple[RowClass, str]:
        parent = self._parent(name)
        if slot:
            return RowClass(name, slot, parent if slot_named(slot).follows_parent else ""), "you said so"
        if parent:
            return RowClass(name, "block", parent), f"it is modelled on {parent}"

        parameters = self.parameters(name)
        names = [SYNONYMS.get(each.name, each.name) for each in parameters]
        defaults = dict(zip(names, (each.value for each in parameters), strict=True))
        two_widths = len(names) > 1 and OUTPUT_WIDTH.fullmatch(names[1]) and defaults[names[1]] is not None
        if two_widths and (WIDTH.fullmatch(names[0]) or names[0].startswith("in")):
            halves = defaults.get("s", 2 if HALVING.search(name) else 1) == 2
            if names[2:3] == ["n"]:
                slot = "block"
            elif "shortcut" in names:
                slot = "unit"
            else:
                slot = "down" if halves else "conv"
            return RowClass(name, slot), f"it takes `{names[0]}, {names[1]}` first"
        if names[:1] == ["nc"]:
            raise Refusal(
                f"{self.source.at(self.classes[name].lineno)}: {name} is a head, which cannot be added yet",
                "Choose another class with --class.",
            )
        if names and WIDTH.fullmatch(names[0]):
            enlarges = "scale" in names and re.search("up|sample|carafe", name, re.IGNORECASE)
            return RowClass(name, "up" if enlarges else "layer"), f"it takes the width `{names[0]}` first"
        if self.takes_no_width(name):
            return RowClass(name, "layer"), "it needs no width, so it is given one to ignore"
        raise Refusal(
            f"{self.source.at(self.classes[name].lineno)}: cannot tell what {name}({', '.join(names)}) takes first",
            "Say --slot layer (one width), or --slot conv, unit or down (the input and the output width).",
        )

    def takes_no_width(self, name: str) -> bool:
        first = next(iter(self.parameters(name)), None)
        return not first or isinstance(first.value, bool | float | str) or bool(NO_WIDTH.fullmatch(first.name))

    def manifest(self, rows: list[RowClass]) -> Manifest:
        row = rows[0]
        slot = slot_named(row.slot)
        supplied = slot.supplied
        if slot.follows_parent and not self.checkout.parser.takes_repeats(twin_of(row)):
            supplied -= 1
        parameters = self.parameters(row.name)[supplied:]
        for parameter in parameters:
            if parameter.default is None and not row.parent:
                raise Refusal(
                    f"{self.source.at(self.classes[row.name].lineno)}: {row.name} needs `{parameter.name}`, which "
                    "parse_model cannot know",
                    "Give it a default; `yaml --set` can then change it.",
                )
        names = {SYNONYMS.get(each.name, each.name): each.name for each in parameters}
        settable = [each.name for each in parameters if each.value is not ... and each.name != names.get("s")]
        hosting = slot.own_hosting(row.name, meanings(parameters))
        return Manifest(
            title=row.name,
            summary=f"From {self.source.path.name}.",
            classes=tuple(rows),
            recommend=(
                *slot.own_places(meanings(parameters)),
                *(f"--replace {each.parent}" for each in rows if each.parent),
            ),
            suffix=row.name,
            hosting=(hosting,) if hosting else (),
            options={name: Option(f"a parameter of {row.name}") for name in settable if name not in ("then", "where")},
        )

    def _is_stock(self, name: str) -> bool:
        bound = any(self.checkout.names.bound(source, name) for source in self.checkout.wired_files)
        return bound and not any(name in trace.names for trace in self.checkout.traces.values())
