"""What a reader of a user's file gets, and what it answers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from yoloinject.catalogue.manifest import Manifest, RowClass
from yoloinject.checkout.source import Splice
from yoloinject.console import shown
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.trial_run import TrialRun
from yoloinject.user_modules.words import OwnOptions


@dataclass(frozen=True)
class Offer:
    file: OwnFile
    names: Sequence[str]  # the one from --class, or else the classes and functions that the file does not use itself
    own: OwnOptions
    trial: TrialRun | None  # None where none of the user's code may run
    claimed: Collection[str] = ()  # by the readers before this one
    earlier: Manifest | None = None  # of the module that the checkout already has from this file


@dataclass(frozen=True)
class Accepted:
    row: RowClass
    evidence: str  # completes "NAME is a KIND, since ..."
    unconfirmed: str = ""  # with no trial run: completes "A trial run must still confirm ..."
    notes: Sequence[str] = ()  # whole sentences, such as its limits


@dataclass(frozen=True)
class Reading:
    """A name that is in none of the first three fields goes on to the next reader."""

    accepted: Sequence[Accepted] = ()  # any name of the file, or one that `code` defines
    declined: Mapping[str, Refusal] = field(default_factory=dict)  # of this family, and not usable
    helpers: Sequence[str] = ()  # only parts of what was accepted or declined, so nothing is said about them

    # Its group, default positions, options and so on. The title, the summary and the classes are filled in later.
    manifest: Manifest = field(default_factory=lambda: Manifest("", ""))

    # How the injected copy differs from the file, in this order.
    splices: Sequence[Splice] = ()
    wrapped: Sequence[str] = ()  # each gets a `_` before its name, so that a wrapper can have the name
    code: str = ""  # goes at the end. `torch`, `nn` and the checkout's blocks are imported for it.


@dataclass(frozen=True)
class Reader:
    kinds: tuple[str, ...]  # after --slot, only the reader of that kind is asked
    read: Callable[[Offer], Reading]


def ensure_settings_exist(offer: Offer, parameters: Collection[str]) -> None:
    if unknown := [name for name in offer.own.values if name not in parameters]:
        cure = f"{did_you_mean(unknown[0], parameters)} Correct --set."
        raise Refusal(f"no class of {shown(offer.file.source.path)} has an option `{unknown[0]}`", cure)
