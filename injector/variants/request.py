"""What the user asks of `yaml`, or of one step of a recipe."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field


@dataclass(frozen=True, kw_only=True)
class Changes:
    levels: str | None = None
    trim_backbone: bool = False
    neck: str | None = None
    backbone: str | None = None
    head: str | None = None
    modules: tuple[str, ...] = ()  # keys or class names; none, if the checkout has only one module
    replace: tuple[str, ...] = ()
    insert: tuple[str, ...] = ()
    losses: tuple[str, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    nc: int | None = None

    @property
    def has_whole_parts(self) -> bool:
        return bool(self.levels or self.trim_backbone or self.neck or self.backbone or self.head)

    @property
    def options(self) -> list[str]:
        """Return the words that ask `yaml` for these changes."""
        words = ["--levels", self.levels] if self.levels else []
        if self.trim_backbone:
            words.append("--trim-backbone")
        pairs = [("--neck", self.neck), ("--backbone", self.backbone), ("--head", self.head)]
        pairs.append(("--module", "+".join(self.modules)))
        pairs += [("--replace", place) for place in self.replace]
        pairs += [("--insert", place) for place in self.insert]
        pairs.append(("--loss", "+".join(self.losses)))
        pairs += [("--set", f"{name}={text}") for name, text in self.settings.items()]
        pairs.append(("--nc", str(self.nc or "")))
        return words + [word for option, value in pairs if value for word in (option, value)]


@dataclass(frozen=True)
class Request(Changes):
    base: str
    _: KW_ONLY
    name: str | None = None  # of its file, without the folder; by default, one that says what the variant is


def split_modules(text: str) -> tuple[str, ...]:
    """Return the modules of one model, as typed: cot+sa."""
    return tuple(filter(None, map(str.strip, text.split("+"))))
