"""The locations of objects and files, by the kind of store that they are on."""

import os
import re
from dataclasses import dataclass
from enum import Enum
from urllib.parse import unquote

from icesonde.errors import ErrorKind, LauncherError


class StoreKind(Enum):
    """Each value is the kind's name in the launcher's URLs."""

    S3 = "s3"
    AZURE = "azure"
    GOOGLE = "gs"
    FILE = "file"


SCHEMES = {
    **dict.fromkeys(["s3", "s3a", "s3n", "ecs"], StoreKind.S3),
    **dict.fromkeys(["abfss", "abfs", "wasbs", "wasb"], StoreKind.AZURE),
    **dict.fromkeys(["gs", "gcs"], StoreKind.GOOGLE),
}
# The page addresses the file system as one bucket of this name.
FILE_BUCKET = "root"
BUCKET = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
# A login's token is sent to the host, so it must be Azure's.
AZURE_CONTAINER = re.compile(
    r"(?P<container>\w[\w.-]*)@(?P<account>[a-z0-9-]+)\.(?:dfs|blob)\."
    r"(?P<domain>core\.windows\.net|core\.chinacloudapi\.cn|core\.usgovcloudapi\.net|fabric\.microsoft\.com)",
    re.ASCII,
)


def local_path(text: str) -> str | None:
    """Gives the path in a location of the file system. As in PyIceberg, `file://warehouse` is a relative one."""
    if text.startswith("file:"):
        return text.removeprefix("file:").removeprefix("//")
    return None if "://" in text else text


def is_relative(text: object) -> bool:
    path = local_path(text) if isinstance(text, str) else None
    return path is not None and not path.startswith("/")


def made_absolute(text: str) -> str:
    """Takes a relative location to be below the working directory, and leaves any other as it is."""
    return f"file://{os.path.abspath(local_path(text) or '')}" if is_relative(text) else text


@dataclass(frozen=True)
class Location:
    kind: StoreKind
    bucket: str
    """On Azure this is the container, an @ and the account's host."""
    key: str

    @staticmethod
    def parse(text: str) -> "Location | None":
        """Reads a location as Iceberg records it, with a literal key. Gives None for any other scheme or bucket."""
        path = local_path(text)
        if path is not None:
            return Location(StoreKind.FILE, FILE_BUCKET, path.lstrip("/")) if path.startswith("/") else None

        scheme, _, rest = text.partition("://")
        bucket, _, key = rest.partition("/")
        kind = SCHEMES.get(scheme.lower())
        if kind and (AZURE_CONTAINER if kind is StoreKind.AZURE else BUCKET).fullmatch(bucket):
            return Location(kind, bucket, key)
        return None

    @staticmethod
    def from_argument(typed: str) -> "Location":
        """Reads a location or a local path that the user has typed. An error repeats no secret that it may hold."""
        text = typed.strip()
        path = local_path(text)
        if path is not None and text.startswith("file:"):
            # A file manager escapes the URI that it copies, and Iceberg does not.
            text = os.path.abspath(path if os.path.exists(path) else unquote(path))
        elif path is not None:
            text = os.path.abspath(os.path.expanduser(typed))
        location = Location.parse(text)
        if location is None:
            raise LauncherError(
                ErrorKind.UNUSABLE,
                "the location is not in storage that the launcher supports",
                "Write the location as s3://bucket/path, abfss://container@account.dfs.core.windows.net/path, "
                "gs://bucket/path, or a local path.",
            )
        if location.kind is StoreKind.AZURE and "sig=" in location.key:
            raise LauncherError(
                ErrorKind.UNUSABLE,
                "the location contains a SAS token",
                "Remove the token from the location, and run export AZURE_STORAGE_SAS_TOKEN=… first.",
            )
        return location

    @property
    def path(self) -> str:
        """The path of a location in the file system."""
        return f"/{self.key}"

    def __str__(self) -> str:
        if self.kind is StoreKind.FILE:
            return f"file://{self.path}"
        scheme = "abfss" if self.kind is StoreKind.AZURE else self.kind.value
        return f"{scheme}://{self.bucket}/{self.key}".rstrip("/")
