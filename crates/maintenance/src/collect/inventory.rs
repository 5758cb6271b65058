//! The objects under a table's location, matched to the files that its metadata names.

use std::sync::Arc;

use icesonde_core::amount::Amount;
use icesonde_core::{ListedFile, Result, parent};
use icesonde_table::reachability::Reachability;
use icesonde_table::table::Table;

use super::owners::{OwnerCheck, find_foreign_metadata};
use super::path_matcher::{PathMatch, PathMatcher};
use crate::metadata_files::{is_metadata_file, table_root};

/// How a table's metadata refers to a listed object.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ObjectRole {
    /// A snapshot needs it. This is its index among the reachable files.
    Reachable(u32),
    /// It is a metadata file that is current or logged, the version hint, or statistics.
    TableMetadata,
    /// Nothing that has been read refers to it.
    Unreferenced,
}

/// A listing of a table's root, compared with the files that its snapshots need.
pub struct ObjectListing {
    /// The files that any snapshot needs.
    pub reachable: Arc<Reachability>,
    /// Every object under the root, named relative to it. Folder markers are left out.
    pub listed: Vec<ListedFile>,
    /// The role of each listed object, in the same order.
    pub(crate) roles: Vec<ObjectRole>,
    /// The indices of the reachable files that should be in the listing and are not.
    pub missing: Vec<u32>,
    /// The reachable files that lie outside the root, by their recorded sizes.
    pub outside: Amount,
    /// The index in the listing of a metadata file that has another table's UUID.
    pub foreign_metadata: Option<usize>,
}

impl ObjectListing {
    /// Lists the table's root, and gives each object its role.
    pub(crate) async fn read(
        table: &Table,
        reachable: Arc<Reachability>,
        owner_check: OwnerCheck,
    ) -> Result<Self> {
        let mut listed = table.storage.list_all(table_root(table)).await?;
        listed.retain(|object| !is_folder_marker(object));

        let mut listing = Self::with_roles(table, reachable, listed);
        let is_unreferenced = |index: usize| listing.roles[index] == ObjectRole::Unreferenced;
        listing.foreign_metadata =
            find_foreign_metadata(table, &listing.listed, is_unreferenced, owner_check).await?;
        Ok(listing)
    }

    fn with_roles(table: &Table, reachable: Arc<Reachability>, listed: Vec<ListedFile>) -> Self {
        let matcher = PathMatcher::new(table, &listed);
        let mut roles = vec![ObjectRole::Unreferenced; listed.len()];
        mark_table_metadata(table, &matcher, &mut roles);

        let mut missing = Vec::new();
        let mut outside = Amount::default();
        for ((path, file), object) in reachable.objects.iter().zip(0..) {
            let snapshot = &table.metadata.snapshots()[file.snapshot as usize];
            let found = matcher.look_up_recorded(Some(snapshot.snapshot_id), path);
            if found.is_listed() {
                for index in found.indices() {
                    roles[index] = ObjectRole::Reachable(object);
                }
            } else if found.is_inside {
                missing.push(object);
            } else {
                outside.add_file(file.size.unwrap_or(0));
            }
        }

        // Keys that differ only in their slashes cannot be told apart, and so share a role.
        if matcher.distinct_names() < listed.len() {
            for (index, object) in listed.iter().enumerate() {
                roles[index] = roles[matcher.index_of_listed(object)];
            }
        }

        Self {
            reachable,
            listed,
            roles,
            missing,
            outside,
            foreign_metadata: None,
        }
    }

    /// Gives the listed table metadata files that have this role.
    pub(crate) fn metadata_files(&self, wanted: ObjectRole) -> impl Iterator<Item = &ListedFile> {
        self.listed
            .iter()
            .zip(&self.roles)
            .filter(move |(object, role)| **role == wanted && is_metadata_file(&object.name))
            .map(|(object, _)| object)
    }

    /// Returns when the store last wrote a current or logged metadata file, if it tells.
    pub(crate) fn last_metadata_write_ms(&self) -> Option<i64> {
        self.metadata_files(ObjectRole::TableMetadata)
            .filter_map(|object| object.modified_ms)
            .max()
    }
}

fn is_folder_marker(object: &ListedFile) -> bool {
    object.name.ends_with('/') && object.size == Some(0)
}

/// Marks the open metadata file, those in its log, its statistics files and the version hint.
fn mark_table_metadata(table: &Table, matcher: &PathMatcher, roles: &mut [ObjectRole]) {
    let mut mark = |found: PathMatch| {
        for index in found.indices() {
            roles[index] = ObjectRole::TableMetadata;
        }
    };

    let metadata = &table.metadata;
    for entry in &metadata.metadata_log {
        mark(matcher.look_up_recorded(None, &entry.metadata_file));
    }
    for file in metadata
        .statistics
        .iter()
        .chain(&metadata.partition_statistics)
    {
        mark(matcher.look_up_recorded(None, &file.statistics_path));
    }
    mark(matcher.look_up(&table.metadata_location));
    mark(matcher.look_up(&format!(
        "{}/version-hint.text",
        parent(&table.metadata_location)
    )));
}
