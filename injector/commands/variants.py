"""What `yaml` and `apply` share: how they print a variant."""

from pathlib import Path

from yoloinject.commands.advice import our_command, train_command
from yoloinject.commands.printing import report, say, warn
from yoloinject.model.heads import SAMPLE_DATA
from yoloinject.model.spelling import row_text
from yoloinject.variants.write import WrittenVariant


def describe(variant: WrittenVariant) -> None:
    for row in variant.changes:
        line = f"row {row.index:<3}{row_text(row)}"
        if row.origin:
            report("replace", f"{line}  (was {row.origin.module})")
        else:
            report("insert", line)
    if variant.loss:
        report("loss", variant.loss)
    for note in variant.notes:
        say(note)
    for warning in variant.warnings:
        warn(warning)


def say_what_was_written(variant: WrittenVariant, package: Path, python: Path) -> None:
    """Name the file, and the commands that come next."""
    report(str(variant.verb), variant.file)
    if variant.file != variant.path:
        say(f"This ultralytics finds the file only without its scale letter. Still call it {variant.path} in commands.")
    why = " (rows have moved, so ultralytics' own loading would lose most of them)" if variant.rows_moved else ""
    backbone = ["--backbone", "BACKBONE.pth"] if variant.has_own_backbone else ["--backbone"]
    sources = (*(backbone if variant.backbone else []), "--from", variant.pretrained or "PRETRAINED.pt")
    files = (variant.path, *sources, "-o", variant.path.with_suffix(".pt"))
    say(f"\nTo start from pretrained weights{why}:\n  {our_command('weights', package, python, *files)}")

    settings = (f"data={SAMPLE_DATA[variant.task]}", *variant.fair.settings)
    train = train_command(package, python, variant.task, f"model={variant.path}", *settings)
    say(f"To train it from scratch, with your own data in place of the sample:\n  {train}")
    if variant.fair.settings:
        baseline = train_command(package, python, variant.task, f"model={variant.baseline}", *settings)
        say(f"{variant.fair.reason}\n  {baseline}")
