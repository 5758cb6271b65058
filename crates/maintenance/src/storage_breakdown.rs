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
use crate::metadata_files::{is_metadata_file, version};

pub const USUAL_GUARD_MS: i64 = 3 * DAY_MS;

#[derive(Clone, Copy, PartialEq)]
pub enum ObjectUse {
    Live,
    HistoryOnly,
    Metadata,
    /// The rest are unreferenced.
    Orphan,
    Young,
    Hidden,
    OtherTable,
    /// A list or a manifest that might name it is unread, or is one that the catalog does not show.
    Unknown,
}

pub struct StorageBreakdown {
    pub inventory: Arc<ObjectListing>,
    /// Like the inventory's listing.
    pub uses: Vec<ObjectUse>,
    pub cutoff_ms: i64,
    /// Whether an unlogged metadata file was written after the open one.
    pub has_later_version: bool,
}

impl ObjectUse {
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

/// Of each object that the metadata names. Live is what the current snapshot needs, whichever is pinned.
pub fn uses_of(context: &SnapshotContext, reachable: &Reachability) -> Vec<ObjectUse> {
    let metadata = &context.table.metadata;
    let holders = reachable.holders(
        metadata
            .snapshots()
            .iter()
            .map(|one| Some(one.snapshot_id) == metadata.current_snapshot_id),
    );
    let is_live_known = reachable
        .unread
        .iter()
        .all(|(object, _)| holders[*object as usize].is_none());
    let uses = reachable
        .objects
        .values()
        .zip(&holders)
        .map(|(object, holder)| match holder {
            _ if object.kind.is_metadata() => ObjectUse::Metadata,
            Some(_) => ObjectUse::Live,
            None if is_live_known => ObjectUse::HistoryOnly,
            None => ObjectUse::Unknown,
        });
    uses.collect()
}

/// How old an unreferenced file must be to count as an orphan: as asked, or else the usual age.
pub fn guard_ms(asked_ms: Option<i64>) -> Result<i64> {
    match asked_ms.unwrap_or(USUAL_GUARD_MS) {
        ..DAY_MS => Err(Problem::bad_input(
            "the age guard is under a day, so the files of a running write would look orphaned",
        )
        .remedy("Choose a day or more.")),
        guard_ms => Ok(guard_ms),
    }
}

/// Nessie shows one commit of one branch, and marks the metadata that it serves or writes.
pub(crate) fn is_in_nessie(context: &SnapshotContext) -> bool {
    context.subject.is_in_nessie
        || context
            .table
            .metadata
            .properties
            .keys()
            .any(|name| name.starts_with("nessie."))
}

impl StorageBreakdown {
    pub fn new(context: &SnapshotContext, inventory: Arc<ObjectListing>, guard_ms: i64) -> Self {
        let ObjectListing {
            reachable,
            listed,
            roles,
            ..
        } = &*inventory;
        let with_role = |role: ObjectRole| {
            listed
                .iter()
                .zip(roles)
                .filter(move |(one, own)| **own == role && is_metadata_file(&one.name))
                .map(|(one, _)| one)
        };
        let other_tables: HashSet<_> = with_role(ObjectRole::Unreferenced)
            .filter_map(|one| Some(one.name.rsplit_once("/metadata/")?.0))
            .collect();
        let is_inside_other = |name: &str| {
            !other_tables.is_empty()
                && name
                    .match_indices('/')
                    .any(|(end, _)| other_tables.contains(&name[..end]))
        };

        // A later version's files are unreferenced here, so the guard counts back from this version's own time.
        let stated_ms = context.table.metadata.last_updated_ms.unwrap_or(i64::MIN);
        let written_ms = with_role(ObjectRole::TableMetadata)
            .filter_map(|one| one.modified_ms)
            .max()
            .unwrap_or(stated_ms);
        let own_version = version(&context.table.location);
        let is_later = |one: &ListedFile| match version(&one.name).zip(own_version) {
            Some((other, own)) => other > own,
            None => one.modified_ms.is_none_or(|time| time > written_ms),
        };
        let has_later_version = with_role(ObjectRole::Unreferenced)
            .any(|one| !is_inside_other(&one.name) && is_later(one));
        let cutoff_ms = if has_later_version {
            context.now_ms().min(stated_ms)
        } else {
            context.now_ms()
        }
        .saturating_sub(guard_ms);

        let named = uses_of(context, reachable);
        let is_in_nessie = is_in_nessie(context);
        let is_hidden = |name: &str| {
            name.split('/')
                .any(|part| part.starts_with(['_', '.']) && !part.contains('='))
        };
        let uses = listed.iter().zip(roles).map(
            |(
                ListedFile {
                    name, modified_ms, ..
                },
                role,
            )| match role {
                ObjectRole::Reachable(object) => named[*object as usize],
                ObjectRole::TableMetadata => ObjectUse::Metadata,
                ObjectRole::Unreferenced if !reachable.unread.is_empty() || is_in_nessie => {
                    ObjectUse::Unknown
                }
                ObjectRole::Unreferenced if inventory.foreign_metadata.is_some() => {
                    ObjectUse::OtherTable
                }
                ObjectRole::Unreferenced
                    if is_inside_other(name)
                        || name.ends_with(objects::TABLE)
                        || name.ends_with(objects::NAMESPACE) =>
                {
                    ObjectUse::OtherTable
                }
                ObjectRole::Unreferenced if is_hidden(name) => ObjectUse::Hidden,
                ObjectRole::Unreferenced if modified_ms.is_some_and(|time| time < cutoff_ms) => {
                    ObjectUse::Orphan
                }
                ObjectRole::Unreferenced => ObjectUse::Young,
            },
        );
        Self {
            uses: uses.collect(),
            cutoff_ms,
            has_later_version,
            inventory: inventory.clone(),
        }
    }

    pub fn listed(&self, wanted: ObjectUse) -> impl Iterator<Item = &ListedFile> {
        self.inventory
            .listed
            .iter()
            .zip(&self.uses)
            .filter(move |(_, own)| **own == wanted)
            .map(|(one, _)| one)
    }

    pub fn amount(&self, wanted: ObjectUse) -> Amount {
        self.listed(wanted)
            .map(|one| one.size.unwrap_or(0))
            .collect()
    }

    pub fn all(&self) -> Amount {
        ObjectUse::ALL.into_iter().map(|one| self.amount(one)).sum()
    }

    /// Why the orphan candidates may not be orphans.
    pub fn doubts(&self, context: &SnapshotContext) -> Vec<OrphanDoubt> {
        let doubts = [
            (context.subject.is_guessed, OrphanDoubt::VersionIsGuessed),
            (self.has_later_version, OrphanDoubt::LaterVersion),
            (
                !self.inventory.missing.is_empty(),
                OrphanDoubt::FilesNotListed,
            ),
            (
                self.listed(ObjectUse::OtherTable).next().is_some(),
                OrphanDoubt::OtherTable,
            ),
        ];
        doubts
            .into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, doubt)| doubt)
            .collect()
    }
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
