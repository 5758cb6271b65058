//! A virtual grid. A worker holds, sorts and searches the rows; the page draws those in sight.

mod export;
mod rows;
mod table;
mod viewport;

pub use self::table::{Grid, GridRowRef};
