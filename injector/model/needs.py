"""Which of the `# needs:` lines in a variant's header still hold."""

from yoloinject.model.header import Need
from yoloinject.model.lookup import Model
from yoloinject.model.losses import own_choices


def needs_in_use(model: Model) -> list[Need]:
    """Leave out the modules whose rows have been taken out by hand."""
    document = model.document
    classes = {row.module for row in document.rows}
    keys = {*document.inner_keys, *(choice.key for choice in own_choices(document.config).values())}
    for need in reversed(model.needs):  # a module is listed after those that it imports
        if need.key in keys or not classes.isdisjoint(need.classes):
            keys.update([need.key, *need.imports])
    return [need for need in model.needs if need.key in keys]
