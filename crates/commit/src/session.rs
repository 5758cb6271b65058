//! Answers the page's questions about one change.

use futures::lock::Mutex;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::change::{Draft, Form, Stage, Step, Target};
use icesonde_protocol::message::encode;
use icesonde_protocol::question::Request;

use crate::change::{Change, load_base};
use crate::{Lake, Progress, actions, bad_input, catalog};

pub struct Session {
    lake: Lake,
    change: Mutex<Option<Change>>,
}

fn no_change() -> Problem {
    bad_input("no change has been previewed").remedy("Preview one first.")
}

impl Session {
    pub fn new(lake: Lake) -> Self {
        Self { lake, change: Mutex::default() }
    }

    /// The encoded `Result` of the question's answer.
    pub async fn answer(&self, request: Request, progress: Progress<'_>) -> Vec<u8> {
        match request {
            Request::Forms(q) => encode(&self.forms(&q.target).await),
            Request::Propose(q) => encode(&self.propose(q.target, q.draft, progress).await),
            Request::Advance(q) => encode(&self.advance(q.step, progress).await),
            Request::FileList(_) => encode(&self.file_list().await),
            _ => encode(&Err::<(), _>(Problem::new(Cause::Crashed, "a question went to the wrong worker"))),
        }
    }

    pub async fn forms(&self, target: &Target) -> Result<Vec<Form>> {
        let catalog = catalog::of(&self.lake, &target.venue);
        Ok(actions::forms(match target.table {
            Some(_) => Some(load_base(&self.lake, catalog.as_deref(), target, None).await?),
            None => None,
        }))
    }

    pub async fn propose(&self, target: Target, draft: Draft, progress: Progress<'_>) -> Result<Stage> {
        let mut slot = self.change.lock().await;
        *slot = None;
        let (change, stage) = Change::propose(&self.lake, target, draft, progress).await?;
        *slot = Some(change);
        Ok(stage)
    }

    pub async fn advance(&self, step: Step, progress: Progress<'_>) -> Result<Stage> {
        let mut slot = self.change.lock().await;
        let change = slot.as_mut().ok_or_else(no_change)?;
        match step {
            Step::Commit { is_proven } => change.commit(is_proven, progress).await,
            Step::Write { is_proven } => change.write(is_proven, progress).await,
            Step::Abandon => change.abandon().await,
            Step::LookAgain => change.look_again().await,
            Step::DeleteFiles { typed_name } => change.delete_files(&typed_name, progress).await,
        }
    }

    pub async fn file_list(&self) -> Result<String> {
        let slot = self.change.lock().await;
        let files = slot.as_ref().ok_or_else(no_change)?.leftovers().map_or(&[][..], |leftovers| &leftovers.files);
        let rows = files.iter().map(|file| {
            // A spreadsheet would run it.
            let guard = if file.location.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
            [
                format!("{guard}{}", file.location),
                file.kind.to_owned(),
                file.size.map(|size| size.to_string()).unwrap_or_default(),
            ]
        });
        let (mut csv, too_large) =
            (csv::Writer::from_writer(Vec::new()), || Problem::new(Cause::TooLarge, "the list does not fit in memory"));
        for row in [["location", "kind", "bytes"].map(str::to_owned)].into_iter().chain(rows) {
            csv.write_record(row).map_err(|_| too_large())?;
        }
        csv.into_inner().ok().and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(too_large)
    }
}
