//! Words what the user is told at each stage of one change.

use icesonde_core::catalog::ChangeTarget;
use icesonde_core::coverage::Progress;
use icesonde_core::name::dotted_name;
use icesonde_core::units::counted;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::change::{
    ChangeStage, ChangeState, ChangeStep, Draft, SQL_ACTION, UnneededFiles,
};
use icesonde_protocol::diagnosis::{Block, Statements};
use icesonde_transaction::action::Effect;
use icesonde_transaction::file_cleanup::DeletedFiles;
use icesonde_transaction::planned::CommitWork;
use icesonde_transaction::transaction::{StepOutcome, StoreCheck, Transaction, TransactionStatus};
use icesonde_transaction::write_env::WriteEnv;

use super::forms::parse::parse_form;
use super::handoff::dispatch::handoff_statements;
use super::preview::builder::Preview;
use super::preview::dispatch::preview;
use super::preview::task_report::report_blocks;
use super::statement::{TargetedAction, parse_statement};
use super::text::stage_text;

/// A transaction, with the words for its latest plan.
pub(super) struct Change {
    pub transaction: Transaction,
    /// The table that the page shows. A statement may change another.
    open: ChangeTarget,
    preview: Preview,
    /// The same change for other engines, if they can be given one.
    statements: Option<Statements>,
    /// Whether the plan has changed since the first preview.
    has_changed: bool,
}

impl Change {
    /// Parses a filled-in form or a statement, and plans its action.
    pub(super) async fn propose(
        env: &WriteEnv,
        open: ChangeTarget,
        draft: &Draft,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let TargetedAction { target, action } = if draft.action == SQL_ACTION {
            parse_statement(draft, &open)?
        } else {
            TargetedAction {
                target: open.clone(),
                action: parse_form(draft, &open)?,
            }
        };
        let transaction = Transaction::plan(env, target, action, progress).await?;
        Ok(Self {
            preview: preview(&transaction)?,
            statements: handoff_statements(&transaction, &open).await?,
            transaction,
            open,
            has_changed: false,
        })
    }

    /// Takes one step, and words its outcome.
    pub(super) async fn advance(
        &mut self,
        step: ChangeStep,
        progress: Progress<'_>,
    ) -> Result<ChangeStage> {
        let store_check = |has_verified_conditions| {
            if has_verified_conditions {
                StoreCheck::Done
            } else {
                StoreCheck::Needed
            }
        };
        let outcome = match step {
            ChangeStep::Commit {
                has_verified_conditions,
            } => {
                self.transaction
                    .commit(store_check(has_verified_conditions), progress)
                    .await?
            }
            ChangeStep::ConfirmAndCommit {
                has_verified_conditions,
                typed_name,
            } => {
                self.transaction.confirm(&typed_name)?;
                self.transaction
                    .commit(store_check(has_verified_conditions), progress)
                    .await?
            }
            ChangeStep::Write {
                has_verified_conditions,
            } => {
                self.transaction
                    .write_files(store_check(has_verified_conditions), progress)
                    .await?
            }
            ChangeStep::Abandon => self.transaction.abandon().await?,
            ChangeStep::Recheck => self.transaction.recheck_commit_status().await?,
            ChangeStep::DeleteFiles { typed_name } => {
                let block = match self.transaction.delete_files(&typed_name, progress).await? {
                    Ok(deleted) => Block::Text(deleted_text(deleted)),
                    Err(problem) => Block::Problem(problem),
                };
                return Ok(self.stage(vec![block]));
            }
        };
        Ok(match outcome {
            StepOutcome::FilesWritten => self.preview_stage(None),
            StepOutcome::Committed {
                lost_reply,
                races_lost,
            } => self.committed_stage(lost_reply, races_lost),
            StepOutcome::PlanChanged => self.changed_stage().await?,
            StepOutcome::Unknown(problem) => self.unknown_stage(problem),
            StepOutcome::PartlyDone => {
                let warning = "The step whose outcome was unknown did succeed, but the later steps \
                               were not started. Make the same change again to finish it.";
                self.stage(vec![Block::Warning(warning.to_owned())])
            }
            StepOutcome::Failed(problem) => self.failed_stage(problem),
        })
    }

    /// Shows the preview under `heading` or, if the page refuses the change, under the reason.
    pub(super) fn preview_stage(&self, heading: Option<Block>) -> ChangeStage {
        let refusal = self.transaction.refusal();
        let is_refused = refusal.is_some();

        let mut blocks = Vec::new();
        match refusal {
            Some(reason) => blocks.push(self.refusal_block(reason)),
            None => blocks.extend(heading),
        }
        blocks.extend_from_slice(&self.preview.leading_warnings);
        blocks.extend_from_slice(&self.preview.blocks);
        if is_refused {
            blocks.extend(self.statements.clone().map(Block::Statements));
        }
        self.stage(blocks)
    }

    /// Words a refusal. It is only an aside if some engine can make the change instead.
    fn refusal_block(&self, reason: Problem) -> Block {
        let has_statement = self
            .statements
            .iter()
            .flat_map(|statements| &statements.by_engine)
            .any(|statement| !statement.sql.is_empty());
        // An engine cannot make a repair that is ruled out. Its statement is a rollback.
        let is_ruled_out = matches!(
            &self.transaction.current_plan().effect,
            Effect::Repair(plan) if !plan.obstacles.is_empty()
        );
        if !has_statement || is_ruled_out {
            return Block::Problem(reason);
        }
        Block::Aside(format!(
            "Icesonde does not make this change itself, as {}. {}",
            reason.detail, reason.remedy
        ))
    }

