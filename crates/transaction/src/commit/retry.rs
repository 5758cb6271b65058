//! The commit loop: where a commit is attempted, and retried after it has lost a race.
//!
//! Before each attempt the table is loaded again and the action is planned again. The commit goes
//! on only while the new plan's effect equals the one that the user has seen. A plan whose task has
//! run is not made again: its snapshot update is validated against each version instead.

use icesonde_core::coverage::Progress;
use icesonde_core::units::counted;
use icesonde_core::{Cause, Problem, Result};

use super::outcome::{CommitOutcome, determine_outcome};
use crate::action::Effect;
use crate::base::BaseVersion;
use crate::catalog::load::load_target;
use crate::catalog::operations::{CatalogOperations, CatalogUpdate};
use crate::errors::{no_catalog, table_required};
use crate::metadata_update::MetadataUpdate;
use crate::planned::CommitWork;
use crate::snapshot_producer::{
    produce_delete_snapshot, produce_edited_snapshot, produce_snapshot,
};
use crate::transaction::{PendingAttempt, StepOutcome, StoreCheck, Transaction, TransactionStatus};
use crate::uncommitted_files::UncommittedFiles;

const MAX_ATTEMPTS: u32 = 40;
/// How many attempts in a row may be refused though the table has no new version.
const MAX_ATTEMPTS_ON_SAME_VERSION: u32 = 3;
const MIN_BACKOFF_MS: u32 = 40;
const MAX_BACKOFF_MS: u32 = 2000;

/// How one attempt has ended.
struct Attempted {
    outcome: CommitOutcome,
    /// Whether it was the last step that ended so. A commit to a table has only one.
    is_last_step: bool,
}

impl Transaction {
    /// Writes the plan's files, unless that has been done, and commits.
    ///
    /// An error means that no change is waiting to be committed, or that it needs to be
    /// [confirmed](Self::confirm) first. A commit that fails gives
    /// [`StepOutcome::Failed`].
    pub async fn commit(
        &mut self,
        store_check: StoreCheck,
        progress: Progress<'_>,
    ) -> Result<StepOutcome> {
        self.check_waiting()?;
        self.take_confirmation()?;
        // If this future is dropped, nothing may be sent again.
        self.status = TransactionStatus::Failed;
        self.has_verified_conditions |= store_check == StoreCheck::Done;

        let outcome = match self.prepare_commit(progress).await {
            Ok(()) => self.commit_with_retries(progress).await,
            Err(problem) => Err(problem),
        };
        match outcome {
            Ok(outcome) => Ok(outcome),
            Err(problem) => Ok(self.fail(problem).await),
        }
    }

    async fn commit_with_retries(&mut self, progress: Progress<'_>) -> Result<StepOutcome> {
        let mut last_conflict = None;
        let mut attempts_on_same_version = 0;
        for races_lost in 0..MAX_ATTEMPTS {
            let has_new_version = self.refresh_table().await?;
            if has_new_version {
                attempts_on_same_version = 0;
            } else {
                attempts_on_same_version += 1;
            }

            if !self.plan_still_holds(progress).await? {
                self.status = self.status_of_plan();
                return Ok(StepOutcome::PlanChanged);
            }
            if attempts_on_same_version > MAX_ATTEMPTS_ON_SAME_VERSION
                && let Some(problem) = last_conflict
            {
                return Err(problem);
            }

            let attempted = self.attempt_commit().await?;
            match attempted.outcome {
                CommitOutcome::Committed { lost_reply } => {
                    self.status = TransactionStatus::Committed;
                    return Ok(StepOutcome::Committed {
                        lost_reply,
                        races_lost,
                    });
                }
                CommitOutcome::Unknown { problem, evidence } => {
                    self.status = TransactionStatus::Unknown;
                    self.pending = Some(PendingAttempt {
                        evidence,
                        is_last_step: attempted.is_last_step,
                    });
                    return Ok(StepOutcome::Unknown(Some(problem)));
                }
                CommitOutcome::LostRace(problem) => {
                    if self.base.as_ref().is_some_and(BaseVersion::is_staged) {
                        return Err(problem.with_remedy(
                            "Another table has taken the name since the preview. Choose another \
                             name.",
                        ));
                    }
                    last_conflict = Some(problem);
                }
            }

            self.env.catalog_io.pause(backoff_ms(races_lost)).await?;
        }

        let detail =
            format!("the commit conflicted with other commits {MAX_ATTEMPTS} times in a row");
        Err(Problem::new(Cause::Conflict, detail)
            .with_remedy("Try again when the table is less busy."))
    }

