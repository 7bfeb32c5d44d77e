"""`Cls(channels_of_each_input, c2, *options)`: a fusion whose row may give the channels of its output."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import mentions
from yoloinject.edits.branches import Branch
from yoloinject.errors import Refusal
from yoloinject.slots.fusion import Fusion


class FusionWithOutput(Fusion):
    meaning = "makes one map of several inputs, with the channels that its row gives"
    branch = Branch(
        "gives the row's channels, scaled; with none, as many as Concat",
        (
            "c1 = [ch[x] for x in f]",
            "c2 = make_divisible(min(args[0], max_channels) * width, 8) if args and args[0] else sum(c1)",
            "args = [c1, c2, *args[1:]]",
            "c2 = m.output_channels(*args)",
        ),
    )
    suits_own_files = False  # `--slot fusion` finds out which of the two a class is

    def unsupported(self, checkout: Checkout, row: RowClass) -> Refusal | None:
        if {"make_divisible", "max_channels", "width"} <= mentions(checkout.parser.main.function):
            return None
        cause = f"parse_model in ultralytics {checkout.version} has no `scales`, so it cannot scale {row.name}'s output"
        return Refusal(cause, "Upgrade ultralytics.")


SLOT = FusionWithOutput()
