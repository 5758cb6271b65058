//! The commit loop: where a commit is tried, and retried after it has lost a race.
//!
//! Before each attempt the table is loaded again and the action is planned again. The commit goes on only while the
//! new plan's effect equals the one that the user has seen. A plan whose task has run is not made again: its edit is
//! checked against each version instead.

use icesonde_client::write_request::WriteRequest;
use icesonde_core::coverage::Progress;
use icesonde_core::units::counted;
use icesonde_core::{Cause, Problem, Result};

use super::outcome::{CommitOutcome, determine_outcome};
use crate::action::Effect;
use crate::base::BaseVersion;
use crate::catalog::load::load_target;
use crate::catalog::operations::{CatalogOperations, CatalogUpdate};
use crate::planned::CommitWork;
use crate::snapshot_producer;
use crate::transaction::{PendingAttempt, StepOutcome, Transaction, TransactionStatus};
use crate::uncommitted_files::UncommittedFiles;

const MAX_ATTEMPTS: u32 = 40;
/// Of the attempts that are refused though nothing has changed.
const MAX_FUTILE_ATTEMPTS: u32 = 3;
const MAX_PAUSE_MS: u32 = 2000;

/// How one attempt has ended.
struct Attempted {
    outcome: CommitOutcome,
    /// Whether it was the last step that ended so. A commit to a table has only one.
    is_last_step: bool,
}

impl Transaction {
    /// Writes the plan's files, unless that has been done, and commits. `is_store_checked` is as for [`Self::write_files`].
    pub async fn commit(
        &mut self,
        is_store_checked: bool,
        progress: Progress<'_>,
    ) -> Result<StepOutcome> {
        self.check_waiting()?;
        // If this future is dropped, nothing may be sent again.
        self.status = TransactionStatus::Failed;
        let outcome = match self.prepare(is_store_checked, progress).await {
            Ok(()) => self.commit_with_retries(progress).await,
            Err(problem) => Err(problem),
        };
        Ok(match outcome {
            Ok(outcome) => outcome,
            Err(problem) => self.fail(problem).await,
        })
    }

    async fn commit_with_retries(&mut self, progress: Progress<'_>) -> Result<StepOutcome> {
        let mut last_loss = None;
        let mut futile_attempts = 0;
        for races_lost in 0..MAX_ATTEMPTS {
            let has_moved_on = self.refresh_table().await?;
            futile_attempts = if has_moved_on { 0 } else { futile_attempts + 1 };
            if !self.plan_still_holds(progress).await? {
                self.status = self.status_of_plan();
                return Ok(StepOutcome::PlanChanged);
            }
            if futile_attempts > MAX_FUTILE_ATTEMPTS
                && let Some(problem) = last_loss
            {
                return Err(problem);
            }
            let Attempted {
                outcome,
                is_last_step,
            } = self.attempt_commit().await?;
            match outcome {
                CommitOutcome::Committed(lost_reply) => {
                    self.status = TransactionStatus::Committed;
                    return Ok(StepOutcome::Committed {
                        lost_reply,
                        races_lost,
                    });
                }
                CommitOutcome::Unknown(problem, evidence) => {
                    self.status = TransactionStatus::Unknown;
                    self.pending = Some(PendingAttempt {
                        evidence,
                        is_last_step,
                    });
                    return Ok(StepOutcome::Unknown(Some(problem)));
                }
                CommitOutcome::LostRace(problem)
                    if self.base.as_ref().is_some_and(BaseVersion::is_staged) =>
                {
                    return Err(problem.remedy(
                        "Another table has taken the name since the preview. Choose another.",
                    ));
                }
                CommitOutcome::LostRace(problem) => last_loss = Some(problem),
            }
            let ms = (40 << races_lost.min(6)).min(MAX_PAUSE_MS);
            self.env.catalog_io.ask(WriteRequest::Pause { ms }).await?;
        }
        Err(Problem::new(
            Cause::Conflict,
            format!("other commits won {MAX_ATTEMPTS} races in a row"),
        )
        .remedy("Try again when the table is less busy."))
    }

