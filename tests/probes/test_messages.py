"""mypy checks each side against a probe's messages. This checks that both sides name the same ones."""

import ast
from pathlib import Path

import pytest

PROBES = Path(__file__).parents[2] / "injector" / "probes"


def declarations():
    for path in sorted(PROBES.glob("messages/*.py")):
        for node in ast.parse(path.read_bytes()).body:
            match node:
                case ast.AnnAssign(_, ast.Subscript(ast.Name("Probe"), ast.Tuple(types)), ast.Call(_, [name])):
                    yield name.value, [ast.unparse(each) for each in types]


def mains():
    for path in PROBES.rglob("*.py"):
        for node in ast.parse(path.read_bytes()).body:
            # A script with a `__main__` block is started by a probe, and is none itself.
            if isinstance(node, ast.FunctionDef) and node.name == "main" and b"__main__" not in path.read_bytes():
                name = ".".join(path.relative_to(PROBES).with_suffix("").parts)
                yield name, [ast.unparse(node.args.args[0].annotation), ast.unparse(node.returns)]


def test_every_probe_is_declared_with_the_types_of_its_main():
    assert dict(declarations()) == dict(mains())


@pytest.mark.parametrize(("name", "types"), list(declarations()))
def test_no_message_is_loose(name, types):
    assert "Any" not in " ".join(types)
