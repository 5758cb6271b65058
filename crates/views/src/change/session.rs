//! Answers the page's questions about one change.

use futures::lock::Mutex;
use icesonde_core::catalog::ChangeTarget;
use icesonde_core::coverage::Progress;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::change::{ActionForm, ChangeStage, ChangeStep, Draft};
use icesonde_protocol::message::encode;
use icesonde_protocol::question::WriterRequest;
use icesonde_transaction::catalog::load_target;
use icesonde_transaction::catalog::open::open_catalog;
use icesonde_transaction::write_env::WriteEnv;

use super::forms::controls::action_forms;
use super::stages::Change;
use crate::grid::arranged_rows::escape_formula;

/// Answers the writer's requests. It holds one change at a time.
pub struct ChangeSession {
    env: WriteEnv,
    change: Mutex<Option<Change>>,
}

fn no_change() -> Problem {
    Problem::bad_input("no change has been previewed").with_remedy("Preview a change first.")
}

impl ChangeSession {
    /// Creates a session with no change, which reads and writes through `env`.
    pub fn new(env: WriteEnv) -> Self {
        Self {
            env,
            change: Mutex::default(),
        }
    }

    /// Returns the encoded `Result` of the request's answer.
    pub async fn answer(&self, request: WriterRequest, progress: Progress<'_>) -> Vec<u8> {
        match request {
            WriterRequest::ListActionForms(question) => encode(&self.forms(&question.target).await),
            WriterRequest::Propose(question) => encode(
                &self
                    .propose(question.target, question.draft, progress)
                    .await,
            ),
            WriterRequest::Advance(question) => {
                encode(&self.advance(question.step, progress).await)
            }
            WriterRequest::ExportUnneededFiles(_) => encode(&self.unneeded_files_csv().await),
        }
    }

    /// Lists the forms for the target's table or, if it has none, for its catalog.
    async fn forms(&self, target: &ChangeTarget) -> Result<Vec<ActionForm>> {
        let catalog = open_catalog(&self.env, &target.catalog_kind);
        let base = match target.table {
            Some(_) => Some(load_target(&self.env, catalog.as_deref(), target, None).await?),
            None => None,
        };
        Ok(action_forms(target, base.as_ref()))
    }

    /// Plans a change and returns its preview, without writing anything.
    ///
    /// The session's earlier change is forgotten, even if this one cannot be planned.
    pub async fn propose(
        &self,
        target: ChangeTarget,
        draft: Draft,
        progress: Progress<'_>,
    ) -> Result<ChangeStage> {
        let mut slot = self.change.lock().await;
        *slot = None;
        let change = Change::propose(&self.env, target, &draft, progress).await?;
        let stage = change.preview_stage(None);
        *slot = Some(change);
        Ok(stage)
    }

    /// Takes a step of the proposed change, such as its commit. It fails if none is proposed.
    pub async fn advance(&self, step: ChangeStep, progress: Progress<'_>) -> Result<ChangeStage> {
        let mut slot = self.change.lock().await;
        slot.as_mut()
            .ok_or_else(no_change)?
            .advance(step, progress)
            .await
    }

    /// Lists, as CSV, the files that the proposed change leaves unneeded. It fails if there is no
    /// such change.
    pub async fn unneeded_files_csv(&self) -> Result<String> {
        let slot = self.change.lock().await;
        let change = slot.as_ref().ok_or_else(no_change)?;
        let files = match change.transaction.files_to_delete() {
            Some(unneeded) => &unneeded.files[..],
            None => &[],
        };

        let mut writer = csv::Writer::from_writer(Vec::new());
        writer
            .write_record(["location", "kind", "bytes"])
            .map_err(|_| too_large())?;
        for file in files {
            let location = escape_formula(file.location.clone());
            let size = file.size.map(|size| size.to_string()).unwrap_or_default();
            writer
                .write_record([location.as_str(), file.kind, size.as_str()])
                .map_err(|_| too_large())?;
        }
        let written = writer.into_inner().map_err(|_| too_large())?;
        String::from_utf8(written).map_err(|_| too_large())
    }
}

fn too_large() -> Problem {
    Problem::new(Cause::TooLarge, "the file list does not fit in memory")
}
