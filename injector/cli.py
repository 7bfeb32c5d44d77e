"""The entry point. A command's file is imported only when it is used, so that `--help` is instant."""

import gc
import io
import sys
from importlib import import_module

import click

from yoloinject.errors import Refusal, did_you_mean, refusing_os_errors

COMMANDS = {
    "Start": {
        "demo": "Run a short demo in a new folder. It needs no network.",
        "init": "Copy the installed ultralytics into a checkout of your own.",
        "list": "List the modules in the catalogue.",
        "show": "Describe a module: its paper, classes, options and where to put it.",
    },
    "Edit a checkout": {
        "add": "Inject modules, from the catalogue or from your own files.",
        "remove": "Remove modules, and restore the files exactly.",
        "status": "Show what is injected, and whether it still works.",
        "sync": "Register and update the injected modules after an upgrade.",
        "new": "Create a folder with working code for a part of your own.",
    },
    "Work with models": {
        "layers": "Print a model's rows with level, stride and channels.",
        "yaml": "Write a variant of a model with a module, loss, levels, neck, backbone or head.",
        "apply": "Build a whole paper's model from a recipe.",
        "check": "Find what is wrong with any model yaml, and what it costs.",
        "weights": "Transfer pretrained weights to a variant.",
        "run": "Run any command so that it imports your checkout.",
        "compare": "Train models over several seeds and report the differences.",
    },
    "Make figures": {
        "draw": "Draw a model's backbone, neck and head, for a paper.",
        "heatmap": "Show where trained models look, side by side.",
    },
}


class Refused(click.ClickException):
    exit_code = 2


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in COMMANDS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        names = self.list_commands(ctx)
        if cmd_name in names:
            command: click.Command = import_module(f"yoloinject.commands.{cmd_name}").command
            return command
        if ctx.resilient_parsing:
            return None
        raise Refused(f"there is no command {cmd_name!r}.{did_you_mean(cmd_name, names)} See `yoloinject --help`.")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(7), summary) for name, summary in section.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            with refusing_os_errors():
                return super().invoke(ctx)
        except Refusal as refusal:
            raise Refused(str(refusal)) from refusal


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="yoloinject")
def cli() -> None:
    """Add attention, necks, heads and losses to any ultralytics, and verify them."""


def main() -> None:
    gc.set_threshold(200_000)  # a run builds syntax trees and keeps them; collecting as it goes only costs time
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a GBK console cannot show every character
    cli(prog_name="yoloinject")
