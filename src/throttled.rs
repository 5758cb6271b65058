//! Slows counters that change with every request, as painting each change would take a core from
//! the decoding.

use std::cell::Cell;
use std::rc::Rc;

use gloo_timers::callback::Timeout;

const PAUSE_MS: u32 = 250;

/// Shows the latest value, at most once in each pause.
pub struct Throttled<T> {
    pending: Rc<Cell<Option<T>>>,
    show: Rc<dyn Fn(T)>,
}

impl<T: 'static> Throttled<T> {
    /// Makes a throttle that passes values on to `show`.
    pub fn new(show: impl Fn(T) + 'static) -> Self {
        Self {
            pending: Rc::default(),
            show: Rc::new(show),
        }
    }

    /// Shows `value` when the pause ends, unless another is set or the throttle is dropped first.
    pub fn set(&self, value: T) {
        let is_scheduled = self.pending.replace(Some(value)).is_some();
        if is_scheduled {
            return;
        }

        let pending = Rc::downgrade(&self.pending);
        let show = self.show.clone();
        let timer = Timeout::new(PAUSE_MS, move || {
            if let Some(value) = pending.upgrade().and_then(|pending| pending.take()) {
                show(value);
            }
        });
        timer.forget();
    }
}
