//! Background work that ends with the view that started it.

use futures::future::{AbortHandle, LocalBoxFuture, abortable};
use leptos::prelude::*;

/// Runs one future at a time. Starting another, or removing the slot's view, cancels the last.
#[derive(Clone, Copy)]
pub struct TaskSlot(StoredValue<Option<AbortHandle>>);

impl TaskSlot {
    /// Makes an empty slot that belongs to the view in scope.
    pub fn new() -> Self {
        let task = Self(StoredValue::new(None));
        on_cleanup(move || task.cancel());
        task
    }

    /// Cancels the future that is running, if any, and starts `work`.
    pub fn start(self, work: impl Future<Output = ()> + 'static) {
        self.start_boxed(Box::pin(work));
    }

    /// This is not generic, so that the page holds one copy of it.
    fn start_boxed(self, work: LocalBoxFuture<'static, ()>) {
        self.cancel();
        let (work, handle) = abortable(work);
        self.0.set_value(Some(handle));
        wasm_bindgen_futures::spawn_local(async move {
            if work.await.is_ok() {
                self.0.try_set_value(None);
            }
        });
    }

    /// Cancels the future that is running, if any. It is safe to call after the view has gone.
    pub fn cancel(self) {
        if let Some(handle) = self.0.try_update_value(Option::take).flatten() {
            handle.abort();
        }
    }

    /// Whether a future has been started, and has neither ended nor been cancelled.
    pub fn is_running(self) -> bool {
        self.0.with_value(Option::is_some)
    }
}
