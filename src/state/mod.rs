//! The URL fragment drives the state, and the state drives the views.

mod answer;
mod app;
mod query;
mod scan;
mod table;
mod task;

pub use answer::{Answer, Asking, Refresh, provide_asking, use_answer};
pub use app::{App, DEMO_TABLES, Opening};
pub use query::{Querying, relation};
pub use scan::{Scanning, Stage};
pub use table::{Loading, Table};
pub use task::Task;
