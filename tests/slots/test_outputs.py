"""What each slot says of its output, against the model that ultralytics builds."""

from tests.support.variants import PYTHON
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model
from yoloinject.slots import all_slots

EVERY_SLOT = """\
nc: 1
backbone:
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, GSConv, [32, 3, 2]]
  - [-1, 1, SE, [999]]
  - [-1, 1, SPDConv, [48]]
  - [-1, 1, FasterBlock, [48]]
  - [-1, 1, GSConv, [64, 3, 2]]
  - [-1, 1, VoVGSCSP, [64]]
head:
  - [-1, 1, DySample, [4]]
  - [[-1, 2], 1, BiFPN_Concat, []]
  - [[1, 2], 1, BiFPN_Add, []]
  - [[2, 4, 6], 1, ASFF, [0]]
  - [[2, 4, 6], 1, ASFF, [2]]
  - [[9, 10], 1, Pick, [1]]
  - [[1, 2], 1, HSFuse, []]
  - [[1, 2], 1, AFPNFuse, []]
  - [[2, 4, 6], 1, ZoomCat, []]
  - [6, 1, SimSPPF, [40]]
  - [[9, 10], 1, Detect, [nc]]
"""


def test_widths_and_strides_are_those_of_the_built_model(stocked, tmp_path):
    (tmp_path / "m.yaml").write_text(EVERY_SLOT)
    checkout = Checkout(stocked)
    graph = Graph(checkout, load_model(checkout, str(tmp_path / "m.yaml")), PYTHON)
    only_for_own_files = {"fusion", "fusion_c2"}  # tests/user_modules/kinds/test_fusions.py builds these
    assert {graph.slot_of(row.module).name for row in graph.rows[1:-1]} | only_for_own_files == {
        slot.name for slot in all_slots() if slot.is_row and not slot.gives_list and slot.kind != "head"
    }

    # With no scales, a written width is the real one. A concatenation has none that could be written.
    joining = [row.index for row in graph.rows if graph.kind(row) == "concat"]
    built = [(None if i in joining else row["shape"][0], row["stride"]) for i, row in enumerate(graph.measured[:-1])]
    assert [(each.width, each.stride) for [each] in graph.outputs[:-1]] == built
