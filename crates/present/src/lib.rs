//! The page's logic that needs no browser, so that it can be tested natively.

pub mod axis;
pub mod captions;
pub mod editor;
pub mod names;
pub mod query_history;
pub mod route;
pub mod units;
pub mod widths;
