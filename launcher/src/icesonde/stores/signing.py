"""What the signers of all stores share."""

from dataclasses import dataclass, field
from typing import Protocol

from icesonde.errors import LauncherError
from icesonde.locations import Location
from icesonde.options import Properties
from icesonde.stores.request import StoreRequest


@dataclass(frozen=True)
class SignedRequest:
    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    is_granted: bool = False
    """Whether a catalog's grant has signed it, and not the user's own login."""
    ca_bundle: str | None = None


class Grant(Protocol):
    """The access that a REST catalog has given to one table's files."""

    @property
    def generation(self) -> int:
        """A number that grows each time that the grant is replaced."""

    def properties(self, location: Location) -> Properties:
        """Gives what the catalog says about the store at this location, with any secrets that it vends."""

    def sign_remotely(self, request: StoreRequest, unsigned: SignedRequest, region: str) -> SignedRequest | None:
        """Has the catalog sign a request to S3, or gives None if it does not offer to."""

    def refresh(self, generation: int) -> None:
        """Asks the catalog again, unless the grant of this generation has been replaced already."""


class Signer(Protocol):
    """Signs for one kind of store, under a grant where there is one and else with the user's login."""

    def sign(self, request: StoreRequest, grant: Grant | None) -> SignedRequest: ...

    def forget_login(self, refused: SignedRequest) -> None:
        """Has the login read again, if it is still the one that signed a refused request."""

    def login_error(self) -> LauncherError:
        """Says what to run when the store refuses a fresh login too."""
