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

pub use self::answer::{Answer, AnswerContext, Refresh, provide_asking, use_answer};
pub use self::app::{App, DEMO_TABLES, OpenState};
pub use self::browsing::{BrowsedCatalog, CatalogTree};
pub use self::candidates::Candidates;
pub use self::connections::Connections;
pub use self::diagnosing::{DiagnosisState, subject, use_checked_inquiry, use_inquiry};
pub use self::following::FollowState;
pub use self::previewing::PreviewState;
pub use self::probing::{ProbeState, Probes};
pub use self::query::{QueryState, relation};
pub use self::scan::{ScanStage, ScanState};
pub use self::table::{LoadState, TableState};
pub use self::task::TaskSlot;
pub use self::writing::{Busy, WriteState, pinned_refusal};
