"""Words the errors of PyIceberg, and of the libraries below it."""

import os

import requests
from botocore import exceptions as aws
from pyiceberg import exceptions as iceberg

from icesonde import redaction
from icesonde.errors import ErrorKind, LauncherError, missing_extra
from icesonde.options import Properties, first_value
from icesonde.stores.aws_login import explain_aws_error

NOT_ICEBERG = (iceberg.NoSuchIcebergTableError, iceberg.NoSuchPropertyException)
MISSING = (iceberg.NoSuchTableError, iceberg.NoSuchNamespaceError, *NOT_ICEBERG)
REFUSED_LOGINS = (iceberg.OAuthError, iceberg.UnauthorizedError, iceberg.AuthorizationExpiredError)
AWS_LOGIN_CODES = {"ExpiredToken", "ExpiredTokenException", "InvalidSignatureException", "UnrecognizedClientException"}


def refused_login(name: str) -> LauncherError:
    remedy = f"Put a new token or credential for the catalog in .pyiceberg.yaml, and run icesonde --catalog {name}"
    return LauncherError(ErrorKind.LOGIN, f"the catalog {name} rejected the credentials as expired or wrong", remedy)


def explain_catalog_error(error: Exception, name: str, properties: Properties) -> LauncherError:
    if isinstance(error, LauncherError):
        return error
    words = redaction.scrub(error) or type(error).__name__
    aws_code = error.response.get("Error", {}).get("Code") if isinstance(error, aws.ClientError) else None

    # PyIceberg has no error of its own for a Glue table with no parameters at all.
    if isinstance(error, NOT_ICEBERG) or (isinstance(error, ValueError) and "missing Parameters" in words):
        detail = "the catalog has this table, but it is not an Iceberg table"
        return LauncherError(ErrorKind.NOT_FOUND, detail, "Open the table in an engine.")
    if isinstance(error, MISSING):
        return LauncherError(ErrorKind.NOT_FOUND, f"the catalog did not find that name ({words})", "Check the name.")
    if isinstance(error, REFUSED_LOGINS):
        return refused_login(name)
    if isinstance(error, iceberg.ForbiddenError) or aws_code == "AccessDeniedException":
        remedy = "Ask the catalog's administrator for this permission."
        return LauncherError(ErrorKind.DENIED, f"the catalog {name} refused the request ({words})", remedy)
    if isinstance(error, aws.NoRegionError):
        remedy = f"Run icesonde --catalog {name} --region REGION"
        return LauncherError(ErrorKind.UNUSABLE, f"the catalog {name} has no AWS region", remedy)
    is_network_fault = isinstance(error, aws.ConnectionError | aws.HTTPClientError)
    if aws_code in AWS_LOGIN_CODES or (isinstance(error, aws.BotoCoreError) and not is_network_fault):
        profile = first_value(properties, "glue.profile-name", "client.profile-name") or os.environ.get("AWS_PROFILE")
        return explain_aws_error(error, profile)
    if isinstance(error, iceberg.NotInstalledError | ImportError):
        if str(properties.get("uri")).startswith("postgres"):
            return missing_extra("postgres", "a catalog in PostgreSQL")
        return LauncherError(ErrorKind.UNUSABLE, f"the catalog {name} needs another package ({words})", "Install it.")
    if isinstance(error, requests.exceptions.SSLError):
        remedy = "Check the catalog's uri. For a private CA, start the launcher with REQUESTS_CA_BUNDLE set."
        detail = f"the launcher does not trust the certificate of the catalog {name}, or the server does not use TLS"
        return LauncherError(ErrorKind.UNREACHABLE, detail, remedy)
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        words = "no response"
    remedy = "Check that the catalog is running, and check its settings in .pyiceberg.yaml."
    return LauncherError(ErrorKind.UNREACHABLE, f"the catalog {name} could not be read ({words})", remedy)
