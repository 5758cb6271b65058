//! The latest requests, for the network panel.

use std::collections::VecDeque;
use std::ops::Range;

use icesonde_core::units::time_as;

/// How many requests the log keeps. Older ones are dropped.
pub const MAX_LOGGED_REQUESTS: usize = 5000;

/// How a request ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RequestOutcome {
    /// The server replied with this HTTP status. It is 0 for a reply that the page may not see.
    Status(u16),
    /// The bytes came from a local file.
    Read,
    /// No reply reached the page.
    NoAnswer,
    /// The request failed for this reason.
    Failed(String),
    /// The page gave the request up.
    Cancelled,
}

/// One request that has ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoggedRequest {
    /// When it started, in milliseconds since 1970.
    pub started_ms: i64,
    /// The HTTP method, such as `GET`.
    pub method: &'static str,
    /// The URL, with no signature.
    pub url: String,
    /// The bytes that were asked for, unless it was the whole file.
    pub range: Option<Range<u64>>,
    /// How it ended.
    pub outcome: RequestOutcome,
    /// How many bytes it carried.
    pub bytes: u64,
    /// How long it took, in milliseconds.
    pub took_ms: i64,
}

impl LoggedRequest {
    /// Formats the time of day at which it started, in UTC.
    pub fn start_time_text(&self) -> String {
        time_as(self.started_ms, "%H:%M:%S%.3f")
    }

    /// Formats the range as the `Range` header does, with its last byte. It is empty with no range.
    pub fn range_text(&self) -> String {
        self.range
            .as_ref()
            .map(|range| format!("{}-{}", range.start, range.end.saturating_sub(1)))
            .unwrap_or_default()
    }

    /// Gives the outcome as a status code or a few words.
    pub fn outcome_text(&self) -> String {
        match &self.outcome {
            RequestOutcome::Status(0) => "opaque response".to_owned(),
            RequestOutcome::Status(status) => status.to_string(),
            RequestOutcome::Read => "read".to_owned(),
            RequestOutcome::NoAnswer => "no response".to_owned(),
            RequestOutcome::Failed(why) => why.clone(),
            RequestOutcome::Cancelled => "cancelled".to_owned(),
        }
    }

    /// Whether it failed, got no answer, or got a status of 300 or above.
    pub fn has_failed(&self) -> bool {
        matches!(
            self.outcome,
            RequestOutcome::Status(300..) | RequestOutcome::NoAnswer | RequestOutcome::Failed(_)
        )
    }
}

/// The last [`MAX_LOGGED_REQUESTS`] requests.
#[derive(Debug, Default)]
pub struct NetworkLog {
    /// The requests, in the order in which they ended.
    requests: VecDeque<LoggedRequest>,
    /// How many have ever ended, which numbers the newest.
    ended: u64,
}

/// Which of the log's requests to list, by how they ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcomes {
    /// Every request is listed.
    All,
    /// Only the requests that failed are listed.
    OnlyFailed,
}

impl NetworkLog {
    /// Logs a request, and drops the oldest if the log is full.
    pub fn add(&mut self, request: LoggedRequest) {
        if self.requests.len() == MAX_LOGGED_REQUESTS {
            self.requests.pop_front();
        }
        self.requests.push_back(request);
        self.ended += 1;
    }

    /// Lists the requests whose URL holds `text` in any letter case, newest first, each with a
    /// number of its own.
    pub fn matching(
        &self,
        text: &str,
        outcomes: Outcomes,
    ) -> impl Iterator<Item = (u64, &LoggedRequest)> {
        let text = text.trim().to_lowercase();
        let numbered = (1..=self.ended).rev().zip(self.requests.iter().rev());
        numbered.filter(move |(_, request)| {
            (outcomes == Outcomes::All || request.has_failed())
                && (text.is_empty() || request.url.to_lowercase().contains(&text))
        })
    }

    /// Writes the log for a spreadsheet, oldest first. Every URL starts with its scheme, so none
    /// reads as a formula.
    pub fn to_text(&self) -> String {
        let mut text = "Time (UTC)\tMethod\tURL\tRange\tResult\tBytes\tMilliseconds\n".to_owned();
        for request in &self.requests {
            let url = request.url.replace(char::is_control, " ");
            text += &format!(
                "{}\t{}\t{url}\t{}\t{}\t{}\t{}\n",
                request.start_time_text(),
                request.method,
                request.range_text(),
                request.outcome_text(),
                request.bytes,
                request.took_ms
            );
        }
        text
    }
}
