//! One change, from its plan to the deletion of the files that it frees.

use std::cell::Cell;

use icesonde_core::catalog::{CatalogKind, ChangeTarget};
use icesonde_core::coverage::Progress;
use icesonde_core::{Cause, Problem, Result};
use uuid::Uuid;

use crate::action::{Action, Plan};
use crate::base::BaseVersion;
use crate::catalog::load::load_target;
use crate::catalog::open::open_catalog;
use crate::catalog::operations::CatalogOperations;
use crate::commit::attempt::CommitEvidence;
use crate::commit::outcome::{CommitVisibility, check_commit_status};
use crate::context::ActionContext;
use crate::data::context::TaskContext;
use crate::data::progress::ProgressMeter;
use crate::delete_files;
use crate::delete_files::DeletedFiles;
use crate::planned::{CommitWork, FilesToDelete};
use crate::snapshot_update::SnapshotUpdate;
use crate::task_report::TaskReport;
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

/// An action that has been planned, and all that has been done for it since.
pub struct Transaction {
    pub(crate) env: WriteEnv,
    /// Its time is that of the first plan, so that an age means the same at each attempt.
    pub(crate) target: ChangeTarget,
    pub(crate) action: Action,
    seed: Uuid,
    pub(crate) catalog: Option<Box<dyn CatalogOperations>>,
    pub(crate) base: Option<BaseVersion>,
    pub(crate) plan: Plan,
    pub(crate) status: TransactionStatus,
    pub(crate) pending: Option<PendingAttempt>,
    is_store_checked: bool,
    /// What the plan's task has made, once it has run.
    pub(crate) snapshot_update: Option<SnapshotUpdate>,
    /// The files that the edit names. They outlive a step that is cancelled.
    files: UncommittedFiles,
    /// The task's files that no commit names.
    scratch: UncommittedFiles,
    /// Whether an attempt may have landed though it was refused.
    pub(crate) is_in_doubt: Cell<bool>,
}

/// An attempt that may have landed, or may yet.
#[derive(Clone)]
pub(crate) struct PendingAttempt {
    pub evidence: CommitEvidence,
    pub is_last_step: bool,
}

/// How far a [`Transaction`] has come.
#[derive(Clone, Copy, PartialEq)]
pub enum TransactionStatus {
    /// It waits to be committed.
    Planned,
    /// There is nothing to commit, though there may be files to delete.
    NothingToCommit,
    /// It is left to another engine.
    Refused,
    /// It has landed.
    Committed,
    /// It may have landed, or may yet.
    Unknown,
    /// It has ended without landing whole.
    Failed,
    /// The files that it freed have been deleted.
    FilesDeleted,
}

/// What a step of a [`Transaction`] has come to.
pub enum StepOutcome {
    /// The files are written, and it still waits to be committed.
    FilesWritten,
    /// It has landed.
    Committed {
        /// The fault that hid this at first, if there was one.
        lost_reply: Option<Problem>,
        /// How many commits of other writers came first.
        races_lost: u32,
    },
    /// Another writer has changed what it would do. Nothing was committed, and the transaction has the new plan.
    PlanChanged,
    /// It may have landed, or may yet.
    Unknown(Option<Problem>),
    /// The step in doubt has landed, and the later ones were not begun.
    PartlyDone,
    /// It has failed.
    Failed(Problem),
}

impl Transaction {
    /// Loads the table and plans the action. It writes nothing.
    pub async fn plan(
        env: &WriteEnv,
        mut target: ChangeTarget,
        action: Action,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let catalog = open_catalog(env, &target.venue);
        let base = if action.needs_table() {
            Some(load_target(env, catalog.as_deref(), &target, None).await?)
        } else {
            None
        };
        target.subject.now_ms = base
            .as_ref()
            .map_or(env.catalog_io.now_ms(), |base| base.now_ms(env));
        let seed = Uuid::new_v4();
        let context = ActionContext {
            lake: env,
            target: &target,
            catalog: catalog.as_deref(),
            seed,
            progress,
        };
        let plan = action.plan(context, base.as_ref()).await?;
        let mut transaction = Self {
            env: env.clone(),
            target,
            action,
            seed,
            catalog,
            base,
            plan,
            status: TransactionStatus::Planned,
            pending: None,
            is_store_checked: false,
            snapshot_update: None,
            files: UncommittedFiles::default(),
            scratch: UncommittedFiles::default(),
            is_in_doubt: Cell::new(false),
        };
        transaction.status = transaction.status_of_plan();
        Ok(transaction)
    }

