//! Which snapshots a query is run at: to find where a check changed, or to chart a number.

use std::collections::HashMap;

use icesonde_core::units::expired_history_clause;
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_protocol::report::{CommitPoint, History};

/// A snapshot and its ancestors.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Ancestry {
    /// The line of commits, oldest first.
    pub commits: Vec<CommitPoint>,
    /// The words that say that the oldest has a parent which has expired, if it has.
    pub gap: Option<String>,
}

impl Ancestry {
    /// Follows parents from `last` back to `first`, which must be one of its ancestors, or else to
    /// the oldest that is kept. It is an error if `last` is no snapshot of the table.
    pub fn new(
        history: &History,
        first: Option<SnapshotId>,
        last: Option<SnapshotId>,
    ) -> Result<Self> {
        let by_id: HashMap<_, _> = history
            .commits
            .iter()
            .map(|commit| (commit.snapshot, *commit))
            .collect();
        let find = |id: Option<SnapshotId>| by_id.get(&id?).copied();
        let parent_in_range = |child: &CommitPoint| {
            if Some(child.snapshot) == first {
                None
            } else {
                child.parent
            }
        };
        let parent = |child: &CommitPoint| find(parent_in_range(child));
        // The limit ends a walk through parents that form a cycle.
        let mut commits =
            Vec::from_iter(std::iter::successors(find(last), parent).take(by_id.len()));
        commits.reverse();

        let oldest = commits.first().ok_or_else(|| {
            Problem::new(Cause::NotFound, "nothing has been committed to this table")
                .with_remedy("There is no history to read.")
        })?;
        let expired = parent_in_range(oldest);
        let gap =
            expired.map(|parent| expired_history_clause(oldest.snapshot, oldest.time_ms, parent));
        match first.filter(|first| *first != oldest.snapshot) {
            None => Ok(Self { commits, gap }),
            Some(first) => {
                let detail =
                    format!("snapshot {first} is not an ancestor of the selected snapshot");
                let detail = match gap {
                    Some(gap) => format!("{detail}, or {gap}"),
                    None => detail,
                };
                Err(Problem::new(Cause::BadInput, detail)
                    .with_remedy("Set From to an ancestor of the selected snapshot."))
            }
        }
    }

    /// Picks the indexes of at most `most` commits, evenly spaced, with both ends.
    pub fn sample(&self, most: usize) -> Vec<usize> {
        let last = self.commits.len().saturating_sub(1);
        let steps = most.min(self.commits.len()).saturating_sub(1);
        (0..=steps)
            .map(|step| {
                (step as u64 * last as u64)
                    .checked_div(steps as u64)
                    .map_or(last, |index| index as usize)
            })
            .collect()
    }
}

/// What a bisection does next. Its indexes are into [`Ancestry::commits`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bisection {
    /// The check must be run at one more commit.
    Try {
        /// The commit at which to run the check.
        index: usize,
        /// The first and the last commit that the change may lie between.
        between: (usize, usize),
    },
    /// The check's value changed at one commit.
    TurnedAt {
        /// The first commit with the new value.
        index: usize,
        /// The check's value there. It has the other just before.
        value: bool,
    },
    /// The check has this value at both ends.
    Unchanged(bool),
}

impl Bisection {
    /// Decides the next step. `verdicts` has each index that was asked for with its value, in
    /// order.
    pub fn next_step(commits: usize, verdicts: &[(usize, bool)]) -> Self {
        let last = commits.saturating_sub(1);
        let Some(&(_, value)) = verdicts.first() else {
            return Self::Try {
                index: last,
                between: (0, last),
            };
        };

        let indexes_with = |wanted: bool| {
            verdicts
                .iter()
                .filter(move |(_, verdict)| *verdict == wanted)
                .map(|(index, _)| *index)
        };
        let after = indexes_with(value).min().unwrap_or(last);
        match indexes_with(!value).max() {
            None if after == 0 => Self::Unchanged(value),
            None => Self::Try {
                index: 0,
                between: (0, after),
            },
            Some(before) if before + 1 == after => Self::TurnedAt {
                index: after,
                value,
            },
            Some(before) => Self::Try {
                index: before.midpoint(after),
                between: (before, after),
            },
        }
    }

    /// Gives the most queries that a bisection of this many commits can take.
    pub fn most_queries(commits: usize) -> u32 {
        commits.min(2) as u32 + commits.saturating_sub(1).next_power_of_two().ilog2()
    }
}

/// Reads a check's one value. Anything but true or false is an error.
pub fn parse_verdict(value: Option<&str>) -> Result<bool> {
    value.and_then(|text| text.parse().ok()).ok_or_else(|| {
        let detail = format!(
            "the check returned {}, not true or false",
            quoted_value(value)
        );
        Problem::new(Cause::BadInput, detail).with_remedy(
            "Compare the value, as in SELECT count(*) = 0 FROM t WHERE amount < 0. Use coalesce(…, \
             true) to handle a null.",
        )
    })
}

/// Reads a charted query's one value. A null, NaN or an infinity has no point.
pub fn parse_point(value: Option<&str>) -> Result<Option<f64>> {
    let parsed = value.map(str::parse::<f64>).transpose().map_err(|_| {
        Problem::new(
            Cause::BadInput,
            format!("the query returned {}, not a number", quoted_value(value)),
        )
        .with_remedy("Select one number, such as count(*) or sum(amount).")
    })?;
    Ok(parsed.filter(|number| number.is_finite()))
}

fn quoted_value(value: Option<&str>) -> String {
    value.map_or("null".to_owned(), |text| {
        format!("\"{}\"", icesonde_core::units::shorten(text, 40))
    })
}
