//! Rows that are read as soon as a view wants them, and again when a followed table moves on.

use std::sync::Arc;

use leptos::prelude::*;

use super::{ScanState, TableState};
use crate::runs;
use crate::runs::{PreviewRequest, PreviewResult, RunHandle};

#[derive(Clone, Copy)]
pub struct PreviewState {
    pub scan: ScanState,
    /// The parts of the filter that only SQL can apply.
    pub unapplied: RwSignal<Vec<String>>,
    /// The columns by which row changes were paired, once they have been read.
    pub key: RwSignal<Option<Vec<String>>>,
    /// What the last result that was finished is of, with its number of rows.
    pub finished: RwSignal<Option<(PreviewRequest, u64)>>,
    pub again: Trigger,
}

impl PreviewState {
    pub fn new(wanted: impl Fn() -> Option<PreviewRequest> + Send + Sync + 'static) -> Self {
        let this = Self {
            scan: ScanState::new(),
            unapplied: RwSignal::default(),
            key: RwSignal::default(),
            finished: RwSignal::default(),
            again: Trigger::new(),
        };
        let (wanted, table) = (Memo::new(move |_| wanted()), use_context::<TableState>());
        let read = move |wanted: PreviewRequest| {
            async move |run: Arc<RunHandle>| {
                let PreviewResult {
                    notes,
                    unapplied,
                    key,
                    rows,
                } = runs::preview(&run, wanted.clone(), &this.scan).await?;
                this.unapplied.set(unapplied);
                this.key.set(Some(key));
                this.finished.set(Some((wanted, rows)));
                Ok(notes)
            }
        };
        Effect::new(move || {
            this.again.track();
            this.unapplied.set(Vec::new());
            this.key.set(None);
            match wanted.get() {
                Some(wanted) => this.scan.start(read(wanted)),
                None => this.scan.clear(),
            }
        });
        Effect::new(move || {
            if this.scan.is_outdated() && table.is_some_and(TableState::moves) {
                wanted
                    .get_untracked()
                    .into_iter()
                    .for_each(|wanted| this.scan.renew(read(wanted)));
            }
        });
        this
    }
}
