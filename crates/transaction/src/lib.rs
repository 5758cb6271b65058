//! Changes tables and catalogs. It knows no browser and no key, and words nothing for the page.
//!
//! Start at [`action::Action`], which yields a typed plan, and [`transaction::Transaction`], which carries one from its
//! preview to its commit. `commit_retry` is the commit loop. A plan that needs new files has a task in `tasks`, which runs once
//! and gives an `snapshot_update` that is checked against each later version of the table.

pub mod action;
pub mod actions;
pub mod base;
pub mod catalog;
pub mod commit;
pub mod context;
pub mod data;
pub mod delete_files;
pub mod errors;
pub mod metadata_file;
pub mod metadata_update;
pub mod planned;
pub mod raw_object;
pub mod shared_files;
pub mod snapshot_producer;
pub mod snapshot_summary;
pub mod snapshot_update;
pub mod table_pointer;
pub mod table_version;
pub mod task_report;
pub mod tasks;
pub mod transaction;
pub mod uncommitted_files;
pub mod write_env;
