//! One change, from its plan to the deletion of the files that it frees.
//!
//! [`Transaction::commit`] is in [`crate::commit::retry`].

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
use crate::errors::{check_typed_name, no_catalog, table_required};
use crate::file_cleanup::{DeletedFiles, check_and_delete};
use crate::planned::{CommitWork, FilesToDelete};
use crate::snapshot_update::SnapshotUpdate;
use crate::task_report::TaskReport;
use crate::uncommitted_files::UncommittedFiles;
use crate::unsupported;
use crate::write_env::WriteEnv;

/// Whether the store's conditional writes must be tried before a commit.
#[derive(Clone, Copy, PartialEq)]
pub enum StoreCheck {
    /// The store is known to enforce conditional writes.
    Done,
    /// The caller does not know that it does.
    Needed,
}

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
    /// Whether the store is known to enforce conditional writes.
    pub(crate) has_verified_conditions: bool,
    /// What the plan's task has made, once it has run.
    pub(crate) snapshot_update: Option<SnapshotUpdate>,
    /// The files that the snapshot update names. They outlive a step that is cancelled.
    task_files: UncommittedFiles,
    /// The task's files that no commit names.
    scratch_files: UncommittedFiles,
    /// Whether an attempt may have been committed though it was refused, so its files must stay.
    pub(crate) is_in_doubt: Cell<bool>,
    /// Whether the user has typed the table's name for the plan as it stands.
    is_confirmed: bool,
}

/// An attempt that may have been committed, or may yet be.
#[derive(Clone)]
pub(crate) struct PendingAttempt {
    pub evidence: CommitEvidence,
    /// Whether the whole change is done if this attempt is.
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
    /// It has been committed.
    Committed,
    /// It may have been committed, or may yet be.
    Unknown,
    /// It has ended without being committed whole.
    Failed,
    /// The files that it freed have been deleted.
    FilesDeleted,
}

/// What a step of a [`Transaction`] has come to.
pub enum StepOutcome {
    /// The files are written, and the change still waits to be committed.
    FilesWritten,
    /// The change has been committed.
    Committed {
        /// The fault that hid this at first, if there was one.
        lost_reply: Option<Problem>,
        /// How many commits of other writers came first.
        races_lost: u32,
    },
    /// Another writer has changed what the action would do. Nothing was committed, and the
    /// transaction has the new plan.
    PlanChanged,
    /// The change may have been committed, or may yet be. The problem is what hides the answer.
    Unknown(Option<Problem>),
    /// The step in doubt has been committed, and the later ones were not begun.
    PartlyDone,
    /// The change has failed for this reason.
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
        let catalog = open_catalog(env, &target.catalog_kind);
        let base = if action.needs_table() {
            Some(load_target(env, catalog.as_deref(), &target, None).await?)
        } else {
            None
        };
        target.identity.now_ms = base
            .as_ref()
            .map_or(env.catalog_io.now_ms(), |base| base.now_ms(env));

