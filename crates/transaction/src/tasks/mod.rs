//! The work between a preview and its commit: files are written, and the table is not touched.
//!
//! Each task is a [`task::FileTaskRunner`]. It runs once, however often its commit is retried.

pub(crate) mod add_files;
mod copied_rows;
mod dry_run;
pub(crate) mod matching_rows;
pub(crate) mod rewrite_data_files;
pub(crate) mod rewrite_manifests;
pub mod row_delta;
pub mod task;
