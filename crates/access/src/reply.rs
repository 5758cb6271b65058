//! What an HTTP reply means.

use std::ops::Range;

use icesonde_storage::{Cause, MAX_READ_BYTES, Problem, Result};
use instant_xml::FromXml;

/// The status and headers that matter. A header that CORS hides is `None`.
#[derive(Debug, Clone, Default)]
pub struct Head {
    pub status: u16,
    pub content_length: Option<u64>,
    pub content_range: Option<String>,
}

/// Which bytes of a reply's body to keep.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    /// Positions in the body, which may end sooner. Nothing past the end needs to be downloaded.
    pub keep: Range<u64>,
    pub file_size: Option<u64>,
}

impl Head {
    /// 416 only says that a range starts past the end.
    pub fn is_failure(&self) -> bool {
        !matches!(self.status, 200 | 206 | 416)
    }

    /// For a whole file, the window is one byte longer than allowed: a body that fills it is too large.
    pub fn window(&self, asked: Option<&Range<u64>>) -> Result<Window> {
        let wrong_range = || Problem::new(Cause::Unavailable, "the store sent other bytes than were asked for");
        let (sent, total) = self.sent_range();
        match (self.status, asked) {
            (200, None) if self.content_length.is_some_and(|length| length > MAX_READ_BYTES) => {
                Err(Problem::past_read_limit())
            }
            (200, None) => Ok(Window { keep: 0..MAX_READ_BYTES + 1, file_size: None }),
            (200, Some(asked)) if asked.end > MAX_READ_BYTES => Err(Problem::new(
                Cause::Unsupported,
                "the server ignores ranges, and the file is too large to read whole",
            )
            .remedy("Serve it from a server that honours the Range header.")),
            (200, Some(asked)) => Ok(Window { keep: asked.clone(), file_size: self.content_length }),
            (206, Some(asked)) => match sent {
                Some(sent) if sent.start != asked.start => Err(wrong_range()),
                Some(sent) if sent.end < asked.end && total.is_some_and(|total| sent.end != total) => {
                    Err(wrong_range())
                }
                _ => Ok(Window { keep: 0..asked.end - asked.start, file_size: total }),
            },
            (416, Some(asked)) => Ok(Window { keep: 0..0, file_size: total.or((asked.start == 0).then_some(0)) }),
            _ => Err(wrong_range()),
        }
    }

    /// From `bytes 2-5/10` or `bytes */10`.
    fn sent_range(&self) -> (Option<Range<u64>>, Option<u64>) {
        let parts = self.content_range.as_ref().and_then(|header| header.strip_prefix("bytes ")?.split_once('/'));
        let Some((span, total)) = parts else { return (None, None) };
        let span =
            span.split_once('-').and_then(|(a, b)| Some(a.parse().ok()?..b.parse::<u64>().ok()?.checked_add(1)?));
        (span, total.parse().ok())
    }
}

#[derive(FromXml)]
#[xml(rename = "Error", rename_all = "PascalCase")]
struct ErrorBody {
    code: String,
    message: Option<String>,
}

/// The problem that a failed reply stands for. Only its error code is repeated: the rest may echo a key.
pub fn failure(status: u16, body: &[u8]) -> Problem {
    let parsed = instant_xml::from_str::<ErrorBody>(&String::from_utf8_lossy(body)).ok();
    let (code, message) = parsed.map(|error| (error.code, error.message.unwrap_or_default())).unwrap_or_default();
    let is_code = (1..64).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let answer = if is_code { format!("HTTP {status} {code}") } else { format!("HTTP {status}") };
    let problem = |cause, detail: &str| Problem::new(cause, format!("{detail} ({answer})"));
    let setting = |detail: &str, remedy: &str| problem(Cause::BadInput, detail).remedy(remedy);

    match (status, code.as_str()) {
        (_, "NoSuchBucket") => setting("there is no such bucket", "Check the bucket's name and the endpoint."),
        (_, "InvalidAccessKeyId") => {
            setting("the store does not know this access key", "Check the key and the endpoint.")
        }
        (_, "SignatureDoesNotMatch") => setting(
            "the signature is wrong",
            "Check the secret key. A presigned URL must be pasted whole and unchanged.",
        ),
        (_, "ExpiredToken" | "InvalidToken" | "InvalidTokenId") => {
            setting("the session token is wrong or has expired", "Get new temporary keys.")
        }
        (301 | 307, _) | (_, "AuthorizationQueryParametersError" | "AuthorizationHeaderMalformed") => setting(
            "the store refused the region or the key's form",
            "Give the bucket's own region, and check the key.",
        ),
        (403, _)
            if message.contains("expired") || message.contains("not valid yet") || code == "RequestTimeTooSkewed" =>
        {
            setting("the signature is out of date", "Get a new presigned URL, or set this computer's clock.")
        }
        (401 | 403, _) => problem(Cause::Denied, "the store refused to serve it"),
        (404 | 410, _) => problem(Cause::NotFound, "there is no such file"),
        (408 | 429 | 500 | 502..=504, _) => problem(Cause::Unavailable, "the store is busy or failing"),
        _ => setting("the store refused the request", "Check the endpoint and the location."),
    }
}
