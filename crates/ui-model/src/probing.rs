//! Which snapshots a query is run at: to find where a check changed, or to chart a number.

use std::collections::HashMap;

use icesonde_core::units::history_gone;
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_protocol::report::{CommitPoint, History};

/// A snapshot and its ancestors.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Ancestry {
    /// Oldest first.
    pub commits: Vec<CommitPoint>,
    /// Set if the oldest has a parent that has expired.
    pub gap: Option<String>,
}

impl Ancestry {
    /// From `first`, which must be one of the ancestors, or else from the oldest.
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
        let parent =
            |child: &CommitPoint| find(child.parent.filter(|_| Some(child.snapshot) != first));
        let mut commits =
            Vec::from_iter(std::iter::successors(find(last), parent).take(by_id.len()));
        commits.reverse();
        let oldest = commits.first().ok_or_else(|| {
            Problem::new(Cause::NotFound, "nothing has been committed to this table")
                .remedy("There is no history to read.")
        })?;
        let expired = oldest.parent.filter(|_| Some(oldest.snapshot) != first);
        let gap = expired.map(|parent| history_gone(oldest.snapshot, oldest.time_ms, parent));
        match first.filter(|first| *first != oldest.snapshot) {
            None => Ok(Self { commits, gap }),
            Some(first) => {
                let detail = format!("snapshot {first} is not an ancestor of the pinned one");
                let detail = gap.map_or(detail.clone(), |gap| format!("{detail}, or {gap}"));
                Err(Problem::new(Cause::BadInput, detail)
                    .remedy("Start from an earlier commit on its line."))
            }
        }
    }

    /// At most `most` places, evenly spaced, with both ends.
    pub fn sample(&self, most: usize) -> Vec<usize> {
        let (last, steps) = (
            self.commits.len().saturating_sub(1),
            most.min(self.commits.len()).saturating_sub(1),
        );
        (0..=steps)
            .map(|step| {
                (step as u64 * last as u64)
                    .checked_div(steps as u64)
                    .map_or(last, |index| index as usize)
            })
            .collect()
    }
}

/// What to do next. Places are in a [`Ancestry`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bisection {
    /// The turn is within `between`, both ends included.
    Try {
        place: usize,
        between: (usize, usize),
    },
    /// The check has this value there, and the other just before.
    TurnedAt { place: usize, value: bool },
    /// The check has this value at both ends.
    Unchanged(bool),
}

impl Bisection {
    /// `verdicts` are those of the places that it has asked for, in order.
    pub fn after(commits: usize, verdicts: &[(usize, bool)]) -> Self {
        let last = commits.saturating_sub(1);
        let Some(&(_, value)) = verdicts.first() else {
            return Self::Try {
                place: last,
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
                place: 0,
                between: (0, after),
            },
            Some(before) if before + 1 == after => Self::TurnedAt {
                place: after,
                value,
            },
            Some(before) => Self::Try {
                place: before.midpoint(after),
                between: (before, after),
            },
        }
    }

    pub fn most_queries(commits: usize) -> u32 {
        commits.min(2) as u32 + commits.saturating_sub(1).next_power_of_two().ilog2()
    }
}

/// A check's one value.
pub fn verdict(value: Option<&str>) -> Result<bool> {
    value.and_then(|text| text.parse().ok()).ok_or_else(|| {
        Problem::new(Cause::BadInput, format!("the check gave {}, and not true or false", quoted_value(value))).remedy(
            "Compare the value, as in SELECT count(*) = 0 FROM t WHERE amount < 0. coalesce(…, true) covers a null.",
        )
    })
}

/// A charted query's one value. A null, NaN or an infinity has no point.
pub fn number(value: Option<&str>) -> Result<Option<f64>> {
    let parsed = value.map(str::parse::<f64>).transpose().map_err(|_| {
        Problem::new(
            Cause::BadInput,
            format!("the query gave {}, and not a number", quoted_value(value)),
        )
        .remedy("Select one number, such as count(*) or sum(amount).")
    })?;
    Ok(parsed.filter(|number| number.is_finite()))
}

fn quoted_value(value: Option<&str>) -> String {
    value.map_or("null".to_owned(), |text| {
        format!("\"{}\"", icesonde_core::units::shorten(text, 40))
    })
}
