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

use super::forms::controls::forms;
use super::stages::Change;

pub struct ChangeSession {
    env: WriteEnv,
    change: Mutex<Option<Change>>,
}

fn no_change() -> Problem {
    Problem::bad_input("no change has been previewed").remedy("Preview one first.")
}

impl ChangeSession {
    pub fn new(env: WriteEnv) -> Self {
        Self {
            env,
            change: Mutex::default(),
        }
    }

    /// The encoded `Result` of the question's answer.
    pub async fn answer(&self, request: WriterRequest, progress: Progress<'_>) -> Vec<u8> {
        match request {
            WriterRequest::Forms(q) => encode(&self.forms(&q.target).await),
            WriterRequest::Propose(q) => encode(&self.propose(q.target, q.draft, progress).await),
            WriterRequest::Advance(q) => encode(&self.advance(q.step, progress).await),
            WriterRequest::FileList(_) => encode(&self.file_list().await),
        }
    }

    pub(crate) async fn forms(&self, target: &ChangeTarget) -> Result<Vec<ActionForm>> {
        let catalog = open_catalog(&self.env, &target.venue);
        Ok(forms(match target.table {
            Some(_) => Some(load_target(&self.env, catalog.as_deref(), target, None).await?),
            None => None,
        }))
    }

    pub async fn propose(
        &self,
        target: ChangeTarget,
        draft: Draft,
        progress: Progress<'_>,
    ) -> Result<ChangeStage> {
        let mut slot = self.change.lock().await;
        *slot = None;
        let change = Change::propose(&self.env, target, &draft, progress).await?;
        let stage = change.previewed(None);
        *slot = Some(change);
        Ok(stage)
    }

    pub async fn advance(&self, step: ChangeStep, progress: Progress<'_>) -> Result<ChangeStage> {
        let mut slot = self.change.lock().await;
        slot.as_mut()
            .ok_or_else(no_change)?
            .advance(step, progress)
            .await
    }

    pub async fn file_list(&self) -> Result<String> {
        let slot = self.change.lock().await;
        let files = slot
            .as_ref()
            .ok_or_else(no_change)?
            .transaction
            .leftovers()
            .map_or(&[][..], |leftovers| &leftovers.files);
        let rows = files.iter().map(|file| {
            // A spreadsheet would run it.
            let guard = if file.location.starts_with(['=', '+', '-', '@', '\t', '\r']) {
                "'"
            } else {
                ""
            };
            [
                format!("{guard}{}", file.location),
                file.kind.to_owned(),
                file.size.map(|size| size.to_string()).unwrap_or_default(),
            ]
        });
        let (mut csv, too_large) = (csv::Writer::from_writer(Vec::new()), || {
            Problem::new(Cause::TooLarge, "the list does not fit in memory")
        });
        for row in [["location", "kind", "bytes"].map(str::to_owned)]
            .into_iter()
            .chain(rows)
        {
            csv.write_record(row).map_err(|_| too_large())?;
        }
        csv.into_inner()
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .ok_or_else(too_large)
    }
}