    /// Loads the table again, and says whether it has a new version.
    async fn refresh_table(&mut self) -> Result<bool> {
        if !self.action.needs_table() {
            return Ok(false);
        }
        let latest = load_target(
            &self.env,
            self.catalog.as_deref(),
            &self.target,
            self.base.as_ref(),
        )
        .await?;
        let has_moved_on = self
            .base
            .as_ref()
            .is_none_or(|earlier| earlier.pointer.location != latest.pointer.location);
        self.base = Some(latest);
        Ok(has_moved_on)
    }

    /// Plans the action again, and says whether its effect is still the one that the user has agreed to.
    async fn plan_still_holds(&mut self, progress: Progress<'_>) -> Result<bool> {
        if self.snapshot_update.is_some() {
            return match self.refusal() {
                Some(refusal) => Err(refusal),
                None => Ok(true),
            };
        }
        let plan = self
            .action
            .plan(self.setting(progress), self.base.as_ref())
            .await?;
        let holds = plan.effect == self.plan.effect && self.refusal().is_none();
        if !holds && matches!(plan.effect, Effect::DropPartitions(_)) {
            return Err(Problem::new(
                Cause::Conflict,
                "a commit has changed these partitions since the preview",
            ));
        }
        self.plan = plan;
        Ok(holds)
    }

    async fn attempt_commit(&self) -> Result<Attempted> {
        let (env, written) = (&self.env, UncommittedFiles::default());
        let catalog = self
            .catalog
            .as_deref()
            .ok_or_else(|| Problem::bad_input("the table has no catalog"))?;
        let name = self.plan.new_name.as_ref().or(self.target.table.as_ref());
        let (base, name) = match (&self.plan.work, self.base.as_ref().zip(name)) {
            (CommitWork::Steps(steps), _) => {
                return self.attempt_catalog_updates(catalog, steps).await;
            }
            (_, found) => found.ok_or_else(|| Problem::bad_input("this action needs a table"))?,
        };
        let attempt = async {
            let updates = match (&self.plan.work, &self.snapshot_update) {
                (_, Some(edit)) => {
                    snapshot_producer::produce_snapshot(env, base, edit, &written).await?
                }
                (CommitWork::RemoveFiles(manifests), _) => {
                    snapshot_producer::produce_delete_snapshot(env, base, manifests, &written)
                        .await?
                }
                (CommitWork::Update(updates), _) => updates.clone(),
                _ => return Err(Problem::bad_input("there is nothing to commit")),
            };
            catalog.commit_table(name, base, &updates, &written).await
        };
        let outcome = determine_outcome(env, catalog, attempt.await, &written).await;
        // A new table may have landed and then been renamed, so another table under its name proves nothing.
        let may_be_renamed = base.is_staged()
            && matches!(
                outcome,
                Ok(CommitOutcome::LostRace(_) | CommitOutcome::Unknown(..))
            );
        self.is_in_doubt
            .set((outcome.is_err() || may_be_renamed) && !written.is_empty());
        Ok(Attempted {
            outcome: outcome?,
            is_last_step: true,
        })
    }

    async fn attempt_catalog_updates(
        &self,
        catalog: &dyn CatalogOperations,
        steps: &[CatalogUpdate],
    ) -> Result<Attempted> {
        let mut fault = None;
        for (done, step) in steps.iter().enumerate() {
            let written = UncommittedFiles::default();
            let attempt = catalog.update_catalog(step, &written).await;
            match determine_outcome(&self.env, catalog, attempt, &written).await {
                Ok(CommitOutcome::Committed(own)) => fault = own.or(fault),
                Ok(outcome) => {
                    return Ok(Attempted {
                        outcome,
                        is_last_step: done + 1 == steps.len(),
                    });
                }
                Err(problem) if done == 0 => return Err(problem),
                Err(problem) => {
                    let (done, all) = (counted(done as u64, "step"), steps.len());
                    let remedy = format!(
                        "{} It stopped after {done} of {all}, and every table is whole. Make the same change again to finish it.",
                        problem.remedy
                    );
                    return Err(problem.remedy(remedy));
                }
            }
        }
        Ok(Attempted {
            outcome: CommitOutcome::Committed(fault),
            is_last_step: true,
        })
    }
}
