"""The header of an injected file, which is the checkout's only record of what was injected.

Format 1 is a run of `# yoloinject.FIELD = JSON` lines. It must stay readable by every later release.
"""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from yoloinject.catalogue.manifest import Manifest, RowClass, parse_manifest
from yoloinject.checkout.source import MAX_BYTES
from yoloinject.console import shown
from yoloinject.errors import Refusal

FORMAT = 1
STEM = "injected_"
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
    edited: bool = False

    @property
    def text(self) -> str:
        fields: list[tuple[str, object]] = [("format", FORMAT), ("prefix", self.prefix)]
        fields += [("class", _filled(asdict(row))) for row in self.classes]
        fields += [("manifest", _filled(asdict(self.manifest)))] if self.manifest else []
        fields += [("sha256", _digest(self.body))]
        return NOTICE + "".join(f"# yoloinject.{name} = {json.dumps(value)}\n" for name, value in fields) + self.body


def read_record(path: Path) -> Record | None:
    """Return the record in a file, or None if yoloinject did not write it."""
    if path.stat().st_size > MAX_BYTES:
        return None
    text = path.read_text(encoding="utf-8-sig", errors="replace")  # git or an editor may have changed the line ends
    if not (lines := FIELD.findall(text)):
        return None
    try:
        fields = {name: json.loads(value) for name, value in lines}
        if fields["format"] > FORMAT:
            raise Refusal(f"{shown(path)} was written by a later yoloinject (format {fields['format']})", "Upgrade it.")
        classes = [json.loads(value) for name, value in lines if name == "class"]
        rows = parse_manifest({"title": "", "summary": "", "classes": classes}, shown(path)).classes
        manifest = parse_manifest(fields["manifest"], shown(path)) if "manifest" in fields else None
        body = FIELD.sub("", text).replace(NOTICE, "", 1).rstrip("\n") + "\n"
        edited = fields["sha256"] != _digest(body)
        return Record(path.stem.removeprefix(STEM), path, str(fields["prefix"]), rows, manifest, body, edited)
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
