//! Finds the files under a table's location that no snapshot needs.

use std::sync::Arc;

use icesonde_core::catalog::TableIdentity;
use icesonde_core::coverage::Progress;
use icesonde_core::{ListedFile, Problem, Result};
use icesonde_table::reachability::Reachability;
use icesonde_table::table::Table;

use crate::collect::collected::Collected;
use crate::collect::inventory::{ObjectListing, ObjectRole};
use crate::collect::owners::OwnerCheck;
use crate::collect::path_matcher::{PathMatch, PathMatcher};
use crate::context::SnapshotContext;
use crate::metadata_files::table_root;
use crate::safeguards;
use crate::storage_breakdown::{ObjectUse, StorageBreakdown};

/// All that is stored under a table's location, and what needs it. Objects are named relative to
/// the table's root.
pub struct StorageInventory {
    table: Arc<Table>,
    /// What each listed object is for.
    pub breakdown: StorageBreakdown,
    /// How many milliseconds old an unreferenced file must be to count as an orphan.
    pub guard_ms: i64,
    /// The reason why no file can be shown to be an orphan, if there is one.
    pub uncertainty: Option<Problem>,
    /// The reason why none of the table's files may be deleted, if there is one.
    pub refusal: Option<Problem>,
    /// A further reason not to delete: the location holds newer metadata. It is kept apart, as
    /// another table of the catalog may explain that file better.
    pub newer_metadata: Option<Problem>,
}

/// What a [`StorageInventory`] says of one location.
pub enum FileStatus<'a> {
    /// It is not under the table's root.
    Outside,
    /// It is under the root, and the listing lacks it.
    NotListed,
    /// The table's metadata refers to it.
    Needed,
    /// It is listed, and the table's metadata does not refer to it.
    Unneeded {
        /// The object, as the store lists it.
        object: &'a ListedFile,
        /// Whether it also counts as an orphan: old enough, not hidden, and of no other table.
        is_orphan: bool,
    },
}

impl StorageInventory {
    /// Reads all history and lists the location afresh.
    ///
    /// Ages count back from `store_ms`, the store's own time. Without it, the time of the newest
    /// object stands in.
    pub async fn read(
        table: &Arc<Table>,
        identity: &TableIdentity,
        collected: Collected,
        guard_ms: i64,
        store_ms: Option<i64>,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let reachable = Arc::new(Reachability::read(table, progress).await?);
        let listing = ObjectListing::read(table, reachable, OwnerCheck::Every).await?;

        let newest_ms = || {
            listing
                .listed
                .iter()
                .filter_map(|object| object.modified_ms)
                .max()
        };
        let identity = TableIdentity {
            now_ms: store_ms.or_else(newest_ms).unwrap_or(0),
            ..identity.clone()
        };
        let context = SnapshotContext::for_current_snapshot(table, &identity, collected)?;
        let breakdown = StorageBreakdown::new(&context, Arc::new(listing), guard_ms);

        let unknowable = safeguards::nessie_refusal(&context).or_else(|| {
            let remedy = "A retained snapshot needs this file, so Icesonde cannot tell which files \
                are orphans.";
            Some(safeguards::unreadable_history(&context, &breakdown)?.with_remedy(remedy))
        });
        Ok(Self {
            uncertainty: unknowable,
            refusal: safeguards::deletion_refusal(&context, &breakdown),
            newer_metadata: safeguards::newer_metadata_refusal(&context, &breakdown),
            table: table.clone(),
            breakdown,
            guard_ms,
        })
    }

    /// Returns the folder that was listed, without a trailing slash.
    pub fn root(&self) -> &str {
        table_root(&self.table)
    }

    /// Returns the time before which an orphan was last written, in milliseconds since the epoch.
    pub fn cutoff_ms(&self) -> i64 {
        self.breakdown.cutoff_ms
    }

    /// Gives the unreferenced objects that count as orphans.
    pub fn orphans(&self) -> impl Iterator<Item = &ListedFile> {
        self.breakdown.objects_with_use(ObjectUse::Orphan)
    }

    /// Returns the path of the first file that a snapshot needs and that lies outside the root.
    pub fn first_file_outside(&self) -> Option<&str> {
        let matcher = PathMatcher::new(&self.table, &[]);
        let paths = self.breakdown.listing.reachable.objects.keys();
        paths
            .map(|path| &**path)
            .find(|path| !matcher.look_up(path).is_inside)
    }

    /// Tells whether any listed object seems to belong to another table.
    pub fn holds_other_table(&self) -> bool {
        self.breakdown.has_other_table()
    }

    /// Gives the listed objects that these locations may mean, under any likely spelling.
    pub fn objects_at<'a>(
        &'a self,
        locations: &'a [String],
    ) -> impl Iterator<Item = &'a ListedFile> {
        let listed = &self.breakdown.listing.listed;
        let matcher = PathMatcher::new(&self.table, listed);
        locations
            .iter()
            .map(move |location| matcher.look_up(location))
            .filter(|found| found.is_inside)
            .flat_map(PathMatch::indices)
            .map(|index| &listed[index])
    }

    /// Gives the status of each location, in their order.
    pub fn statuses<'a>(
        &'a self,
        locations: impl Iterator<Item = &'a str>,
    ) -> impl Iterator<Item = FileStatus<'a>> {
        let matcher = PathMatcher::new(&self.table, &self.breakdown.listing.listed);
        locations.map(move |location| self.status(matcher.look_up(location)))
    }

    fn status(&self, found: PathMatch) -> FileStatus<'_> {
        if !found.is_inside {
            return FileStatus::Outside;
        }
        let listing = &self.breakdown.listing;
        match found.indices().next() {
            None => FileStatus::NotListed,
            Some(index) if listing.roles[index] != ObjectRole::Unreferenced => FileStatus::Needed,
            Some(index) => FileStatus::Unneeded {
                object: &listing.listed[index],
                is_orphan: self.breakdown.uses[index] == ObjectUse::Orphan,
            },
        }
    }
}
