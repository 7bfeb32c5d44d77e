"""What `add`, `sync` and `remove` share: show a plan as a diff, or carry it out."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from yoloinject.checkout.checkout import Checkout
from yoloinject.console import report, say, shown, warn
from yoloinject.plan.changes import Plan, unified_diff

COLOURS = {b"+": "green", b"-": "red", b"@": "cyan"}


def print_diff(lines: Iterable[bytes]) -> None:
    for line in lines:
        if sys.stdout.isatty():
            click.secho(line.decode(errors="replace").rstrip("\r\n"), fg=COLOURS.get(line[:1]))
        else:
            click.echo(line, nl=False)  # as bytes, so that the patch keeps each file's encoding and line ends


def carry_out(package: Path, make_plan: Callable[[Checkout], Plan], *, dry_run: bool, python: Path | None) -> Plan:
    """Plan, and then print or apply. With a `python`, also verify; a failure there ends the command."""
    if dry_run:
        plan = make_plan(Checkout(package))
        print_diff(unified_diff(plan.changes, package.parent))
        _remarks(plan)
        count = len(plan.changes)
        say(f"Dry run: {count} file{'s' * (count != 1)} would change." if count else "Nothing would change.")
        return plan

    # Imported here, so that a dry run does not pay for them.
    from yoloinject.plan.apply import apply, lock

    with lock(package):
        checkout = Checkout(package)
        plan = make_plan(checkout)
        if python and plan.records:  # with no changes too: the last run may have been killed before it verified
            _apply_and_verify(checkout, plan, python)
        else:
            apply(plan.changes)
            _report_files(plan)
    _remarks(plan)
    return plan


def _apply_and_verify(checkout: Checkout, plan: Plan, python: Path) -> None:
    from yoloinject.model.lookup import stock_model
    from yoloinject.plan.verify import apply_and_verify

    stock = stock_model(checkout)
    verdict = apply_and_verify(plan, checkout.package, python, stock.config if stock else None)
    if verdict.failures:
        for failure in verdict.failures[:5]:
            report("failed", failure, "red")
        say(
            "Verification failed" + (", so every file has been restored." if plan.changes else ". Nothing was changed.")
        )
        raise click.exceptions.Exit(1)
    _report_files(plan)
    if verdict.unproven:
        say(f"The checkout is wired, but not verified: {verdict.unproven}.")
    else:
        count = sum(len(record.classes) for record in plan.records)
        unchanged = f"{stock.name} is unchanged, and " if stock and plan.changes else ""
        report(
            "verified", f"{unchanged}{count} new {'class builds and runs' if count == 1 else 'classes build and run'}"
        )


def _report_files(plan: Plan) -> None:
    for change in plan.changes:
        report(change.verb, shown(change.path))


def _remarks(plan: Plan) -> None:
    for note in plan.notes:
        say(note)
    for warning in plan.warnings:
        warn(warning)
