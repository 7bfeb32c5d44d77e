"""What every kind of part states about itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from yoloinject.catalogue.manifest import Hosting, RowClass
from yoloinject.edits.branches import AddBranch, Branch
from yoloinject.edits.edit import Edit
from yoloinject.edits.muon import KeepFromMuon
from yoloinject.edits.noting import NoteSource
from yoloinject.edits.parser_conditions import JoinConditions
from yoloinject.edits.reexports import ImportClass
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial, YamlRow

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

    # For a user's own file, which has no manifest to say these.
    suits_own_files = True
    follows_parent = False  # a class that is modelled on a stock block is parsed like that block
    places: tuple[str, ...] = ()  # where `yaml` puts it by default

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    def edits(self, key: str, source: str, row: RowClass) -> list[Edit]:
        """Return all that the checkout needs for this class, apart from its injected file."""
        edits: list[Edit] = [ImportClass(key, row.name, row.stock)]
        if twin := row.parent or self.twin:
            edits.append(JoinConditions(key, row.name, twin, derived=self.follows_parent and bool(row.parent)))
        elif self.branch:
            edits.append(AddBranch(row.name, self.branch))
        return [*edits, KeepFromMuon(key), NoteSource(key, source, row.name, row.stock)]

    @abstractmethod
    def trials(self, row: RowClass) -> list[Trial]:
        """Return the small models that prove the class. `probes/messages/verify.py` describes them."""

    def own_places(self, parameters: Mapping[str, str]) -> tuple[str, ...]:
        """`parameters` gives the class's own name for each parameter, by ultralytics' name for it."""
        return self.places

    def own_hosting(self, name: str, parameters: Mapping[str, str]) -> Hosting | None:
        """Return how a user's class of this kind goes into blocks such as C2f, if it does."""
        return None


def same_output(row: YamlRow, stock: YamlRow = SAME_SHAPE) -> Trial:
    return {"row": row, "stock": stock, "as_twin": False}


def keywords(parameters: Mapping[str, str], **values: str) -> str:
    """Spell those of the keyword arguments that the class has, each with a comma in front."""
    return "".join(f", {parameters[name]}={value}" for name, value in values.items() if name in parameters)
