"""Works out from the options what the page is to open, and which upstreams it may reach."""

import logging
import os
from dataclasses import dataclass, replace

from icesonde import redaction
from icesonde.catalogs.front import CatalogFront
from icesonde.catalogs.opening import open_catalog
from icesonde.errors import ErrorKind, LauncherError
from icesonde.locations import Location, StoreKind
from icesonde.options import Options
from icesonde.stores.forwarder import StoreForwarder
from icesonde.trino import TrinoForwarder

DEMO_TABLE = "demo://sales/orders"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Target:
    name: str
    """What the terminal and the page call it."""
    link: dict[str, str]
    """The parameters of the page's URL that open it."""
    stores: StoreForwarder | None
    catalog: CatalogFront | None
    write_refusal: LauncherError | None
    """Why the page itself may not write. Trino has a rule of its own."""
    trino: TrinoForwarder | None = None

    @property
    def is_read_only(self) -> bool:
        return bool(self.write_refusal) and (not self.trino or bool(self.trino.write_refusal))


def open_target(options: Options) -> Target:
    """Fails at once, and not in the page, if the login or the location cannot be used."""
    if options.trino_user and not options.trino:
        raise LauncherError(ErrorKind.UNUSABLE, "--trino-user was given without --trino", "Add --trino URL.")
    trino = TrinoForwarder(options.trino, options) if options.trino else None

    if options.catalog is not None:
        target = open_in_catalog(options.catalog, options)
    elif options.location is None or options.location.startswith("demo://"):
        link = {"open": options.location or DEMO_TABLE}
        stores = forwarder_for(options) if options.allow else None
        target = Target("the demo", link, stores, None, write_refusal(options, "the demo"))
    else:
        target = open_location(options.location, options)

    if trino:
        return replace(target, link=target.link | {"engine": "trino"}, trino=trino)
    if options.allow_writes and target.write_refusal:
        log.warning("%s", target.write_refusal)
    return target


def forwarder_for(options: Options) -> StoreForwarder:
    stores = StoreForwarder(options.applied_to({}))
    for typed in options.allow:
        stores.allow(Location.from_argument(typed))
    return stores


def open_location(typed: str, options: Options) -> Target:
    location = Location.from_argument(typed)
    if location.kind is StoreKind.FILE and not os.path.exists(location.path.partition("/*")[0] or "/"):
        raise LauncherError(
            ErrorKind.NOT_FOUND,
            f"there is no file or folder {redaction.scrub(location.path)}",
            "Check the path. For a table's name, run icesonde --catalog NAME with it.",
        )

    stores = forwarder_for(options)
    stores.allow(location)
    stores.check_login(location)
    text = str(location) if location.kind is StoreKind.FILE else typed.strip()
    takes_no_commit = {
        StoreKind.AZURE: "Azure Storage",
        StoreKind.GOOGLE: "Google Cloud Storage",
        StoreKind.FILE: "a local folder",
    }
    return Target(text, {"open": text}, stores, None, write_refusal(options, takes_no_commit.get(location.kind)))


def open_in_catalog(name: str, options: Options) -> Target:
    if options.location and "://" in options.location:
        raise LauncherError(
            ErrorKind.UNUSABLE,
            "with --catalog, a table is given by its name",
            "Write the name as db.orders, or leave out --catalog to open the location.",
        )

    catalog = open_catalog(name, options)
    for typed in options.allow:
        catalog.stores.allow(Location.from_argument(typed))
    link = {"uri": catalog.uri, "sql-catalog": name}
    if options.location:
        link["open"] = options.location
    takes_no_commit = None if catalog.takes_commits else f"the {catalog.kind} catalog {name}"
    return Target(f"the catalog {name}", link, catalog.stores, catalog, write_refusal(options, takes_no_commit))


def write_refusal(options: Options, takes_no_commit: str | None) -> LauncherError | None:
    """`takes_no_commit` names what was opened, if no option lets the launcher write to it."""
    if takes_no_commit:
        detail = f"the launcher commits only to REST and Dell ECS catalogs, and only reads {takes_no_commit}"
        return LauncherError(ErrorKind.REFUSED, detail, "Make changes in Spark or Trino.")
    if not options.allow_writes:
        remedy = "Restart the launcher with --allow-writes."
        return LauncherError(ErrorKind.REFUSED, "the launcher is read-only", remedy)
    return None
