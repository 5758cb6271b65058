"""The errors that the launcher words itself, for the terminal and for the page."""

import shlex
from enum import Enum


class ErrorKind(Enum):
    """What the page takes an error for. Each value is the kind's name on the wire."""

    LOGIN = "login"
    NOT_NAMED = "not-named"
    NOT_FOUND = "not-found"
    DENIED = "denied"
    REFUSED = "refused"
    UNREACHABLE = "unreachable"
    UNUSABLE = "unusable"


STATUSES = {
    ErrorKind.LOGIN: 401,
    ErrorKind.NOT_FOUND: 404,
    ErrorKind.UNUSABLE: 400,
    # The page takes a write that got this status as one that may have landed.
    ErrorKind.UNREACHABLE: 502,
}


class LauncherError(Exception):
    """A failure with its remedy, which together make one line. Neither holds a secret."""

    def __init__(self, kind: ErrorKind, detail: str, remedy: str) -> None:
        """`detail` is a clause in lower case with no full stop, and `remedy` is whole sentences."""
        super().__init__(f"{detail}. {remedy}")
        self.kind = kind
        self.detail = detail
        self.remedy = remedy

    @property
    def status(self) -> int:
        return STATUSES.get(self.kind, 403)

    def as_json(self) -> dict[str, str]:
        return {"kind": self.kind.value, "detail": self.detail, "remedy": self.remedy}


def missing_extra(extra: str, purpose: str) -> LauncherError:
    return LauncherError(
        ErrorKind.UNUSABLE,
        f"{purpose} needs the launcher's extra {extra}",
        f"Install the launcher again, as in pip install 'PATH_OF_ITS_WHEEL[{extra}]'",
    )


def not_named(detail: str, location: str) -> LauncherError:
    return LauncherError(ErrorKind.NOT_NAMED, detail, f"Restart the launcher with --allow {shlex.quote(location)}")
