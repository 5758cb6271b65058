use futures::future::{AbortHandle, LocalBoxFuture, abortable};
use leptos::prelude::*;

/// Runs one future at a time. Starting another, or removing the view that made it, cancels the last.
#[derive(Clone, Copy)]
pub struct TaskSlot(StoredValue<Option<AbortHandle>>);

impl TaskSlot {
    pub fn new() -> Self {
        let task = Self(StoredValue::new(None));
        on_cleanup(move || task.cancel());
        task
    }

    pub fn start(self, work: impl Future<Output = ()> + 'static) {
        self.start_boxed(Box::pin(work));
    }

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

    pub fn cancel(self) {
        self.0
            .try_update_value(Option::take)
            .flatten()
            .iter()
            .for_each(AbortHandle::abort);
    }

    pub fn is_running(self) -> bool {
        self.0.with_value(Option::is_some)
    }
}
