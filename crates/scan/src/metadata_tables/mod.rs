//! A table's metadata as tables, under Spark's names and columns.
//!
//! `plan` leads from each table's name to its rows and its columns.

mod columns;
mod entries;
mod entry_choice;
mod logs;
mod manifests;
mod partitions;
mod plan;

pub(crate) use plan::{fields, plan};
