//! An open Iceberg table: its metadata, its manifests, its history, and the files that it reaches.
//!
//! Start at [`table::Table`]. [`loading`] reads a snapshot's manifests, [`live_files::LiveFiles`]
//! is what they list, and [`pruning`] rules files out. Nothing here reads a data file, or knows
//! what the page shows.

pub mod activity;
pub mod column_totals;
pub mod columns;
mod coverage;
pub mod delete_files;
pub mod difference;
pub mod duplicates;
pub mod history;
pub mod identity_pruning;
pub mod lineage;
pub mod live_files;
pub mod live_rows;
pub mod load_limits;
pub mod loading;
pub mod manifest_cache;
pub mod manifest_decoder;
mod match_cache;
pub mod metadata_log;
pub mod parallel_reads;
pub mod partitions;
pub mod pin;
pub mod properties;
pub mod pruning;
pub mod reachability;
pub mod row_sample;
pub mod table;
