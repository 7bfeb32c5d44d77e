"""Imports point one way, and only the commands talk to the terminal."""

import ast
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "injector"
# A part may import itself and the parts on the lines below its own.
LAYERS = [
    ["__main__"],
    ["cli"],
    ["commands"],
    ["__init__"],
    ["api"],
    ["study"],
    ["figures"],
    ["check", "weights", "recipes", "handover"],
    ["variants"],
    ["user_modules"],
    ["plan"],
    ["model"],
    ["slots"],
    ["edits"],
    ["checkout"],
    ["catalogue"],
    ["probe_runner", "interpreter", "extras"],
    ["console", "errors", "progress", "tables", "templates", "modules", "probe_process", "probes"],
]
SHARED_WITH_PROBES = ("yoloinject.probes.messages.", "yoloinject.probes.training.digest.")
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
FILES = sorted(SOURCE.rglob("*.py"))
IN_THE_TARGET = [path for path in FILES if path.parent != SOURCE and path.relative_to(SOURCE).parts[0] == "probes"]


def part_of(path):
    return path.relative_to(SOURCE).parts[0].removesuffix(".py")


def imports(path):
    """Yield each absolute import in full, those inside functions too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def offences(files, is_wrong):
    return [f"{path.relative_to(SOURCE)}: {name}" for path in files for name in imports(path) if is_wrong(path, name)]


def test_no_part_imports_one_above_or_beside_it():
    def is_wrong(path, name):
        package, _, rest = name.partition(".")
        imported = rest.partition(".")[0]
        return package == "yoloinject" and imported != part_of(path) and DEPTH[imported] <= DEPTH[part_of(path)]

    assert {part_of(path) for path in FILES} <= DEPTH.keys()
    assert offences(FILES, is_wrong) == []


def test_the_tool_imports_no_torch_and_of_the_probes_only_their_messages():
    def is_wrong(path, name):
        from_probes = name.startswith("yoloinject.probes.") and not name.startswith(SHARED_WITH_PROBES)
        return from_probes or name.partition(".")[0] in ("torch", "ultralytics")

    assert offences([path for path in FILES if path not in IN_THE_TARGET], is_wrong) == []


def test_the_probes_need_no_yoloinject():
    files = [*IN_THE_TARGET, SOURCE / "probe_process.py"]
    assert offences(files, lambda path, name: name.startswith("yoloinject")) == []


@pytest.mark.parametrize("printer", ["click", "tqdm", "yoloinject.commands"])
def test_only_the_commands_print(printer):
    quiet = [path for path in FILES if part_of(path) not in ("cli", "commands", "__main__", "probes")]
    assert offences(quiet, lambda path, name: name.startswith(printer)) == []


def test_the_tests_import_no_benchmark():
    names = {name for path in Path(__file__).parent.rglob("*.py") for name in imports(path)}
    assert not [name for name in names if name.startswith("benchmarks")]