        let seed = Uuid::new_v4();
        let context = ActionContext {
            env,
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
            has_verified_conditions: false,
            snapshot_update: None,
            task_files: UncommittedFiles::default(),
            scratch_files: UncommittedFiles::default(),
            is_in_doubt: Cell::new(false),
            is_confirmed: false,
        };
        transaction.status = transaction.status_of_plan();
        Ok(transaction)
    }

    /// The latest plan, which an attempt to commit may have replaced.
    pub fn current_plan(&self) -> &Plan {
        &self.plan
    }

    /// The version of the table that was last loaded or staged, or `None` if there is none.
    pub fn base(&self) -> Option<&BaseVersion> {
        self.base.as_ref()
    }

    /// Gives [`Self::base`] where the action is known to need a table. Having none is an error.
    pub fn require_base(&self) -> Result<&BaseVersion> {
        self.base().ok_or_else(table_required)
    }

    /// The table or the catalog that changes.
    pub fn target(&self) -> &ChangeTarget {
        &self.target
    }

    /// How far the transaction has come.
    pub fn status(&self) -> TransactionStatus {
        self.status
    }

    /// What the plan's task has done, once it has run.
    pub fn task_report(&self) -> Option<&TaskReport> {
        self.snapshot_update.as_ref()?.report.as_ref()
    }

    /// The context in which the action is planned, with this callback for progress.
    pub fn context<'a>(&'a self, progress: Progress<'a>) -> ActionContext<'a> {
        ActionContext {
            env: &self.env,
            target: &self.target,
            catalog: self.catalog.as_deref(),
            seed: self.seed,
            progress,
        }
    }

    /// Why the change is left to another engine, or `None` if it can be committed here.
    pub fn refusal(&self) -> Option<Problem> {
        if let CatalogKind::Outside { reason, .. } = &self.target.catalog_kind {
            return Some(reason.clone());
        }
        let moved = self.base.as_ref().and_then(BaseVersion::refusal_if_moved);
        moved.or(self.plan.refusal.clone()).or_else(|| {
            unsupported::refusal(&self.target, &self.action, &self.plan, self.base.as_ref())
        })
    }

    /// The files that the change frees, if there are any and it has not gone wrong.
    pub fn files_to_delete(&self) -> Option<&FilesToDelete> {
        let has_gone_wrong = matches!(
            self.status,
            TransactionStatus::Unknown | TransactionStatus::Failed
        );
        if has_gone_wrong {
            return None;
        }
        let unneeded = self.plan.files_to_delete.as_ref();
        unneeded.filter(|unneeded| !unneeded.files.is_empty())
    }

    /// Whether all that must come before deleting the freed files has certainly happened.
    pub fn may_delete_files(&self) -> bool {
        matches!(
            self.status,
            TransactionStatus::Committed | TransactionStatus::NothingToCommit
        )
    }

    /// Whether the change is committed only after [`Self::confirm`].
    pub fn needs_confirmation(&self) -> bool {
        matches!(self.action, Action::Repair(_) | Action::RollBackToWhole(_))
    }

    /// Lets the next [`Self::commit`] go ahead, if `typed_name` is the table's name.
    pub fn confirm(&mut self, typed_name: &str) -> Result<()> {
        self.check_waiting()?;
        let name = self.target.table.as_ref().ok_or_else(table_required)?;
        check_typed_name(name, typed_name, "commit this change")?;
        self.is_confirmed = true;
        Ok(())
    }

    /// Fails if the change needs a confirmation and has none. One lasts for one commit, as the plan
    /// may change in it.
    pub(crate) fn take_confirmation(&mut self) -> Result<()> {
        if self.needs_confirmation() && !std::mem::take(&mut self.is_confirmed) {
            return Err(Problem::bad_input(
                "this change may lose rows, and has not been confirmed",
            )
            .with_remedy("Type the table's name to commit the change."));
        }
        Ok(())
    }

    /// Does the part of a commit that can be cancelled.
    ///
    /// An error means that no change is waiting to be committed.
    pub async fn write_files(
        &mut self,
        store_check: StoreCheck,
        progress: Progress<'_>,
    ) -> Result<StepOutcome> {
        self.check_waiting()?;
        self.has_verified_conditions |= store_check == StoreCheck::Done;
        match self.prepare_commit(progress).await {
            Ok(()) => Ok(StepOutcome::FilesWritten),
            Err(problem) => Ok(self.fail(problem).await),
        }
    }

    /// Deletes what a cancelled [`Self::write_files`] has stored, and ends the transaction.
    pub async fn abandon(&mut self) -> Result<StepOutcome> {
        self.check_waiting()?;
        let problem = Problem::cancelled().with_remedy("The table is unchanged.");
        Ok(self.fail(problem).await)
    }

    /// Looks in the catalog again for a commit whose outcome is unknown.
    pub async fn recheck_commit_status(&mut self) -> Result<StepOutcome> {
        let none_in_doubt = || {
            Problem::bad_input("there is no commit with an unknown outcome to check")
                .with_remedy("Preview a change.")
        };
        if self.status != TransactionStatus::Unknown {
            return Err(none_in_doubt());
        }
        let pending = self.pending.clone().ok_or_else(none_in_doubt)?;
        let catalog = self.catalog.as_deref().ok_or_else(none_in_doubt)?;

        let outcome = match check_commit_status(&self.env, catalog, &pending.evidence).await {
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
                let detail = "another table has taken the new table's name";
                let remedy = "If the new table was created first, it has since been renamed or \
                              dropped. Its files are kept.";
                let problem = Problem::new(Cause::Conflict, detail).with_remedy(remedy);
                self.fail(problem).await
            }
            Ok(CommitVisibility::Superseded) => {
                let detail =
                    "another commit was applied instead, so this commit can no longer succeed";
                self.fail(Problem::new(Cause::Conflict, detail)).await
            }
            Ok(CommitVisibility::NotYet) => StepOutcome::Unknown(None),
            Err(problem) => StepOutcome::Unknown(Some(problem)),
        };
        Ok(outcome)
    }

    /// Deletes the files that the change frees, if `typed_name` is the table's name.
    ///
    /// The outer error says that this is not the time, and the inner one that a check or the store
    /// refused.
    pub async fn delete_files(
        &mut self,
        typed_name: &str,
        progress: Progress<'_>,
    ) -> Result<Result<DeletedFiles>> {
        let not_committed = || {
            Problem::refused(
                "files are deleted only after the commit is known to have succeeded",
                "Commit the change first.",
            )
        };
        if !self.may_delete_files() {
            return Err(not_committed());
        }
        let unneeded = self.files_to_delete().ok_or_else(|| {
            Problem::bad_input("there is no file to delete").with_remedy("The file list is empty.")
        })?;
        let base = self.base.as_ref().ok_or_else(not_committed)?;

        let deleted = check_and_delete(self.context(progress), base, unneeded, typed_name).await;
        if deleted.is_ok() {
            self.status = TransactionStatus::FilesDeleted;
        }
        Ok(deleted)
    }

    /// The status of a transaction that has its plan, and has committed nothing.
    pub(crate) fn status_of_plan(&self) -> TransactionStatus {
        if self.refusal().is_some() {
            TransactionStatus::Refused
        } else if self.plan.has_nothing_to_commit() {
            TransactionStatus::NothingToCommit
        } else {
            TransactionStatus::Planned
        }
    }

    /// Fails unless the transaction waits to be committed.
    pub(crate) fn check_waiting(&self) -> Result<()> {
        if self.status != TransactionStatus::Planned {
            return Err(Problem::bad_input("no change is waiting to be committed")
                .with_remedy("Preview a change first."));
        }
        Ok(())
    }

    /// Ends the transaction, and deletes those of its task's files that no commit can have named.
    pub(crate) async fn fail(&mut self, problem: Problem) -> StepOutcome {
        self.env.discard(&self.scratch_files).await;
        if !self.is_in_doubt.get() {
            self.env.discard(&self.task_files).await;
        }
        self.status = TransactionStatus::Failed;
        StepOutcome::Failed(problem)
    }

    /// Tries the store's conditional writes, and runs the plan's task. Neither is done twice.
    pub(crate) async fn prepare_commit(&mut self, progress: Progress<'_>) -> Result<()> {
        let catalog = self.catalog.as_deref().ok_or_else(no_catalog)?;
        if !self.has_verified_conditions {
            catalog.check_conditional_writes().await?;
            self.has_verified_conditions = true;
        }

        let CommitWork::RunTask(task) = &self.plan.work else {
            return Ok(());
        };
        if self.snapshot_update.is_some() {
            return Ok(());
        }
        if let Some(table) = &task.new_table {
            self.base = Some(catalog.stage_create(&table.name, &table.metadata).await?);
        }

        let context = TaskContext {
            env: &self.env,
            base: self.base.as_ref().ok_or_else(table_required)?,
            written: &self.task_files,
            scratch: &self.scratch_files,
            meter: ProgressMeter::new(&self.env, progress, task.runner.estimated_rows()),
        };
        self.snapshot_update = Some(task.runner.run(&context).await?);
        self.env.discard(&self.scratch_files).await;
        Ok(())
    }
}
