"""Add modules to an ultralytics checkout, write model variants that use them, and prove the result."""

from typing import TYPE_CHECKING

from yoloinject.errors import Refusal

if TYPE_CHECKING:
    from yoloinject.api.project import Project
    from yoloinject.progress import Step

__all__ = ["Project", "Refusal", "Step"]


def __getattr__(name: str) -> object:
    """Import on first use, so that `yoloinject --help` stays instant."""
    if name == "Project":
        from yoloinject.api.project import Project

        return Project
    if name == "Step":
        from yoloinject.progress import Step

        return Step
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
