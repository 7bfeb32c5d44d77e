from pathlib import Path

import click

from yoloinject.api.injecting import Injection, separate_words
from yoloinject.api.project import Project
from yoloinject.checkout.checkout import Checkout
from yoloinject.commands import completion
from yoloinject.commands.injecting import print_injection, reporting_failures, say_what_was_read
from yoloinject.commands.options import dry_run_option, python_option, target_option, verify_option
from yoloinject.commands.printing import say
from yoloinject.console import shown
from yoloinject.slots import all_slots, makes_rows
from yoloinject.slots._own_loss import loss_functions
from yoloinject.user_modules.words import is_stored_model

OWN_SLOTS = [slot.name for slot in all_slots() if slot.suits_own_files]


@click.command("add")
@click.argument(
    "words", metavar="KEY|FILE|FOLDER|MODEL...", nargs=-1, required=True, shell_complete=completion.catalogue_keys
)
@target_option
@dry_run_option
@verify_option
@click.option("--prefix", help="Put this before each class's name, where the checkout already uses the name.")
@click.option("--class", "class_name", metavar="NAME", help="For your own file: the class that yamls are to name.")
@click.option("--slot", type=click.Choice(OWN_SLOTS, case_sensitive=False), help="For your own file: the kind of part.")
@click.option("--key", help="For your own file: its key.  [default: the file's name; my_NAME if the catalogue has it]")
@click.option(
    "--set", "settings", metavar="NAME=VALUE", multiple=True, help="For your own file: a new default for a parameter."
)
@python_option
def command(
    words: tuple[str, ...],
    target: Path | None,
    dry_run: bool,
    no_verify: bool,
    prefix: str | None,
    class_name: str | None,
    slot: str | None,
    key: str | None,
    settings: tuple[str, ...],
    python: Path,
) -> None:
    """Inject modules into a checkout, then build and run them.

    Give keys from `yoloinject list`, a Python file of your own, or a folder made by `yoloinject new`.
    Or give a checkpoint or a model yaml, to inject what that needs.
    Nothing is written until the result has been built and run.

    \b
    Examples:
      yoloinject add cot sa --dry-run
      yoloinject add ./my_block.py --target ./ultralytics
      yoloinject add best.pt
    """
    project = Project(target, python=python, progress=say_what_was_read)
    with reporting_failures():
        done = project.add(
            *words,
            dry_run=dry_run,
            verify=not no_verify,
            prefix=prefix,
            class_name=class_name,
            slot=slot,
            key=key,
            set=settings,
        )
    print_injection(done)
    named = separate_words(words)
    if done.written and (models := [word for word in named if is_stored_model(word)]):
        _say_what_loads(done, models, python)
    elif done.written:
        _say_what_next(done, named[0], python)


def _say_what_loads(done: Injection, models: list[str], python: Path) -> None:
    from yoloinject.commands.advice import explain_copy_once

    say(f"{shown(done.package)} {'now' if done.changes else 'already'} has all the modules of {' and '.join(models)}.")
    explain_copy_once(done, python)


def _say_what_next(done: Injection, first_word: str, python: Path) -> None:
    from yoloinject.commands.advice import explain_copy_once, our_command
    from yoloinject.model.lookup import stock_model
    from yoloinject.variants.fusions import fits_no_concat

    checkout, key = Checkout(done.package), done.keys[0]
    if not done.changes and key not in checkout.records:
        say(f"Nothing to do: {key} has no code of its own.")
    elif not done.changes:
        say(f"Nothing to do: {shown(done.package)} already has {', '.join(done.keys)}.")
    explain_copy_once(done, python)
    manifest = checkout.manifest(key)
    if key == "pick" and not checkout.records[key].manifest:
        say(f"\n{manifest.advice[0]}")
    elif manifest.group == "fusion" and fits_no_concat(manifest.classes[0]):
        say(f"\nA Concat has two inputs, so name {manifest.classes[0].name} in a neck of your own.")
        say("Next: yoloinject new my_neck --slot neck")
    else:
        options = _yaml_options(checkout, key, first_word)
        if "--base" not in options:
            stock = stock_model(checkout, holding=manifest.classes[0].parent if manifest.classes else "")
            options = ["--base", stock.name if stock else "PATH", *options]
        say(f"\nNext: {our_command('yaml', done.package, python, *options)}")


def _yaml_options(checkout: Checkout, key: str, first_word: str) -> list[str]:
    """Return the options with which `yaml` puts this module to use."""
    from yoloinject.model.backbone_faults import options_for
    from yoloinject.variants.own_classes import first_options
    from yoloinject.variants.own_heads import first_use, own_heads

    manifest, record = checkout.manifest(key), checkout.records.get(key)
    if record and own_heads(record) and not manifest.head:
        return first_use(checkout, record)
    if manifest.group in ("neck", "head"):
        return [f"--{manifest.group}", key]
    if manifest.classes and manifest.classes[0].models:
        return ["--backbone", key, *(options_for(manifest.classes[0].strides) or [])]
    if manifest.group == "backbone":
        return ["--backbone", "resnet18"]
    if functions := list(loss_functions(manifest)):
        return ["--loss", key if len(functions) == 1 else f"{key}.{functions[0]}"]
    if not makes_rows(manifest):
        return ["--loss", "wiou" if first_word.lower() == key else first_word]
    options = first_options(checkout, key)
    return options if "--module" in options or list(checkout.records) == [key] else ["--module", key, *options]
