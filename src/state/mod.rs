//! The URL fragment drives the state, and the state drives the views.

mod answer;
mod app;
mod candidates;
mod catalog_tree;
mod connections;
mod diagnosis;
pub mod folder_sharing;
mod follow;
mod local_files;
mod preview;
mod probe;
mod query;
mod scan;
mod table;
mod task;
mod write;

pub use icesonde_ui_model::names::USUAL_CATALOG;

pub use self::answer::{Answer, AnswerContext, Refresh, provide_answer_context, use_answer};
pub use self::app::{App, DEMO_TABLES, OpenState};
pub use self::candidates::RankingCandidates;
pub use self::catalog_tree::{BrowsedCatalog, CatalogTree};
pub use self::connections::Connections;
pub use self::diagnosis::{
    DiagnosisState, subject, use_analysis_request, use_checked_analysis_request,
};
pub use self::follow::FollowState;
pub use self::preview::PreviewState;
pub use self::probe::{ProbeState, Probes};
pub use self::query::{QueryState, relation};
pub use self::scan::{ScanStage, ScanState};
pub use self::table::{LoadState, TableState};
pub use self::task::TaskSlot;
pub use self::write::{Busy, WriteState, pinned_refusal};
