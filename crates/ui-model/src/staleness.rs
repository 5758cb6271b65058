//! Says when a result on the page is no longer that of the inputs beside it.

use icesonde_core::SnapshotId;

/// What a bisection or a chart is run with.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct ProbeInputs {
    /// The query that is run at each snapshot.
    pub sql: String,
    /// The start of the range, as it was typed.
    pub from: Option<String>,
    /// The snapshot at the end of the range.
    pub to: Option<SnapshotId>,
    /// The most snapshots that a chart reads.
    pub most_points: Option<usize>,
}

impl ProbeInputs {
    /// Gives a sentence that names each input which differs `now`, or `None` if none does.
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
            [] => format!("Since the last run, {last} has changed."),
            _ => format!(
                "Since the last run, {} and {last} have changed.",
                others.join(", ")
            ),
        })
    }
}

/// Whether two queries differ by more than the white space around them, which a link drops.
pub fn is_other_query(ran: &str, now: &str) -> bool {
    ran.trim() != now.trim()
}
