"""Work out from its source which class of a file is the public one, and how the parser must call it."""

import ast
import re

from yoloinject.catalogue.manifest import HOSTS, Hosting, Manifest, Option, RowClass, Slot
from yoloinject.console import shown
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.target.checkout import Checkout
from yoloinject.target.names import mentions
from yoloinject.target.signatures import SYNONYMS, Parameter, constructor
from yoloinject.target.source import Source

CHANNELS = r"(c|ch|chs|chans?|channels?|dims?|planes?|features?|feats?|filters?)"
WIDTH = re.compile(rf"c_?1|inp|d_model|((in|input|num|n|embed|gate)_?)?{CHANNELS}(_?(in|num))?", re.IGNORECASE)
OUTPUT_WIDTH = re.compile(rf"c_?2|oup|ouc|planes|(out|output)_?{CHANNELS}|{CHANNELS}_?out", re.IGNORECASE)
NO_WIDTH = re.compile(r"k|k_?size|kernel(_?size)?|ratio|reduction|groups?|eps", re.IGNORECASE)

# How many parameters parse_model fills in, and where a module of each slot goes by default.
SUPPLIED: dict[Slot, int] = {"layer": 1, "up": 1, "concat": 1, "sum": 1, "unit": 2, "conv": 2, "down": 2, "block": 3}
RECOMMENDED: dict[Slot, tuple[str, ...]] = {
    "layer": ("--insert before:SPPF", "--insert after:P5"),
    "unit": ("--replace P5", "--insert before:SPPF"),
    "conv": ("--replace neck:down", "--replace P5"),
    "down": ("--replace down",),
    "block": ("--replace P5",),
    "up": ("--replace up",),
    "concat": ("--replace concat",),
}


