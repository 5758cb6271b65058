"""Serves local folders as if the file system were one S3 bucket, so that the page lists them in the same way."""

import os
import re
from collections.abc import Iterator
from datetime import datetime, timezone
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from werkzeug import Response
from werkzeug.test import EnvironBuilder
from werkzeug.utils import send_file

from icesonde.errors import ErrorKind, LauncherError, not_named
from icesonde.stores.request import StoreRequest

PAGE_SIZE = 20_000


class LocalFolders:
    """The folders that may be read. A symbolic link is followed only as far as it stays inside them."""

    def __init__(self) -> None:
        self._roots: frozenset[Path] = frozenset()

    def allow(self, path: str) -> None:
        """Allows a file or a folder. A table's metadata folder, or a file in it, stands for the table's folder."""
        named = Path(path.partition("/*")[0] or "/")
        if named.parent.name == "metadata" and not named.is_dir():
            named = named.parent
        if named.name == "metadata":
            named = named.parent
        self._roots |= {Path(os.path.realpath(named))}

    def answer(self, request: StoreRequest) -> Response:
        path = request.subject.path
        folder = path.rpartition("/")[0] or "/"
        # A listing's prefix also matches the neighbours whose names start with it.
        self._check_allowed(folder if request.is_listing else path, folder)
        try:
            return self._list(request) if request.is_listing else read(path, request.headers)
        except PermissionError:
            raise LauncherError(ErrorKind.DENIED, "you may not read the file", "Check its permissions.") from None

    def _contains(self, path: str | Path) -> bool:
        real = Path(os.path.realpath(path))
        return not self._roots.isdisjoint([real, *real.parents])

    def _check_allowed(self, path: str, folder: str) -> None:
        """Fails with the link that leads out of the allowed folders, or else with `folder` above any partitions."""
        if self._contains(path):
            return
        for step in [Path(path), *Path(path).parents]:
            if step.is_symlink() and self._contains(step.parent):
                detail = f"{step} is a link out of the folders that the launcher's command or its catalog names"
                raise not_named(detail, str(step))
        detail = "the launcher reads only the folders that its command or its catalog names"
        raise not_named(detail, re.sub(r"(/[^/]+=[^/]*)+$", "", folder) or folder)

    def _list(self, request: StoreRequest) -> Response:
        folder, _, start = request.subject.path.rpartition("/")
        skipped = whole_number(request.query.get("continuation-token"), 0)
        size = min(whole_number(request.query.get("max-keys"), PAGE_SIZE), PAGE_SIZE)
        entries = self._walk(f"{folder}/", start, goes_down="delimiter" not in request.query)
        page = list(islice(entries, skipped, skipped + size + 1))

        token = f"<NextContinuationToken>{skipped + size}</NextContinuationToken>" if len(page) > size else ""
        items = "".join(self._listing_item(entry) for entry in page[:size])
        xml = (
            "<ListBucketResult><EncodingType>url</EncodingType>"
            f"<IsTruncated>{'true' if token else 'false'}</IsTruncated>{token}{items}</ListBucketResult>"
        )
        return Response(xml, mimetype="application/xml")

    def _walk(
        self, folder: str, start: str, goes_down: bool, above: tuple[str, ...] = ()
    ) -> Iterator[os.DirEntry[str]]:
        """`above` holds the real paths of the folders that led here, to which a link may lead back."""
        real = os.path.realpath(folder)
        if real in above or not os.path.isdir(folder):
            return
        with os.scandir(folder) as found:
            entries = sorted((entry for entry in found if entry.name.startswith(start)), key=lambda entry: entry.name)

        for entry in entries:
            if entry.is_symlink() and not os.path.exists(entry.path):
                continue
            if entry.is_symlink() and goes_down:
                # The page would take whatever a listing leaves out for missing.
                self._check_allowed(entry.path, folder)
            if entry.is_dir() and goes_down:
                yield from self._walk(f"{entry.path}/", "", goes_down, (*above, real))
            elif entry.is_dir() or entry.is_file():
                yield entry

    def _listing_item(self, entry: os.DirEntry[str]) -> str:
        """Of a link that leads out of the allowed folders, only the name is told."""
        key = quote(os.fsencode(entry.path.lstrip("/")))
        if entry.is_dir():
            return f"<CommonPrefixes><Prefix>{key}/</Prefix></CommonPrefixes>"
        if entry.is_symlink() and not self._contains(entry.path):
            return f"<Contents><Key>{key}</Key></Contents>"
        stat = entry.stat()
        time = datetime.fromtimestamp(stat.st_mtime, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return f"<Contents><Key>{key}</Key><LastModified>{time}</LastModified><Size>{stat.st_size}</Size></Contents>"


def read(path: str, headers: dict[str, str]) -> Response:
    if not os.path.isfile(path):
        return Response("<Error><Code>NoSuchKey</Code></Error>", 404, mimetype="application/xml")
    # Werkzeug takes the range from a request.
    environ = EnvironBuilder(headers=headers.items()).get_environ()
    return send_file(path, environ, mimetype="application/octet-stream", as_attachment=True, download_name="file")


def whole_number(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 12 else default
