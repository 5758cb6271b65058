"""Lets PyIceberg record s3://demo/ paths while it writes to a local folder."""

from __future__ import annotations

from pathlib import Path

from pyiceberg.io import FileIO, InputFile, OutputFile
from pyiceberg.io.pyarrow import PyArrowFile, PyArrowLocalFileSystem

WAREHOUSE = "s3://demo"


class FolderIO(FileIO):
    """Needs the property `folder`."""

    def path(self, location: str) -> Path:
        return Path(self.properties["folder"], location.removeprefix(f"{WAREHOUSE}/"))

    def new_input(self, location: str) -> PyArrowFile:
        return PyArrowFile(location, str(self.path(location)), PyArrowLocalFileSystem())

    def new_output(self, location: str) -> PyArrowFile:
        return self.new_input(location)

    def delete(self, location: str | InputFile | OutputFile) -> None:
        self.path(location if isinstance(location, str) else location.location).unlink()
