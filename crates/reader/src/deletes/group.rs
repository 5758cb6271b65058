//! Delete files that many data files share.
//!
//! A data file has the newest few of a group, so its task holds only their number. Planning and
//! loading then take one step for each delete file, however many data files it applies to.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use futures::future::{LocalBoxFuture, Shared};
use icesonde_core::Result;
use roaring::RoaringTreemap;

use super::delete_file::DeleteSource;
use super::equality_deletes::EqualityDeleteSet;
use super::position_deletes::PositionsByPath;

/// Delete files that reach the same data files, the newest first. A file's rank is its place in
/// that order.
#[derive(Default)]
pub struct DeleteGroup {
    files: RefCell<Vec<Rc<DeleteFile>>>,
    /// Each key set of the equality delete files, with the rank of the first that has it.
    key_sets: RefCell<Vec<(usize, Rc<EqualityDeleteSet>)>>,
    /// Every file of a lower rank than this is known to be loaded.
    pub(super) loaded: Cell<usize>,
    pub(super) positions: Rc<RefCell<GroupPositions>>,
}

/// A delete file that is loaded at most once.
pub(super) struct DeleteFile {
    pub source: Rc<DeleteSource>,
    /// The load is started by the first data file that needs it, and the others wait for it.
    pub load: OnceCell<Shared<LocalBoxFuture<'static, Result<()>>>>,
}

/// The positions that a group's loaded files delete, each bitmap with its file's rank.
#[derive(Default)]
pub(super) struct GroupPositions {
    /// A vector's group reaches only one data file.
    pub vectors: Vec<(usize, RoaringTreemap)>,
    by_path: HashMap<Vec<u8>, Vec<(usize, RoaringTreemap)>>,
}

/// The newest files of a group, which apply to one data file.
#[derive(Clone)]
pub struct DeleteRun {
    pub(super) group: Rc<DeleteGroup>,
    /// How many they are, which is at least one.
    pub(super) count: usize,
}

impl DeleteGroup {
    /// Returns the newest `count` files, which must be at least one. `source` is called with the
    /// rank of each that the group does not have yet. Nothing is read.
    pub fn newest(
        self: &Rc<Self>,
        count: usize,
        mut source: impl FnMut(usize) -> Result<DeleteSource>,
    ) -> Result<DeleteRun> {
        let mut files = self.files.borrow_mut();
        let mut key_sets = self.key_sets.borrow_mut();
        for rank in files.len()..count {
            let source = source(rank)?;
            if let DeleteSource::Equality { keys, .. } = &source
                && !key_sets.iter().any(|(_, set)| Rc::ptr_eq(set, keys))
            {
                key_sets.push((rank, keys.clone()));
            }
            files.push(Rc::new(DeleteFile {
                source: Rc::new(source),
                load: OnceCell::new(),
            }));
        }
        Ok(DeleteRun {
            group: self.clone(),
            count,
        })
    }

    /// Returns the file of a rank that some run has.
    pub(super) fn file(&self, rank: usize) -> Rc<DeleteFile> {
        self.files.borrow()[rank].clone()
    }
}

impl GroupPositions {
    /// Takes in the content of the position delete file of this rank.
    pub(super) fn add(&mut self, rank: usize, by_path: PositionsByPath) {
        for (path, positions) in by_path {
            self.by_path
                .entry(path)
                .or_default()
                .push((rank, positions));
        }
    }
}

impl DeleteRun {
    /// Returns each set of keys that the run's equality delete files go into.
    pub(super) fn key_sets(&self) -> Vec<Rc<EqualityDeleteSet>> {
        let key_sets = self.group.key_sets.borrow();
        let used = key_sets.iter().filter(|(rank, _)| *rank < self.count);
        used.map(|(_, keys)| keys.clone()).collect()
    }

    /// Adds the positions that the run deletes from the data file with this recorded path. Its
    /// files must have been loaded.
    pub(super) fn add_positions(&self, path: &str, deleted: &mut RoaringTreemap) {
        let loaded = self.group.positions.borrow();
        let of_file = loaded.by_path.get(path.as_bytes()).into_iter().flatten();
        for (rank, positions) in loaded.vectors.iter().chain(of_file) {
            if *rank < self.count {
                *deleted |= positions;
            }
        }
    }
}
