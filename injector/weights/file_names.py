"""Refuse a source that is not there, and an output that ultralytics would not load as it is meant."""

import re
from collections.abc import Iterable
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.files import Change
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.model.file_names import Loader
from yoloinject.model.lookup import Model
from yoloinject.plan.apply import ensure_writable
from yoloinject.plan.output import ensure_folder
from yoloinject.variants.naming import ensure_same_kind

STOCK_NAME = re.compile(r"(yolo|rtdetr)[\w-]+\.pt")
# For these, ultralytics opens or downloads its own yolov5nu.pt, unless the path has a letter u somewhere.
LACKS_ITS_U = re.compile(r"(yolov5[nsmlx]6?|yolov3(-tiny|-spp)?)\.pt")


def check_source(checkout: Checkout, source: Path, python: Path) -> None:
    if source.suffix.lower() != ".pt":
        raise Refusal(f"--from {source} is not a checkpoint", "Give a .pt file, such as yolo11n.pt.")
    ensure_checkpoint_exists(checkout, source, python, "Check the path.")


def ensure_checkpoint_exists(checkout: Checkout, source: Path, python: Path, cure: str) -> None:
    """`cure` is for a file that ultralytics does not publish."""
    if source.is_file():
        return
    if not STOCK_NAME.fullmatch(str(source)):
        raise Refusal(f"there is no file {shown(source)}", cure)
    name = LACKS_ITS_U.sub(r"\1u.pt", source.name)
    script = f"from {checkout.package.name} import YOLO; import sys; YOLO(sys.argv[1])"
    fetch = command_line("yoloinject", "run", "--target", shown(checkout.package), python, "-c", script, name)
    raise Refusal(
        f"there is no file {source}", f"yoloinject does not download it. ultralytics fetches {name} with: {fetch}"
    )


def check_output(checkout: Checkout, model: Model, sources: Iterable[Path], output: Path) -> None:
    if output.exists() and any(source.exists() and output.samefile(source) for source in sources):
        raise Refusal(f"{output} is the source, which is never overwritten", "Choose another name with -o.")
    if output.suffix != ".pt" or output.is_dir():
        raise Refusal(f"ultralytics would not take {output} for a checkpoint", "Give -o a file that ends in .pt.")
    _ensure_name_is_kept(output)
    ensure_folder(output)
    ensure_same_kind(Loader(checkout), model, output, f"Try -o {model.name}.pt.")
    ensure_writable([Change(output, None, b"")])


def _ensure_name_is_kept(output: Path) -> None:
    """ultralytics rewrites a checkpoint's path before it opens it."""
    if LACKS_ITS_U.search(output.name) and "u" not in output.name:
        other = LACKS_ITS_U.sub(r"\1u.pt", output.name)
        raise Refusal(
            f"ultralytics would open {other} in place of {output.name}",
            f"Choose another name, such as -o {output.with_stem(f'{output.stem}-start')}.",
        )
    if found := re.search(r"['?]|%3[fF]|^\s", shown(output)):
        raise Refusal(
            f"ultralytics cannot open {shown(output)}, because of the {found[0]!r} in its path",
            "Give -o a path without it.",
        )
