//! The status and headers of a response.

use std::ops::Range;

use icesonde_core::{Cause, MAX_READ_BYTES, Problem, Result};

/// The status and headers that matter. A header that CORS hides is `None`.
#[derive(Debug, Clone, Default)]
pub struct ResponseHead {
    /// The HTTP status, or 0 for a redirect that was not followed.
    pub status: u16,
    /// The length of the body in bytes, which for a range is not the file's size.
    pub content_length: Option<u64>,
    /// The `Content-Range` header, such as `bytes 2-5/10`.
    pub content_range: Option<String>,
    /// Whether the `Content-Type` is `text/html`.
    pub is_html: bool,
    /// The `ETag` header, with any quotes that it has.
    pub etag: Option<String>,
    /// The `Date` header, which gives the server's time.
    pub date: Option<String>,
    /// The wait that `Retry-After` asks for, if it is given in seconds.
    pub retry_after_seconds: Option<u32>,
    /// The bucket's true region, from `x-amz-bucket-region`.
    pub bucket_region: Option<String>,
    /// The session properties that Trino asks its client to keep, from `X-Trino-Set-Session`.
    pub trino_set_session: Option<String>,
}

/// Which bytes of a reply's body to keep.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BodyWindow {
    /// The positions in the body to keep. The body may end sooner, and nothing past them needs to
    /// be downloaded.
    pub keep: Range<u64>,
    /// The whole file's size in bytes, if the headers reveal it.
    pub file_size: Option<u64>,
}

/// What a `Content-Range` header says. A part that is missing or malformed is `None`.
#[derive(Default)]
struct ContentRange {
    sent: Option<Range<u64>>,
    file_size: Option<u64>,
}

impl ResponseHead {
    /// Reads the headers through `header`, which takes a name in lower case.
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
            trino_set_session: header("x-trino-set-session"),
        }
    }

    /// Whether the status stands for throttling or a fault of the server, which may pass.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self.status, 408 | 429 | 500 | 502..=504 | 520..=524)
    }

    /// Whether a write that got this status may have taken effect all the same.
    pub(crate) fn leaves_outcome_unknown(&self) -> bool {
        self.status == 408 || (self.status >= 500 && self.status != 501)
    }

    /// Whether a body of this length stops before the end of the range that it is said to hold.
    pub fn is_truncated_at(&self, received: u64) -> bool {
        let is_longer = |sent: Range<u64>| received < sent.end.saturating_sub(sent.start);
        self.status == 206 && self.parse_content_range().sent.is_some_and(is_longer)
    }

    /// Whether the status is a failed read. 416 is not: it only says that a range starts past the
    /// end.
    pub fn is_failure(&self) -> bool {
        !matches!(self.status, 200 | 206 | 416)
    }

    /// Says which bytes of the body to keep, when `asked` is the range that was asked for, or
    /// `None` the whole file. It fails if the body is too large, or is not what was asked for.
    ///
    /// For a whole file, the window is one byte longer than allowed: a body that fills it is too
    /// large.
    pub fn window(&self, asked: Option<&Range<u64>>) -> Result<BodyWindow> {
        let ContentRange { sent, file_size } = self.parse_content_range();
        let is_past_limit = self
            .content_length
            .is_some_and(|length| length > MAX_READ_BYTES);

        match (self.status, asked) {
            (200, None) if is_past_limit => Err(Problem::past_read_limit()),
            (200, None) => Ok(BodyWindow {
                keep: 0..MAX_READ_BYTES + 1,
                file_size: None,
            }),
            (200, Some(asked)) if asked.end > MAX_READ_BYTES => Err(Problem::new(
                Cause::Unsupported,
                "the server ignores range requests, and the file is too large to read in full",
            )
            .with_remedy("Serve the file from a server that supports the Range header.")),
            (200, Some(asked)) => Ok(BodyWindow {
                keep: asked.clone(),
                file_size: self.content_length,
            }),
            (206, Some(asked)) if sent.is_none_or(|sent| covers(&sent, asked, file_size)) => {
                Ok(BodyWindow {
                    keep: 0..asked.end - asked.start,
                    file_size,
                })
            }
            // Only an empty file has no byte at position 0.
            (416, Some(asked)) => Ok(BodyWindow {
                keep: 0..0,
                file_size: file_size.or((asked.start == 0).then_some(0)),
            }),
            _ => Err(Problem::new(
                Cause::Unavailable,
                "the object store returned a different byte range from the one requested",
            )),
        }
    }

    /// Reads a header such as `bytes 2-5/10` or `bytes */10`.
    fn parse_content_range(&self) -> ContentRange {
        let parts = self
            .content_range
            .as_ref()
            .and_then(|header| header.strip_prefix("bytes ")?.split_once('/'));
        let Some((positions, file_size)) = parts else {
            return ContentRange::default();
        };

        let sent = positions.split_once('-').and_then(|(first, last)| {
            let start = first.parse().ok()?;
            let end = last.parse::<u64>().ok()?.checked_add(1)?;
            Some(start..end)
        });
        ContentRange {
            sent,
            file_size: file_size.parse().ok(),
        }
    }
}

/// Whether the range that was sent starts as asked, and is shorter only where the file may end.
fn covers(sent: &Range<u64>, asked: &Range<u64>, file_size: Option<u64>) -> bool {
    let stops_early = sent.end < asked.end && file_size.is_some_and(|size| sent.end != size);
    sent.start == asked.start && !stops_early
}
