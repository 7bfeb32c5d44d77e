"""What `show` returns."""

from dataclasses import dataclass

from yoloinject.tables import ShownAsTable, Table


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: tuple[str, ...] = ()
    terms: tuple[tuple[str, str], ...] = ()  # each with what it means
    lines: tuple[str, ...] = ()  # formulas or commands: they come first, and are never wrapped


@dataclass(frozen=True)
class Description(ShownAsTable):
    key: str
    title: str
    summary: str
    sections: list[Section]
    is_own: bool = False  # it is the user's module, and not the catalogue's

    def table(self) -> Table:
        rows = [("Summary", self.summary)]
        for section in self.sections:
            texts = [*section.lines, *section.paragraphs, *(f"{term}: {meaning}" for term, meaning in section.terms)]
            rows += [(section.title if number == 0 else "", text) for number, text in enumerate(texts)]
        return Table((self.key, self.title), rows)


def text_section(title: str, *paragraphs: str) -> Section:
    return Section(title, tuple(filter(None, paragraphs)))


def filled(*sections: Section) -> list[Section]:
    return [section for section in sections if section.lines or section.paragraphs or section.terms]
