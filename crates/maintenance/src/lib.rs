//! Plans table maintenance, and checks a table's health. It changes nothing, and words nothing for the page.
//!
//! Start at [`context::SnapshotContext`], which every planner and check takes. The planners are [`expire_snapshots`],
//! [`rewrite_data_files`], [`drop_partitions`] and [`remove_orphans`], and [`safeguards`] says when one must not run.
//! A simulator, a commit and a statement for another engine are all made from the same plan. Only [`collect`] reads files.

pub mod amoro;
pub mod bin_pack;
pub mod checks;
pub mod collect;
pub mod context;
pub mod damage;
pub mod data_file;
pub mod delete_costs;
pub mod drop_partitions;
pub mod expire_snapshots;
mod interpolation;
pub mod metadata_files;
pub mod metrics_mode;
pub mod other_writers;
pub mod overlap;
pub mod periods;
pub mod remove_orphans;
pub mod rewrite_data_files;
pub mod rewrite_request;
pub mod safeguards;
pub mod sort_order;
pub mod sort_overlap;
pub mod sort_simulation;
pub mod storage_breakdown;
pub mod table_folders;
pub mod writers;
