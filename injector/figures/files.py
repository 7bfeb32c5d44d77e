"""Write a picture. It replaces only one of the same kind that yoloinject wrote, and that nobody has edited since."""

import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.output import ensure_folder, write_output

Kind = Literal["diagram", "heatmap"]
KINDS: tuple[Kind, ...] = ("diagram", "heatmap")
PNG_START, PNG_END = b"\x89PNG", b"\0\0\0\0IEND\xaeB`\x82"
TAIL = 100  # the checksum lies within so many bytes of a picture's end


def picture_format(output: Path, formats: Sequence[str], kind: Kind) -> str:
    """Return the format that a file's name asks for, such as `png`. Call it before the work, to refuse early."""
    form = output.suffix.lower().removeprefix(".")
    if form not in formats:
        endings = " or ".join(f".{each}" for each in formats)
        raise Refusal(f"{shown(output)} does not end in {endings}", f"Give -o a name such as figure.{formats[0]}.")
    ensure_replaceable(output, kind)
    return form


def write_picture(output: Path, data: bytes, kind: Kind) -> str:
    """Return the word for what was done: create, overwrite or identical."""
    ensure_replaceable(output, kind)
    return write_output(output, _with_checksum(data, kind), force=True)


def ensure_replaceable(output: Path, kind: Kind) -> None:
    ensure_folder(output)
    if output.exists() and (found := picture_kind(output)) != kind:
        reason = f"is a {found}, not a {kind}" if found else "has been edited or is not from yoloinject"
        raise Refusal(f"{shown(output)} exists, and it {reason}", "Choose another name with -o, or delete that file.")


def picture_kind(path: Path) -> Kind | None:
    """Return None unless the file is a picture that yoloinject wrote, and that nobody has edited."""
    try:
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - TAIL, 0))
            if b"yoloinject" not in file.read():  # saves reading each image of a data set
                return None
        data = path.read_bytes()
    except OSError:  # a folder, or a file that is missing or locked
        return None
    body, end = _split(data)
    for kind in KINDS:
        if _with_checksum(body[: -len(_checksum(data, kind))] + end, kind) == data:
            return kind
    return None


def _with_checksum(data: bytes, kind: Kind) -> bytes:
    body, end = _split(data)
    return body + _checksum(data, kind) + end


def _split(data: bytes) -> tuple[bytes, bytes]:
    """Return what comes before the checksum, and what must come after it."""
    return (data.removesuffix(PNG_END), PNG_END) if data.startswith(PNG_START) else (data, b"")


def _checksum(data: bytes, kind: Kind) -> bytes:
    """Return a comment in the picture's own format. Its length depends only on that format and the kind."""
    text = f"yoloinject {kind} {hashlib.sha256(data).hexdigest()[:16]}".encode()
    if data.startswith(PNG_START):
        content = b"Comment\0" + text
        return len(content).to_bytes(4, "big") + b"tEXt" + content + zlib.crc32(b"tEXt" + content).to_bytes(4, "big")
    return b"% " + text + b"\n" if data.startswith(b"%PDF") else b"<!-- " + text + b" -->\n"
