//! A delete file of any kind.

use std::ops::Range;
use std::rc::Rc;

use super::equality_deletes::EqualityDeleteSet;
use crate::data_file::DataFile;

/// The kind of a delete file, and where its deletes are stored.
pub enum DeleteSource {
    /// A deletion vector marks the deleted positions of one data file.
    DeletionVector {
        /// Where storage has the Puffin file that holds the vector.
        location: String,
        /// The byte range of the vector's blob in that file.
        blob: Range<u64>,
    },
    /// A position delete file lists deleted rows by their data file's path and their position.
    Position(DataFile),
    /// An equality delete file lists the key values of deleted rows.
    Equality {
        /// The file that holds the keys.
        file: DataFile,
        /// The delete file's data sequence number. It deletes from data files with a lower one.
        sequence_number: i64,
        /// The set that takes its keys. All the delete files of its partition that have the same
        /// key columns share one.
        keys: Rc<EqualityDeleteSet>,
    },
}
