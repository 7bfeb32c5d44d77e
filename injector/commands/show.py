from contextlib import suppress

import click

from yoloinject.api.project import Project
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.locate import nearby_package
from yoloinject.checkout.meanings import own_source
from yoloinject.commands import completion
from yoloinject.commands.printing import say
from yoloinject.console import shown
from yoloinject.errors import Refusal


@click.command("show")
@click.argument("key", shell_complete=completion.catalogue_keys)
def command(key: str) -> None:
    """Describe a module: what it is, its paper, its classes and options, and where to put it.

    For a loss or a modifier, it shows the formula, the options and common errors in public code.

    A class's name works in place of a key, and so do names from papers, such as Inner-MPDIoU.
    For a module of your own, run it in the folder of the checkout that has the module.
    """
    subject = Project.show(key)
    page = click.HelpFormatter(max_width=100)
    page.write_text(f"{click.style(subject.key, bold=True)}: {subject.title}")
    page.write_text(subject.summary)
    for section in subject.sections:
        with page.section(section.title):
            for line in section.lines:
                page.write(f"{' ' * page.current_indent}{line}\n")
            if section.lines and section.paragraphs:
                page.write_paragraph()
            for paragraph in section.paragraphs:
                page.write_text(paragraph)
            if section.terms:
                page.write_dl(section.terms)
    click.echo(page.getvalue(), nl=False)
    if not subject.is_own:
        _warn_of_own_module(subject.key)


def _warn_of_own_module(key: str) -> None:
    with suppress(Refusal):  # `show` needs no checkout, let alone a sound one
        if (package := nearby_package()) and (source := own_source(Checkout(package), key)):
            say(f"\nThis is the catalogue's {key}. In {shown(package)}, {key} is another module: your own {source}.")
