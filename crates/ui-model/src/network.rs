//! The latest requests, for the network panel.

use std::collections::VecDeque;
use std::ops::Range;

use crate::units::time_as;

pub const KEPT: usize = 5000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RequestOutcome {
    /// 0 for a reply that the page may not see.
    Status(u16),
    /// From a local file.
    Read,
    NoAnswer,
    Failed(String),
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoggedRequest {
    pub started_ms: i64,
    pub method: &'static str,
    /// With no signature.
    pub url: String,
    pub range: Option<Range<u64>>,
    pub outcome: RequestOutcome,
    pub bytes: u64,
    pub took_ms: i64,
}

impl LoggedRequest {
    pub fn time(&self) -> String {
        time_as(self.started_ms, "%H:%M:%S%.3f")
    }

    /// As in the `Range` header, with its last byte.
    pub fn range_text(&self) -> String {
        self.range
            .as_ref()
            .map(|range| format!("{}-{}", range.start, range.end.saturating_sub(1)))
            .unwrap_or_default()
    }

    pub fn result(&self) -> String {
        match &self.outcome {
            RequestOutcome::Status(0) => "hidden reply".to_owned(),
            RequestOutcome::Status(status) => status.to_string(),
            RequestOutcome::Read => "read".to_owned(),
            RequestOutcome::NoAnswer => "no answer".to_owned(),
            RequestOutcome::Failed(why) => why.clone(),
            RequestOutcome::Cancelled => "cancelled".to_owned(),
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(
            self.outcome,
            RequestOutcome::Status(300..) | RequestOutcome::NoAnswer | RequestOutcome::Failed(_)
        )
    }
}

#[derive(Debug, Default)]
pub struct NetworkLog {
    /// In the order in which they ended.
    requests: VecDeque<LoggedRequest>,
    ended: u64,
}

impl NetworkLog {
    pub fn add(&mut self, request: LoggedRequest) {
        if self.requests.len() == KEPT {
            self.requests.pop_front();
        }
        self.requests.push_back(request);
        self.ended += 1;
    }

    /// Newest first, each with a number of its own.
    pub fn matching(
        &self,
        text: &str,
        only_failed: bool,
    ) -> impl Iterator<Item = (u64, &LoggedRequest)> {
        let text = text.trim().to_lowercase();
        let numbered = (1..=self.ended).rev().zip(self.requests.iter().rev());
        numbered.filter(move |(_, request)| {
            (request.has_failed() || !only_failed)
                && (text.is_empty() || request.url.to_lowercase().contains(&text))
        })
    }

    /// For a spreadsheet, oldest first. Every URL starts with its scheme, so none reads as a formula.
    pub fn to_text(&self) -> String {
        let lines = self.requests.iter().map(|request| {
            let (url, result) = (request.url.replace(char::is_control, " "), request.result());
            format!(
                "{}\t{}\t{url}\t{}\t{result}\t{}\t{}\n",
                request.time(),
                request.method,
                request.range_text(),
                request.bytes,
                request.took_ms
            )
        });
        std::iter::once("Time (UTC)\tMethod\tURL\tRange\tResult\tBytes\tMilliseconds\n".to_owned())
            .chain(lines)
            .collect()
    }
}
