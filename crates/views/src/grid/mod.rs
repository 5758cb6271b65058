//! The rows behind every grid, and how they are searched, sorted, paged and exported.

pub(crate) mod arranged_rows;
mod lazy_sort;
pub(crate) mod sheet;
pub(crate) mod sort_key;
pub(crate) mod text_rows;
