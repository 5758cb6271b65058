//! Matches the paths that a table records to a listing of its root.

use std::collections::HashMap;

use icesonde_core::{ListedFile, PathResolution, SnapshotId};
use icesonde_spec::relocation::{FolderPrefix, RelativePath};
use icesonde_table::table::Table;
use percent_encoding::percent_decode_str;

use crate::metadata_files::table_root;

/// An index of a listing by name.
pub(crate) struct PathMatcher<'a> {
    table: &'a Table,
    root_folder: FolderPrefix,
    /// Each object's index in the listing, by its name with the slashes tidied.
    index_by_name: HashMap<String, usize, hashbrown::DefaultHashBuilder>,
}

/// Where a path is in a listing. The default is for a path outside the root.
#[derive(Default)]
pub(crate) struct PathMatch {
    /// The index of the object that has the path as it is spelt.
    as_spelt: Option<usize>,
    /// The index of the object that has the percent-decoded path, if that is another spelling.
    decoded: Option<usize>,
    /// Whether the path is under the root, in the same bucket.
    pub is_inside: bool,
}

impl PathMatch {
    /// Tells whether the listing has the path under either spelling.
    pub(crate) fn is_listed(&self) -> bool {
        self.as_spelt.is_some() || self.decoded.is_some()
    }

    /// Gives the index of each object that the path may mean, the exact spelling first.
    pub(crate) fn indices(self) -> impl Iterator<Item = usize> {
        [self.as_spelt, self.decoded].into_iter().flatten()
    }
}

impl<'a> PathMatcher<'a> {
    /// Indexes a listing of the table's root.
    pub(crate) fn new(table: &'a Table, listed: &[ListedFile]) -> Self {
        let index_by_name = listed
            .iter()
            .enumerate()
            .map(|(index, object)| (FolderPrefix::normalize_relative_path(&object.name), index))
            .collect();
        Self {
            table,
            root_folder: FolderPrefix::new(&relocated(table, table_root(table))),
            index_by_name,
        }
    }

    /// Looks for a location in the listing. Any likely spelling counts, as a file that is wrongly
    /// called an orphan may get deleted.
    pub(crate) fn look_up(&self, location: &str) -> PathMatch {
        let location = relocated(self.table, location);
        let Some(RelativePath {
            path: name,
            is_same_store,
        }) = self.root_folder.relative_path(&location)
        else {
            return PathMatch::default();
        };

        let decoded_name = percent_decode_str(&name).decode_utf8_lossy();
        let decoded = if decoded_name == name {
            None
        } else {
            self.index_by_name.get(&*decoded_name).copied()
        };
        PathMatch {
            as_spelt: self.index_by_name.get(&name).copied(),
            decoded,
            is_inside: is_same_store,
        }
    }

    /// Looks for a path that this snapshot, or else the table, records.
    pub(super) fn look_up_recorded(&self, snapshot: Option<SnapshotId>, path: &str) -> PathMatch {
        match self.table.resolve(snapshot, path) {
            Ok(location) => self.look_up(&location),
            Err(_) => PathMatch::default(),
        }
    }

    /// Counts the listing's names. Those that differ only in their slashes count as one.
    pub(super) fn distinct_names(&self) -> usize {
        self.index_by_name.len()
    }

    /// Returns the index that a look-up gives for the name of an object of the indexed listing.
    pub(super) fn index_of_listed(&self, object: &ListedFile) -> usize {
        self.index_by_name[&FolderPrefix::normalize_relative_path(&object.name)]
    }
}

/// Applies the user's mapping of path prefixes, if the table is read with one.
fn relocated(table: &Table, location: &str) -> String {
    if let PathResolution::MayHaveMoved(prefix_map) = &table.paths {
        prefix_map.apply(location)
    } else {
        location.to_owned()
    }
}
