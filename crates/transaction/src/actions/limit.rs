//! Leaves to another engine the changes to rows that are too much for a browser tab.

use icesonde_core::units::bytes;
use icesonde_core::{Cause, Problem, Result};

use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::support::check_unencrypted;
use crate::planned::{CommitWork, Planned};

/// The most bytes that a change may read in the tab. Files count whole.
#[derive(Clone, Copy, PartialEq)]
pub struct ReadLimit(pub u64);

impl Default for ReadLimit {
    fn default() -> Self {
        Self(2 << 30)
    }
}

impl ReadLimit {
    /// Fails if reading this many bytes would pass the limit.
    pub(super) fn check(self, read_bytes: u64) -> Result<()> {
        if read_bytes <= self.0 {
            return Ok(());
        }
        let detail = format!(
            "the change would read {}, and the scan limit is {}",
            bytes(read_bytes),
            bytes(self.0)
        );
        Err(Problem::new(Cause::TooLarge, detail).with_remedy(
            "Run the statement in a query engine, change less data at a time, or raise \"Scan \
             limit\" in the form.",
        ))
    }
}

/// What reading the rows has shown, if they could be read. An engine's statement needs no count.
#[derive(PartialEq)]
pub enum RowsRead<T> {
    /// The rows have been read.
    Read(T),
    /// The rows have not been read, for this reason.
    NotRead(Problem),
}

/// Runs a planner that reads rows, and turns the errors that an engine would not have into a plan.
///
/// Input that the page would not take stays an error, and so gets no engine's statement.
pub(super) async fn plan_or_hand_off<T>(
    context: ActionContext<'_>,
    base: Option<&BaseVersion>,
    planning: impl Future<Output = Result<Planned<T>>>,
) -> Result<Planned<RowsRead<T>>> {
    let is_handed_off = context.is_handed_off(base);
    let planned = async {
        if let Some(base) = base {
            check_unencrypted(base)?;
        }
        planning.await
    };

    match planned.await {
        Ok(plan) if is_handed_off => Ok(Planned {
            work: CommitWork::Nothing,
            ..plan.map(RowsRead::Read)
        }),
        Ok(plan) => Ok(plan.map(RowsRead::Read)),
        Err(problem) if is_handed_off && problem.cause != Cause::BadInput => {
            Ok(Planned::nothing(RowsRead::NotRead(problem)))
        }
        Err(problem) if matches!(problem.cause, Cause::TooLarge | Cause::Unsupported) => {
            Ok(Planned {
                refusal: Some(problem.clone()),
                ..Planned::nothing(RowsRead::NotRead(problem))
            })
        }
        Err(problem) => Err(problem),
    }
}
