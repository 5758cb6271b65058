//! What the user is told at each stage of one change.

use icesonde_core::catalog::ChangeTarget;
use icesonde_core::coverage::Progress;
use icesonde_core::name::dotted;
use icesonde_core::units::counted;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::change::{ChangeStage, ChangeState, ChangeStep, Draft, SQL, UnneededFiles};
use icesonde_protocol::diagnosis::{Block, Statements};
use icesonde_transaction::delete_files::DeletedFiles;
use icesonde_transaction::planned::CommitWork;
use icesonde_transaction::transaction::{StepOutcome, Transaction, TransactionStatus};
use icesonde_transaction::write_env::WriteEnv;

use super::forms::parse::parse_form;
use super::handoff::dispatch::statements;
use super::preview::builder::Preview;
use super::preview::dispatch::preview;
use super::preview::task_report::report_blocks;
use super::statement::parse_statement;
use super::text::stage_text;

/// A transaction, with the words for its latest plan.
pub(super) struct Change {
    pub transaction: Transaction,
    /// The table that the page shows.
    open: ChangeTarget,
    preview: Preview,
    statements: Option<Statements>,
    /// Whether the plan has changed since the first preview.
    has_changed: bool,
}

impl Change {
    pub(crate) async fn propose(
        env: &WriteEnv,
        open: ChangeTarget,
        draft: &Draft,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let (target, action) = if draft.action == SQL {
            parse_statement(draft, &open)?
        } else {
            (open.clone(), parse_form(draft, &open)?)
        };
        let transaction = Transaction::plan(env, target, action, progress).await?;
        Ok(Self {
            preview: preview(&transaction)?,
            statements: statements(&transaction, &open).await?,
            transaction,
            open,
            has_changed: false,
        })
    }

    pub(crate) async fn advance(
        &mut self,
        step: ChangeStep,
        progress: Progress<'_>,
    ) -> Result<ChangeStage> {
        let outcome = match step {
            ChangeStep::Commit { is_proven } => {
                self.transaction.commit(is_proven, progress).await?
            }
            ChangeStep::Write { is_proven } => {
                self.transaction.write_files(is_proven, progress).await?
            }
            ChangeStep::Abandon => self.transaction.abandon().await?,
            ChangeStep::LookAgain => self.transaction.look_again().await?,
            ChangeStep::DeleteFiles { typed_name } => {
                let deleted = self.transaction.delete_files(&typed_name, progress).await?;
                return Ok(self.stage(vec![deleted.map_or_else(Block::Problem, deleted_text)]));
            }
        };
        Ok(match outcome {
            StepOutcome::FilesWritten => self.previewed(None),
            StepOutcome::Committed { lost_reply, races_lost } => self.committed(lost_reply, races_lost),
            StepOutcome::PlanChanged => self.changed().await?,
            StepOutcome::Unknown(problem) => self.unknown(problem),
            StepOutcome::PartlyDone => self.stage(vec![Block::Warning("The step in doubt has landed, and the later ones were not begun. Make the same change again to finish it.".to_owned())]),
            StepOutcome::Failed(problem) => {
                let statements = self.statements.clone().filter(|_| problem.cause == Cause::TooLarge);
                self.stage([Block::Problem(problem)].into_iter().chain(statements.map(Block::Statements)).collect())
            }
        })
    }

    /// `first` heads a preview that is not refused.
    pub(crate) fn previewed(&self, first: Option<Block>) -> ChangeStage {
        let shown = self
            .preview
            .leading_warnings
            .iter()
            .chain(&self.preview.blocks)
            .cloned();
        let Some(reason) = self.transaction.refusal() else {
            return self.stage(first.into_iter().chain(shown).collect());
        };
        let has_statement = self
            .statements
            .iter()
            .flat_map(|statements| &statements.advice)
            .any(|advice| !advice.sql.is_empty());
        let why = if has_statement {
            Block::Aside(format!(
                "The page does not make this change itself, as {}. {}",
                reason.detail, reason.remedy
            ))
        } else {
            Block::Problem(reason)
        };
        self.stage(
            [why]
                .into_iter()
                .chain(shown)
                .chain(self.statements.clone().map(Block::Statements))
                .collect(),
        )
    }

