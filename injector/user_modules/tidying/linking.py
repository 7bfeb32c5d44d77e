"""Make a file stand alone: drop its unused imports, correct the others, and copy in what it needs from beside it."""

import ast
from dataclasses import replace
from itertools import chain, count

from yoloinject.checkout.source import Source, Splice, last_line
from yoloinject.errors import Refusal
from yoloinject.plan.scopes import rename
from yoloinject.user_modules.tidying.editing import edited, first_line, replaced
from yoloinject.user_modules.tidying.libraries import ALWAYS_THERE
from yoloinject.user_modules.tidying.origins import Beside, Origin, Origins
from yoloinject.user_modules.tidying.outline import (
    Import,
    Outline,
    bound_by,
    import_line,
    imports_in,
    read_at_import,
)


def with_plain_imports(source: Source, origins: Origins) -> Source:
    """Where `try` guards imports of the user's own files, and those are there, keep only the imports."""
    file, splices = Outline(source), []
    for node in file.code:
        if isinstance(node, ast.Try) and all(map(imports_in, node.body)) and not node.orelse + node.finalbody:
            wanted = [each for part in node.body for each in imports_in(part)]
            found = [origins.of_import(file, each) for each in wanted]
            would_work = found == wanted and all(each.package for each in wanted)
            if not would_work and not any(isinstance(origin, Refusal) for origin in found):
                splices.append(replaced(source, node, "\n".join(map(ast.unparse, node.body))))
    return edited(source, splices)


def with_current_timm(source: Source, origins: Origins) -> Source:
    """After a plain `import timm`, newer releases have no `timm.models.layers.DropPath`."""
    splices = []
    for node in ast.walk(source.tree):
        match node:
            case ast.Attribute(ast.Attribute(ast.Attribute(ast.Name("timm"), "models"), "layers") as module, name):
                if home := origins.libraries.in_timm(Import(ast.unparse(module), name)):
                    splices.append(Splice(*source.span(module), home.module))
    return edited(source, splices)


def linked(source: Source, origins: Origins) -> tuple[Source, list[str]]:
    file = Outline(source)
    read = set[str]().union(*map(file.reads, file.code))
    found = {name: origins.of_name(file, name) for name in sorted(read)}
    splices, unused = [], []
    for node in source.tree.body:
        old = imports_in(node)
        if not old or old[0].module == "__future__":
            continue
        used = [each for each in old if each in file.imports and each.binds in read]
        new = [origin for each in used if isinstance(origin := origins.of_import(file, each), Import)]
        if old[0].name == "*":
            new = _spelt_out(old[0], file, origins)
        elif not used:
            unused += [each.package for each in old]
        if new != old:
            splices.append(replaced(source, node, import_line(new)))

    copies = Copies(file, found, origins)
    notes = copies.notes()
    in_use = {each.package for each in file.imports if each.binds in read}
    if packages := sorted(set(unused) - in_use - ALWAYS_THERE - {"", "ultralytics"}):
        notes.append(f"Dropped the unused imports of {', '.join(packages)}.")
    return edited(source, [*splices, *copies.splices()]), notes


def _spelt_out(star: Import, file: Outline, origins: Origins) -> list[Import]:
    """Return the imports that take a star's place. The first star gets those of all that can be read."""
    if origins.is_unread(file, star):
        return [star]
    if star.line != next(each.line for each in file.stars if not origins.is_unread(file, each)):
        return []
    return [origin for name in file.undefined if isinstance(origin := origins.through_stars(file, name), Import)]


class Copies:
    """The code that a file needs from its neighbours. A name that is taken here gets its file's name too."""

    def __init__(self, file: Outline, found: dict[str, list[Origin]], origins: Origins) -> None:
        self.file, self.origins = file, origins
        self.meanings: dict[str, Origin | None] = dict.fromkeys(file.makers)  # None for the file's own
        self.meanings |= {name: each[-1] for name, each in found.items() if each}
        self.imports: list[Import] = []
        self.code: dict[str, None] = {}  # each text once, after those that it needs
        self.wanted = {name: origin for name, origin in self.meanings.items() if isinstance(origin, Beside)}
        self._copied: set[str] = set()
        for name, origin in self.wanted.items():
            self._copy(origin, name)

    def splices(self) -> list[Splice]:
        """Put the copies at the end where that is possible, so that the file's own lines keep their numbers."""
        if not self.code:
            return []
        source = self.file.source
        users = [node for node in self.file.code if read_at_import(node) & self.wanted.keys()]
        line = first_line(users[0]) if users else len(source.lines) + 1
        above = {(each.binds, _target(each)) for each in self.file.imports if each.line < line}
        imports = dict.fromkeys(str(each) for each in self.imports if (each.binds, _target(each)) not in above)
        text, position = "\n\n\n".join(["\n".join(imports), *self.code]), source.line_start(line)
        return [Splice(position, position, f"\n\n{text}\n\n\n")]

    def notes(self) -> list[str]:
        names: dict[str, list[str]] = {}
        for origin in self.wanted.values():
            names.setdefault(origin.file.source.path.name, []).append(origin.name)
        return [f"Copied {', '.join(each)} from {file}." for file, each in names.items()]

    def _copy(self, origin: Beside, name: str) -> None:
        if name in self._copied:
            return
        self._copied.add(name)
        source = origin.file.source
        for node in origin.file.makers[origin.name]:
            names = (origin.file.reads(node) | bound_by(node)) - {origin.name}
            new = {each: self._name_for(origin.file, each) for each in sorted(names)} | {origin.name: name}
            text = "".join(source.lines[first_line(node) - 1 : last_line(node)])
            changed = {old: each for old, each in new.items() if each != old}
            self.code[(rename(Source.of_text(source.path, text), changed) if changed else text).rstrip()] = None

    def _name_for(self, file: Outline, name: str) -> str:
        """Return what a neighbour's name is called here, and bring what it stands for."""
        found = [Beside(file, name)] if name in file.makers else self.origins.of_name(file, name)
        if not found:
            return name
        origin, stem = found[-1], "".join(filter(str.isalnum, file.source.path.stem))
        candidates = chain([name, f"{name}_{stem}"], (f"{name}_{stem}{number}" for number in count(2)))
        new = next(each for each in candidates if _is_same(self.meanings.setdefault(each, origin), origin))
        for each in found:
            if isinstance(each, Import):
                self.imports.append(each if new == each.binds else replace(each, alias=new))
        if isinstance(origin, Beside):
            self._copy(origin, new)
        return new


def _is_same(first: Origin | None, second: Origin) -> bool:
    if isinstance(first, Import) and isinstance(second, Import):
        return _target(first) == _target(second)
    return first == second


def _target(imported: Import) -> str:
    """Return what an import binds, so that `import torch.nn as nn` equals `from torch import nn`."""
    if imported.name:
        return f"{imported.module}.{imported.name}"
    return imported.module if imported.alias else imported.package
