//! Why requests keep failing, for as long as they do.

use leptos::prelude::*;

thread_local! {
    /// Each reason in the order in which it came, with how many requests report it.
    static REASONS: ArcRwSignal<Vec<(String, usize)>> = ArcRwSignal::default();
}

/// Returns the reason that has stood longest. A reactive closure that calls this tracks it.
pub fn first_reason() -> Option<String> {
    REASONS.with(|reasons| reasons.read().first().map(|(reason, _)| reason.clone()))
}

/// One request's report, which is withdrawn when it is dropped.
pub(super) struct OutageReport(String);

impl OutageReport {
    /// Reports that a request keeps failing for this reason.
    pub(super) fn new(reason: &str) -> Self {
        REASONS.with(|reasons| {
            let mut reasons = reasons.write();
            match reasons.iter_mut().find(|(known, _)| known == reason) {
                Some((_, count)) => *count += 1,
                None => reasons.push((reason.to_owned(), 1)),
            }
        });
        Self(reason.to_owned())
    }
}

impl Drop for OutageReport {
    fn drop(&mut self) {
        REASONS.with(|reasons| {
            reasons.write().retain_mut(|(reason, count)| {
                *count -= usize::from(*reason == self.0);
                *count > 0
            });
        });
    }
}
