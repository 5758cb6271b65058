"""Forwards the page's requests, and only to the buckets and folders that the command or the catalog has named."""

from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from werkzeug import Response

from icesonde import redaction
from icesonde.errors import ErrorKind, LauncherError, not_named
from icesonde.locations import Location, StoreKind
from icesonde.options import Properties
from icesonde.stores.azure import AzureSigner
from icesonde.stores.files import LocalFolders
from icesonde.stores.google import GoogleSigner
from icesonde.stores.replies import Refusal, relay
from icesonde.stores.request import StoreRequest
from icesonde.stores.s3 import S3Signer
from icesonde.stores.signing import Grant, SignedRequest, Signer

# In seconds, to connect and then between bytes. The page gives up after 30.
TIMEOUTS = (10, 25)
CONNECTIONS = 16


class StoreForwarder:
    def __init__(self, own: Properties) -> None:
        """`own` holds the user's settings for the stores, under PyIceberg's names."""
        redaction.remember_properties(own)
        self._s3 = S3Signer(own)
        self._signers: dict[StoreKind, Signer] = {
            StoreKind.S3: self._s3,
            StoreKind.AZURE: AzureSigner(own),
            StoreKind.GOOGLE: GoogleSigner(own),
        }
        self._folders = LocalFolders()
        self._buckets: set[Location] = set()
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=CONNECTIONS))

    def allow(self, location: Location) -> None:
        """Allows the location's whole bucket, as a table's pointer and data may lie beside it, or a local folder."""
        if location.kind is StoreKind.FILE:
            self._folders.allow(location.path)
        else:
            self._buckets.add(bucket_of(location))

    def check_login(self, location: Location) -> None:
        """Fails unless the user's login can sign for the location. Nothing is sent to the store."""
        if location.kind is not StoreKind.FILE:
            self._signers[location.kind].sign(StoreRequest(location), None)

    def forward(self, request: StoreRequest, grant: Grant | None = None) -> Response:
        """Sends a request. It is sent again only after a refusal: once in the bucket's region, and once renewed."""
        if request.location.kind is StoreKind.FILE:
            return self._folders.answer(request)
        bucket = bucket_of(request.subject)
        if bucket not in self._buckets:
            detail = "the launcher forwards only to the buckets that its command or its catalog names"
            raise not_named(detail, str(bucket))

        signer = self._signers[request.location.kind]
        has_changed_region = has_renewed = False
        while True:
            generation = grant.generation if grant else 0
            if request.body:
                request.body.seek(0)
            signed = signer.sign(request, grant)
            reply = self._send(request, signed)
            if 200 <= reply.status_code < 300 or reply.status_code == 416:
                return relay(reply)

            refusal = Refusal.read(reply)
            is_elsewhere = refusal.is_about_region and signer is self._s3 and not has_changed_region
            if is_elsewhere and self._s3.learn_region(request.location.bucket, refusal.region or ""):
                has_changed_region = True
            elif refusal.may_be_about_login and not has_renewed:
                has_renewed = True
                if grant and signed.is_granted:
                    grant.refresh(generation)
                else:
                    signer.forget_login(signed)
            elif refusal.is_about_login and not signed.is_granted:
                raise signer.login_error()
            else:
                return refusal.as_response()

    def _send(self, request: StoreRequest, signed: SignedRequest) -> requests.Response:
        # Prepared without the session, which would add cookies and a login from ~/.netrc.
        headers = signed.headers | {"Accept-Encoding": "identity"}
        address = urlsplit(signed.url)
        host = f"{address.scheme}://{address.netloc.rpartition('@')[2]}"
        try:
            prepared = requests.Request(request.method, signed.url, headers, data=request.body).prepare()
            settings = self._session.merge_environment_settings(signed.url, {}, True, signed.ca_bundle, None)
            return self._session.send(prepared, allow_redirects=False, timeout=TIMEOUTS, **settings)
        except requests.exceptions.SSLError:
            detail = f"the launcher does not trust the certificate of {host}, or the server does not use TLS"
            remedy = "Check the address. For a private CA, start the launcher with REQUESTS_CA_BUNDLE set."
            raise LauncherError(ErrorKind.UNREACHABLE, detail, remedy) from None
        except ValueError:
            remedy = "Write the endpoint as in --endpoint-url https://host:9000, and keep each secret on one line."
            raise LauncherError(ErrorKind.UNUSABLE, "the storage endpoint or secret is not valid", remedy) from None
        except OSError:
            detail = f"the launcher got no response from {host}"
            raise LauncherError(ErrorKind.UNREACHABLE, detail, "Check the address, and any VPN.") from None


def bucket_of(location: Location) -> Location:
    """An Azure container has one spelling for both of its account's hosts."""
    bucket = location.bucket.replace(".blob.", ".dfs.", 1) if location.kind is StoreKind.AZURE else location.bucket
    return Location(location.kind, bucket, "")
