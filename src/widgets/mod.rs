//! Pieces that several views share. A table's text only ever becomes a text node or an attribute's value.

mod card;
mod cell;
mod choices;
mod editor;
mod export;
mod grid;
mod notice;
mod scan;
mod size;
mod tooltip;

pub use card::{Card, stat};
pub use cell::{cell, facts};
pub use choices::{choices, dropdown, switch, tabs};
pub use editor::Editor;
pub use export::copy_text;
pub use grid::Grid;
pub use notice::{answered, empty, note, partial_badge, problem};
pub use scan::{budget_choice, scan_notices, scan_rows, scan_status};
pub use size::use_size;
pub use tooltip::Tooltip;
