//! The URL fragment drives the state, and the state drives the views.

mod answer;
mod app;
mod browsing;
mod candidates;
mod connections;
mod diagnosing;
mod following;
mod local;
pub mod neighbours;
mod previewing;
mod probing;
mod query;
mod scan;
mod table;
mod task;
mod writing;

pub use icesonde_ui_model::names::USUAL_CATALOG;

pub use self::answer::{Answer, Asking, Refresh, provide_asking, use_answer};
pub use self::app::{App, DEMO_TABLES, Opening};
pub use self::browsing::{Browsing, Tree};
pub use self::candidates::Candidates;
pub use self::connections::Connections;
pub use self::diagnosing::{Diagnosing, subject, use_checked_inquiry, use_inquiry};
pub use self::following::Following;
pub use self::previewing::Previewing;
pub use self::probing::{Probes, Probing};
pub use self::query::{Querying, relation};
pub use self::scan::{Scanning, Stage};
pub use self::table::{Loading, Table};
pub use self::task::Task;
pub use self::writing::{Busy, Writing, pinned_refusal};