    /// The latest plan.
    pub fn current_plan(&self) -> &Plan {
        &self.plan
    }

    /// The version of the table that was last loaded, if the action needs one.
    pub fn base(&self) -> Option<&BaseVersion> {
        self.base.as_ref()
    }

    /// As [`Self::base`], where the action is known to need one.
    pub fn table(&self) -> Result<&BaseVersion> {
        self.base()
            .ok_or_else(|| Problem::bad_input("this action needs a table"))
    }

    /// The table or the catalog that changes.
    pub fn target(&self) -> &ChangeTarget {
        &self.target
    }

    /// How far it has come.
    pub fn status(&self) -> TransactionStatus {
        self.status
    }

    /// What the plan's task has done, once it has run.
    pub fn task_report(&self) -> Option<&TaskReport> {
        self.snapshot_update.as_ref()?.report.as_ref()
    }

    /// The surroundings in which it is planned.
    pub fn setting<'a>(&'a self, progress: Progress<'a>) -> ActionContext<'a> {
        ActionContext {
            lake: &self.env,
            target: &self.target,
            catalog: self.catalog.as_deref(),
            seed: self.seed,
            progress,
        }
    }

    /// Why it is left to another engine, if it is.
    pub fn refusal(&self) -> Option<Problem> {
        match &self.target.venue {
            CatalogKind::Outside { reason, .. } => Some(reason.clone()),
            _ => self
                .base
                .as_ref()
                .and_then(BaseVersion::refusal_if_moved)
                .or(self.plan.refusal.clone()),
        }
    }

    /// The files that it frees, if there are any and it has not gone wrong.
    pub fn leftovers(&self) -> Option<&FilesToDelete> {
        let has_gone_wrong = matches!(
            self.status,
            TransactionStatus::Unknown | TransactionStatus::Failed
        );
        self.plan
            .leftovers
            .as_ref()
            .filter(|leftovers| !has_gone_wrong && !leftovers.files.is_empty())
    }

    /// Whether all that must come before deleting its leftovers has certainly happened.
    pub fn may_delete(&self) -> bool {
        matches!(
            self.status,
            TransactionStatus::Committed | TransactionStatus::NothingToCommit
        )
    }

    /// Does the part of a commit that can be cancelled. `is_store_checked` says that the store is known to enforce conditions.
    pub async fn write_files(
        &mut self,
        is_store_checked: bool,
        progress: Progress<'_>,
    ) -> Result<StepOutcome> {
        self.check_waiting()?;
        Ok(match self.prepare(is_store_checked, progress).await {
            Ok(()) => StepOutcome::FilesWritten,
            Err(problem) => self.fail(problem).await,
        })
    }

    /// Deletes what a cancelled [`Self::write_files`] has stored.
    pub async fn abandon(&mut self) -> Result<StepOutcome> {
        self.check_waiting()?;
        Ok(self
            .fail(Problem::cancelled().remedy("The table is as it was."))
            .await)
    }

