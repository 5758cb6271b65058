//! Scan planning: which files a read needs, and which deletes apply to each. The `reader` crate
//! then reads them.
//!
//! Start at [`run::ScanRun`], which opens a relation, plans a scan of it and gives its batches.
//! Code that rewrites files starts at [`contents::SnapshotContents`] instead.
//!
//! | To see how | Read |
//! |---|---|
//! | a scan of a snapshot is planned | `table_scan` |
//! | delete files are matched to data files | `delete_matching` |
//! | an incremental read is planned | `appends` |
//! | the row changes between two snapshots are found | `changes`, `updates` |
//! | a row's history is traced | `trace` |
//! | `snapshots`, `files` and the like are made | `metadata_tables` |
//! | files outside any table are read | `external_scan` |

mod appends;
mod change_columns;
mod changes;
pub mod contents;
mod counting_storage;
mod delete_counterparts;
mod delete_file_cache;
mod delete_matching;
mod external_scan;
mod file_order;
mod metadata_tables;
pub mod partition_sample;
pub mod planned_scan;
pub mod row_buffer;
pub mod row_condition;
pub mod run;
mod snapshot_files;
mod source;
mod table_scan;
mod trace;
mod update_key;
mod updates;