    /// Loads the table again, and says whether it has a new version.
    async fn refresh_table(&mut self) -> Result<bool> {
        if !self.action.needs_table() {
            return Ok(false);
        }

        let earlier = self.base.as_ref();
        let latest = load_target(&self.env, self.catalog.as_deref(), &self.target, earlier).await?;
        let has_new_version =
            earlier.is_none_or(|earlier| earlier.pointer.location != latest.pointer.location);
        self.base = Some(latest);
        Ok(has_new_version)
    }

    /// Plans the action again, and says whether its effect is still the one that the user has seen.
    async fn plan_still_holds(&mut self, progress: Progress<'_>) -> Result<bool> {
        let has_task_run = self.snapshot_update.is_some();
        if has_task_run {
            return match self.refusal() {
                Some(refusal) => Err(refusal),
                None => Ok(true),
            };
        }

        let context = self.context(progress);
        let plan = self.action.plan(context, self.base.as_ref()).await?;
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

    /// Tries once to commit the plan on top of the version that was last loaded.
    async fn attempt_commit(&self) -> Result<Attempted> {
        let catalog = self.catalog.as_deref().ok_or_else(no_catalog)?;
        if let CommitWork::UpdateCatalog(steps) = &self.plan.work {
            return self.attempt_catalog_updates(catalog, steps).await;
        }

        let base = self.require_base()?;
        let name = self.plan.new_name.as_ref().or(self.target.table.as_ref());
        let name = name.ok_or_else(table_required)?;
        let written = UncommittedFiles::default();
        let attempt = match self.metadata_updates(base, &written).await {
            Ok(updates) => catalog.commit_table(name, base, &updates, &written).await,
            Err(problem) => Err(problem),
        };
        let outcome = determine_outcome(&self.env, catalog, attempt, &written).await;

        // A new table may have been committed and then renamed, so another table under its name
        // proves nothing.
        let may_be_renamed = base.is_staged()
            && matches!(
                outcome,
                Ok(CommitOutcome::LostRace(_) | CommitOutcome::Unknown { .. })
            );
        let is_in_doubt = (outcome.is_err() || may_be_renamed) && !written.is_empty();
        self.is_in_doubt.set(is_in_doubt);

        Ok(Attempted {
            outcome: outcome?,
            is_last_step: true,
        })
    }

    /// The updates to commit on `base`. For a new snapshot, this stores its manifests and its list.
    async fn metadata_updates(
        &self,
        base: &BaseVersion,
        written: &UncommittedFiles,
    ) -> Result<Vec<MetadataUpdate>> {
        if let Some(update) = &self.snapshot_update {
            return produce_snapshot(&self.env, base, update, written).await;
        }
        match &self.plan.work {
            CommitWork::RemoveFiles(manifests) => {
                produce_delete_snapshot(&self.env, base, manifests, written).await
            }
            CommitWork::Repair(snapshot) => {
                produce_edited_snapshot(&self.env, base, snapshot, written).await
            }
            CommitWork::UpdateMetadata(updates) => Ok(updates.clone()),
            _ => Err(Problem::bad_input("there is nothing to commit")),
        }
    }

    /// Commits changes to the catalog's names in turn, and stops at the first that is not certain.
    async fn attempt_catalog_updates(
        &self,
        catalog: &dyn CatalogOperations,
        steps: &[CatalogUpdate],
    ) -> Result<Attempted> {
        let mut last_lost_reply = None;
        for (steps_done, step) in steps.iter().enumerate() {
            let written = UncommittedFiles::default();
            let attempt = catalog.update_catalog(step, &written).await;
            match determine_outcome(&self.env, catalog, attempt, &written).await {
                Ok(CommitOutcome::Committed { lost_reply }) => {
                    last_lost_reply = lost_reply.or(last_lost_reply);
                }
                Ok(outcome) => {
                    return Ok(Attempted {
                        outcome,
                        is_last_step: steps_done + 1 == steps.len(),
                    });
                }
                Err(problem) if steps_done == 0 => return Err(problem),
                Err(problem) => return Err(stopped_midway(problem, steps_done, steps.len())),
            }
        }

        Ok(Attempted {
            outcome: CommitOutcome::Committed {
                lost_reply: last_lost_reply,
            },
            is_last_step: true,
        })
    }
}

/// The pause before the next attempt, which doubles with each lost race.
fn backoff_ms(races_lost: u32) -> u32 {
    // Six doublings pass the maximum, and many more would overflow.
    (MIN_BACKOFF_MS << races_lost.min(6)).min(MAX_BACKOFF_MS)
}

fn stopped_midway(problem: Problem, steps_done: usize, step_count: usize) -> Problem {
    let done = counted(steps_done as u64, "step");
    let remedy = format!(
        "{} The change stopped after {done} of {step_count}, and every table is intact. Make the \
         same change again to finish it.",
        problem.remedy
    );
    problem.with_remedy(remedy)
}
