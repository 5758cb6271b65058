"""Gets a table's metadata location from a PyIceberg catalog, without having PyIceberg read the file.

PyIceberg has no call for the location alone, and refuses the broken or newer metadata that an inspector must show.
"""

from typing import NoReturn

from pyiceberg.catalog import Catalog
from pyiceberg.io import FileIO


class FileWanted(Exception):
    def __init__(self, location: str) -> None:
        self.location = location


class PointerIO(FileIO):
    """A FileIO that reads and writes nothing, and reports the first file that it is asked for."""

    def new_input(self, location: str) -> NoReturn:
        raise FileWanted(location)

    def new_output(self, location: str) -> NoReturn:
        raise PermissionError("The launcher does not let PyIceberg write files.")

    def delete(self, location: object) -> NoReturn:
        raise PermissionError("The launcher does not let PyIceberg delete files.")


PROPERTIES = {"py-io-impl": f"{__name__}.{PointerIO.__name__}"}


def metadata_location(catalog: Catalog, table: tuple[str, ...]) -> str:
    """The catalog must have been made with `PROPERTIES`."""
    try:
        return catalog.load_table(table).metadata_location
    except FileWanted as wanted:
        return wanted.location
