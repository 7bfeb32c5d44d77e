"""On every stock yaml: the graph without the new rows is the base's graph. Read with PyYAML, as ultralytics does."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from tests.support.variants import variant
from tests.support.wide import wide

STOCK = sorted(path.stem for path in Path(find_spec("ultralytics").origin).parent.glob("cfg/models/*/*.yaml"))
MEASURED = {"yolo11-cls-resnet18"}  # one opaque backbone row, whose weights are a download
# These are linked as another yaml is, and differ from it in the task or the size. YOLO26 stands for the tasks.
ALIKE = re.compile(r"(?!yolo26).*-(seg|pose|obb)(-p6)?|yolov10[bslmx]|yolov9[sm]|yolov8-ghost-p.|rtdetr-resnet101")


def graph(data):
    config = yaml.safe_load(data)
    rows = config["backbone"] + config["head"]
    inputs = [row[0] if isinstance(row[0], list) else [row[0]] for row in rows]
    return [
        ([index + each if each < 0 else each for each in inputs[index]], *row[1:]) for index, row in enumerate(rows)
    ]


def without(rows, module):
    """Take out each row of this module, and let its readers read what it read."""
    kept, numbers = [], {-1: -1}
    for index, (inputs, *rest) in enumerate(rows):
        if rest[1] == module:
            numbers[index] = numbers[inputs[0]]
        else:
            numbers[index] = len(kept)
            kept.append(([numbers[each] for each in inputs], *rest))
    return kept


@pytest.mark.parametrize("base", [wide(base) if ALIKE.fullmatch(base) else base for base in STOCK])
def test_insertions_keep_the_graph(everything, base):
    made = variant(everything, base, "se", insert="before:Detect" if base in MEASURED else "after:all,before:Detect,P3")
    before, after = graph(made.base.document.data), graph(made.data)
    assert without(after, "SE") == before

    assert all(after[source][2] == "SE" for source in after[-1][0])
    for row in made.rows:
        if not row.origin and row.side == "after":  # the layer is the only reader of the block that it follows
            assert [index for index, each in enumerate(after) if row.index - 1 in each[0]] == [row.index]


def test_there_are_stock_yamls_to_test():
    assert len(STOCK) >= 66