    /// Words the plan again, after another writer's commit has changed it.
    async fn changed_stage(&mut self) -> Result<ChangeStage> {
        self.preview = preview(&self.transaction)?;
        self.statements = handoff_statements(&self.transaction, &self.open).await?;
        self.has_changed = true;
        let warning = if self.transaction.needs_confirmation() {
            "The table or its files have changed since the preview, so this change was not \
             committed. The preview below is up to date."
        } else {
            "Another writer has made changes since the preview, so this change was not committed. \
             The preview below is up to date."
        };
        Ok(self.preview_stage(Some(Block::Warning(warning.to_owned()))))
    }

    fn committed_stage(&mut self, lost_reply: Option<Problem>, races_lost: u32) -> ChangeStage {
        let mut blocks = Vec::new();
        if let Some(problem) = lost_reply {
            blocks.push(Block::Warning(format!(
                "The response to the commit was lost ({}), but the change was found in the \
                 catalog.",
                problem.detail
            )));
        }
        if races_lost > 0 {
            blocks.push(Block::Aside(format!(
                "The change was validated again and retried after {}.",
                counted(races_lost.into(), "commit conflict")
            )));
        }
        if let Some(report) = self.transaction.task_report() {
            blocks.extend(report_blocks(report));
            return self.stage(blocks);
        }

        // The plan that landed may differ in what is not compared, such as a dropped table's last
        // metadata file.
        if let Ok(latest) = preview(&self.transaction) {
            self.preview = latest;
        }
        blocks.extend_from_slice(&self.preview.after_commit);
        blocks.extend_from_slice(&self.preview.blocks);
        self.stage(blocks)
    }

    /// Says what to do while it is not known whether the commit has landed.
    fn unknown_stage(&self, problem: Option<Problem>) -> ChangeStage {
        let advice = match self.transaction.current_plan().work {
            CommitWork::UpdateCatalog(_) => {
                "If the change still does not appear, make the same change again to finish the \
                 remaining steps."
            }
            CommitWork::RunTask(_) => {
                "If the change still does not appear, confirm in History that it is absent before \
                 you repeat it, or it may be applied twice."
            }
            _ => {
                "If the change still does not appear, preview it again: at most one of the two \
                 attempts can take effect."
            }
        };
        let warning = format!(
            "The change has not been found in the catalog, but it may still arrive. No file has \
             been deleted. Check again in a moment. {advice}"
        );
        let mut blocks = vec![Block::Warning(warning)];
        blocks.extend(problem.map(Block::Problem));
        self.stage(blocks)
    }

    /// Shows a failure. A change that was too large for the page is offered to other engines.
    fn failed_stage(&self, problem: Problem) -> ChangeStage {
        let is_too_large = problem.cause == Cause::TooLarge;
        let mut blocks = vec![Block::Problem(problem)];
        if is_too_large {
            blocks.extend(self.statements.clone().map(Block::Statements));
        }
        self.stage(blocks)
    }

    fn state(&self) -> ChangeState {
        match self.transaction.status() {
            TransactionStatus::Planned if self.has_changed => ChangeState::Changed,
            TransactionStatus::Planned => ChangeState::Previewed,
            TransactionStatus::NothingToCommit => ChangeState::Listed,
            TransactionStatus::Refused => ChangeState::Refused,
            TransactionStatus::Committed => ChangeState::Committed,
            TransactionStatus::Unknown => ChangeState::Unknown,
            TransactionStatus::Failed => ChangeState::Failed,
            TransactionStatus::FilesDeleted => ChangeState::Deleted,
        }
    }

    /// Puts these blocks together with the transaction's present state.
    fn stage(&self, blocks: Vec<Block>) -> ChangeStage {
        let transaction = &self.transaction;
        let plan = transaction.current_plan();
        let state = self.state();
        let table = transaction.target().table.as_deref().map(dotted_name);
        let unneeded = transaction.files_to_delete().map(|unneeded| {
            let sizes = unneeded.files.iter().map(|file| file.size.unwrap_or(0));
            let may_delete = transaction.may_delete_files() && unneeded.refusal.is_none();
            UnneededFiles {
                amount: sizes.collect(),
                table: if may_delete { table.clone() } else { None },
            }
        });
        let new_name = match state {
            ChangeState::Committed => plan.new_name.clone(),
            _ => None,
        };
        ChangeStage {
            state,
            title: self.preview.title.clone(),
            table,
            writes_files: plan.writes_files(),
            needs_table_name: transaction.needs_confirmation(),
            text: stage_text(&self.preview.title, &blocks),
            blocks,
            unneeded,
            new_name,
        }
    }
}

fn deleted_text(deleted: DeletedFiles) -> String {
    let report = format!("Deleted {}.", deleted.amount.describe("file"));
    if deleted.already_gone == 0 {
        return report;
    }
    let gone = counted(deleted.already_gone, "file");
    format!("{report} Storage no longer had {gone} on the list.")
}
