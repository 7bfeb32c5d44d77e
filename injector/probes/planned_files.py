"""Import the checkout as a plan would leave it, while the files on disk stay as they are."""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import sys
from pathlib import Path
from types import CodeType, ModuleType
from typing import Mapping, Sequence


def import_instead(planned: Mapping[str, str]) -> None:
    """`planned` gives the new text of each file, by its path."""
    sys.meta_path.insert(0, _Finder({Path(path): text for path, text in planned.items()}))


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self, planned: dict[Path, str]) -> None:
        self.planned = {path.resolve(): text for path, text in planned.items()}
        self.names = {path.parent.name if path.stem == "__init__" else path.stem for path in planned}

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        name = fullname.rpartition(".")[2]
        if name not in self.names:
            return None
        for folder in sys.path if path is None else path:
            for file in (Path(folder, name, "__init__.py"), Path(folder, f"{name}.py")):
                text = self.planned.get(file.resolve())
                if text is not None:
                    loader = _Loader(fullname, str(file), text)
                    return importlib.util.spec_from_file_location(fullname, file, loader=loader)
        return None


class _Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, fullname: str, path: str, text: str) -> None:
        super().__init__(fullname, path)
        self.text = text
        # inspect and torch.jit read source through linecache. An entry with no time is never refreshed from disk.
        linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.text, self.path, "exec", dont_inherit=True)  # never the byte code of the old text
