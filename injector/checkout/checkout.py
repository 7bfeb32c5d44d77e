"""Plain facts about one checkout, each read once and only when asked for."""

import ast
import re
from collections.abc import Sequence
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from yoloinject.catalogue.entries import find_entry, is_bundled
from yoloinject.catalogue.manifest import KEY, Manifest, RowClass
from yoloinject.catalogue.spelling import correction
from yoloinject.checkout.criterion import Criterion, files_holding, find_criterion
from yoloinject.checkout.files import Change, Files
from yoloinject.checkout.names import Names
from yoloinject.checkout.parser import Parser
from yoloinject.checkout.records import STEM, Record, read_record
from yoloinject.checkout.source import Source
from yoloinject.checkout.traces import Trace, find_traces
from yoloinject.console import shown
from yoloinject.errors import Refusal


class Checkout:
    def __init__(self, package: Path, files: Files | None = None) -> None:
        self.package = package
        self.files = files or Files()
        self.names = Names(package, self.files)
        # The oldest releases keep every block in one nn/modules.py.
        self.single_file = not (package / "nn" / "modules" / "__init__.py").is_file()
        self.folder = package / "nn" if self.single_file else package / "nn" / "modules"

    def with_changes(self, changes: Sequence[Change]) -> "Checkout":
        """Return the checkout as these changes would leave it. Nothing is written."""
        if not changes:
            return self
        planned = Checkout(self.package, Files(self.files.planned | {each.path: each.after for each in changes}))
        planned.names.reuse(self.names)
        return planned

    @property
    def planned_text(self) -> dict[str, str]:
        """Return the files that differ from the disk's, as a probe takes them."""
        return {str(path): decode_source(data) for path, data in self.files.planned.items() if data}

    def source(self, path: str) -> Source:
        """Return any Python file, by its path in the package."""
        file = self.package / path
        if not self.files.exists(file):
            raise Refusal(f"{shown(file)} is missing, so this checkout is incomplete", "Restore the file.")
        return self.names.open(file)

    @cached_property
    def block(self) -> Source:
        """Return the file that defines the host blocks."""
        return self.source("nn/modules.py" if self.single_file else "nn/modules/block.py")

    @cached_property
    def exports(self) -> Source:
        """Return the file that `nn.modules` names. In the oldest layout it is `block`."""
        return self.block if self.single_file else self.source("nn/modules/__init__.py")

    @cached_property
    def tasks(self) -> Source:
        return self.source("nn/tasks.py")

    @property
    def wired_files(self) -> list[Source]:
        """Return the files that pass a new class on to the parser, each before the one that imports from it."""
        return list(dict.fromkeys([self.block, self.exports, self.tasks]))

    @property
    def noted_files(self) -> list[Source]:
        """Return the files that may say which modules they were edited for."""
        return [*self.wired_files, *files_holding(self, b"# yoloinject: ")]

    def imports(self, source: Source, module: Source) -> list[ast.ImportFrom]:
        """Return a file's unconditional imports from another."""
        imports = (node for node in source.tree.body if isinstance(node, ast.ImportFrom))
        return [node for node in imports if self.names.module_path(source.path, node) == module.path]

    @cached_property
    def parser(self) -> Parser:
        return Parser(self.names, self.tasks)

    @cached_property
    def criterion(self) -> Criterion:
        return find_criterion(self)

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
        """Return the injected files by key, those too that an upgrade has left in the other layout's folder."""
        other = self.folder / "modules" if self.single_file else self.folder.parent
        paths = [path for folder in (other, self.folder) for path in self.files.matching(folder, f"{STEM}*.py")]
        # A spare copy is the user's, and no module: `injected_se - Copy.py`, or `injected_se_old.py`.
        records = (read_record(path, self.files) for path in paths if KEY.fullmatch(path.stem.removeprefix(STEM)))
        return {record.key: record for record in records if record and self._is_a_module(record)}

    def _is_a_module(self, record: Record) -> bool:
        return bool(record.manifest) or is_bundled(record.key) or record.key in self.reexports

    @cached_property
    def reexports(self) -> dict[str, ast.ImportFrom]:
        """Return the statements with which `block` takes names from injected files, by key."""
        imports = (node for node in self.block.tree.body if isinstance(node, ast.ImportFrom) and node.level == 1)
        return {
            node.module.removeprefix(STEM): node for node in imports if node.module and node.module.startswith(STEM)
        }

    @cached_property
    def traces(self) -> dict[str, Trace]:
        """Return each module of which anything is left, by key."""
        return find_traces(self)

    @property
    def injected_keys(self) -> list[str]:
        return list(self.traces)

    def injected_key(self, word: str) -> str:
        if word.lower() in self.injected_keys:
            return word.lower()
        present = f"It has {', '.join(self.injected_keys)}." if self.injected_keys else "It has none."
        hint = correction(word, self.injected_keys) or present
        raise Refusal(f"no module {word!r} is injected in {shown(self.package)}", hint)

    def manifest(self, key: str) -> Manifest:
        record = self.records.get(key)
        return record.manifest if record and record.manifest else find_entry(key).manifest

    @cached_property
    def injected_classes(self) -> dict[str, tuple[Record, RowClass]]:
        return {row.name: (record, row) for record in self.records.values() for row in record.classes}

    def lineage(self, name: str) -> list[str]:
        """Return a yaml's name for a class, and then the names of its ancestors."""
        return list(dict.fromkeys([name, *(node.name for _, node in self.names.lineage(self.tasks, name))]))
