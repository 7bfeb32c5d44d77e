"""A kind that has no reader of its own, such as a new one. The user states it, and the verification judges it."""

from yoloinject.catalogue.manifest import Manifest, RowClass
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.slots import slot_named
from yoloinject.user_modules.kinds._reader import Accepted, Offer, Reading


def read(offer: Offer) -> Reading:
    kind, names = offer.own.slot, [name for name in offer.names if name in offer.file.classes]
    if not kind or not names:
        return Reading()
    if len(names) > 1:
        cause = f"{shown(offer.file.source.path)} has several classes: {', '.join(names)}"
        raise Refusal(cause, "Choose one with --class.")
    manifest = Manifest("", "", recommend=slot_named(kind).places)
    return Reading([Accepted(RowClass(names[0], kind), "--slot says so")], manifest=manifest)
