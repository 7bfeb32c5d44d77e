"""Which module the word after `--module` means."""

from yoloinject.catalogue.losses import LOSSES, find_loss
from yoloinject.catalogue.names import not_in_catalogue
from yoloinject.catalogue.spelling import correction, plain
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.meanings import injected_meaning, meaning_of, own_source
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.adding import injected_entry
from yoloinject.slots import makes_rows
from yoloinject.variants.own_heads import own_heads
from yoloinject.variants.stock_modules import stock_module, stock_names


def only_module(checkout: Checkout) -> str:
    manifests = {key: checkout.manifest(key) for key in checkout.records}
    whole = {
        key for key, each in manifests.items() if each.group in ("backbone", "neck", "head") and not each.recommend
    }
    modules = [key for key, each in manifests.items() if makes_rows(each) and key not in whole]
    if not modules and list(checkout.records) == [LOSSES]:
        raise Refusal("only the losses are injected", "Choose one with --loss, or run `yoloinject add KEY` first.")
    if not modules and checkout.records:
        cure = "Give --levels, --neck, --backbone, --head or --loss. For a module, run `yoloinject add KEY` first."
        raise Refusal("no change is named", cure)
    if not modules:
        raise Refusal(f"no module is injected in {shown(checkout.package)}", "Run `yoloinject add KEY` first.")
    if len(modules) > 1:
        words = [word for key in modules for word in _own_choices(checkout, key) or [key]]
        raise Refusal("several modules are injected", f"Choose one with --module: {', '.join(words)}.")
    return modules[0]


def find_module(checkout: Checkout, word: str) -> tuple[str, str | None]:
    """Return the key or the stock block that a word means, and the class if it names one."""
    if _is_stock_block(checkout, word):
        return word, None
    if not injected_meaning(checkout, word) and (stock := stock_module(checkout, word)):
        return stock, None
    meaning = meaning_of(checkout, word)
    if not meaning or (meaning.key == LOSSES and not own_source(checkout, LOSSES)):
        return _in_another_style(checkout, word), None
    key, class_name = meaning.key, meaning.class_name
    if word in _own_choices(checkout, key):  # gate.py may have the classes Gate and Other
        class_name = word
    if key in checkout.traces and key not in checkout.records:
        injected_entry(checkout, key)  # refuses, if the lost file may be the user's own
    manifest = checkout.manifest(key)
    if not makes_rows(manifest):
        raise Refusal(f"{word} is a loss, and not a module", "Choose it with --loss.")
    if key in checkout.records and own_heads(checkout.records[key], class_name):  # its file may hold layers too
        raise Refusal(f"{word} is a head, and not a module", f"Choose it with --head {word}.")
    if manifest.group == "head" and not manifest.recommend:
        raise Refusal(f"{word} is a head, and not a module", f"Choose it with --head {key}.")
    if key in checkout.records and (class_name is None or class_name in checkout.injected_classes):
        return key, class_name
    if stock := stock_module(checkout, class_name or key):
        return stock, None
    if key in checkout.records:
        raise Refusal(f"{shown(checkout.package)} has no {class_name}", f"Use --module {key}, which picks what fits.")
    if manifest.group == "neck" and not class_name:
        raise Refusal(f"{word} is a whole neck", f"Choose it with --neck {key}.")
    raise Refusal(f"{word} is not injected in {shown(checkout.package)}", f"Run `yoloinject add {key}` first.")


def _own_choices(checkout: Checkout, key: str) -> list[str]:
    """Return the classes of a user's file that has several."""
    record = checkout.records.get(key)
    if not record or not record.manifest or not record.manifest.own_file or len(record.manifest.classes) < 2:
        return []
    return [record.prefix + each.name for each in record.manifest.classes]


def _is_stock_block(checkout: Checkout, word: str) -> bool:
    """Tell whether a word is exactly a stock block's name, though the user's own module has it as its key."""
    return bool(own_source(checkout, word.lower())) and word in stock_names(checkout)


def _in_another_style(checkout: Checkout, word: str) -> str:
    """Return the stock block that a word spells with other hyphens or underscores. Refuse any other word."""
    if find_loss(word) or word.lower() == LOSSES:
        raise Refusal(f"{word} is a loss, and not a module", "Choose it with --loss.")
    if "," in word:
        raise Refusal(
            f"--module {word} is a list",
            f"For one model with them all, join the keys with +: {word.replace(',', '+')}.",
        )
    blocks = stock_names(checkout)
    if stock := next((name for name in blocks if plain(name) == plain(word)), None):
        return stock
    own = [key for key in checkout.records if own_source(checkout, key)]
    classes = [name for key in own for name in _own_choices(checkout, key)]
    if hint := correction(word, [*own, *classes, *blocks]):
        raise Refusal(f"no module {word!r} is injected in {shown(checkout.package)}", hint)
    raise not_in_catalogue(word)
