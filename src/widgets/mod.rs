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

pub use self::card::{Card, stat, term};
pub use self::cell::{cell, facts};
pub use self::choices::{choices, dropdown, tabs, text_choice};
pub use self::editor::Editor;
pub use self::field::{Binding, FieldKind, checkbox, choice_field, field, fields, folded, options};
pub use self::grid::Grid;
pub use self::notice::{answered, caution, empty, note, partial_badge, problem, snippet};
pub use self::saving::{copy_button, copy_text, save, save_url};
pub use self::scan::{
    RowOptions, budget_choice, preview_failure, preview_notices, scan_notices, scan_rows,
    scan_status,
};
pub use self::size::use_size;
pub use self::switch::switch;
pub use self::tooltip::Tooltip;
