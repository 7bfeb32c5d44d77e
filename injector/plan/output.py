"""Write the file that a command makes, and never lose a different one unasked."""

from pathlib import Path

from yoloinject.checkout.files import Change
from yoloinject.errors import Refusal
from yoloinject.plan.apply import apply


def ensure_folder(output: Path) -> None:
    if not output.parent.is_dir():
        raise Refusal(f"there is no folder {output.parent}", "Create it, or choose another -o.")


def write_output(output: Path, data: bytes, *, force: bool) -> str:
    """Return the word for what was done."""
    verb, changes = plan_output(output, data, force=force)
    apply(changes)
    return verb


def plan_output(output: Path, data: bytes, *, force: bool) -> tuple[str, list[Change]]:
    ensure_folder(output)
    before = output.read_bytes() if output.exists() else None
    if before == data:
        return "identical", []
    if before is not None and not force:
        raise Refusal(f"{output} exists and is different", "Choose another name with -o, or overwrite it with --force.")
    return "create" if before is None else "overwrite", [Change(output, before, data)]
