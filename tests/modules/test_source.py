"""An entry's file is copied into other people's checkouts, so it must stand alone."""

import ast
import sys

from ultralytics.nn.modules import Conv

from tests.modules.support import ENTRIES, every_entry, every_entry_with_maths
from tests.support.subjects import source


def parse(entry):
    return ast.parse(entry.code, feature_version=(3, 8))


@every_entry
def test_imports_only_the_standard_library_torch_and_conv(entry):
    stock = {"Conv", "RepConv", *(row.name for row in entry.manifest.classes if row.stock)}
    stock |= {row.parent for row in entry.manifest.classes} | {row.name for row in entry.manifest.stock_blocks}
    for node in ast.walk(parse(entry)):
        if isinstance(node, ast.ImportFrom) and node.module == "ultralytics.nn.modules":
            assert {alias.name for alias in node.names} <= stock
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            # Only when a model is built: the checkout must import without them.
            packages = {"torch", "torchvision", *(entry.manifest.packages if node.col_offset else ())}
            assert {name.partition(".")[0] for name in names} <= {*packages, *sys.stdlib_module_names}


@every_entry
def test_python_38_never_evaluates_the_annotations(entry):
    tree = parse(entry)
    if any(isinstance(node, ast.FunctionDef) for node in ast.walk(tree)):
        assert ast.unparse(tree.body[1]) == "from __future__ import annotations"


@every_entry
def test_defaults_are_literals(entry):
    for node in ast.walk(parse(entry)):
        if isinstance(node, ast.FunctionDef):
            assert all(isinstance(default, ast.Constant | ast.Tuple) for default in node.args.defaults)


@every_entry
def test_no_class_inherits_from_conv(entry):
    """fuse() would bypass its forward."""
    classes = [value for value in vars(source(entry.key)).values() if isinstance(value, type)]
    assert not [each for each in classes if issubclass(each, Conv) and each.__module__ != Conv.__module__]


@every_entry_with_maths
def test_the_file_and_the_manifest_cite_one_paper(entry):
    heading = " ".join(ast.get_docstring(parse(entry)).split())
    manifest = entry.manifest
    assert manifest.paper
    assert manifest.paper in heading
    assert manifest.link in heading
    assert ("Departure" in heading) == bool(manifest.departures)


@every_entry
def test_the_manifest_has_what_list_and_show_print(entry):
    assert len(entry.manifest.summary) < 70
    assert entry.manifest.advice
    assert entry.manifest.recommend or entry.manifest.group in ("backbone", "neck", "head")


def test_no_two_entries_claim_a_name():
    names = [row.name for entry in ENTRIES for row in entry.manifest.placed]
    names += [name for entry in ENTRIES for name in (*entry.manifest.other_names, *entry.manifest.namesakes)]
    names += [f"C2f_{entry.manifest.suffix}" for entry in ENTRIES if entry.manifest.hosting]
    assert len(names) == len(set(names))
