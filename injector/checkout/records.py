"""The header of an injected file, which says what it holds.

Format 1 is a run of `# yoloinject.FIELD = JSON` lines. It must stay readable by every later release.
"""

import hashlib
import io
import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from yoloinject.catalogue.manifest import Manifest, RowClass, parse_manifest
from yoloinject.checkout.files import Files
from yoloinject.checkout.source import MAX_BYTES
from yoloinject.console import shown
from yoloinject.errors import Refusal

FORMAT = 1
STEM = "injected_"
CATALOGUE = "catalogue"
NOTICE = "# Added by yoloinject. Yours to edit, but keep the file, class and attribute names: checkpoints hold them.\n"
FIELD = re.compile(r"^# yoloinject\.(\w+) = (.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class Record:
    key: str
    path: Path
    prefix: str
    classes: tuple[RowClass, ...]  # under their names in this checkout, host variants included
    manifest: Manifest | None  # a user's own entry carries its manifest; a bundled one is looked up by key
    body: str
    before_edits: str | None = None  # the digest of the body as we wrote it, where the user has changed it since
    original: str = ""  # where the user's own file or folder was, seen from the package; older headers do not say

    @property
    def edited(self) -> bool:
        return self.before_edits is not None

    @property
    def digest(self) -> str:
        """Return the digest of the body as we wrote it."""
        return _digest(self.body) if self.before_edits is None else self.before_edits

    @property
    def source(self) -> str:
        """Return "catalogue", or the name of the user's own file or folder."""
        if not self.manifest:
            return CATALOGUE
        return self.manifest.own_file or f"{PurePosixPath(self.original).name or self.key}/"

    @property
    def imports(self) -> tuple[str, ...]:
        """Return the keys of the other injected files that this one imports."""
        keys = re.findall(rf"^[ \t]*from [\w.]*\.{STEM}(\w+) import ", self.body, re.MULTILINE)
        return tuple(dict.fromkeys(keys))

    @property
    def text(self) -> str:
        fields: list[tuple[str, object]] = [("format", FORMAT), ("prefix", self.prefix)]
        fields += [("original", self.original)] if self.original else []
        fields += [("class", _filled(msgspec.to_builtins(row))) for row in self.classes]
        fields += [("manifest", _filled(msgspec.to_builtins(self.manifest)))] if self.manifest else []
        fields += [("sha256", self.digest)]
        return NOTICE + "".join(f"# yoloinject.{name} = {json.dumps(value)}\n" for name, value in fields) + self.body


def read_record(path: Path, files: Files) -> Record | None:
    """Return the record in a file, or None if yoloinject did not write it."""
    if files.size(path) > MAX_BYTES:
        return None
    # Git or an editor may have changed the line ends.
    text = io.TextIOWrapper(io.BytesIO(files.read(path) or b""), encoding="utf-8-sig", errors="replace").read()
    if not (lines := FIELD.findall(text)):
        return None
    try:
        fields = {name: json.loads(value) for name, value in lines}
        if fields["format"] > FORMAT:
            raise Refusal(f"{shown(path)} was written by a later yoloinject (format {fields['format']})", "Upgrade it.")
        classes = [json.loads(value) for name, value in lines if name == "class"]
        manifest = parse_manifest(fields["manifest"], shown(path)) if "manifest" in fields else None
        rows: tuple[RowClass, ...] = ()  # a user's own loss has none
        if classes or not manifest:
            rows = parse_manifest({"title": "", "summary": "", "classes": classes}, shown(path)).classes
        body = FIELD.sub("", text).replace(NOTICE, "", 1).rstrip("\n") + "\n"
        before_edits = None if fields["sha256"] == _digest(body) else str(fields["sha256"])
        key, original = path.stem.removeprefix(STEM), str(fields.get("original", ""))
        return Record(key, path, str(fields["prefix"]), rows, manifest, body, before_edits, original)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise Refusal(f"{shown(path)}: its `# yoloinject.` header is damaged ({error})", "Undo that edit.") from error


def _digest(body: str) -> str:
    return hashlib.sha256(body.rstrip("\n").encode()).hexdigest()


def _filled(value: Any) -> Any:
    """Leave out the fields that are empty, as a manifest does."""
    if isinstance(value, dict):
        empty = {name for name, item in value.items() if item is None or item is False or item in ("", (), {})}
        return {name: _filled(item) for name, item in value.items() if name not in empty - {"title", "summary", "help"}}
    return [_filled(item) for item in value] if isinstance(value, tuple) else value
