"""Which module the word after `--module` means."""

from yoloinject.catalogue.entries import keys
from yoloinject.catalogue.losses import LOSSES, find_loss
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.slots import makes_rows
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
        raise Refusal("several modules are injected", f"Choose one with --module: {', '.join(modules)}.")
    return modules[0]


def find_module(checkout: Checkout, word: str) -> tuple[str, str | None]:
    """Return the key that a word means, and the class if it names one."""
    injected = {name.lower(): record.key for name, (record, _) in checkout.injected_classes.items()}
    key = injected.get(word.lower(), word.lower())
    manifest = checkout.manifest(key) if key in checkout.records or key in keys() else None
    if manifest and manifest.group == "head" and not manifest.recommend:
        raise Refusal(f"{word} is a head, and not a module", f"Choose it with --head {key}.")
    if word.lower() in checkout.records and makes_rows(checkout.manifest(word.lower())):
        return word.lower(), None
    if (find_loss(word) or word.lower() == LOSSES) and word.lower() not in keys():
        raise Refusal(f"{word} is a loss, and not a module", "Choose it with --loss.")
    for name, (record, _) in checkout.injected_classes.items():
        if name.lower() == word.lower():
            return record.key, name
    if stock := stock_module(checkout, word):
        return stock, None
    if "," in word:
        raise Refusal(
            f"--module {word} is a list",
            f"For one model with them all, join the keys with +: {word.replace(',', '+')}.",
        )
    if word.lower() in keys() and checkout.manifest(word.lower()).group == "neck":
        raise Refusal(f"{word} is a whole neck", f"Choose it with --neck {word.lower()}.")
    if word.lower() in keys() or word.lower() in checkout.injected_keys:
        raise Refusal(
            f"{word} is not injected in {shown(checkout.package)}", f"Run `yoloinject add {word.lower()}` first."
        )
    if near := did_you_mean(word, [*checkout.injected_keys, *stock_names(checkout)]):
        cause = f"no module {word!r} is injected in {shown(checkout.package)}, and no stock block has that name"
        raise Refusal(cause, near)
    return checkout.injected_key(word), None  # refuses, and lists them
