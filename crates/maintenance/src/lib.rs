//! Plans table maintenance, and checks a table's health. It changes nothing, and words nothing for the page.
//!
//! Start at [`context::SnapshotContext`], which every planner and check takes. The planners are [`expire_snapshots`],
//! [`rewrite_data_files`], [`drop_partitions`] and [`remove_orphans`], and [`safeguards`] says when one must not run.
//! A simulator, a commit and a statement for another engine are all made from the same plan. Only [`collect`] reads files.

pub mod account;
pub mod amoro;
pub mod bin_pack;
pub mod burden;
pub mod checkpoints;
pub mod checks;
pub mod collect;
pub mod context;
pub mod damage;
pub mod data_file;
pub mod drop_partitions;
pub mod expire_snapshots;
pub mod footprint;
pub mod metadata_files;
pub mod metrics_mode;
pub mod other_writers;
pub mod overlap;
pub mod periods;
pub mod remove_orphans;
pub mod resorting;
pub mod rewrite_data_files;
pub mod rewrite_request;
pub mod safeguards;
pub mod sort_order;
pub mod sorting;
pub mod writers;
