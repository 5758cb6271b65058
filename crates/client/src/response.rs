//! What an HTTP reply means.

use std::ops::Range;

use icesonde_core::{Cause, MAX_READ_BYTES, Problem, Result};
use instant_xml::FromXml;

use crate::platform::HttpResponse;
use crate::s3::is_plain_name;
use crate::time::{parse_http_date, parse_iso_time};

/// The status and headers that matter. A header that CORS hides is `None`.
#[derive(Debug, Clone, Default)]
pub struct ResponseHead {
    /// 0 for a redirect that was not followed.
    pub status: u16,
    pub content_length: Option<u64>,
    pub content_range: Option<String>,
    pub is_html: bool,
    pub etag: Option<String>,
    pub date: Option<String>,
    pub retry_after_seconds: Option<u32>,
    pub bucket_region: Option<String>,
}

/// Which bytes of a reply's body to keep.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BodyWindow {
    /// Positions in the body, which may end sooner. Nothing past the end needs to be downloaded.
    pub keep: Range<u64>,
    pub file_size: Option<u64>,
}

impl ResponseHead {
    pub fn new(status: u16, header: impl Fn(&str) -> Option<String>) -> Self {
        Self {
            status,
            content_length: header("content-length").and_then(|length| length.parse().ok()),
            content_range: header("content-range"),
            is_html: header("content-type").is_some_and(|kind| kind.starts_with("text/html")),
            etag: header("etag"),
            date: header("date"),
            retry_after_seconds: header("retry-after").and_then(|seconds| seconds.parse().ok()),
            bucket_region: header("x-amz-bucket-region"),
        }
    }

    /// Throttling, or a fault of the server.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self.status, 408 | 429 | 500 | 502..=504 | 520..=524)
    }

    /// Whether a write that was answered so may have taken effect all the same.
    pub(crate) fn leaves_outcome_unknown(&self) -> bool {
        self.status == 408 || self.status >= 500 && self.status != 501
    }

    /// Whether a body of this length stops before the end of the range that it is said to hold.
    pub fn is_cut_at(&self, received: u64) -> bool {
        self.status == 206
            && self
                .sent_range()
                .0
                .is_some_and(|sent| received < sent.end.saturating_sub(sent.start))
    }

    /// 416 only says that a range starts past the end.
    pub fn is_failure(&self) -> bool {
        !matches!(self.status, 200 | 206 | 416)
    }

    /// For a whole file, the window is one byte longer than allowed: a body that fills it is too large.
    pub fn window(&self, asked: Option<&Range<u64>>) -> Result<BodyWindow> {
        let wrong_range = || {
            Problem::new(
                Cause::Unavailable,
                "the store sent other bytes than were asked for",
            )
        };
        let (sent, total) = self.sent_range();
        match (self.status, asked) {
            (200, None)
                if self
                    .content_length
                    .is_some_and(|length| length > MAX_READ_BYTES) =>
            {
                Err(Problem::past_read_limit())
            }
            (200, None) => Ok(BodyWindow {
                keep: 0..MAX_READ_BYTES + 1,
                file_size: None,
            }),
            (200, Some(asked)) if asked.end > MAX_READ_BYTES => Err(Problem::new(
                Cause::Unsupported,
                "the server ignores ranges, and the file is too large to read whole",
            )
            .remedy("Serve it from a server that honours the Range header.")),
            (200, Some(asked)) => Ok(BodyWindow {
                keep: asked.clone(),
                file_size: self.content_length,
            }),
            (206, Some(asked)) => match sent {
                Some(sent) if sent.start != asked.start => Err(wrong_range()),
                Some(sent)
                    if sent.end < asked.end && total.is_some_and(|total| sent.end != total) =>
                {
                    Err(wrong_range())
                }
                _ => Ok(BodyWindow {
                    keep: 0..asked.end - asked.start,
                    file_size: total,
                }),
            },
            (416, Some(asked)) => Ok(BodyWindow {
                keep: 0..0,
                file_size: total.or((asked.start == 0).then_some(0)),
            }),
            _ => Err(wrong_range()),
        }
    }

    /// From `bytes 2-5/10` or `bytes */10`.
    fn sent_range(&self) -> (Option<Range<u64>>, Option<u64>) {
        let parts = self
            .content_range
            .as_ref()
            .and_then(|header| header.strip_prefix("bytes ")?.split_once('/'));
        let Some((span, total)) = parts else {
            return (None, None);
        };
        let span = span
            .split_once('-')
            .and_then(|(a, b)| Some(a.parse().ok()?..b.parse::<u64>().ok()?.checked_add(1)?));
        (span, total.parse().ok())
    }
}

