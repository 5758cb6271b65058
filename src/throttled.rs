//! Counters that change with every request. Painting each change would take a core from the decoding.

use std::cell::Cell;
use std::rc::Rc;

use gloo_timers::callback::Timeout;

const PAUSE_MS: u32 = 250;

/// Shows the latest value, at most once in each pause.
pub struct Throttled<T> {
    waiting: Rc<Cell<Option<T>>>,
    show: Rc<dyn Fn(T)>,
}

impl<T: 'static> Throttled<T> {
    pub fn new(show: impl Fn(T) + 'static) -> Self {
        Self {
            waiting: Rc::default(),
            show: Rc::new(show),
        }
    }

    /// It is not shown if this is dropped first.
    pub fn set(&self, value: T) {
        if self.waiting.replace(Some(value)).is_none() {
            let (waiting, show) = (Rc::downgrade(&self.waiting), self.show.clone());
            Timeout::new(PAUSE_MS, move || {
                waiting
                    .upgrade()
                    .and_then(|one| one.take())
                    .map_or((), |value| show(value))
            })
            .forget();
        }
    }
}
