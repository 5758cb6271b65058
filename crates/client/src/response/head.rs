//! The status and headers of a response.

use std::ops::Range;

use icesonde_core::{Cause, MAX_READ_BYTES, Problem, Result};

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
