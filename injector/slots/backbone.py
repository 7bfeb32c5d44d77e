"""`Cls(c1, channels, options)`: a whole backbone, which gives a list of maps.

The row states the real channels of the maps, and `options` has their `strides`. Both are measured when it is written.
"""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot, picked_output
from yoloinject.slots._rows import Arguments, Inputs, Output


class Backbone(Slot):
    meaning = "a whole backbone, which gives a map at each of several strides"
    branch = Branch(
        "gives a list of maps, whose channels are not scaled",
        (
            "c2 = args[0]",
            'if args[1].get("legacy") is False:\n    legacy = False',  # as the blocks that it replaced did
            "args = [ch[f], *args]",
        ),
    )
    gives_list = True
    needs_wrapper = True

    def trials(self, row: RowClass) -> list[Trial]:
        if row.models:  # a user's own has had its trial run, and `yaml` runs it again in the whole model
            return []
        options = {"name": "resnet10t", "strides": [2, 4]}
        return [picked_output([0, 1, row.name, [[64, 64], options]], 1, [0, 1, "Conv", [TRIAL_WIDTH, 5, 4]])]

    def outputs(self, row: Arguments, inputs: Inputs) -> list[Output]:
        # No number in a row gives these channels at every scale.
        return [inputs[0][0].smaller(stride, None) for stride in row.arguments[1]["strides"]]

    def sets_head_type(self, row: Arguments) -> bool:
        return any(isinstance(each, dict) and each.get("legacy") is False for each in row.arguments)


SLOT = Backbone()
