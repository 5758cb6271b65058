//! The URL fragment drives the state, and the state drives the views.

mod analysis_request;
mod answer;
mod app;
mod candidates;
mod catalog_tree;
mod connections;
mod diagnosis;
mod examiner;
mod filter;
pub mod folder_sharing;
mod follow;
mod identity;
mod inventory;
mod local_files;
mod preview;
mod probe;
mod query;
mod ranking;
mod router;
mod scan;
mod table;
mod task;
mod trino;
mod write;

pub use self::analysis_request::{use_analysis_request, use_checked_analysis_request};
pub use self::answer::{Answer, AnswerContext, GridArrangement, Refresh, use_answer};
pub use self::app::{App, DEMO_TABLES, OpenState};
pub use self::candidates::RankingCandidates;
pub use self::catalog_tree::{BrowsedCatalog, CatalogTree};
pub use self::connections::{ConnectionOrigin, Connections};
pub use self::diagnosis::DiagnosisState;
pub use self::filter::FilterState;
pub use self::follow::FollowState;
pub use self::identity::{default_statement_name, table_identity};
pub use self::inventory::InventoryState;
pub use self::preview::{FinishedPreview, PreviewState};
pub use self::probe::{ProbeState, Probes};
pub use self::query::QueryState;
pub use self::ranking::{Ranking, RankingStage, RankingState};
pub use self::router::Router;
pub use self::scan::{ScanApproval, ScanStage, ScanState};
pub use self::table::{LoadState, TableState};
pub use self::task::TaskSlot;
pub use self::trino::{
    QueuePhase, QueueSettings, QueueState, RunStage, TrinoChangeState, TrinoConnectionState,
};
pub use self::write::{WriteActivity, WriteState, pinned_refusal};