    /// Looks in the catalog again for a commit whose outcome is unknown.
    pub async fn look_again(&mut self) -> Result<StepOutcome> {
        let (Some(pending), Some(catalog), TransactionStatus::Unknown) =
            (self.pending.clone(), self.catalog.as_deref(), self.status)
        else {
            return Err(Problem::bad_input("no commit is in doubt").remedy("Preview a change."));
        };
        Ok(
            match check_commit_status(&self.env, catalog, &pending.evidence).await {
                Ok(CommitVisibility::Committed) if pending.is_last_step => {
                    self.status = TransactionStatus::Committed;
                    StepOutcome::Committed {
                        lost_reply: None,
                        races_lost: 0,
                    }
                }
                Ok(CommitVisibility::Committed) => {
                    self.status = TransactionStatus::Failed;
                    StepOutcome::PartlyDone
                }
                Ok(CommitVisibility::Superseded) if self.is_in_doubt.get() => {
                    let remedy = "If the new table had landed first, it has been renamed or dropped. Its files are kept.";
                    self.fail(
                        Problem::new(Cause::Conflict, "another table has taken its name")
                            .remedy(remedy),
                    )
                    .await
                }
                Ok(CommitVisibility::Superseded) => {
                    self.fail(Problem::new(
                        Cause::Conflict,
                        "another commit has taken its place, so it can no longer land",
                    ))
                    .await
                }
                sight => StepOutcome::Unknown(sight.err()),
            },
        )
    }

    /// Deletes the leftovers. The outer error says that this is not the time, and the inner one that a check or the store refused.
    pub async fn delete_files(
        &mut self,
        typed_name: &str,
        progress: Progress<'_>,
    ) -> Result<Result<DeletedFiles>> {
        if self.may_delete() && self.leftovers().is_none() {
            return Err(
                Problem::bad_input("there is no file to delete").remedy("The list is empty.")
            );
        }
        let (Some(leftovers), Some(base)) =
            (self.leftovers().filter(|_| self.may_delete()), &self.base)
        else {
            return Err(Problem::refused(
                "files are deleted only after their commit has certainly landed",
                "Commit the change first.",
            ));
        };
        let deleted =
            delete_files::delete(self.setting(progress), base, leftovers, typed_name).await;
        if deleted.is_ok() {
            self.status = TransactionStatus::FilesDeleted;
        }
        Ok(deleted)
    }

    pub(crate) fn status_of_plan(&self) -> TransactionStatus {
        if self.refusal().is_some() {
            TransactionStatus::Refused
        } else if self.plan.is_empty() {
            TransactionStatus::NothingToCommit
        } else {
            TransactionStatus::Planned
        }
    }

    pub(crate) fn check_waiting(&self) -> Result<()> {
        if self.status != TransactionStatus::Planned {
            return Err(Problem::bad_input("no change is waiting to be committed")
                .remedy("Preview one first."));
        }
        Ok(())
    }

    pub(crate) async fn fail(&mut self, problem: Problem) -> StepOutcome {
        self.env.discard(&self.scratch).await;
        if !self.is_in_doubt.get() {
            self.env.discard(&self.files).await;
        }
        self.status = TransactionStatus::Failed;
        StepOutcome::Failed(problem)
    }

    /// Tries the store's conditions, and runs the plan's task if it has one. Neither is done twice.
    pub(crate) async fn prepare(
        &mut self,
        is_store_checked: bool,
        progress: Progress<'_>,
    ) -> Result<()> {
        let catalog = self
            .catalog
            .as_deref()
            .ok_or_else(|| Problem::bad_input("the table has no catalog"))?;
        if !is_store_checked && !self.is_store_checked {
            catalog.check_conditional_writes().await?;
        }
        self.is_store_checked = true;
        let (CommitWork::Task(write_task), None) = (&self.plan.work, &self.snapshot_update) else {
            return Ok(());
        };
        if let Some((name, metadata)) = &write_task.new_table {
            self.base = Some(catalog.stage_create(name, metadata).await?);
        }
        let (env, base) = (
            &self.env,
            self.base
                .as_ref()
                .ok_or_else(|| Problem::bad_input("this action needs a table"))?,
        );
        let meter = ProgressMeter::new(env, progress, write_task.task.estimated_rows());
        self.snapshot_update = Some(
            write_task
                .task
                .run(&TaskContext {
                    env,
                    base,
                    written: &self.files,
                    scratch: &self.scratch,
                    meter,
                })
                .await?,
        );
        env.discard(&self.scratch).await;
        Ok(())
    }
}