class OwnFile:
    def __init__(self, source: Source, checkout: Checkout) -> None:
        self.source, self.checkout = source, checkout
        self.classes = {node.name: node for node in source.tree.body if isinstance(node, ast.ClassDef)}

    def ancestry(self, name: str) -> tuple[list[ast.ClassDef], list[str]]:
        """Return a class with its ancestors in this file, and the names of their bases from elsewhere."""
        local, foreign, pending = list[ast.ClassDef](), list[str](), [name]
        while pending:
            current = pending.pop(0)
            if (node := self.classes.get(current)) and node not in local:
                local.append(node)
                pending += [ast.unparse(base).rpartition(".")[2] for base in node.bases]
            else:
                foreign.append(current)
        return local, foreign

    def parameters(self, name: str) -> list[Parameter]:
        local, foreign = self.ancestry(name)
        stock = [node for base in foreign for _, node in self.checkout.names.lineage(self.checkout.block, base)]
        return constructor([*local, *stock]) or []

    def public_class(self, wanted: str | None) -> str:
        file = shown(self.source.path)
        if wanted:
            if wanted not in self.classes:
                raise Refusal(f"{file} has no class {wanted}.{did_you_mean(wanted, self.classes)} Correct --class.")
            return wanted
        modules = [name for name in self.classes if set(self.ancestry(name)[1]) - {"Function", "object", "Enum"}]
        used = {name for node in self.classes.values() for name in mentions(node) - {node.name}}
        roots = [name for name in modules if name not in used]
        # A pasted copy of a stock class stays private to the file.
        candidates = [name for name in roots if not self._is_stock(name) and not name.startswith("_")] or roots
        if not candidates:
            raise Refusal(f"{file} defines no torch module. Give a file with a class that derives from nn.Module.")
        if len(candidates) > 1:
            raise Refusal(f"{file} could mean {' or '.join(candidates)}. Choose one with --class {candidates[-1]}.")
        return candidates[0]

    def row_class(self, name: str, slot: Slot | None) -> tuple[RowClass, str]:
        """Return how the class is to be parsed, and the evidence."""
        local, foreign = self.ancestry(name)
        bases = [*(node.name for node in local[1:]), *foreign]
        parent = next((base for base in bases if self._is_stock(base) and self.checkout.parser.scales_width(base)), "")
        namesake = next((host for host in HOSTS if name.startswith(f"{host}_") and self._is_stock(host)), "")
        if slot:
            return RowClass(name, slot, parent or namesake if slot == "block" else ""), "you said so"
        if parent and parent not in ("Conv", "Bottleneck"):
            return RowClass(name, "block", parent), f"it derives from {parent}"

        parameters = self.parameters(name)
        names = [SYNONYMS.get(each.name, each.name) for each in parameters]
        defaults = dict(zip(names, (each.value for each in parameters), strict=True))
        two_widths = len(names) > 1 and OUTPUT_WIDTH.fullmatch(names[1]) and defaults[names[1]] is not None
        if two_widths and (WIDTH.fullmatch(names[0]) or names[0].startswith("in")):
            slot = "unit" if "shortcut" in names else "down" if defaults.get("s") == 2 else "conv"
            slot = "block" if names[2:3] == ["n"] else slot
            return RowClass(name, slot, namesake if slot == "block" else ""), f"it takes `{names[0]}, {names[1]}` first"
        if names and WIDTH.fullmatch(names[0]):
            enlarges = "scale" in names and re.search("up|sample|carafe", name, re.IGNORECASE)
            return RowClass(name, "up" if enlarges else "layer"), f"it takes the width `{names[0]}` first"
        if self.takes_no_width(name):
            return RowClass(name, "layer"), "it needs no width, so it is given one to ignore"
        raise Refusal(
            f"{self.source.at(self.classes[name].lineno)}: cannot tell what {name}({', '.join(names)}) takes first. "
            "Say --slot layer (one width), or --slot conv, unit or down (the input and the output width)."
        )

    def takes_no_width(self, name: str) -> bool:
        first = next(iter(self.parameters(name)), None)
        return not first or isinstance(first.value, bool | float | str) or bool(NO_WIDTH.fullmatch(first.name))

    def manifest(self, row: RowClass) -> Manifest:
        repeats = row.slot != "block" or self.checkout.parser.takes_repeats(row.parent or "C2f")
        parameters = self.parameters(row.name)[SUPPLIED[row.slot] - (not repeats) :]
        for parameter in parameters if not row.parent else ():
            if parameter.default is None:
                raise Refusal(
                    f"{self.source.at(self.classes[row.name].lineno)}: {row.name} needs `{parameter.name}`, which "
                    "parse_model cannot know. Give it a default; `yaml --set` can then change it."
                )
        names = {SYNONYMS.get(each.name, each.name): each.name for each in parameters}
        settable = [each.name for each in parameters if each.value is not ... and each.name != names.get("s")]
        return Manifest(
            title=row.name,
            summary=f"From {self.source.path.name}.",
            classes=(row,),
            recommend=(f"--replace {row.parent}",) if row.parent else RECOMMENDED.get(row.slot, ()),
            suffix=row.name,
            hosting=tuple(_hosting(row, names)),
            options={name: Option(f"a parameter of {row.name}") for name in settable if name not in ("then", "where")},
        )

    def _is_stock(self, name: str) -> bool:
        bound = any(self.checkout.names.bound(source, name) for source in self.checkout.wired_files)
        return bound and name not in self.checkout.injected_classes


def _hosting(row: RowClass, names: dict[str, str]) -> list[Hosting]:
    def keywords(**values: str) -> str:
        return "".join(f", {names[name]}={value}" for name, value in values.items() if name in names)

    match row.slot:
        case "layer":
            return [Hosting("attach", f"{row.name}(c)")]
        case "unit":
            return [Hosting("unit", f"{row.name}(c, c{keywords(shortcut='shortcut', e='1.0')})")]
        case "conv":  # many such classes quietly assume that c1 == c2
            return [Hosting("tail", f"{row.name}(c1, c2{keywords(k='3')})", full_width=True)]
    return []
