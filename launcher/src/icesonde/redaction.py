"""Keeps secrets out of the words of other programs, which the launcher repeats to the page and in its log."""

import re
from collections.abc import Mapping
from threading import Lock

SECRET_NAME = re.compile(r"secret|token$|token\.|credential$|password|-key|connection-string|^header\.", re.IGNORECASE)
# The password in a URL, a signature in a query, and anything as long and unbroken as a session token.
SECRET_SHAPE = re.compile(r"(?<=://)[^/@\s]+(?=@(?!\w+\.(?:dfs|blob)\.))|(?<=sig=)\S+|[\w+/=.%-]{120,}")
MIN_SECRET_LENGTH = 4
MAX_REMEMBERED = 10_000
MAX_TEXT_LENGTH = 300

# A dict keeps its order, so that the oldest vended secret is forgotten first.
_secrets: dict[str, None] = {}
_lock = Lock()


def remember(*secrets: str | None) -> None:
    """Has `scrub` remove these texts from now on."""
    with _lock:
        for secret in secrets:
            if secret and len(secret) >= MIN_SECRET_LENGTH:
                _secrets.pop(secret, None)
                _secrets[secret] = None
        while len(_secrets) > MAX_REMEMBERED:
            del _secrets[next(iter(_secrets))]


def remember_properties(properties: Mapping[str, object]) -> None:
    """Remembers each value, at any depth, whose name says that it is a secret."""
    for name, value in properties.items():
        if isinstance(value, Mapping):
            remember_properties(value)
        elif isinstance(value, str) and SECRET_NAME.search(name):
            # A credential is `id:secret`, and a header may be `Bearer token`.
            remember(value, re.split("[: ]", value, maxsplit=1)[-1])


def scrub(text: object) -> str:
    """Gives the first line of a message, without its secrets and without a full stop."""
    line = str(text).strip().partition("\n")[0]
    with _lock:
        found = [secret for secret in _secrets if secret in line]
    for secret in sorted(found, key=len, reverse=True):
        line = line.replace(secret, "…")
    return SECRET_SHAPE.sub("…", line)[:MAX_TEXT_LENGTH].rstrip(". ")
