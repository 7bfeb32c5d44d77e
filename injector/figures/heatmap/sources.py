"""The images that --source names."""

import glob
from collections.abc import Sequence
from pathlib import Path

from yoloinject.console import shown
from yoloinject.errors import Refusal

# Those of any release. One that the checkout cannot read is skipped like a damaged file.
SUFFIXES = {f".{name}" for name in "avif bmp dng heic heif jp2 jpeg jpg mpo pfm png tif tiff webp".split()}  # noqa: SIM905


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def find_images(words: Sequence[str]) -> list[Path]:
    """Return the images of some files, folders and patterns, each only once."""
    if not words:
        raise Refusal("no image is given", "Give --source an image, a folder or a pattern.")
    return list(dict.fromkeys(path.absolute() for word in words for path in _named_by(word)))


def _named_by(word: str) -> list[Path]:
    path = Path(word).expanduser()
    if path.is_file():
        if not is_image(path):
            raise Refusal(f"{word} is not an image", "Give --source an image such as a .jpg, a folder or a pattern.")
        return [path]
    is_folder = bool(word) and path.is_dir()
    if not is_folder and glob.escape(word) == word:
        raise Refusal(f"there is no file or folder {word}", "Check --source.")
    found = path.iterdir() if is_folder else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    if images := sorted(each for each in found if is_image(each) and not each.is_dir()):
        return images
    if is_folder and (deeper := next(filter(is_image, sorted(path.rglob("*"))), None)):
        raise Refusal(f"the folder {word} has no image", f"Give the folder that has them: {shown(deeper.parent)}.")
    raise Refusal(f"there is no image in {word}", "Check --source.")
