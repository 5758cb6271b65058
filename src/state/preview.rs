//! Rows that are read as soon as a view wants them, and again when a followed table moves on.

use std::sync::Arc;

use icesonde_core::sql_text::SqlError;
use leptos::prelude::*;

use super::{ScanState, TableState};
use crate::runs::{PreviewRequest, RunHandle, run_preview};

/// A preview that ran to its end.
#[derive(Clone)]
pub struct FinishedPreview {
    /// What was asked for.
    pub request: PreviewRequest,
    /// How many rows it gave.
    pub rows: u64,
}

/// The scan that keeps a view's rows in step with its request.
#[derive(Clone, Copy)]
pub struct PreviewState {
    /// The scan's stage, progress and result.
    pub scan: ScanState,
    /// The parts of the filter that only SQL can apply.
    pub unapplied: RwSignal<Vec<String>>,
    /// The columns by which row changes were paired, once they have been read.
    pub key: RwSignal<Option<Vec<String>>>,
    /// The last preview that finished, which stays while the next is read.
    pub finished: RwSignal<Option<FinishedPreview>>,
    /// Firing it reads the rows again.
    pub retry: Trigger,
}

impl PreviewState {
    /// Reads `request` each time that it changes. While it is `None`, there are no rows.
    pub fn new(request: impl Fn() -> Option<PreviewRequest> + Send + Sync + 'static) -> Self {
        let preview = Self {
            scan: ScanState::new(),
            unapplied: RwSignal::default(),
            key: RwSignal::default(),
            finished: RwSignal::default(),
            retry: Trigger::new(),
        };
        let request = Memo::new(move |_| request());
        let table = use_context::<TableState>();

        Effect::new(move || {
            preview.retry.track();
            preview.unapplied.set(Vec::new());
            preview.key.set(None);
            match request.get() {
                Some(request) => preview.scan.start(preview.scan_work(request)),
                None => preview.scan.clear(),
            }
        });
        Effect::new(move || {
            if preview.scan.is_outdated()
                && table.is_some_and(TableState::is_pin_moving)
                && let Some(request) = request.get_untracked()
            {
                preview.scan.renew(preview.scan_work(request));
            }
        });
        preview
    }

    fn scan_work(
        self,
        request: PreviewRequest,
    ) -> impl AsyncFnOnce(Arc<RunHandle>) -> Result<Vec<String>, SqlError> {
        async move |run| {
            let result = run_preview(&run, request.clone(), &self.scan).await?;
            self.unapplied.set(result.unapplied);
            self.key.set(Some(result.key));
            self.finished.set(Some(FinishedPreview {
                request,
                rows: result.rows,
            }));
            Ok(result.notes)
        }
    }
}
