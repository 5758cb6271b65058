//! What is too large for a tab is left to an engine.

use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::change::Venue;
use icesonde_protocol::diagnosis::Statements;
use icesonde_protocol::units::bytes;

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

    /// Whether the change takes no commit, so that the preview is that of an engine's statement.
    pub(super) fn is_handed_off(self, base: Option<&Base>) -> bool {
        matches!(self.target.venue, Venue::Outside { .. }) || base.is_some_and(|base| base.moved_refusal().is_some())
    }

    /// Input that the page would not take gets no statement either.
    pub(super) async fn or_hand_off(
        self,
        base: Option<&Base>,
        title: &str,
        statements: impl Future<Output = Result<Statements>>,
        planning: impl Future<Output = Result<Plan>>,
    ) -> Result<Plan> {
        let (bare, is_handed_off) = (Plan::new(title, Work::Nothing), self.is_handed_off(base));
        let planned = async {
            base.map_or(Ok(()), check_unencrypted)?;
            planning.await
        };
        let plan = match planned.await {
            Ok(plan) if !is_handed_off && matches!(plan.work, Work::Nothing) => return Ok(plan),
            // They are shown only if the writing turns out to be too large.
            Ok(plan) if !is_handed_off => return Ok(plan.or_run(statements.await.ok())),
            Ok(plan) => Plan { work: Work::Nothing, ..plan },
            Err(problem) if is_handed_off && problem.cause != Cause::BadInput => {
                bare.text(format!("The rows have not been counted, as {}.", problem.detail))
            }
            Err(problem) if matches!(problem.cause, Cause::TooLarge | Cause::Unsupported) => {
                Plan { refusal: Some(problem), ..bare }.text("The rows have not been counted.")
            }
            Err(problem) => return Err(problem),
        };
        Ok(plan.or_run(statements.await?))
    }
}

pub(super) fn check_unencrypted(base: &Base) -> Result<()> {
    match base.metadata().properties.contains_key("encryption.key-id") {
        true => Err(refused(
            "the table is encrypted, as it sets encryption.key-id, and the page writes only plain files",
            "Use an engine for this.",
        )),
        false => Ok(()),
    }
}
