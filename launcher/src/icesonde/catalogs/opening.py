"""Finds a catalog in PyIceberg's configuration, and connects to it.

PyIceberg is imported late: it is slow to load, and it reads its configuration as it does.
"""

from icesonde import redaction
from icesonde.catalogs.front import CatalogFront
from icesonde.errors import ErrorKind, LauncherError
from icesonde.options import Options, Properties


def open_catalog(name: str, options: Options) -> CatalogFront:
    """Fails unless the catalog is configured, answers, and takes the login."""
    properties = options.applied_to(configured_properties(name))
    redaction.remember_properties(properties)

    from icesonde.catalogs.metastore import MetastoreFront
    from icesonde.catalogs.rest import RestFront

    kind = catalog_kind(name, properties)
    return RestFront(name, properties) if kind == "rest" else MetastoreFront(name, kind, properties)


def configured_properties(name: str) -> Properties:
    try:
        from pyiceberg.utils.config import Config

        config = Config()
        properties = config.get_catalog_config(name)
        known = config.get_known_catalogs()
    except Exception as error:
        # Its text quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        where = f", at line {mark.line + 1}" if mark else ""
        raise LauncherError(
            ErrorKind.UNUSABLE,
            f"PyIceberg cannot read .pyiceberg.yaml{where}",
            "The file must be YAML in UTF-8, indented with spaces, with each catalog's settings below catalog:",
        ) from None

    if properties is None:
        remedy = f"Run icesonde --catalog with one of {', '.join(known)}." if known else "Add it to ~/.pyiceberg.yaml."
        raise LauncherError(ErrorKind.UNUSABLE, f"PyIceberg's configuration has no catalog called {name}", remedy)
    return dict(properties)


def catalog_kind(name: str, properties: Properties) -> str:
    """Gives PyIceberg's word for the kind of catalog, or `custom` for a class of the user's own."""
    from pyiceberg.catalog import CatalogType, infer_catalog_type

    if "py-catalog-impl" in properties:
        return "custom"
    try:
        given = properties.get("type")
        kind = CatalogType(str(given).lower()) if given else infer_catalog_type(name, properties)
    except ValueError:
        kind = None
    if kind is None or (kind.value in ("rest", "hive", "sql") and not properties.get("uri")):
        remedy = "In .pyiceberg.yaml, set the catalog's type to rest, glue, hive or sql, and (except for glue) its uri."
        raise LauncherError(ErrorKind.UNUSABLE, f"the catalog {name} has no known type, or no uri", remedy)
    return kind.value
