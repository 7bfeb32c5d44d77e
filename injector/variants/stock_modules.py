"""ultralytics' own blocks after `--module`. The parser knows them already, so they need no `add`."""

from yoloinject.catalogue.entries import find_entry, is_bundled
from yoloinject.catalogue.manifest import Manifest, Option, RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.signatures import signature
from yoloinject.model import stock_blocks as stock
from yoloinject.model.heads import HEADS
from yoloinject.plan.adding import ensure_stock_classes

# Where a block goes by default: the first line that names it or one of its ancestors.
PLACES = (
    (stock.POOLING, ("--replace SPPF",)),
    (stock.PAST_THE_STAGE, ("--replace C2PSA", "--replace PSA", "--insert after:SPPF")),
    (stock.UPSAMPLERS, ("--replace up",)),
    (stock.STAGE_BLOCKS | stock.UNITS, ("--replace P5",)),
    (stock.WITH_STRIDE_ARGUMENT | stock.HALVING, ("--replace down",)),
)


def stock_module(checkout: Checkout, word: str) -> str | None:
    """Return the key of an entry that only places stock blocks, or the name of a stock block, if a word means one."""
    if is_bundled(word.lower()):
        entry = find_entry(word)
        ensure_stock_classes(checkout, entry)
        if entry.manifest.stock_blocks and not entry.manifest.has_code:
            return entry.key
    return next((name for name in stock_names(checkout) if name.lower() == word.lower()), None)


def stock_names(checkout: Checkout) -> list[str]:
    """Return the checkout's own classes whose channels the parser scales."""
    names = checkout.parser.main.width_test.members.ever - checkout.injected_classes.keys() - HEADS.keys()
    return sorted(name for name in names if signature(checkout, name))


def usual_places(checkout: Checkout, name: str) -> tuple[str, ...]:
    lineage = checkout.lineage(name)
    return next((places for names, places in PLACES if not names.isdisjoint(lineage)), ())


def module_manifest(checkout: Checkout, key: str) -> Manifest:
    """Return an entry's manifest or, for a stock block's name, one that offers all its parameters as options."""
    if key in checkout.records or is_bundled(key):
        return checkout.manifest(key)
    places = usual_places(checkout, key)
    parameters = (signature(checkout, key) or [])[3 if checkout.parser.takes_repeats(key) else 2 :]
    options = {each.name: Option(f"a parameter of {key}") for each in parameters if each.positional}
    return Manifest(title=key, summary="", recommend=places, stock_blocks=(RowClass(key, ""),), options=options)