    async fn changed(&mut self) -> Result<ChangeStage> {
        self.preview = preview(&self.transaction)?;
        self.statements = statements(&self.transaction, &self.open).await?;
        self.has_changed = true;
        let warning = "Another writer has changed things since the preview, and this change was not committed. This is how it stands now.";
        Ok(self.previewed(Some(Block::Warning(warning.to_owned()))))
    }

    fn committed(&mut self, lost_reply: Option<Problem>, races_lost: u32) -> ChangeStage {
        let mut blocks = Vec::new();
        if let Some(fault) = lost_reply {
            blocks.push(Block::Warning(format!(
                "The reply was lost ({}), but the change was found in the catalog.",
                fault.detail
            )));
        }
        if races_lost > 0 {
            blocks.push(Block::Aside(format!(
                "It was checked and tried again after {}.",
                counted(races_lost.into(), "lost race")
            )));
        }
        if let Some(report) = self.transaction.task_report() {
            blocks.extend(report_blocks(report));
            return self.stage(blocks);
        }
        // The plan that landed may differ in what is not compared, such as a dropped table's last metadata file.
        if let Ok(latest) = preview(&self.transaction) {
            self.preview = latest;
        }
        blocks.extend(
            self.preview
                .after_commit
                .iter()
                .chain(&self.preview.blocks)
                .cloned(),
        );
        self.stage(blocks)
    }

    fn unknown(&self, problem: Option<Problem>) -> ChangeStage {
        let next = match self.transaction.current_plan().work {
            CommitWork::Steps(_) => {
                "If it stays so, make the same change again: that finishes what was begun."
            }
            CommitWork::Task(_) => {
                "If it stays so, see in History that it is not there before you make it again, or both may take effect."
            }
            _ => {
                "If it stays so, preview the change again: at most one of the two can take effect."
            }
        };
        let text = format!(
            "The change has not been found in the catalog, but it may still arrive. No file has been deleted. Look again in a moment. {next}"
        );
        self.stage(
            [Block::Warning(text)]
                .into_iter()
                .chain(problem.map(Block::Problem))
                .collect(),
        )
    }

    fn stage(&self, blocks: Vec<Block>) -> ChangeStage {
        let transaction = &self.transaction;
        let plan = transaction.current_plan();
        let state = match transaction.status() {
            TransactionStatus::Planned if self.has_changed => ChangeState::Changed,
            TransactionStatus::Planned => ChangeState::Previewed,
            TransactionStatus::NothingToCommit => ChangeState::Listed,
            TransactionStatus::Refused => ChangeState::Refused,
            TransactionStatus::Committed => ChangeState::Committed,
            TransactionStatus::Unknown => ChangeState::Unknown,
            TransactionStatus::Failed => ChangeState::Failed,
            TransactionStatus::FilesDeleted => ChangeState::Deleted,
        };
        let table = transaction.target().table.as_deref().map(dotted);
        let unneeded = transaction.leftovers().map(|leftovers| UnneededFiles {
            amount: leftovers
                .files
                .iter()
                .map(|file| file.size.unwrap_or(0))
                .collect(),
            table: table
                .clone()
                .filter(|_| transaction.may_delete() && leftovers.refusal.is_none()),
        });
        ChangeStage {
            state,
            title: self.preview.title.clone(),
            table,
            writes_files: plan.writes_files(),
            text: stage_text(&self.preview.title, &blocks),
            blocks,
            unneeded,
            new_name: plan
                .new_name
                .clone()
                .filter(|_| state == ChangeState::Committed),
        }
    }
}

fn deleted_text(deleted: DeletedFiles) -> Block {
    let report = format!("Deleted {}.", deleted.amount.text("file"));
    Block::Text(match deleted.already_gone {
        0 => report,
        gone => format!(
            "{report} The store no longer had {} of the list.",
            counted(gone, "file")
        ),
    })
}
