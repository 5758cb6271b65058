//! Splits CSV files into rows and cells.

pub(crate) mod cells;
pub(crate) mod header;
pub(crate) mod layout;
pub(crate) mod options;
pub(crate) mod records;
