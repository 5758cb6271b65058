//! Changes tables and catalogs. It knows no browser and no key, and words nothing for the page.
//!
//! Start at [`action::Action`], which yields a typed plan, and [`transaction::Transaction`], which carries one from its
//! preview to its commit. `retry` is the commit loop. A plan that needs new files has a task in `tasks`, which runs once
//! and gives an `edit` that is checked against each later version of the table.

pub mod action;
pub mod actions;
pub mod attempt;
pub mod base;
pub mod catalog;
pub mod context;
pub mod data;
pub mod deletion;
pub mod document;
pub mod edit;
pub mod head;
pub mod lake;
pub mod landing;
pub mod neighbours;
pub mod object;
pub mod planned;
pub mod retry;
pub mod snapshot;
pub mod summary;
pub mod table_version;
pub mod task_report;
pub mod tasks;
pub mod transaction;
pub mod update;
