//! Holds the rows behind every grid, and searches, sorts, pages and exports them.

pub(crate) mod arranged_rows;
mod lazy_sort;
pub(crate) mod selection;
pub(crate) mod sheet;
pub(crate) mod sort_key;
pub(crate) mod text_rows;
