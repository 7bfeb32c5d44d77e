import re
from pathlib import Path

import click

from yoloinject.catalogue.entries import Entry, find_entry, keys, load_folder
from yoloinject.catalogue.manifest import Slot
from yoloinject.checkout.checkout import Checkout
from yoloinject.commands import completion
from yoloinject.commands.injecting import carry_out
from yoloinject.commands.options import dry_run_option, package_to_edit, python_option, target_option, verify_option
from yoloinject.console import say, shown
from yoloinject.errors import Refusal
from yoloinject.plan.adding import plan_add
from yoloinject.plan.changes import Plan

OWN_SLOTS = ("layer", "unit", "conv", "down", "block", "up", "concat", "sum")


@click.command("add")
@click.argument(
    "words", metavar="KEY|FILE|FOLDER...", nargs=-1, required=True, shell_complete=completion.catalogue_keys
)
@target_option
@dry_run_option
@verify_option
@click.option("--prefix", help="Put this before each class's name, where the checkout already uses the name.")
@click.option("--class", "class_name", metavar="NAME", help="For your own file: the class that yamls are to name.")
@click.option("--slot", type=click.Choice(OWN_SLOTS, case_sensitive=False), help="For your own file: how it is called.")
@python_option
def command(
    words: tuple[str, ...],
    target: Path | None,
    dry_run: bool,
    no_verify: bool,
    prefix: str | None,
    class_name: str | None,
    slot: Slot | None,
    python: Path,
) -> None:
    """Inject modules into a checkout, then build and run them.

    Give keys from `yoloinject list`, a Python file of your own, or a folder made by `yoloinject new`.
    If the injection breaks anything, every file is restored.

    \b
    Examples:
      yoloinject add cot sa --dry-run
      yoloinject add ./my_block.py --target ./ultralytics
    """
    if prefix and not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,30}", prefix):
        raise Refusal(f"--prefix {prefix!r} cannot start a class's name", "Use letters and digits, as in --prefix My.")
    if (class_name or slot) and sum(word.lower().endswith(".py") for word in words) != 1:
        raise Refusal("--class and --slot describe one .py file of your own", "Add that file by itself.")
    package = package_to_edit(target)
    words = tuple(part for word in words for part in ([word] if Path(word).exists() else word.split(",")) if part)

    def make_plan(checkout: Checkout) -> Plan:
        entries: dict[str, Entry] = {}
        for word in words:
            entry = _entry(word, checkout, python, class_name, slot)
            if entries.setdefault(entry.key, entry) != entry:
                raise Refusal(f"two of these modules have the key {entry.key}", "Rename one of the files.")
        if not entries:
            raise Refusal("name the modules to add", "`yoloinject list` shows them.")
        return plan_add(checkout, list(entries.values()), prefix)

    plan = carry_out(package, make_plan, dry_run=dry_run, python=None if no_verify else python)
    if not dry_run:
        _say_what_next(plan, Checkout(package), python)


def _entry(word: str, checkout: Checkout, python: Path, class_name: str | None, slot: Slot | None) -> Entry:
    path = Path(word)
    is_folder = path.name != word or (word.lower() not in keys() and (path / "manifest.toml").is_file())
    if not word.lower().endswith(".py") and not is_folder:
        return find_entry(word)

    from yoloinject.user_modules.entry import check_imports, entry_from_file, entry_from_folder

    if word.lower().endswith(".py"):
        entry, inferred = entry_from_file(path, checkout, class_name, slot)
        say(inferred)
    else:
        entry = entry_from_folder(load_folder(path.resolve()))
    check_imports(entry, checkout, python)
    return entry


def _say_what_next(plan: Plan, checkout: Checkout, python: Path) -> None:
    from yoloinject.commands.advice import explain_copy, our_command
    from yoloinject.model.lookup import stock_model

    if not plan.changes:
        say(f"Nothing to do: {', '.join(record.key for record in plan.records)} already in {shown(checkout.package)}.")
    explain_copy(checkout.package, python)
    stock = stock_model(checkout, holding=plan.records[0].classes[0].parent)
    module = ["--module", plan.records[0].key] if len(checkout.records) > 1 else []
    say(f"\nNext: {our_command('yaml', checkout.package, python, '--base', stock.name if stock else 'PATH', *module)}")
