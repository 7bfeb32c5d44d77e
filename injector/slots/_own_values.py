"""Which values a user's class keeps, whatever the layer that it replaces has."""

from collections.abc import Collection, Mapping, Sequence

from yoloinject.checkout.signatures import Parameter, meanings, same_size_padding


def pinned_names(parameters: Sequence[Parameter], settings: Collection[str], tried_with: Collection[str]) -> set[str]:
    """Return the parameters that `add --set` gave, and those whose default the trial run needed."""
    chosen = {setting.partition("=")[0].strip() for setting in settings}
    names = {each.name for each in parameters if each.name in chosen or f"{each.name}={each.value!r}" in tried_with}
    usual = meanings(parameters)
    if {"k", "p"} <= usual.keys() and usual["p"].name in names and usual["k"].default:
        names.add(usual["k"].name)  # that padding suits only this kernel
    return names


def like_conv(usual: Mapping[str, Parameter], pinned: Collection[str]) -> dict[str, object]:
    """Return the kernel and the padding that a class gets in place of a 3x3 Conv."""
    if "k" not in usual:
        return {}
    kernel = usual["k"].value
    has_several = isinstance(kernel, tuple | list) and len(kernel) != 2  # one for each branch
    values: dict[str, object] = {} if has_several or usual["k"].name in pinned else {"k": 3}
    padding = same_size_padding(usual, values)
    return values if padding is None or usual["p"].name in pinned else values | {"p": padding}
