import contextlib
from pathlib import Path

import click

from yoloinject.commands import completion
from yoloinject.commands.options import open_checkout, python_option, target_option
from yoloinject.console import say, shown, table, warn
from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph, stage_name
from yoloinject.model.lookup import load_model
from yoloinject.probe_runner import ProbeFailure
from yoloinject.variants.policy import Place, select

HEADERS = ("row", "inputs", "module", "stage", "stride", "width", "parameters", "choose with")


@click.command("layers")
@click.argument("base", metavar="MODEL", shell_complete=completion.models)
@target_option
@python_option
def command(base: str, target: Path | None, python: Path) -> None:
    """Print a model's rows with stage, stride, real width and inputs.

    The last column gives the word that `yaml --replace` and `--insert` take for the row. Its number and its
    module's name work too.
    """
    checkout = open_checkout(target, python)
    graph = Graph(checkout, load_model(checkout, base), python)
    try:
        measured = graph.measured
    except ProbeFailure as failure:
        warn(f"widths are not measured, since the model could not be built: {failure.error}.")
        measured = []
    words = _words(graph)
    lines = []
    for row in graph.rows:
        built = measured[row.index] if row.index < len(measured) else None
        stride = (built and built["stride"]) or graph.known_strides[row.index]
        lines.append(
            (
                row.index,
                ", ".join("image" if source < 0 else str(source) for source in row.inputs),
                row.module,
                stage_name(stride),
                f"{stride:g}" if stride else "",
                "?" if not built else built["shape"][0] if built["shape"] else "",
                f"{built['parameters']:,}" if built else "?",
                words.get(row.index, ""),
            )
        )
    scale = f" at scale {graph.model.scale}" if graph.model.document.scales else ""
    say(f"{shown(graph.model.document.path)}{scale}")
    click.echo(table(lines, HEADERS, right=("row", "stride", "width", "parameters")))


def _words(graph: Graph) -> dict[int, str]:
    """Return the policy word that picks each row, asking the policy itself so that the two cannot disagree."""
    stages = [f"P{level}" for level in range(1, 8)]
    places = [*stages, *(f"{scope}:{stage}" for scope in ("neck", "down") for stage in stages)]
    words: dict[int, str] = {}
    for place in (*places, "neck:down", "up", "concat", "Detect"):
        with contextlib.suppress(Refusal):
            for row in select(graph, Place("replace", tuple(place.split(":")))):
                words.setdefault(row.index, place)
    return words
