//! Matches recorded paths to a listing of the table's root.

use std::collections::HashMap;

use icesonde_core::{ListedFile, PathResolution, SnapshotId};
use icesonde_spec::relocation::FolderPrefix;
use icesonde_table::table::Table;
use percent_encoding::percent_decode_str;

use crate::metadata_files::root;

/// Matches recorded paths to a listing of the table's root.
pub struct PathMatcher<'a> {
    table: &'a Table,
    folder: FolderPrefix,
    pub(super) by_name: HashMap<String, usize, hashbrown::DefaultHashBuilder>,
}

pub struct PathMatch {
    /// Places in the listing: as it is spelt, and then percent-decoded.
    pub listed: [Option<usize>; 2],
    /// Whether it is under the root, in the same bucket.
    pub is_inside: bool,
}

fn relocated(table: &Table, location: &str) -> String {
    if let PathResolution::MayHaveMoved(map) = &table.paths {
        map.apply(location)
    } else {
        location.to_owned()
    }
}

impl<'a> PathMatcher<'a> {
    pub(crate) fn new(table: &'a Table, listed: &[ListedFile]) -> Self {
        let by_name = listed
            .iter()
            .enumerate()
            .map(|(place, one)| (FolderPrefix::tidy(&one.name), place))
            .collect();
        Self {
            table,
            folder: FolderPrefix::new(&relocated(table, root(table))),
            by_name,
        }
    }

    /// Any likely spelling counts, as a file wrongly called an orphan may get deleted.
    pub(crate) fn look_up(&self, location: &str) -> PathMatch {
        let Some((name, is_inside)) = self.folder.name_of(&relocated(self.table, location)) else {
            return PathMatch {
                listed: [None; 2],
                is_inside: false,
            };
        };
        let decoded = percent_decode_str(&name).decode_utf8_lossy();
        let other = if decoded == name {
            None
        } else {
            self.by_name.get(&*decoded).copied()
        };
        PathMatch {
            listed: [self.by_name.get(&name).copied(), other],
            is_inside,
        }
    }

    pub(super) fn find(&self, snapshot: Option<SnapshotId>, path: &str) -> PathMatch {
        let outside = PathMatch {
            listed: [None; 2],
            is_inside: false,
        };
        self.table
            .resolve(snapshot, path)
            .map_or(outside, |location| self.look_up(&location))
    }
}
