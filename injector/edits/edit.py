"""An edit to a checkout's files, as data. Each kind can make sure that it is there, and can undo itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal, TypeVar

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.source import Source, Splice

Splices = dict[Source, list[Splice]]
Kind = TypeVar("Kind", bound="Edit")


class Edit(ABC):
    """Edits of one kind are made together, since several names may have to join one statement."""

    order: ClassVar[int] = 0  # kinds with a higher number are made, and undone, after those with a lower one
    missing_means: ClassVar[Literal["unwired", "outdated", "nothing"]] = "unwired"  # for `status`

    @classmethod
    @abstractmethod
    def ensure(cls: type[Kind], checkout: Checkout, edits: Sequence[Kind]) -> Splices:
        """Return what is missing, in any files. The checkout has the modules' own files already."""

    @classmethod
    @abstractmethod
    def undo(cls: type[Kind], checkout: Checkout, edits: Sequence[Kind], *, force: bool) -> Splices:
        """Return what takes out those of the edits that are there. Refuse to lose the user's changes unless forced."""

    def conflicts(self, checkout: Checkout, alternatives: Sequence["Edit"]) -> bool:
        """Tell whether the class is wired as another kind of part. `alternatives` are the edits of all the kinds."""
        return False
