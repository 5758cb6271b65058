//! Converts between a grid's scroll position and its rows.

use leptos::html::Div;
use leptos::prelude::*;
use web_sys::{Element, Event};

use crate::widgets::cell::ROW_HEIGHT;
use crate::widgets::size::{ElementSize, use_size};

/// Browsers cap an element's height, so a longer grid scrolls more than a row per row's height.
const MAX_HEIGHT: f64 = 8_000_000.0;

/// The part of a grid that is in sight. All lengths are in pixels.
#[derive(Clone, Copy)]
pub struct GridViewport {
    /// The element that scrolls.
    pub scroller: NodeRef<Div>,
    /// The inner size of that element.
    pub size: Memo<ElementSize>,
    /// How far it has been scrolled to the right.
    pub scroll_left: RwSignal<f64>,
    /// How many rows the grid has, in sight or not.
    pub total_rows: RwSignal<u32>,
    scroll_top: RwSignal<f64>,
}

impl GridViewport {
    /// Makes the viewport of a grid that has no rows yet.
    pub fn new() -> Self {
        let scroller = NodeRef::new();
        Self {
            scroller,
            size: use_size(scroller),
            scroll_left: RwSignal::new(0.0),
            total_rows: RwSignal::new(0),
            scroll_top: RwSignal::new(0.0),
        }
    }

    /// Returns the height in sight below the header, which is at least a row's.
    fn visible_height(self) -> f64 {
        (self.size.get().height - ROW_HEIGHT).max(ROW_HEIGHT)
    }

    /// Returns how many rows fit in sight, with any fraction.
    pub fn visible_rows(self) -> f64 {
        self.visible_height() / ROW_HEIGHT
    }

    /// Returns the height of the element that stands for all the rows.
    pub fn body_height(self) -> f64 {
        (f64::from(self.total_rows.get()) * ROW_HEIGHT).min(MAX_HEIGHT)
    }

    fn rows_per_pixel(self) -> f64 {
        let hidden_rows = (f64::from(self.total_rows.get()) - self.visible_rows()).max(0.0);
        let hidden_height = (self.body_height() - self.visible_height()).max(1.0);
        hidden_rows / hidden_height
    }

    /// Returns the index of the row at the top, with the fraction of it that is out of sight.
    pub fn first_row(self) -> f64 {
        self.scroll_top.get() * self.rows_per_pixel()
    }

    /// Returns how far down the body a row must be drawn, at the present scroll position.
    pub fn row_top(self, row: u32) -> f64 {
        self.scroll_top.get() + (f64::from(row) - self.first_row()) * ROW_HEIGHT
    }

    /// Takes the new position from the element's `scroll` event.
    pub fn on_scroll(self, event: &Event) {
        let scroller = event_target::<Element>(event);
        self.scroll_top.set(scroller.scroll_top().into());
        self.scroll_left.set(scroller.scroll_left().into());
    }

    /// Scrolls to this distance from the top, or as near as the browser allows.
    pub fn scroll_to(self, top: f64) {
        if let Some(scroller) = self.scroller.get_untracked() {
            scroller.set_scroll_top(top as i32);
            self.scroll_top.set(scroller.scroll_top().into());
        }
    }

    /// Scrolls sideways, as far as is needed to bring the stretch between two offsets into sight.
    pub fn reveal_across(self, left: f64, right: f64) {
        let least = right - self.size.get_untracked().width;
        let offset = self.scroll_left.get_untracked().max(least).min(left);
        if let Some(scroller) = self.scroller.get_untracked() {
            scroller.set_scroll_left(offset as i32);
        }
    }

    /// Scrolls a row to the middle in the next frame, unless it is in sight. It tracks nothing.
    pub fn reveal(self, row: usize) {
        let row = row as f64;
        let first_row = untrack(|| self.first_row());
        let visible_rows = untrack(|| self.visible_rows());
        if row < first_row || row + 1.0 > first_row + visible_rows {
            let top = (row - visible_rows / 2.0) / untrack(|| self.rows_per_pixel());
            request_animation_frame(move || {
                if !self.scroller.is_disposed() {
                    self.scroll_to(top);
                }
            });
        }
    }
}
