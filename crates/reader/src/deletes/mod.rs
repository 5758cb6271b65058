//! Loads delete files, and applies them to the rows of data files.
//!
//! The caller decides which delete files apply to a data file, and gives its task runs of them. `loader`
//! reads each of them once, when the first data file that needs it is read. `apply` then removes
//! the deleted rows from each chunk. Each of the spec's three kinds of deletes has a file:
//! `position_deletes`, `deletion_vectors` and `equality_deletes`.

mod apply;
mod delete_file;
mod deletion_vectors;
mod equality_deletes;
mod group;
mod loader;
mod position_deletes;

pub(crate) use self::apply::{EqualityDeletes, apply_deletes};
pub use self::delete_file::DeleteSource;
pub use self::equality_deletes::EqualityDeleteSet;
pub use self::group::{DeleteGroup, DeleteRun};
pub(crate) use self::loader::DeleteLoader;
pub(crate) use self::position_deletes::DeletedPositions;
