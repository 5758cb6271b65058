//! What each object under a table's location is for.

use std::collections::HashSet;
use std::sync::Arc;

use icesonde_core::{Cause, Listed, Problem, Result, ecs};
use icesonde_protocol::diagnosis::Amount;

use crate::diagnosis::case::Case;
use crate::diagnosis::options::DAY_MS;
use crate::diagnosis::surveys::inventory::{Inventory, Role};
use crate::diagnosis::surveys::reachable::Reachable;

pub(crate) const USUAL_GUARD_MS: i64 = 3 * DAY_MS;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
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

pub(crate) struct Account {
    pub inventory: Arc<Inventory>,
    /// Like the inventory's listing.
    pub uses: Vec<Use>,
    pub cutoff_ms: i64,
    /// Whether an unlogged metadata file was written after the open one.
    pub has_later_version: bool,
}

impl Use {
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

    pub fn name(self) -> &'static str {
        match self {
            Self::Live => "Live",
            Self::HistoryOnly => "History only",
            Self::Metadata => "Metadata",
            Self::Orphan => "Unreferenced: orphan candidates",
            Self::Young => "Unreferenced: within the age guard",
            Self::Hidden => "Unreferenced: hidden names",
            Self::OtherTable => "Unreferenced: may be another table's",
            Self::Unknown => "Not known",
        }
    }
}

/// Of each object that the metadata names. Live is what the current snapshot needs, whichever is pinned.
pub(crate) fn uses_of(case: &Case, reachable: &Reachable) -> Vec<Use> {
    let metadata = &case.table.metadata;
    let holders =
        reachable.holders(metadata.snapshots().iter().map(|one| Some(one.snapshot_id) == metadata.current_snapshot_id));
    let is_live_known = reachable.unread.iter().all(|(object, _)| holders[*object as usize].is_none());
    let uses = reachable.objects.values().zip(&holders).map(|(object, holder)| match holder {
        _ if object.kind.is_metadata() => Use::Metadata,
        Some(_) => Use::Live,
        None if is_live_known => Use::HistoryOnly,
        None => Use::Unknown,
    });
    uses.collect()
}

/// The option `guard`, or else the usual one.
pub(crate) fn asked_guard_ms(case: &Case) -> Result<i64> {
    match case.options().age_ms("guard")?.unwrap_or(USUAL_GUARD_MS) {
        ..DAY_MS => Err(Problem::new(
            Cause::BadInput,
            "the age guard is under a day, so the files of a running write would look orphaned",
        )
        .remedy("Choose a day or more.")),
        guard_ms => Ok(guard_ms),
    }
}

/// Nessie shows one commit of one branch, and marks the metadata that it serves or writes.
pub(crate) fn is_in_nessie(case: &Case) -> bool {
    case.inquiry.subject.is_in_nessie || case.table.metadata.properties.keys().any(|name| name.starts_with("nessie."))
}

pub(crate) fn is_metadata_file(name: &str) -> bool {
    name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")
}

impl Account {
    pub fn new(case: &Case, inventory: Arc<Inventory>, guard_ms: i64) -> Self {
        let Inventory { reachable, listed, roles, .. } = &*inventory;
        let with_role = |role: Role| {
            listed
                .iter()
                .zip(roles)
                .filter(move |(one, own)| **own == role && is_metadata_file(&one.name))
                .map(|(one, _)| one)
        };
        let other_tables: HashSet<_> =
            with_role(Role::Unnamed).filter_map(|one| Some(one.name.rsplit_once("/metadata/")?.0)).collect();
        let is_inside_other = |name: &str| {
            !other_tables.is_empty() && name.match_indices('/').any(|(end, _)| other_tables.contains(&name[..end]))
        };

        // A later version's files are unreferenced here, so the guard counts back from this version's own time.
        let stated_ms = case.table.metadata.last_updated_ms.unwrap_or(i64::MIN);
        let written_ms = with_role(Role::TableMetadata).filter_map(|one| one.modified_ms).max().unwrap_or(stated_ms);
        let own_version = version(&case.table.location);
        let is_later = |one: &Listed| match version(&one.name).zip(own_version) {
            Some((other, own)) => other > own,
            None => one.modified_ms.is_none_or(|time| time > written_ms),
        };
        let has_later_version = with_role(Role::Unnamed).any(|one| !is_inside_other(&one.name) && is_later(one));
        let cutoff_ms =
            if has_later_version { case.now_ms().min(stated_ms) } else { case.now_ms() }.saturating_sub(guard_ms);

        let named = uses_of(case, reachable);
        let is_in_nessie = is_in_nessie(case);
        let is_hidden = |name: &str| name.split('/').any(|part| part.starts_with(['_', '.']) && !part.contains('='));
        let uses = listed.iter().zip(roles).map(|(Listed { name, modified_ms, .. }, role)| match role {
            Role::Object(object) => named[*object as usize],
            Role::TableMetadata => Use::Metadata,
            Role::Unnamed if !reachable.unread.is_empty() || is_in_nessie => Use::Unknown,
            Role::Unnamed if inventory.foreign_metadata.is_some() => Use::OtherTable,
            Role::Unnamed if is_inside_other(name) || name.ends_with(ecs::TABLE) || name.ends_with(ecs::NAMESPACE) => {
                Use::OtherTable
            }
            Role::Unnamed if is_hidden(name) => Use::Hidden,
            Role::Unnamed if modified_ms.is_some_and(|time| time < cutoff_ms) => Use::Orphan,
            Role::Unnamed => Use::Young,
        });
        Self { uses: uses.collect(), cutoff_ms, has_later_version, inventory: inventory.clone() }
    }

    pub fn listed(&self, wanted: Use) -> impl Iterator<Item = &Listed> {
        self.inventory.listed.iter().zip(&self.uses).filter(move |(_, own)| **own == wanted).map(|(one, _)| one)
    }

    pub fn amount(&self, wanted: Use) -> Amount {
        self.listed(wanted).map(|one| one.size.unwrap_or(0)).collect()
    }

    pub fn all(&self) -> Amount {
        Use::ALL.into_iter().map(|one| self.amount(one)).sum()
    }

    /// Why the orphan candidates may not be orphans.
    pub fn doubts(&self, case: &Case) -> Vec<&'static str> {
        let doubts = [
            (
                case.inquiry.subject.is_guessed,
                "The metadata version is a guess. If the catalog names another, files that it needs look unreferenced here.",
            ),
            (
                self.has_later_version,
                "The location holds later metadata than the version that is open, so the age guard counts back from this version's time.",
            ),
            (
                !self.inventory.missing.is_empty(),
                "Some files that the table names are not in the listing. They may be among the unreferenced ones, under another spelling.",
            ),
            (
                self.listed(Use::OtherTable).next().is_some(),
                "Another table lies under this one's location. Its files are no candidates here.",
            ),
        ];
        doubts.into_iter().filter(|(holds, _)| *holds).map(|(_, doubt)| doubt).collect()
    }
}

/// The number that a metadata file's name starts with.
pub(crate) fn version(path: &str) -> Option<u64> {
    icesonde_core::file_name(path).trim_start_matches('v').split(['.', '-']).next()?.parse().ok()
}
