//! A virtual grid. A worker holds, sorts and searches the rows; the page draws those in sight.

mod arrangement;
mod columns;
mod export;
mod rows;
mod selection;
mod table;
mod viewer;
mod viewport;

pub use self::table::{Grid, GridRowRef};
