"""Passes a store's reply on to the page."""

import re
from dataclasses import dataclass
from html import escape, unescape

import requests
from werkzeug import Response

from icesonde import redaction

CHUNK_BYTES = 256 << 10
MAX_ERROR_BYTES = 16 << 10
PASSED_HEADERS = ["Content-Encoding", "Content-Length", "Content-Range", "Date", "ETag"]
# The codes with which S3, Azure and Google refuse a secret that has expired, or that they do not know.
LOGIN_CODES = {
    "ExpiredToken",
    "InvalidAccessKeyId",
    "InvalidToken",
    "InvalidTokenId",
    "SignatureDoesNotMatch",
    "TokenRefreshRequired",
    "AuthenticationFailed",
    "InvalidAuthenticationInfo",
}


def relay(reply: requests.Response) -> Response:
    """Streams a successful reply. When the page drops its request, the store's is dropped too."""
    headers = {name: reply.headers[name] for name in PASSED_HEADERS if name in reply.headers}
    chunks = reply.raw.stream(CHUNK_BYTES, decode_content=False)
    response = Response(chunks, reply.status_code, headers, mimetype="application/octet-stream")
    response.call_on_close(reply.close)
    return response


@dataclass(frozen=True)
class Refusal:
    """What the page needs of a failed reply. The rest of it may quote the key id and the session token."""

    status: int
    code: str
    message: str
    region: str | None
    headers: dict[str, str]

    @staticmethod
    def read(reply: requests.Response) -> "Refusal":
        with reply:
            text = next(reply.iter_content(MAX_ERROR_BYTES), b"").decode(errors="replace")

        def element(name: str) -> str:
            found = re.search(f"<{name}>([^<]*)", text)
            return redaction.scrub(unescape(found[1])) if found else ""

        region = reply.headers.get("x-amz-bucket-region") or element("Region") or None
        headers = {name: reply.headers[name] for name in ("Date", "Retry-After") if name in reply.headers}
        return Refusal(reply.status_code, element("Code"), element("Message"), region, headers)

    @property
    def is_about_login(self) -> bool:
        return self.code in LOGIN_CODES or self.status == 401

    @property
    def may_be_about_login(self) -> bool:
        """Azure has this one code for a firewall's refusal and, in its emulator, for an expired SAS."""
        return self.is_about_login or self.code == "AuthorizationFailure"

    @property
    def is_about_region(self) -> bool:
        return self.status in (301, 307) or (self.status == 400 and self.region is not None and not self.is_about_login)

    def as_response(self) -> Response:
        xml = f"<Error><Code>{escape(self.code)}</Code><Message>{escape(self.message)}</Message></Error>"
        # A redirect would reach the page as no status at all.
        status = 400 if 300 <= self.status < 400 else self.status
        return Response(xml, status, self.headers, mimetype="application/xml")
