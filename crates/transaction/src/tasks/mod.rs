//! The work between a preview and its commit: files are written, and the table is not touched.

pub mod add_files;
pub mod copied_rows;
pub mod dry_run;
pub mod matching_rows;
pub mod rewrite_data_files;
pub mod rewrite_manifests;
pub mod row_delta;
pub mod task;
