//! A vertical axis of counts or bytes.

use icesonde_ui_model::axis::{AxisUnit, Tick, value_ticks};
use leptos::prelude::*;

use super::shapes::{Anchor, horizontal_line, label, max_text_width};

/// A vertical axis from zero to a round value.
pub struct ValueAxis {
    /// Each tick's value and label, in rising order.
    ticks: Vec<Tick<u64>>,
    /// The `y` of the last tick.
    pub top: f64,
    /// The `y` of zero.
    pub bottom: f64,
}

impl ValueAxis {
    /// Makes an axis that reaches at least `max_value`.
    pub fn new(max_value: u64, unit: AxisUnit, top: f64, bottom: f64) -> Self {
        Self {
            ticks: value_ticks(max_value, unit),
            top,
            bottom,
        }
    }

    /// Returns the `y` at which a value lies.
    pub fn y(&self, value: u64) -> f64 {
        let top_value = self.ticks.last().map_or(1, |tick| tick.value);
        self.bottom - (self.bottom - self.top) * value as f64 / top_value as f64
    }

    /// Returns the `x` at which the plot can start, to the right of the labels.
    pub fn left(&self) -> f64 {
        max_text_width(self.ticks.iter().map(|tick| &tick.text)) + 10.0
    }

    /// Draws each tick's label, and its rule as far as `right`.
    pub fn draw(&self, right: f64) -> Vec<AnyView> {
        let left = self.left();
        let mut marks = Vec::new();
        for Tick { value, text } in &self.ticks {
            let y = self.y(*value);
            marks.push(horizontal_line("rule", y, left, right));
            marks.push(label(left - 6.0, y + 4.0, Anchor::End, text));
        }
        marks
    }
}
