"""Write a picture. It replaces only one that yoloinject wrote, and that nobody has edited since."""

import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path

from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.output import ensure_folder, write_output

PNG_START, PNG_END = b"\x89PNG", b"\0\0\0\0IEND\xaeB`\x82"


def picture_format(output: Path, formats: Sequence[str]) -> str:
    """Return the format that a file's name asks for, such as `png`. Call it before the work, to refuse early."""
    form = output.suffix.lower().removeprefix(".")
    if form not in formats:
        endings = " or ".join(f".{each}" for each in formats)
        raise Refusal(f"{shown(output)} does not end in {endings}", f"Give -o a name such as figure.{formats[0]}.")
    ensure_replaceable(output)
    return form


def write_picture(output: Path, data: bytes) -> str:
    """Return the word for what was done: create, overwrite or identical."""
    ensure_replaceable(output)
    return write_output(output, _with_checksum(data), force=True)


def ensure_replaceable(output: Path) -> None:
    ensure_folder(output)
    if output.exists() and not is_our_picture(output):
        raise Refusal(
            f"{shown(output)} exists, and it has been edited or is not from yoloinject",
            "Choose another name with -o, or delete that file.",
        )


def is_our_picture(path: Path) -> bool:
    if not path.is_file():
        return False
    data = path.read_bytes()
    body, end = _split(data)
    return _with_checksum(body[: -len(_checksum(data))] + end) == data


def _with_checksum(data: bytes) -> bytes:
    body, end = _split(data)
    return body + _checksum(data) + end


def _split(data: bytes) -> tuple[bytes, bytes]:
    """Return what comes before the checksum, and what must come after it."""
    return (data.removesuffix(PNG_END), PNG_END) if data.startswith(PNG_START) else (data, b"")


def _checksum(data: bytes) -> bytes:
    """Return a comment in the picture's own format. Its length depends only on that format."""
    text = b"yoloinject " + hashlib.sha256(data).hexdigest()[:16].encode()
    if data.startswith(PNG_START):
        content = b"Comment\0" + text
        return len(content).to_bytes(4, "big") + b"tEXt" + content + zlib.crc32(b"tEXt" + content).to_bytes(4, "big")
    return b"% " + text + b"\n" if data.startswith(b"%PDF") else b"<!-- " + text + b" -->\n"
