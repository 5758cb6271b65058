use std::sync::Arc;

use icesonde_protocol::diagnosis::{Statements, Subject};
use icesonde_storage::{Cause, Listed, Problem, Result};

use super::{Options, TableVersion};
use crate::diagnosis::handoff::upkeep;
use crate::diagnosis::models::account::{Account, Use, asked_guard_ms, is_metadata_file, version};
use crate::diagnosis::models::expiry;
use crate::diagnosis::surveys::Progress;
use crate::diagnosis::surveys::inventory::{Inventory, Matcher, Role, root};
use crate::diagnosis::surveys::reachable::Reachable;
use crate::table::Table;

/// All that is stored under a table's location, and what needs it. Names are below [`Self::root`].
pub struct Stock {
    table: Arc<Table>,
    account: Account,
    pub guard_ms: i64,
    pub statements: Option<Statements>,
}

pub enum Whereabouts<'a> {
    Outside,
    Gone,
    Needed,
    Unneeded { object: &'a Listed, is_orphan: bool },
}

impl TableVersion {
    /// Under the Storage view's options. With no time from the store, that of its newest object here stands in.
    pub async fn stock(
        &self,
        options: Options<'_>,
        subject: &Subject,
        store_ms: Option<i64>,
        progress: Progress<'_>,
    ) -> Result<Stock> {
        let (table, mut inquiry) = (&self.table, self.inquiry(options, subject));
        let guard_ms = asked_guard_ms(&self.doctor.case(table, &inquiry)?)?;
        let inventory = Inventory::read(table, Arc::new(Reachable::read(table, progress).await?)).await?;
        let newest = || inventory.listed.iter().filter_map(|one| one.modified_ms).max();
        inquiry.subject.now_ms = store_ms.or_else(newest).unwrap_or(0);
        let case = self.doctor.case(table, &inquiry)?;
        let account = Account::new(&case, Arc::new(inventory), guard_ms);
        Ok(Stock {
            statements: upkeep::remove_orphans(&case, &account, guard_ms),
            table: table.clone(),
            account,
            guard_ms,
        })
    }
}

impl Stock {
    pub fn root(&self) -> &str {
        root(&self.table)
    }

    pub fn cutoff_ms(&self) -> i64 {
        self.account.cutoff_ms
    }

    pub fn orphans(&self) -> impl Iterator<Item = &Listed> {
        self.account.listed(Use::Orphan)
    }

    pub fn gc_refusal(&self) -> Option<Problem> {
        expiry::check_gc(&self.table).err()
    }

    /// A list or a manifest that cannot be read, or may not be whole.
    pub fn unreadable(&self) -> Option<Problem> {
        let reachable = &self.account.inventory.reachable;
        let short = reachable.short_list.map(|place| {
            Problem::new(Cause::Cut, "it has fewer files than its commit counts")
                .in_file(self.table.metadata.snapshots()[place as usize].anchor().unwrap_or_default())
        });
        reachable.whole().err().or(short)
    }

    /// A file that a snapshot needs, and that the listing lacks.
    pub fn missing(&self) -> Option<&str> {
        let inventory = &self.account.inventory;
        inventory.missing.first().map(|object| inventory.reachable.object(*object).0)
    }

    /// A file that a snapshot needs, and that lies elsewhere.
    pub fn outside(&self) -> Option<&str> {
        let inventory = &self.account.inventory;
        let matcher = Matcher::new(&self.table, &[]);
        inventory.reachable.objects.keys().map(|path| &**path).find(|path| !matcher.look_up(path).is_inside)
    }

    pub fn of_other_table(&self) -> Option<&Listed> {
        self.account.listed(Use::OtherTable).next()
    }

    fn metadata_files(&self, role: Role) -> impl Iterator<Item = &Listed> {
        let Inventory { listed, roles, .. } = &*self.account.inventory;
        listed
            .iter()
            .zip(roles)
            .filter(move |(one, own)| **own == role && is_metadata_file(&one.name))
            .map(|(one, _)| one)
    }

    /// Metadata files that are neither the current one nor in its log.
    pub fn unlogged(&self) -> impl Iterator<Item = &Listed> {
        self.metadata_files(Role::Unnamed)
    }

    /// An unlogged one with a higher number than the current, or a later time.
    pub fn newer_metadata(&self) -> Option<&Listed> {
        let written_ms = self.metadata_files(Role::TableMetadata).filter_map(|one| one.modified_ms).max();
        let (own, written_ms) = (version(&self.table.location), written_ms.or(self.table.metadata.last_updated_ms));
        self.unlogged().find(|one| {
            own.is_some_and(|own| version(&one.name) > Some(own))
                || one.modified_ms.is_none()
                || one.modified_ms > written_ms
        })
    }

    pub fn find<'a>(&'a self, locations: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Whereabouts<'a>> {
        let Inventory { listed, roles, .. } = &*self.account.inventory;
        let matcher = Matcher::new(&self.table, listed);
        locations.map(move |location| {
            let found = matcher.look_up(location);
            match found.listed.into_iter().flatten().next() {
                _ if !found.is_inside => Whereabouts::Outside,
                None => Whereabouts::Gone,
                Some(place) if roles[place] != Role::Unnamed => Whereabouts::Needed,
                Some(place) => {
                    Whereabouts::Unneeded { object: &listed[place], is_orphan: self.account.uses[place] == Use::Orphan }
                }
            }
        })
    }
}
