"""Plain facts about one checkout, each read once and only when asked for."""

import ast
import re
from functools import cached_property
from pathlib import Path

from yoloinject.catalogue.entries import find_entry
from yoloinject.catalogue.manifest import Manifest, RowClass
from yoloinject.checkout.names import Names
from yoloinject.checkout.parser import Parser
from yoloinject.checkout.records import STEM, Record, read_record
from yoloinject.checkout.source import Source
from yoloinject.console import shown
from yoloinject.errors import Refusal, did_you_mean


class Checkout:
    def __init__(self, package: Path) -> None:
        self.package = package
        self.names = Names(package)
        # The oldest releases keep every block in one nn/modules.py.
        self.single_file = not (package / "nn" / "modules" / "__init__.py").is_file()
        self.folder = package / "nn" if self.single_file else package / "nn" / "modules"

    @cached_property
    def _files(self) -> list[Source]:
        paths = ["modules.py"] if self.single_file else ["modules/block.py", "modules/__init__.py"]
        files = [self.package / "nn" / path for path in (*paths, "tasks.py")]
        for file in files:
            if not file.is_file():
                raise Refusal(f"{shown(file)} is missing, so this checkout is incomplete", "Restore the file.")
        return [self.names.open(file) for file in files]

    @property
    def block(self) -> Source:
        """Return the file that defines the host blocks."""
        return self._files[0]

    @property
    def exports(self) -> Source:
        """Return the file that `nn.modules` names. In the oldest layout it is `block`."""
        return self._files[-2]

    @property
    def tasks(self) -> Source:
        return self._files[-1]

    @property
    def wired_files(self) -> list[Source]:
        """Return the files that an injection edits, each before those that import from it."""
        return list(self._files)

    @cached_property
    def parser(self) -> Parser:
        return Parser(self.names, self.tasks)

    @cached_property
    def version(self) -> str:
        """Return what the checkout calls its version. It predicts nothing, and serves only messages."""
        path = self.package / "__init__.py"
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        found = re.search(r"""__version__\s*=\s*["']([^"']+)""", text)
        return found[1] if found else "of unknown version"

    def injected_path(self, key: str) -> Path:
        return self.folder / f"{STEM}{key}.py"

    @cached_property
    def records(self) -> dict[str, Record]:
        records = (read_record(path) for path in sorted(self.folder.glob(f"{STEM}*.py")) if path.is_file())
        return {record.key: record for record in records if record}

    @cached_property
    def reexports(self) -> dict[str, ast.ImportFrom]:
        """Return the statements with which `block` takes names from injected files, by key."""
        imports = (node for node in self.block.tree.body if isinstance(node, ast.ImportFrom) and node.level == 1)
        return {
            node.module.removeprefix(STEM): node for node in imports if node.module and node.module.startswith(STEM)
        }

    @property
    def injected_keys(self) -> list[str]:
        """Return the keys of the injected modules, those whose file has been deleted too."""
        deleted = (key for key in self.reexports if not self.injected_path(key).exists())
        return sorted({*self.records, *deleted})

    def injected_key(self, word: str) -> str:
        if word.lower() in self.injected_keys:
            return word.lower()
        present = f"It has {', '.join(self.injected_keys)}." if self.injected_keys else "It has none."
        hint = did_you_mean(word, self.injected_keys) or f" {present}"
        raise Refusal(f"no module {word!r} is injected in {shown(self.package)}", hint)

    def manifest(self, key: str) -> Manifest:
        return self.records[key].manifest or find_entry(key).manifest

    @cached_property
    def injected_classes(self) -> dict[str, tuple[Record, RowClass]]:
        return {row.name: (record, row) for record in self.records.values() for row in record.classes}

    def lineage(self, name: str) -> list[str]:
        """Return a yaml's name for a class, and then the names of its ancestors."""
        return list(dict.fromkeys([name, *(node.name for _, node in self.names.lineage(self.tasks, name))]))
