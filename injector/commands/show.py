import click

from yoloinject.api.project import Project
from yoloinject.commands import completion


@click.command("show")
@click.argument("key", shell_complete=completion.catalogue_keys)
def command(key: str) -> None:
    """Describe a module: what it is, its paper, its classes and options, and where to put it.

    A class's name works in place of a key, and so do the names that it goes by elsewhere.
    """
    module = Project.show(key)
    page = click.HelpFormatter(max_width=100)
    page.write_text(f"{click.style(module.key, bold=True)}: {module.title}")
    page.write_text(module.summary)
    for section in module.sections:
        with page.section(section.title):
            for paragraph in section.paragraphs:
                page.write_text(paragraph)
            if section.terms:
                page.write_dl(section.terms)
    click.echo(page.getvalue(), nl=False)
