"""`Cls(c1, c2, *options)`: a convolution, whose stride is its parameter `s`."""

from collections.abc import Collection, Mapping
from typing import Any

from yoloinject.catalogue.manifest import Hosting, RowClass
from yoloinject.checkout.signatures import Parameter
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot, keeping_width, keywords, past_the_stages, same_output
from yoloinject.slots._own_values import like_conv
from yoloinject.slots._rows import Arguments, Call, Inputs, Misfit, ModelRow, Output, Part
from yoloinject.slots.layer import Layer


class Convolution(Slot):
    meaning = "a convolution, which parse_model treats like Conv"
    twin = "Conv"
    supplied = 2
    places = ("--replace neck:down", "--replace P5")
    kind = "conv"

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([2, 1, row.name, [TRIAL_WIDTH]])]

    def own_places(self, parameters: Mapping[str, Parameter]) -> tuple[str, ...]:
        return self.places if "s" in parameters else Layer.places

    def own_hosting(self, name: str, parameters: Mapping[str, Parameter], pinned: Collection[str]) -> Hosting | None:
        if "s" not in parameters:  # with no stride it is as likely attention, so it must replace nothing
            return Hosting("attach", f"{name}(c, c)")
        # A row asks for the class's own kernel by name. Stored yamls that name none mean 3.
        values = {**like_conv(parameters, pinned), "s": 1}
        changed = {name: value for name, value in values.items() if name == "k" or value != parameters[name].value}
        # Many such classes work only if c1 == c2.
        return Hosting("tail", f"{name}(c1, c2{keywords(parameters, **changed)})", full_width=True)

    def outputs(self, row: Arguments, inputs: Inputs) -> list[Output]:
        return [inputs[0][0].smaller(row.named.get("s", 1), row.arguments[0])]

    def replacing(self, part: Part, row: ModelRow) -> Call | None:
        if not row.scales_width or row.kind != "conv":
            return past_the_stages(part, row)
        if not row.factor or (row.factor != 1 and not part.takes("s")):
            raise Misfit(f"has stride {row.factor}, which {part.name} does not")
        if part.strides and row.factor not in part.strides:
            raise Misfit(f"has stride {row.factor}, and {part.name} failed with that stride in a trial run")
        return Call(part.name, [row.arguments[0], *part.options(kept_from_convolution(part, row), {"s": row.factor})])

    def following(self, part: Part, source: Output) -> Call | None:
        return keeping_width(part, source)


def kept_from_convolution(part: Part, row: ModelRow) -> dict[str, Any]:
    """Return the old row's values. Refuse a row whose map the new class would not match."""
    kernel = row.named.get("k", 3)
    is_usual = isinstance(kernel, int) and kernel % 2 == 1 and row.named.get("p") in (None, kernel // 2)
    if not is_usual and not (part.is_users and part.takes("k") and part.takes("p")):
        raise Misfit(f"has a kernel or a padding that {part.name} cannot match")
    return {"k": kernel, **row.received}


SLOT = Convolution()
