"""Signs requests to S3 in headers, which every kind of bucket and policy takes."""

import re
from dataclasses import dataclass, replace
from threading import Lock
from urllib.parse import urlsplit

from botocore import UNSIGNED
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import BotoCoreError

from icesonde.errors import ErrorKind, LauncherError
from icesonde.options import Properties, first_value, is_on
from icesonde.stores.aws_login import AwsLogin, explain_aws_error, keys_in, profile_option
from icesonde.stores.request import StoreRequest
from icesonde.stores.signing import Grant, SignedRequest

DEFAULT_REGION = "us-east-1"
REGION = re.compile(r"[a-z0-9-]{1,40}")
VIRTUAL_HOST_DOMAINS = (".amazonaws.com", ".amazonaws.com.cn", ".aliyuncs.com")


@dataclass(frozen=True)
class Endpoint:
    """What botocore makes of a region and an address, under the profile and the environment."""

    url: str
    region: str
    addressing_style: str | None
    ca_bundle: str | None


class S3Signer:
    def __init__(self, own: Properties) -> None:
        self._own = own
        self._login = AwsLogin(own)
        self._bucket_regions: dict[str, str] = {}
        self._endpoints: dict[tuple[str | None, str | None], Endpoint] = {}
        self._lock = Lock()

    def sign(self, request: StoreRequest, grant: Grant | None) -> SignedRequest:
        granted = grant.properties(request.subject) if grant else {}
        settings = granted | self._own
        bucket = request.location.bucket
        # A catalog often knows its store by a name that only its own network has, but it does know the region.
        region = (
            self._bucket_regions.get(bucket)
            or first_value(granted, "s3.region", "client.region")
            or first_value(self._own, "s3.region", "client.region")
        )
        endpoint = self._endpoint(first_value(settings, "s3.endpoint"), region)

        headers = dict(request.headers)
        if is_on(settings, "s3.requester-pays"):
            headers["x-amz-request-payer"] = "requester"
        url = request.url_below(bucket_url(endpoint, bucket, settings))
        unsigned = SignedRequest(url, headers, ca_bundle=endpoint.ca_bundle)
        if is_on(self._own, "s3.anonymous"):
            return unsigned

        vended_keys = keys_in(granted)
        may_sign_remotely = not vended_keys and not self._login.is_explicit
        if grant and may_sign_remotely and (signed := grant.sign_remotely(request, unsigned, endpoint.region)):
            return signed

        aws_request = AWSRequest(request.method, url, headers, request.body)
        S3SigV4Auth(vended_keys or self._login.keys(), "s3", endpoint.region).add_auth(aws_request)
        return replace(unsigned, headers=dict(aws_request.headers), is_granted=vended_keys is not None)

    def learn_region(self, bucket: str, region: str) -> bool:
        """Signs for this region from now on, and says whether it is one."""
        if REGION.fullmatch(region):
            self._bucket_regions[bucket] = region
            return True
        return False

    def forget_login(self, refused: SignedRequest) -> None:
        self._login.forget(refused.headers.get("Authorization", ""))

    def login_error(self) -> LauncherError:
        if keys_in(self._own):
            detail = "the object store rejected the keys in the catalog's configuration as expired or wrong"
            return LauncherError(
                ErrorKind.LOGIN, detail, "Replace the keys in .pyiceberg.yaml, and start the launcher again."
            )
        check = f"aws sts get-caller-identity{profile_option(self._login.profile)}"
        detail = "the object store rejected the AWS keys as expired or wrong"
        return LauncherError(ErrorKind.LOGIN, detail, f"Log in again, and check the login by running {check}")

    def _endpoint(self, address: str | None, region: str | None) -> Endpoint:
        with self._lock:
            if (address, region) not in self._endpoints:
                self._endpoints[address, region] = self._resolve_endpoint(address, region)
            return self._endpoints[address, region]

    def _resolve_endpoint(self, address: str | None, region: str | None) -> Endpoint:
        session = self._login.new_session()
        try:
            region = region or session.get_config_variable("region") or DEFAULT_REGION
            client = session.create_client(
                "s3", region, endpoint_url=address, config=Config(signature_version=UNSIGNED)
            )
        except ValueError:
            remedy = "Write the options as in --endpoint-url https://host:9000 --region eu-west-1"
            raise LauncherError(ErrorKind.UNUSABLE, "the storage endpoint or region is not valid", remedy) from None
        except BotoCoreError as error:
            raise explain_aws_error(error, self._login.profile) from None

        style = (client.meta.config.s3 or {}).get("addressing_style")
        return Endpoint(client.meta.endpoint_url, region, style, session.get_config_variable("ca_bundle"))


def bucket_url(endpoint: Endpoint, bucket: str, settings: Properties) -> str:
    address = urlsplit(endpoint.url.rstrip("/"))
    if endpoint.addressing_style == "path" or is_on(settings, "s3.path-style-access"):
        is_virtual_host = False
    elif endpoint.addressing_style == "virtual" or is_on(settings, "s3.force-virtual-addressing"):
        is_virtual_host = True
    else:
        # A wildcard certificate does not cover a dotted name.
        is_virtual_host = (address.hostname or "").endswith(VIRTUAL_HOST_DOMAINS) and "." not in bucket

    if is_virtual_host:
        return f"{address.scheme}://{bucket}.{address.netloc}{address.path}/"
    return f"{address.geturl()}/{bucket}/"
