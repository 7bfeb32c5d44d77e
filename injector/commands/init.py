from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.commands.advice import explain_copy, in_notebook, notebook_advice, our_command, pip_command
from yoloinject.commands.options import python_option, verify_option
from yoloinject.commands.printing import report, say
from yoloinject.console import shown
from yoloinject.errors import Refusal


@click.command("init")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option("--upgrade", is_flag=True, help="Replace the copy with the installed release, and add its modules again.")
@click.option(
    "--force", is_flag=True, help="With --upgrade: replace a copy that you have edited, and keep it as a zip."
)
@verify_option
@python_option
def command(folder: Path | None, upgrade: bool, force: bool, no_verify: bool, python: Path) -> None:
    """Copy the installed ultralytics into DIR (default: ./ultralytics), as a checkout of your own.

    This is for people with no clone. The copy is yours to edit, and `pip install -e` accepts it.
    """
    if upgrade:
        _upgrade(Project(folder, python=python), force, verify=not no_verify)
        return
    if force or no_verify:
        raise Refusal("--force and --no-verify go with --upgrade", "Add that, or leave them out.")
    project = Project.init(
        folder or "ultralytics", python=python, progress=lambda step: report(step.verb, step.subject)
    )
    if in_notebook():
        say(notebook_advice(project.package))
    else:
        say(f"To make your Python import it from any folder: {pip_command(project.package, python)}")
    say(f"\nNext: {our_command('add', project.package, python, 'cot', '--dry-run')}")


def _upgrade(project: Project, force: bool, *, verify: bool) -> None:
    from yoloinject.commands.injecting import print_injection, reporting_failures

    if project.is_fallback:
        raise Refusal("there is no checkout in or above this folder", "Name its folder: yoloinject init --upgrade DIR")
    with reporting_failures():
        done = project.upgrade(force=force, verify=verify)
    report("upgrade", f"{shown(project.package)}, from {done.old_version} to {done.new_version}")
    if done.backup:
        report("create", f"{shown(done.backup)}, the old copy")
    print_injection(done.wiring)
    explain_copy(project.package, project.python)  # `pip install -U` has undone any `pip install -e`
