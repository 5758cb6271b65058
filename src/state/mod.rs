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

pub use answer::{Answer, Asking, Refresh, provide_asking, use_answer};
pub use app::{App, DEMO_TABLES, Opening};
pub use browsing::{Browsing, Tree};
pub use candidates::Candidates;
pub use connections::Connections;
pub use diagnosing::{Diagnosing, subject, use_checked_inquiry, use_inquiry};
pub use following::Following;
pub use icesonde_ui_model::names::USUAL_CATALOG;
pub use previewing::Previewing;
pub use probing::{Probes, Probing};
pub use query::{Querying, relation};
pub use scan::{Scanning, Stage};
pub use table::{Loading, Table};
pub use task::Task;
pub use writing::{Busy, Writing, pinned_refusal};
