//! Splits CSV files into rows and cells.
//!
//! `layout` finds a file's delimiter and header from its start, with the help of `header` and the
//! user's `options`. `records` splits text under that layout, and `cells` makes columns of it.

pub(crate) mod cells;
mod header;
pub(crate) mod layout;
pub(crate) mod options;
pub(crate) mod records;
