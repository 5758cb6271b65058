//! Components that several views share.
//!
//! A table's text only ever becomes a text node or an attribute's value.

mod attach_button;
mod card;
mod cell;
mod choices;
mod completion;
mod editor;
mod editor_handle;
mod facts;
mod field;
mod grid;
mod modal;
mod notice;
mod progress;
mod saving;
mod scan;
mod scan_rows;
mod show_more;
mod size;
mod switch;
mod ticks;
mod tooltip;

pub use self::attach_button::AttachButton;
pub use self::card::{Card, Figure, GlossaryLabel, Paragraph, TileFigure};
pub use self::cell::cell;
pub use self::choices::{Choices, Dropdown, RouteInput, TabLinks, use_tabs};
pub use self::editor::SqlEditor;
pub use self::editor_handle::EditorHandle;
pub use self::facts::{Facts, PlainTable};
pub use self::field::{
    Binding, Checkbox, ChoiceField, FieldKind, Folded, TextField, owned_options,
};
pub use self::grid::Grid;
pub use self::modal::Modal;
pub use self::notice::{
    Answered, Caution, EmptyState, LatestProblem, Note, PartialBadge, ProblemNotice, Snippet,
};
pub use self::progress::{ProgressBar, ProgressCount, ProgressFormat};
pub use self::saving::{CopyButton, copy_text, save_file, save_url};
pub use self::scan::{BudgetChoice, PreviewFailure, PreviewNotices, ScanNotices, ScanStatus};
pub use self::scan_rows::ScanRows;
pub use self::show_more::{SHOWN_AT_ONCE, ShowMore};
pub use self::size::use_size;
pub use self::switch::Switch;
pub use self::ticks::use_ticks;
pub use self::tooltip::Tooltip;
