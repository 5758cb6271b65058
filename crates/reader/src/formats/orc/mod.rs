//! Reads ORC files.

pub(crate) mod footer;
pub(crate) mod rle;
pub(crate) mod rows;
pub(crate) mod statistics;
pub(crate) mod timestamps;
