//! Lays out the views of a diagnosis, with one module for each view or for a section of one.

mod activity;
mod amoro;
mod audit;
mod caption;
mod causes;
mod causes_report;
mod clustering;
mod column_ranges;
mod columns;
mod compaction;
mod compaction_files;
mod comparison;
mod deletes;
mod dispatch;
mod drop_partitions;
mod filter_reads;
mod health;
mod lookup_cost;
mod metadata_changes;
mod pruning;
mod pruning_explainer;
mod remedies;
mod repartitioning;
mod repartitioning_statements;
mod retention;
mod snapshot_tree;
mod sort_estimate;
mod sort_order;
mod storage;
mod streaming_read;
mod timeline;
mod write_mode;
mod writers;

pub(super) use self::comparison::compared_snapshots;
pub(super) use self::dispatch::write;
