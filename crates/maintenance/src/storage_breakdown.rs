//! What each object under a table's location is for.

use std::collections::HashSet;
use std::sync::Arc;

use icesonde_client::ecs::objects;
use icesonde_core::amount::Amount;
use icesonde_core::units::DAY_MS;
use icesonde_core::{ListedFile, Problem, Result};
use icesonde_table::reachability::Reachability;

use crate::collect::inventory::{ObjectListing, ObjectRole};
use crate::context::SnapshotContext;
use crate::metadata_files::metadata_version;

/// How old an unreferenced file must be to count as an orphan, unless the user chooses an age.
pub const DEFAULT_GUARD_MS: i64 = 3 * DAY_MS;

/// What a stored object is for.
#[derive(Clone, Copy, PartialEq)]
pub enum ObjectUse {
    /// It is a data or delete file of the current snapshot.
    Live,
    /// It is a data or delete file that only other snapshots need.
    HistoryOnly,
    /// It is a metadata file, a manifest list, a manifest, statistics or the version hint.
    Metadata,
    /// It is unreferenced, and was last written before the cut-off.
    Orphan,
    /// It is unreferenced, but is not known to be older than the cut-off.
    Young,
    /// It is unreferenced, and its name or a folder's begins with `_` or `.`.
    Hidden,
    /// It is unreferenced, and may belong to another table under the same location.
    OtherTable,
    /// A list or a manifest that might name it is unread, or is one that the catalog does not show.
    Unknown,
}

impl ObjectUse {
    /// Every use, in the order of declaration.
    pub const ALL: [Self; 8] = [
        Self::Live,
        Self::HistoryOnly,
        Self::Metadata,
        Self::Orphan,
        Self::Young,
        Self::Hidden,
        Self::OtherTable,
        Self::Unknown,
    ];
}

/// A reason why an orphan candidate may not be an orphan.
#[derive(Clone, Copy, PartialEq)]
pub enum OrphanDoubt {
    /// The open metadata file may not be the committed one.
    VersionIsGuessed,
    /// The location holds later metadata than the open version.
    LaterVersion,
    /// Some files that the table names are not in the listing.
    FilesNotListed,
    /// Another table lies under this one's location.
    OtherTable,
}

/// A listing of a table's location, with the use of each object.
pub struct StorageBreakdown {
    /// The listing that is broken down.
    pub listing: Arc<ObjectListing>,
    /// The use of each listed object, in the listing's order.
    pub uses: Vec<ObjectUse>,
    /// The time before which an orphan was last written, in milliseconds since the epoch.
    pub cutoff_ms: i64,
    /// Whether an unlogged metadata file was written after the open one.
    has_later_version: bool,
}

impl StorageBreakdown {
    /// Gives each listed object its use. An orphan is more than `guard_ms` milliseconds old.
    pub fn new(context: &SnapshotContext, listing: Arc<ObjectListing>, guard_ms: i64) -> Self {
        let nested_tables = NestedTables::find(&listing);
        let last_updated_ms = context.table.metadata.last_updated_ms.unwrap_or(i64::MIN);
        let written_ms = listing.last_metadata_write_ms().unwrap_or(last_updated_ms);
        let open_version = metadata_version(&context.table.metadata_location);
        let is_later = |object: &ListedFile| match (metadata_version(&object.name), open_version) {
            (Some(version), Some(open_version)) => version > open_version,
            _ => object.modified_ms.is_none_or(|time| time > written_ms),
        };
        let has_later_version = listing
            .metadata_files(ObjectRole::Unreferenced)
            .any(|object| !nested_tables.contains(&object.name) && is_later(object));

        // A later version's files are unreferenced here, so the guard then counts back from this
        // version's own time.
        let guard_start_ms = if has_later_version {
            context.now_ms().min(last_updated_ms)
        } else {
            context.now_ms()
        };
        let cutoff_ms = guard_start_ms.saturating_sub(guard_ms);

        let is_history_partial = !listing.reachable.unread.is_empty() || context.is_in_nessie();
        let unreferenced_use = |object: &ListedFile| {
            if is_history_partial {
                ObjectUse::Unknown
            } else if listing.foreign_metadata.is_some()
                || nested_tables.contains(&object.name)
                || is_catalog_object(&object.name)
            {
                ObjectUse::OtherTable
            } else if is_hidden(&object.name) {
                ObjectUse::Hidden
            } else if object.modified_ms.is_some_and(|time| time < cutoff_ms) {
                ObjectUse::Orphan
            } else {
                ObjectUse::Young
            }
        };
        let reachable_uses = uses_of_reachable_files(context, &listing.reachable);
        let with_roles = listing.listed.iter().zip(&listing.roles);
        let uses = with_roles
            .map(|(object, role)| match role {
                ObjectRole::Reachable(index) => reachable_uses[*index as usize],
                ObjectRole::TableMetadata => ObjectUse::Metadata,
                ObjectRole::Unreferenced => unreferenced_use(object),
            })
            .collect();

        Self {
            listing,
            uses,
            cutoff_ms,
            has_later_version,
        }
    }

