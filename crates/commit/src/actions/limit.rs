//! What is too large for a tab is left to an engine.

use icesonde_protocol::change::Venue;
use icesonde_protocol::diagnosis::Statements;
use icesonde_protocol::units::bytes;
use icesonde_storage::{Cause, Problem, Result};

use super::Setting;
use crate::base::Base;
use crate::plan::{Plan, Work};
use crate::refused;

const USUAL_LIMIT: u64 = 2 << 30;

impl Setting<'_> {
    pub(super) fn limit(self) -> Result<u64> {
        Ok(self.options().size("limit")?.unwrap_or(USUAL_LIMIT))
    }

    /// Files count whole.
    pub(super) fn check_limit(self, read: u64) -> Result<()> {
        let limit = self.limit()?;
        let detail = || format!("it would read {}, and the limit is {}", bytes(read), bytes(limit));
        match read > limit {
            true => Err(Problem::new(Cause::TooLarge, detail())
                .remedy("Run the statement in an engine, take less at a time, or raise the limit under Read at most.")),
            false => Ok(()),
        }
    }

    /// No row is read for a table that takes no commit.
    pub(super) async fn or_hand_off(
        self,
        base: Option<&Base>,
        title: &str,
        statements: Statements,
        planning: impl Future<Output = Result<Plan>>,
    ) -> Result<Plan> {
        let bare = Plan::new(title, Work::Nothing);
        if matches!(self.target.venue, Venue::Outside { .. }) || base.is_some_and(|base| base.moved_refusal().is_some())
        {
            return Ok(bare.or_run(statements));
        }
        let planned = async {
            base.map_or(Ok(()), check_unencrypted)?;
            planning.await
        };
        match planned.await {
            Err(problem) if matches!(problem.cause, Cause::TooLarge | Cause::Unsupported) => {
                Ok(Plan { refusal: Some(problem), ..bare })
            }
            other => other,
        }
        .map(|plan| plan.or_run(statements))
    }
}

pub(super) fn check_unencrypted(base: &Base) -> Result<()> {
    match base.metadata().properties.contains_key("encryption.key-id") {
        true => Err(refused("the table is encrypted, and the page writes only plain files", "Use an engine for this.")),
        false => Ok(()),
    }
}