#[derive(FromXml, Default)]
#[xml(rename = "Error", rename_all = "PascalCase")]
struct ErrorBody {
    code: String,
    message: Option<String>,
    region: Option<String>,
    server_time: Option<String>,
}

fn error_body(body: &[u8]) -> ErrorBody {
    instant_xml::from_str(&String::from_utf8_lossy(body)).unwrap_or_default()
}

/// By its type and its first bytes, as an object may have been stored under a wrong type.
pub(crate) fn is_web_page(reply: &HttpResponse) -> bool {
    reply.head.is_html && reply.body.to_vec().trim_ascii_start().starts_with(b"<")
}

pub(crate) fn server_time(head: &ResponseHead, body: &[u8]) -> Option<i64> {
    let in_head = head.date.as_deref().and_then(parse_http_date);
    in_head.or_else(|| parse_iso_time(&error_body(body).server_time?))
}

/// The problem that a failed reply stands for. Only its code and region are repeated: the rest may echo a key.
pub fn failure(head: &ResponseHead, body: &[u8]) -> Problem {
    let ErrorBody {
        code,
        message,
        region,
        ..
    } = error_body(body);
    let (status, message) = (head.status, message.unwrap_or_default());
    let is_short_name = |text: &str| text.len() < 64 && is_plain_name(text);
    let answer = if is_short_name(&code) {
        format!("HTTP {status} {code}")
    } else {
        format!("HTTP {status}")
    };
    let problem = |cause, detail: &str| Problem::new(cause, format!("{detail} ({answer})"));
    let expected = message
        .split_once("expecting '")
        .and_then(|(_, rest)| Some(rest.split_once('\'')?.0.to_owned()));
    let region = region
        .or(expected)
        .or(head.bucket_region.clone())
        .filter(|region| is_short_name(region));
    let wrong_region = || match &region {
        Some(region) => problem(Cause::WrongRegion, &format!("the bucket is in {region}"))
            .remedy(format!("Enter {region} as the region.")),
        None => problem(Cause::WrongRegion, "the bucket is in another region"),
    };
    let says = |words: &str| message.to_lowercase().contains(words);

    match (status, code.as_str()) {
        _ if head.is_transient() => problem(Cause::Unavailable, "the store is busy or failing"),
        (_, "NoSuchBucket" | "InvalidBucketName") => problem(Cause::NoBucket, "the store has no such bucket"),
        (_, "InvalidAccessKeyId") => problem(Cause::WrongKey, "the store does not know this access key"),
        (_, "SignatureDoesNotMatch") => problem(Cause::WrongKey, "the signature is wrong")
            .remedy("Check the secret key. A proxy before the store must pass on the host and the path unchanged."),
        (_, "ExpiredToken" | "TokenRefreshRequired" | "InvalidToken" | "InvalidTokenId") => {
            problem(Cause::KeysExpired, "the session token has expired, or is wrong")
        }
        (301 | 307, _) | (_, "IllegalLocationConstraintException" | "InvalidRegion") => wrong_region(),
        (_, "AuthorizationQueryParametersError" | "AuthorizationHeaderMalformed") => {
            match says("region") && !says("mal-formed") {
                true => wrong_region(),
                false => problem(Cause::WrongKey, "the access key id or the signature is malformed"),
            }
        }
        (_, "InvalidObjectState") => problem(Cause::Archived, "the object is in archive storage"),
        (400 | 403, _) if code.starts_with("KMS.") || says("kms:") || says("kms key") || says("master key") => {
            problem(Cause::KmsDenied, "the object is encrypted with a KMS key that may not be used")
        }
        (400, _) if says("server side encryption") => {
            problem(Cause::KmsDenied, "the object is encrypted with a key of its writer's own")
                .remedy("Read it with an engine that has that key.")
        }
        (400, _) if says("api port") => problem(Cause::WrongService, "this is the console's port"),
        (403, _) if code == "RequestTimeTooSkewed" || says("not valid yet") || says("not yet valid") => {
            problem(Cause::ClockSkew, "the signature's time is too far from the store's")
        }
        (400 | 403, _) if says("expired") => problem(Cause::Expired, "the signed URL has expired"),
        (0, _) => Problem::new(Cause::WrongRegion, "the store redirects, and a signature in headers is not sent on"),
        (401 | 403, _) => problem(Cause::Denied, "the store refused to serve it"),
        (404 | 410, _) => problem(Cause::NotFound, "there is no such file"),
        (400, "") if says_tls(body) => {
            problem(Cause::WrongService, "the store speaks HTTPS").remedy("Start the endpoint with https://.")
        }
        _ => problem(Cause::BadInput, "the store refused the request").remedy("Check the endpoint and the location."),
    }
}

fn says_tls(body: &[u8]) -> bool {
    String::from_utf8_lossy(body).contains("HTTPS")
}
