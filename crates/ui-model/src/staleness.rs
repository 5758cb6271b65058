//! Says when a result on the page is no longer that of the inputs beside it.

use icesonde_core::SnapshotId;

/// What a bisection or a chart is run with.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct ProbeInputs {
    pub sql: String,
    /// As it was typed.
    pub from: Option<String>,
    pub to: Option<SnapshotId>,
    /// The most snapshots that a chart reads.
    pub most_points: Option<usize>,
}

impl ProbeInputs {
    /// A sentence that names each input which differs `now`.
    pub fn changes(&self, now: &Self) -> Option<String> {
        let inputs = [
            ("the query", is_other_query(&self.sql, &now.sql)),
            ("From", self.from != now.from),
            ("To", self.to != now.to),
            (
                "the number of snapshots",
                self.most_points != now.most_points,
            ),
        ];
        let changed = Vec::from_iter(
            inputs
                .into_iter()
                .filter(|(_, differs)| *differs)
                .map(|(name, _)| name),
        );
        let (last, others) = changed.split_last()?;
        Some(match others {
            [] => format!("Since it ran, {last} has changed."),
            _ => format!(
                "Since it ran, {} and {last} have changed.",
                others.join(", ")
            ),
        })
    }
}

/// A link drops the white space around a query.
pub fn is_other_query(ran: &str, now: &str) -> bool {
    ran.trim() != now.trim()
}
