"""The error that a user is meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class Refusal(Exception):
    """Bad input, or code that cannot be changed safely. Nothing has been written.

    `cause` says what is wrong, with no final full stop. `cure` says what to do, in whole sentences.
    """

    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(cause, cure)
        self.cause, self.cure = cause, cure.strip()

    def __str__(self) -> str:
        return f"{self.cause}. {self.cure}"


class VerificationFailed(Refusal):
    """A plan would break the checkout or change a stock model."""

    def __init__(self, failures: list[str]) -> None:
        self.failures = failures[:5]
        cause = f"verification failed, so nothing was written: {'; '.join(self.failures)}"
        super().__init__(cause, "Fix this, and try again.")


class FailedTrial(Refusal):
    """A class or function of the user's has failed in a trial run."""


@contextmanager
def refusing_os_errors() -> Iterator[None]:
    """Report a full disk or an impossible path as any other refusal. It serves as a decorator too."""
    try:
        yield
    except BrokenPipeError:
        raise  # click ends quietly on this one
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        raise Refusal(f"{subject}{error.strerror or error}", "Fix this and try again.") from error


def reason_of(error: Exception) -> str:
    """Put any error in a few words, for work that goes on without the part that failed."""
    return error.cause if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that offers the nearest known words; or nothing if none is near."""
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in known}
    near = [spellings[name] for name in get_close_matches(word.lower(), spellings)]
    return f" Did you mean {' or '.join(near)}?" if near else ""
