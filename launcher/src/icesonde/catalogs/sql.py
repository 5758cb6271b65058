"""The checks that a SQL catalog needs, where PyIceberg would show an empty catalog and no error."""

import logging
import os

from pyiceberg.catalog.sql import IcebergTables, SqlCatalog
from sqlalchemy import make_url, select

from icesonde.errors import ErrorKind, LauncherError
from icesonde.options import Properties

log = logging.getLogger(__name__)


def connect(name: str, properties: Properties) -> SqlCatalog:
    """Each row holds its catalog's name as its writer spelt it, while PyIceberg's configuration ignores case."""
    check_database_exists(properties["uri"])
    catalog = SqlCatalog(name, **properties)
    with catalog.engine.connect() as connection:
        stored: list[str] = sorted(connection.scalars(select(IcebergTables.catalog_name).distinct()))

    if stored and name not in stored:
        spellings = [other for other in stored if other.lower() == name.lower()]
        if len(spellings) == 1:
            catalog.name = spellings[0]
        else:
            log.warning(
                "the database has no table in a catalog called %s, but has some in %s. "
                "Give the catalog that name in .pyiceberg.yaml.",
                name,
                ", ".join(stored),
            )
    return catalog


def check_database_exists(uri: str) -> None:
    """SQLite would create an empty database in the place of a missing one."""
    url = make_url(uri)
    path = url.database or ""
    if url.get_backend_name() == "sqlite" and not path.startswith("file:") and not os.path.isfile(path):
        detail = f"there is no SQLite database {os.path.abspath(path)}"
        raise LauncherError(ErrorKind.UNUSABLE, detail, "Correct the catalog's uri in .pyiceberg.yaml.")