    /// Gives the listed objects that have this use.
    pub fn objects_with_use(&self, wanted: ObjectUse) -> impl Iterator<Item = &ListedFile> {
        self.listing
            .listed
            .iter()
            .zip(&self.uses)
            .filter(move |(_, object_use)| **object_use == wanted)
            .map(|(object, _)| object)
    }

    /// Returns the number and the listed size of the objects that have this use.
    pub fn amount(&self, wanted: ObjectUse) -> Amount {
        self.objects_with_use(wanted)
            .map(|object| object.size.unwrap_or(0))
            .collect()
    }

    /// Returns the number and the listed size of all objects.
    pub fn total(&self) -> Amount {
        ObjectUse::ALL
            .into_iter()
            .map(|object_use| self.amount(object_use))
            .sum()
    }

    /// Tells whether any listed object may belong to another table.
    pub(crate) fn has_other_table(&self) -> bool {
        self.objects_with_use(ObjectUse::OtherTable)
            .next()
            .is_some()
    }

    /// Returns each reason why the orphan candidates may not be orphans.
    pub fn doubts(&self, context: &SnapshotContext) -> Vec<OrphanDoubt> {
        let mut doubts = Vec::new();
        if context.identity.is_guessed {
            doubts.push(OrphanDoubt::VersionIsGuessed);
        }
        if self.has_later_version {
            doubts.push(OrphanDoubt::LaterVersion);
        }
        if !self.listing.missing.is_empty() {
            doubts.push(OrphanDoubt::FilesNotListed);
        }
        if self.has_other_table() {
            doubts.push(OrphanDoubt::OtherTable);
        }
        doubts
    }
}

/// The folders under a table's root that have metadata files of their own.
struct NestedTables<'a> {
    folders: HashSet<&'a str>,
}

impl<'a> NestedTables<'a> {
    fn find(listing: &'a ObjectListing) -> Self {
        let folders = listing
            .metadata_files(ObjectRole::Unreferenced)
            .filter_map(|object| object.name.rsplit_once("/metadata/"))
            .map(|(folder, _)| folder)
            .collect();
        Self { folders }
    }

    /// Tells whether the object with this name lies in one of the folders.
    fn contains(&self, name: &str) -> bool {
        !self.folders.is_empty()
            && name
                .match_indices('/')
                .any(|(end, _)| self.folders.contains(&name[..end]))
    }
}

/// Tells whether the name is that of an ECS catalog's record of a table or a namespace.
fn is_catalog_object(name: &str) -> bool {
    name.ends_with(objects::TABLE_SUFFIX) || name.ends_with(objects::NAMESPACE_SUFFIX)
}

/// A partition's folder, such as `_region=eu`, is not hidden.
fn is_hidden(name: &str) -> bool {
    name.split('/')
        .any(|part| part.starts_with(['_', '.']) && !part.contains('='))
}

/// Returns the use of each reachable file, in their order. A file is live if the current snapshot
/// needs it, whichever snapshot is pinned.
pub fn uses_of_reachable_files(
    context: &SnapshotContext,
    reachable: &Reachability,
) -> Vec<ObjectUse> {
    let metadata = &context.table.metadata;
    let is_current = metadata
        .snapshots()
        .iter()
        .map(|snapshot| Some(snapshot.snapshot_id) == metadata.current_snapshot_id);
    let holders = reachable.newest_referencing_snapshots(is_current);
    let is_current_fully_read = reachable
        .unread
        .iter()
        .all(|unread| holders[unread.object as usize].is_none());

    let with_holders = reachable.objects.values().zip(&holders);
    with_holders
        .map(|(file, holder)| {
            if file.kind.is_metadata() {
                ObjectUse::Metadata
            } else if holder.is_some() {
                ObjectUse::Live
            } else if is_current_fully_read {
                ObjectUse::HistoryOnly
            } else {
                ObjectUse::Unknown
            }
        })
        .collect()
}

/// Returns how many milliseconds old an unreferenced file must be to count as an orphan: as
/// requested, or else three days. Less than a day is an error.
pub fn checked_guard_ms(requested_ms: Option<i64>) -> Result<i64> {
    let age_ms = requested_ms.unwrap_or(DEFAULT_GUARD_MS);
    if age_ms < DAY_MS {
        let detail = "the minimum orphan file age is less than a day, so the files of a write in \
            progress would look like orphans";
        return Err(Problem::bad_input(detail).with_remedy("Choose an age of one day or more."));
    }
    Ok(age_ms)
}
