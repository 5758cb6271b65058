//! Runs queries in Trino's SQL on DataFusion.
//!
//! A [`SqlWorker`] plans and computes, and gets every row from the scanner, by way of the page. It
//! knows no browser: whoever starts it carries its messages. Start reading at `query.rs`, which
//! follows one query from its text to its rows, and go on to `planner`.

mod context;
mod cutoff;
mod errors;
mod executable;
mod execution;
mod export;
mod listings;
mod open_table;
mod open_view;
mod optimizer;
mod page;
mod planner;
mod pushdown;
mod query;
mod query_run;
mod remote_scan;
mod result_writer;
mod scan_passes;
mod table;
mod top_k;
mod worker;

pub use crate::worker::SqlWorker;
