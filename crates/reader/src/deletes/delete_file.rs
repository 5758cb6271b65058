//! A delete file of any kind, before and after it is loaded.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use futures::future::{LocalBoxFuture, Shared};
use icesonde_core::Result;
use roaring::RoaringTreemap;

use super::equality_deletes::EqualityDeleteSet;
use super::position_deletes::PositionsByPath;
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

/// A delete file that is loaded at most once, however many tasks share it.
pub struct DeleteFile {
    pub(super) source: Rc<DeleteSource>,
    /// The load is started by the first data file that needs it, and the others wait for it.
    pub(super) load: OnceCell<Shared<LocalBoxFuture<'static, Result<Rc<LoadedDeletes>>>>>,
}

impl DeleteFile {
    /// Makes a handle for tasks to share. Nothing is read until a scan needs the deletes.
    pub fn new(source: DeleteSource) -> Rc<Self> {
        Rc::new(Self {
            source: Rc::new(source),
            load: OnceCell::new(),
        })
    }
}

/// The content of a delete file that has been read.
pub(super) enum LoadedDeletes {
    DeletionVector(RoaringTreemap),
    Positions(PositionsByPath),
    /// The keys have gone into the set that the file's source names.
    Equality,
}
