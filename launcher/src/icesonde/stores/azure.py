"""Signs requests to Azure Storage's Blob API, with a SAS, an account key or a Microsoft Entra login."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from threading import Lock
from urllib.parse import parse_qsl

from icesonde import redaction
from icesonde.errors import ErrorKind, LauncherError, missing_extra
from icesonde.locations import AZURE_CONTAINER
from icesonde.options import Properties, first_value, is_on
from icesonde.stores.request import StoreRequest
from icesonde.stores.signing import Grant, SignedRequest

API_VERSION = "2021-08-06"
SCOPE = "https://storage.azure.com/.default"
# The variables that the Azure CLI reads, by the properties that they stand in for.
VARIABLES = {
    "adls.connection-string": "AZURE_STORAGE_CONNECTION_STRING",
    "adls.sas-token": "AZURE_STORAGE_SAS_TOKEN",
    "adls.account-name": "AZURE_STORAGE_ACCOUNT",
    "adls.account-key": "AZURE_STORAGE_KEY",
}
CONNECTION_STRING_PARTS = {
    "BlobEndpoint": "adls.endpoint",
    "SharedAccessSignature": "adls.sas-token",
    "AccountName": "adls.account-name",
    "AccountKey": "adls.account-key",
}


@dataclass(frozen=True)
class Container:
    name: str
    account: str
    domain: str

    def setting(self, properties: Properties, name: str) -> str | None:
        """Gives the property that is for this container's account, or else the one for any."""
        hosts = [f"{self.account}.{service}.{self.domain}" for service in ("dfs", "blob")]
        return first_value(properties, *(f"{name}.{suffix}" for suffix in [*hosts, self.account]), name)


@dataclass(frozen=True)
class AzureSecret:
    sas_token: str | None = field(default=None, repr=False)
    bearer_token: str | None = field(default=None, repr=False)

    @staticmethod
    def given_in(properties: Properties, container: Container) -> "AzureSecret | None":
        secret = AzureSecret(container.setting(properties, "adls.sas-token"), properties.get("adls.token"))
        return secret if secret.sas_token or secret.bearer_token else None

    def sign(self, request: StoreRequest, container_url: str) -> SignedRequest:
        url = request.url_below(container_url)
        if self.sas_token:
            separator = "&" if request.query else "?"
            return SignedRequest(f"{url}{separator}{self.sas_token.strip().lstrip('?')}", request.headers)
        headers = request.headers | {"x-ms-version": API_VERSION}
        if self.bearer_token:
            headers["Authorization"] = f"Bearer {self.bearer_token}"
        return SignedRequest(url, headers)


class AzureSigner:
    def __init__(self, configured: Properties) -> None:
        own = {name: os.environ[variable] for name, variable in VARIABLES.items() if variable in os.environ}
        own |= configured
        parts = [part.strip().partition("=") for part in own.get("adls.connection-string", "").split(";")]
        from_string = {
            CONNECTION_STRING_PARTS[name]: value for name, _, value in parts if name in CONNECTION_STRING_PARTS
        }
        self._own = from_string | own
        redaction.remember_properties(self._own)
        self._entra_token: Callable[[], str] | None = None
        self._lock = Lock()

    def sign(self, request: StoreRequest, grant: Grant | None) -> SignedRequest:
        match = AZURE_CONTAINER.fullmatch(request.location.bucket)
        if match is None:
            raise LauncherError(ErrorKind.REFUSED, "the host is not an Azure Storage host", "Check the location.")
        container = Container(match["container"], match["account"], match["domain"])

        # A secret or an address that is configured for one account is not used for another.
        own = self._own
        if own.get("adls.account-name", container.account) != container.account:
            own = {name: value for name, value in own.items() if name not in CONNECTION_STRING_PARTS.values()}
        endpoint = first_value(own, "adls.endpoint")
        usual_endpoint = f"https://{container.account}.blob.{container.domain}"

        granted = grant.properties(request.subject) if grant else {}
        if vended := AzureSecret.given_in(granted, container):
            # Java takes an account's connection string for its address. The user's own token never goes there.
            named = container.setting(granted, "adls.connection-string") or ""
            endpoint = endpoint or (named if named.startswith("http") else usual_endpoint)
            return replace(vended.sign(request, f"{endpoint.rstrip('/')}/{container.name}"), is_granted=True)

        secret = self._own_secret(own, container)
        return secret.sign(request, f"{(endpoint or usual_endpoint).rstrip('/')}/{container.name}")

    def forget_login(self, refused: SignedRequest) -> None:
        with self._lock:
            self._entra_token = None

    def login_error(self) -> LauncherError:
        if any(name.startswith(("adls.sas-token", "adls.account-key", "adls.token")) for name in self._own):
            detail = "Azure rejected the configured SAS token, key or token as expired or wrong"
            remedy = "Replace the secret, or unset it and run az login. Then start the launcher again."
            return LauncherError(ErrorKind.LOGIN, detail, remedy)
        return LauncherError(ErrorKind.LOGIN, "the Azure login is missing or has expired", "Run az login")

    def _own_secret(self, own: Properties, container: Container) -> AzureSecret:
        if is_on(own, "adls.anon"):
            return AzureSecret()
        if given := AzureSecret.given_in(own, container):
            check_has_not_expired(given.sas_token or "")
            return given
        try:
            if key := own.get("adls.account-key"):
                return AzureSecret(sas_token=read_only_sas(container, key))
            return AzureSecret(bearer_token=self._current_entra_token())
        except ImportError:
            raise missing_extra("azure", "an Azure login") from None
        except Exception:
            raise self.login_error() from None

    def _current_entra_token(self) -> str:
        from azure.identity import ClientSecretCredential, DefaultAzureCredential, get_bearer_token_provider

        with self._lock:
            if self._entra_token is None:
                principal = [self._own.get(f"adls.{name}", "") for name in ("tenant-id", "client-id", "client-secret")]
                credential = ClientSecretCredential(*principal) if all(principal) else DefaultAzureCredential()
                self._entra_token = get_bearer_token_provider(credential, SCOPE)
            token = self._entra_token()
        redaction.remember(token)
        return token


def check_has_not_expired(sas_token: str) -> None:
    """Azure refuses an expired SAS as it does one with too few rights."""
    expiry = dict(parse_qsl(sas_token.strip().lstrip("?"))).get("se", "")
    # A SAS has its times in ISO 8601 and in UTC, so they compare as text.
    if expiry and expiry.rstrip("Z") < datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S"):
        remedy = "Run az storage container generate-sas for a new token, and start the launcher again with it."
        raise LauncherError(ErrorKind.LOGIN, "the configured SAS token has expired", remedy)


def read_only_sas(container: Container, account_key: str) -> str:
    from azure.storage.blob import generate_container_sas

    expiry = datetime.now(timezone.utc) + timedelta(hours=1)
    return generate_container_sas(container.account, container.name, account_key, permission="rl", expiry=expiry)
