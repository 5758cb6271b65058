//! Pieces that several views share. A table's text only ever becomes a text node or an attribute's value.

mod card;
mod cell;
mod choices;
mod export;
mod grid;
mod notice;
mod size;
mod tooltip;

pub use card::{Card, stat};
pub use cell::{cell, facts};
pub use choices::{choices, dropdown, switch, tabs};
pub use grid::Grid;
pub use notice::{answered, empty, note, partial_badge, problem};
pub use size::use_size;
pub use tooltip::Tooltip;
