//! Reads ORC files. `file` opens one, and `rows` reads its stripes.

pub(super) mod file;
mod footer;
mod rle;
pub(super) mod rows;
mod schema;
pub(super) mod statistics;
mod timestamps;
