from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.commands import completion
from yoloinject.commands.advice import our_command
from yoloinject.commands.injecting import print_diff
from yoloinject.commands.options import python_option, target_option
from yoloinject.commands.printing import say
from yoloinject.commands.variants import describe, say_what_was_written
from yoloinject.errors import Refusal
from yoloinject.variants.request import Changes
from yoloinject.variants.write import STDOUT

TYPED = "yoloinject.yaml.typed"


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Note the order in which modules, positions and settings were typed. click does not keep it."""
        values, _, order = self.make_parser(ctx).parse_args(list(args))
        noted = [each for each in order if each.name in ("modules", "losses", "replace", "insert", "settings")]
        ctx.meta[TYPED] = [(each.opts[0], values[each.name].pop(0)) for each in noted if each.name]
        return super().parse_args(ctx, args)


def _once(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    """Refuse a second value, which would silently win."""
    if len(set(values)) > 1:
        raise Refusal(f"{option.opts[0]} is given more than once, and a model has one", "Run `yaml` once for each.")
    return values[0] if values else None


@click.command("yaml", cls=_Command)
@click.option(
    "--base",
    required=True,
    multiple=True,
    callback=_once,
    metavar="MODEL",
    shell_complete=completion.models,
    help="A stock model's name (yolo11n, yolov8s-seg) or a yaml's path.",
)
@click.option(
    "--levels", metavar="P2-P5", multiple=True, callback=_once, help="The head's levels: P2-P5, P2-P4, P3-P6."
)
@click.option("--trim-backbone", is_flag=True, help="With --levels: also remove the backbone's stage that is dropped.")
@click.option("--neck", metavar="KEY", multiple=True, callback=_once, help="A neck from `list neck`, or a path.")
@click.option(
    "--backbone",
    metavar="NAME",
    multiple=True,
    callback=_once,
    help="A timm model, such as resnet18, or a model from a file that you added.",
)
@click.option("--head", metavar="KEY", multiple=True, callback=_once, help="A head from `yoloinject list head`.")
@click.option(
    "--module",
    "modules",
    multiple=True,  # only so that a second one is refused, with advice
    metavar="KEY",
    shell_complete=completion.injected_keys,
    help="An injected module's key or class, or a stock block. Several: cot+sa.  [default: the only one]",
)
@click.option(
    "--loss",
    "losses",
    multiple=True,
    metavar="NAME",
    shell_complete=completion.losses,
    help="A box loss, a class loss, or both: wiou+slide.",
)
@click.option(
    "--replace",
    metavar="POSITIONS",
    multiple=True,
    shell_complete=completion.replace_places,
    help="The rows that get the module: P4,P5  neck:P4  C2PSA  6  down  up  concat.",
)
@click.option(
    "--insert",
    metavar="POSITIONS",
    multiple=True,
    shell_complete=completion.insert_places,
    help="Where to add it as a row: before:SPPF  after:P3,P4  before:Detect.",
)
@click.option("--set", "settings", metavar="NAME=VALUE", multiple=True, help="An option from `yoloinject show KEY`.")
@click.option("--nc", type=click.IntRange(min=1), help="The number of classes.")
@click.option(
    "-o", "--output", metavar="FILE", help="The file to write, or - for stdout.  [default: a name in this folder]"
)
@click.option("--force", is_flag=True, help="Overwrite a different file.")
@click.option(
    "--dry-run", is_flag=True, help="Print a diff against the base, and write nothing. It runs none of your code."
)
@click.option("--no-verify", is_flag=True, help="Do not build and run a model that has your own class.")
@target_option
@python_option
def command(
    base: str,
    levels: str | None,
    trim_backbone: bool,
    neck: str | None,
    backbone: str | None,
    head: str | None,
    modules: tuple[str, ...],
    losses: tuple[str, ...],
    replace: tuple[str, ...],
    insert: tuple[str, ...],
    settings: tuple[str, ...],
    nc: int | None,
    output: str | None,
    force: bool,
    dry_run: bool,
    no_verify: bool,
    target: Path | None,
    python: Path,
) -> None:
    """Write a variant of a model that has a module, another loss, or other levels, neck, backbone or head.

    With neither --replace nor --insert, the module goes to its default position. `yoloinject layers MODEL` shows the
    rows to choose from. A model with a class from your own file is built and run before it is written.

    \b
    Examples:
      yoloinject yaml --base yolo11n --replace P4,P5
      yoloinject yaml --base yolov8s --module sa --insert before:SPPF --nc 3
      yoloinject yaml --base yolo11n --loss wiou --set inner=0.7
      yoloinject yaml --base yolo11n --levels P2-P4 --neck hsfpn --head lscd
    """
    project = Project(target, python=python)
    if len(modules) > 1:
        parts = Changes(levels=levels, trim_backbone=trim_backbone, neck=neck, backbone=backbone, head=head)
        steps = [our_command("yaml", project.package, python, *each) for each in _steps(base, parts, nc, output)]
        raise Refusal(
            "--module is given more than once, and one command cannot say which position belongs to which module",
            f"To put them all in the same positions, write --module {'+'.join(modules)}. To give each module its own "
            f"position, write one variant on top of the other:\n  " + "\n  ".join(steps),
        )
    variant = project.yaml(
        base=base,
        levels=levels,
        trim_backbone=trim_backbone,
        neck=neck,
        backbone=backbone,
        head=head,
        module=modules[0] if modules else None,
        loss="+".join(losses) if losses else None,
        replace=replace,
        insert=insert,
        set=settings,
        nc=nc,
        output=output,
        force=force,
        dry_run=dry_run,
        verify=not no_verify,
    )
    if dry_run:
        print_diff(variant.patch)
    elif output == STDOUT:
        click.echo(variant.data, nl=False)
    describe(variant)
    if variant.verb:
        say_what_was_written(variant, project.package, python)
    elif variant.fair.reason:
        say(variant.fair.reason)


def _steps(base: str, parts: Changes, nc: int | None, output: str | None) -> list[list[str]]:
    """Split this command into one for each --module, each of which starts from the file of the one before."""
    typed: list[tuple[str, str]] = click.get_current_context().meta[TYPED]
    modules_lead = typed[0][0] == "--module"  # or else each module follows its positions
    groups: list[list[str]] = [[]]
    for option, value in typed if modules_lead else reversed(typed):
        if option == "--module" and "--module" in groups[-1]:
            groups.append([])
        groups[-1] += [option, value]
    if not modules_lead:
        groups.reverse()
    names = [f"{Path(base).stem}-step{number}.yaml" for number in range(1, len(groups) + 1)]
    names[-1] = output or names[-1]
    groups[0] = [*parts.options, *groups[0]]
    if nc:
        groups[-1] += ["--nc", str(nc)]
    return [["--base", old, *group, "-o", new] for old, group, new in zip([base, *names], groups, names, strict=False)]
