//! Scans data files for the rows that are live and pass a filter.
//!
//! `definition` has what a caller fills in, `run` drives the files in order, and `file_scan` takes
//! one file from its task to batches with the filter and the deletes applied.

mod definition;
mod file_scan;
mod metadata_columns;
mod run;

pub use self::definition::{FileScanTask, OtherSnapshotDeletes, Scan};
