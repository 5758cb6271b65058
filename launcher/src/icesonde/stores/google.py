"""Signs requests to Google Cloud Storage's XML API, with a token or Application Default Credentials."""

from threading import Lock
from typing import Any

from icesonde import redaction
from icesonde.errors import ErrorKind, LauncherError, missing_extra
from icesonde.options import Properties, first_value, is_on
from icesonde.stores.request import StoreRequest
from icesonde.stores.signing import Grant, SignedRequest

DEFAULT_ENDPOINT = "https://storage.googleapis.com"
SCOPE = "https://www.googleapis.com/auth/devstorage.read_only"
TOKEN = "gcs.oauth2.token"


class GoogleSigner:
    def __init__(self, own: Properties) -> None:
        self._own = own
        self._credentials: Any = None
        self._lock = Lock()

    def sign(self, request: StoreRequest, grant: Grant | None) -> SignedRequest:
        granted = grant.properties(request.subject) if grant else {}
        vended_token = granted.get(TOKEN)
        # The user's own token never goes to an address that only the catalog names.
        settings = granted | self._own if vended_token else self._own
        endpoint = first_value(settings, "gcs.service.host") or DEFAULT_ENDPOINT

        headers = dict(request.headers)
        if project := settings.get("gcs.user-project"):
            headers["x-goog-user-project"] = project
        if not is_on(self._own, "gcs.no-auth"):
            headers["Authorization"] = f"Bearer {vended_token or self._own.get(TOKEN) or self._current_token()}"
        url = request.url_below(f"{endpoint.rstrip('/')}/{request.location.bucket}")
        return SignedRequest(url, headers, is_granted=bool(vended_token))

    def forget_login(self, refused: SignedRequest) -> None:
        with self._lock:
            if self._credentials and refused.headers.get("Authorization") == f"Bearer {self._credentials.token}":
                self._credentials = None

    def login_error(self) -> LauncherError:
        if TOKEN in self._own:
            remedy = "Replace the token, or remove it and run gcloud auth application-default login"
            return LauncherError(ErrorKind.LOGIN, f"Google rejected {TOKEN} as expired or wrong", remedy)
        detail = "the Google login is missing or has expired"
        return LauncherError(ErrorKind.LOGIN, detail, "Run gcloud auth application-default login")

    def _current_token(self) -> str:
        try:
            import google.auth
            from google.auth.transport.requests import Request
        except ImportError:
            raise missing_extra("google", "a Google login") from None

        with self._lock:
            try:
                if self._credentials is None:
                    self._credentials, _ = google.auth.default([SCOPE])
                if not self._credentials.valid:
                    self._credentials.refresh(Request())
            except Exception:
                self._credentials = None
                raise self.login_error() from None
            token: str = self._credentials.token
        redaction.remember(token)
        return token
