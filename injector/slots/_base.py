"""What every kind of part states about itself."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping

from yoloinject.catalogue.manifest import Hosting, RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.signatures import Parameter
from yoloinject.edits.branches import AddBranch, Branch
from yoloinject.edits.edit import Edit
from yoloinject.edits.muon import KeepFromMuon
from yoloinject.edits.noting import NoteSource
from yoloinject.edits.parser_conditions import JoinConditions
from yoloinject.edits.reexports import ImportClass
from yoloinject.errors import Refusal
from yoloinject.probes.messages import Config
from yoloinject.probes.messages.verify import TRIAL_WIDTH, StepTrial, Trial, YamlRow
from yoloinject.slots._rows import Arguments, Call, Inputs, Kind, Misfit, ModelRow, Output, Part

# The stock row that gives what a class which keeps its input's channels and size must give.
SAME_SHAPE: YamlRow = [2, 1, "Conv", [TRIAL_WIDTH]]


class Slot(ABC):
    meaning: str  # for `show` and `add`

    # How the parser calls the class: like a stock block, or in a branch of its own.
    twin = ""
    branch: Branch | None = None
    supplied = 1  # how many of the constructor's first parameters the parser fills in
    takes_one_width = False  # its input's channels come first, and no output channels follow
    size_factor: float = 1  # by how much it usually multiplies the map's height and width

    # What it is in a model.
    is_row = True  # or else a yaml chooses it by a key, and its names never take a prefix
    is_registered = True  # or else it is only a file: nothing imports it, and its names collide with none
    kind: Kind = "other"
    leading = 1  # how many of a row's arguments come before the options, as the channels do
    joins_maps = False  # its inputs must all have one size
    gives_list = False  # it returns a list of maps, and the parser records a list of their channels
    takes_list = False  # it can read such a row

    # For a user's own file, which has no manifest to say these.
    suits_own_files = True
    needs_wrapper = False  # the parser calls a class that its reader writes around the user's, also in a folder
    follows_parent = False  # a class that is modelled on a stock block is parsed like that block
    places: tuple[str, ...] = ()  # where `yaml` puts it by default

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    def edits(self, key: str, source: str, row: RowClass) -> list[Edit]:
        """Return all that the checkout needs for this class, apart from its injected file."""
        edits: list[Edit] = [ImportClass(key, row.name, row.stock)]
        if twin := row.parent or self.twin:
            derived = self.follows_parent and bool(row.parent)
            edits.append(JoinConditions(key, row.name, twin, derived, is_head=self.kind == "head"))
        elif self.branch:
            edits.append(AddBranch(row.name, self.branch))
        return [*edits, KeepFromMuon(key), NoteSource(key, source, row.name, row.stock)]

    def unsupported(self, checkout: Checkout, row: RowClass) -> Refusal | None:
        """Say why this checkout cannot have the class, if it cannot. `add` then leaves the class out."""
        return None

    @abstractmethod
    def trials(self, row: RowClass) -> list[Trial]:
        """Return the small models that verify the class. `probes/messages/verify.py` describes them."""

    def step_trials(self, stock: Config, key: str, row: RowClass) -> list[StepTrial]:
        """Return the versions of a stock model whose training steps prove a part that changes the loss."""
        return []

    def outputs(self, row: Arguments, inputs: Inputs) -> list[Output]:
        """Return the channels and the stride of each map that a row of this kind gives."""
        source = inputs[0][0]
        return [source.smaller(1 / self.size_factor, row.arguments[0] if self.twin else source.width)]

    def sets_head_type(self, row: Arguments) -> bool:
        """Tell whether this row's arguments make the parser clear `legacy`, which picks the head's class branch."""
        return False

    def replacing(self, part: Part, row: ModelRow) -> Call | None:
        """Return what takes a row's place, or None if it is no row for this kind. Raise Misfit if it nearly is."""
        return None

    def following(self, part: Part, source: Output) -> Call | None:
        """Return a row that reads one map and keeps its channels and size, if this kind can be one."""
        return None

    def feeding(self, part: Part, row: ModelRow) -> list[Call] | None:
        """Return a row for each of a row's inputs, which reads them all and takes its place, if this kind does so."""
        return None

    def own_places(self, parameters: Mapping[str, Parameter]) -> tuple[str, ...]:
        """`parameters` are the class's options, as `signatures.meanings` gives them."""
        return self.places

    def own_hosting(self, name: str, parameters: Mapping[str, Parameter], pinned: Collection[str]) -> Hosting | None:
        """Return how a user's class of this kind goes into blocks such as C2f, if it does."""
        return None


def same_output(row: YamlRow, stock: YamlRow = SAME_SHAPE) -> Trial:
    return {"row": row, "stock": stock, "as_twin": False}


def picked_output(row: YamlRow, index: int, stock: YamlRow = SAME_SHAPE) -> Trial:
    """Try one map of a row that gives a list. A Conv brings it to the trial's channels, if the parser knows its own."""
    return {**same_output(row, stock), "then": [[-1, 1, "Pick", [index]], [-1, 1, "Conv", [TRIAL_WIDTH]]]}


def keeping_width(part: Part, source: Output) -> Call:
    """Return a row for a class that is parsed like Conv, so that it gives the channels and the size that it gets."""
    if source.width is None:
        raise Misfit(f"gives channels that no row can state, and {part.name} needs them")
    return Call(part.name, [source.width, *part.options(fixed={"s": 1})])


def past_the_stages(part: Part, row: ModelRow) -> Call | None:
    """Let a user's own class replace SPPF or C2PSA. Such rows are only ever chosen by name or number."""
    if part.is_users and row.scales_width and row.kind in ("sppf", "other") and row.factor == 1:
        kept = dict(row.received)
        if row.kind == "sppf" and part.takes("s"):  # a convolution's kernel is not a pool's size
            kept.pop("k", None)
        return Call(part.name, [row.arguments[0], *part.options(kept, fixed={"s": 1})])
    return None


def keywords(parameters: Mapping[str, Parameter], **values: object) -> str:
    """Spell those of the keyword arguments that the class has, each with a comma in front."""
    return "".join(f", {parameters[name].name}={value}" for name, value in values.items() if name in parameters)
