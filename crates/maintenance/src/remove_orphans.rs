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
use crate::collect::path_matcher::PathMatcher;
use crate::context::SnapshotContext;
use crate::metadata_files::root;
use crate::safeguards;
use crate::storage_breakdown::{ObjectUse, StorageBreakdown};

/// All that is stored under a table's location, and what needs it. Names are below [`Self::root`].
pub struct StorageInventory {
    table: Arc<Table>,
    pub account: StorageBreakdown,
    pub guard_ms: i64,
    /// Why no file can be shown to be an orphan.
    pub unknowable: Option<Problem>,
    /// Why none of its files may be deleted.
    pub refusal: Option<Problem>,
    /// A further such reason, which another table of the catalog may explain better.
    pub newer_metadata: Option<Problem>,
}

pub enum FileStatus<'a> {
    Outside,
    Gone,
    Needed,
    Unneeded {
        object: &'a ListedFile,
        is_orphan: bool,
    },
}

impl StorageInventory {
    /// Reads all history and lists the location afresh. With no time from the store, that of its newest object stands in.
    pub async fn read(
        table: &Arc<Table>,
        subject: &TableIdentity,
        surveys: Collected,
        guard_ms: i64,
        store_ms: Option<i64>,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let reachable = Arc::new(Reachability::read(table, progress).await?);
        let inventory = ObjectListing::read(table, reachable, OwnerCheck::Every).await?;
        let newest = || {
            inventory
                .listed
                .iter()
                .filter_map(|object| object.modified_ms)
                .max()
        };
        let subject = TableIdentity {
            now_ms: store_ms.or_else(newest).unwrap_or(0),
            ..subject.clone()
        };
        let context = SnapshotContext::of_current(table, &subject, surveys)?;
        let account = StorageBreakdown::new(&context, Arc::new(inventory), guard_ms);
        Ok(Self {
            unknowable: safeguards::against_nessie(&context).or_else(|| {
                let problem = safeguards::unreadable(&context, &account)?;
                Some(problem.remedy(
                    "A retained snapshot needs it, so no file can be shown to be an orphan.",
                ))
            }),
            refusal: safeguards::against_deleting(&context, &account),
            newer_metadata: safeguards::against_newer_metadata(&context, &account),
            table: table.clone(),
            account,
            guard_ms,
        })
    }

    pub fn root(&self) -> &str {
        root(&self.table)
    }

    pub fn cutoff_ms(&self) -> i64 {
        self.account.cutoff_ms
    }

    pub fn orphans(&self) -> impl Iterator<Item = &ListedFile> {
        self.account.listed(ObjectUse::Orphan)
    }

    /// A file that a snapshot needs, and that lies elsewhere.
    pub fn outside(&self) -> Option<&str> {
        let inventory = &self.account.inventory;
        let matcher = PathMatcher::new(&self.table, &[]);
        inventory
            .reachable
            .objects
            .keys()
            .map(|path| &**path)
            .find(|path| !matcher.look_up(path).is_inside)
    }

    pub fn holds_other_table(&self) -> bool {
        self.account.listed(ObjectUse::OtherTable).next().is_some()
    }

    /// The listed objects that these locations may mean, under any likely spelling.
    pub fn objects_at<'a>(
        &'a self,
        locations: &'a [String],
    ) -> impl Iterator<Item = &'a ListedFile> {
        let listed = &self.account.inventory.listed;
        let matcher = PathMatcher::new(&self.table, listed);
        let found = locations
            .iter()
            .map(move |location| matcher.look_up(location))
            .filter(|found| found.is_inside);
        found
            .flat_map(|found| found.listed)
            .flatten()
            .map(|place| &listed[place])
    }

    pub fn find<'a>(
        &'a self,
        locations: impl Iterator<Item = &'a str>,
    ) -> impl Iterator<Item = FileStatus<'a>> {
        let ObjectListing { listed, roles, .. } = &*self.account.inventory;
        let matcher = PathMatcher::new(&self.table, listed);
        locations.map(move |location| {
            let found = matcher.look_up(location);
            match found.listed.into_iter().flatten().next() {
                _ if !found.is_inside => FileStatus::Outside,
                None => FileStatus::Gone,
                Some(place) if roles[place] != ObjectRole::Unreferenced => FileStatus::Needed,
                Some(place) => FileStatus::Unneeded {
                    object: &listed[place],
                    is_orphan: self.account.uses[place] == ObjectUse::Orphan,
                },
            }
        })
    }
}
