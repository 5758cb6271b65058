"""The user's AWS identity, as botocore finds it: keys, a profile, SSO, a role or a credential process."""

import shlex
import time
from threading import Lock

from botocore import credentials, exceptions
from botocore.credentials import ReadOnlyCredentials
from botocore.session import Session

from icesonde import redaction
from icesonde.errors import ErrorKind, LauncherError
from icesonde.options import Properties, first_value

# For keys with under ten minutes to live, botocore would run the credential process for every request.
REUSE_SECONDS = 5
SSO_ERRORS = (exceptions.SSOError, exceptions.TokenRetrievalError)


def keys_in(properties: Properties) -> ReadOnlyCredentials | None:
    for service in ("s3", "client"):
        key_id = properties.get(f"{service}.access-key-id")
        secret = properties.get(f"{service}.secret-access-key")
        if key_id and secret:
            return ReadOnlyCredentials(key_id, secret, properties.get(f"{service}.session-token") or None)
    return None


def profile_option(profile: str | None) -> str:
    return f" --profile {shlex.quote(profile)}" if profile else ""


def explain_aws_error(error: Exception, profile: str | None) -> LauncherError:
    """Words a failure to get keys. The error's own text is left out, as it may hold a credential process's output."""
    login = f"the AWS login of the profile {profile}" if profile else "the AWS login"
    option = profile_option(profile)
    if isinstance(error, exceptions.ProfileNotFound):
        detail = f"there is no AWS profile called {error.kwargs['profile']}"
        remedy = "Run aws configure list-profiles to list the profiles."
    elif isinstance(error, SSO_ERRORS):
        detail = f"{login} has expired"
        remedy = f"Run aws sso login{option}"
    elif isinstance(error, exceptions.NoCredentialsError):
        detail = f"the AWS profile {profile} has no keys" if profile else "no AWS login was found"
        remedy = f"Run aws configure{option}, choose a profile with --profile, or add --no-sign-request."
    else:
        detail = f"{login} gave no valid keys ({type(error).__name__})"
        remedy = f"Log in again, and check it by running aws sts get-caller-identity{option}"
    return LauncherError(ErrorKind.LOGIN, detail, remedy)


class AwsLogin:
    def __init__(self, properties: Properties) -> None:
        self._properties = properties
        self._given_profile = first_value(properties, "s3.profile-name", "client.profile-name")
        self._lock = Lock()
        self._source: credentials.Credentials | None = None
        self._keys: ReadOnlyCredentials | None = None
        self._read_at = 0.0

    @property
    def profile(self) -> str | None:
        """The profile that the options or the environment name."""
        name: str | None = self.new_session().profile
        return name

    @property
    def is_explicit(self) -> bool:
        """Whether the command or the catalog's configuration has chosen the identity."""
        return bool(self._given_profile or keys_in(self._properties))

    def new_session(self) -> Session:
        return Session(profile=self._given_profile)

    def keys(self) -> ReadOnlyCredentials:
        """Gives keys that hold now. After a failure the files are read again, so a new login needs no restart."""
        with self._lock:
            if self._keys is None or time.monotonic() > self._read_at + REUSE_SECONDS:
                try:
                    self._source = self._source or self._find_source()
                    self._keys = self._source.get_frozen_credentials()
                except Exception as error:
                    self._source = self._keys = None
                    raise explain_aws_error(error, self.profile) from None
                self._read_at = time.monotonic()
                redaction.remember(self._keys.access_key, self._keys.secret_key, self._keys.token)
            return self._keys

    def forget(self, refused_authorization: str) -> None:
        """Has new keys fetched, if these are the ones in a refused request's Authorization header."""
        with self._lock:
            if self._keys and f"Credential={self._keys.access_key}/" in refused_authorization:
                self._source = self._keys = None

    def _find_source(self) -> credentials.Credentials:
        session = self.new_session()
        if given := keys_in(self._properties):
            session.set_credentials(given.access_key, given.secret_key, given.token)
        source = session.get_credentials()
        if source is None:
            raise exceptions.NoCredentialsError

        role = first_value(self._properties, "s3.role-arn", "client.role-arn")
        if role is None:
            return source
        session_name = first_value(self._properties, "s3.role-session-name", "client.role-session-name") or "icesonde"
        fetcher = credentials.AssumeRoleCredentialFetcher(
            session.create_client, source, role, {"RoleSessionName": session_name}
        )
        return credentials.DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")
