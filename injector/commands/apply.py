from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.commands.advice import explain_copy_once, our_command
from yoloinject.commands.injecting import print_diff, print_injection, reporting_failures, say_what_was_read
from yoloinject.commands.options import dry_run_option, python_option, target_option, verify_option
from yoloinject.commands.printing import report, say
from yoloinject.commands.variants import describe, say_what_was_written
from yoloinject.model.heads import SAMPLE_DATA
from yoloinject.recipes.reading import is_recipe


@click.command("apply")
@click.argument("recipe", type=click.Path(path_type=Path))
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="The yaml to write.  [default: BASE-RECIPE.yaml, here]"
)
@click.option("--force", is_flag=True, help="Overwrite a different yaml.")
@dry_run_option
@verify_option
@target_option
@python_option
def command(
    recipe: Path, output: Path | None, force: bool, dry_run: bool, no_verify: bool, target: Path | None, python: Path
) -> None:
    """Build a whole paper's model from a recipe: inject what it needs, and write the yaml.

    Nothing is written unless all of it works. A step's keys are the long options of `yoloinject yaml`.

    \b
    Example, with this in paper.toml:
      base = "yolo11n"
      [[step]]
      name = "P2"
      levels = "P2-P4"
      [[step]]
      name = "WIoU"
      loss = "wiou"

    \b
      yoloinject apply paper.toml --dry-run
    """
    project = Project(target, python=python, progress=say_what_was_read)
    with reporting_failures():
        done = project.apply(recipe, output=output, force=force, dry_run=dry_run, verify=not no_verify)
    variant = done.variant
    print_injection(done.injection, count=False)
    if dry_run:
        print_diff(variant.patch)
    if done.injection.changes or variant.verb != "identical":
        describe(variant)
    if done.parameters:
        report("verified", f"the model builds and runs, with {done.parameters:,} parameters")
    if dry_run:
        count = len(done.injection.changes)
        say(f"Dry run: {count} of the checkout's files would change, and {variant.file} would be written.")
        return
    explain_copy_once(done.injection, python)
    say_what_was_written(variant, project.package, python)
    if is_recipe(recipe):
        compare = our_command("compare", project.package, python, recipe, "--data", SAMPLE_DATA[variant.task])
        say(f"To train the baseline and each step, for the ablation table:\n  {compare}")
