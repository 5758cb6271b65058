//! Pieces that several views share. A table's text only ever becomes a text node or an attribute's value.

mod card;
mod cell;
mod choices;
mod editor;
mod export;
mod field;
mod grid;
mod notice;
mod saving;
mod scan;
mod size;
mod switch;
mod tooltip;

pub use card::{Card, stat, term};
pub use cell::{cell, facts};
pub use choices::{choices, dropdown, tabs, text_choice};
pub use editor::Editor;
pub use field::{Binding, Input, checkbox, choice_field, field, fields, folded, options};
pub use grid::Grid;
pub use notice::{answered, caution, empty, note, partial_badge, problem, snippet};
pub use saving::{copy_button, copy_text, save, save_url};
pub use scan::{RowOptions, budget_choice, preview_failure, preview_notices, scan_notices, scan_rows, scan_status};
pub use size::use_size;
pub use switch::switch;
pub use tooltip::Tooltip;
