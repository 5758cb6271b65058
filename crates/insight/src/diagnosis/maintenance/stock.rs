use std::sync::Arc;

use icesonde_core::{Listed, Problem, Result};
use icesonde_protocol::diagnosis::{Statements, Subject};

use super::{Options, TableVersion};
use crate::diagnosis::handoff::upkeep;
use crate::diagnosis::models::account::{Account, Use, asked_guard_ms};
use crate::diagnosis::models::safeguards;
use crate::diagnosis::surveys::Progress;
use crate::diagnosis::surveys::inventory::{Inventory, Matcher, Role, root};
use crate::diagnosis::surveys::owners::Asking;
use crate::diagnosis::surveys::reachable::Reachable;
use crate::table::Table;

/// All that is stored under a table's location, and what needs it. Names are below [`Self::root`].
pub struct Stock {
    table: Arc<Table>,
    account: Account,
    pub guard_ms: i64,
    pub statements: Option<Statements>,
    /// Why no file can be shown to be an orphan.
    pub unknowable: Option<Problem>,
    /// Why none of its files may be deleted.
    pub refusal: Option<Problem>,
    /// A further such reason, which another table of the catalog may explain better.
    pub newer_metadata: Option<Problem>,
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
        let reachable = Arc::new(Reachable::read(table, progress).await?);
        let inventory = Inventory::read(table, reachable, Asking::Every).await?;
        let newest = || inventory.listed.iter().filter_map(|one| one.modified_ms).max();
        inquiry.subject.now_ms = store_ms.or_else(newest).unwrap_or(0);
        let case = self.doctor.case(table, &inquiry)?;
        let account = Account::new(&case, Arc::new(inventory), guard_ms);
        Ok(Stock {
            statements: upkeep::remove_orphans(&case, &account, guard_ms),
            unknowable: safeguards::against_nessie(&case).or_else(|| {
                let problem = safeguards::unreadable(&case, &account)?;
                Some(problem.remedy("A retained snapshot needs it, so no file can be shown to be an orphan."))
            }),
            refusal: safeguards::against_deleting(&case, &account),
            newer_metadata: safeguards::against_newer_metadata(&case, &account),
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

    /// A file that a snapshot needs, and that lies elsewhere.
    pub fn outside(&self) -> Option<&str> {
        let inventory = &self.account.inventory;
        let matcher = Matcher::new(&self.table, &[]);
        inventory.reachable.objects.keys().map(|path| &**path).find(|path| !matcher.look_up(path).is_inside)
    }

    pub fn holds_other_table(&self) -> bool {
        self.account.listed(Use::OtherTable).next().is_some()
    }

    /// The listed objects that these locations may mean, under any likely spelling.
    pub fn objects_at<'a>(&'a self, locations: &'a [String]) -> impl Iterator<Item = &'a Listed> {
        let listed = &self.account.inventory.listed;
        let matcher = Matcher::new(&self.table, listed);
        let found = locations.iter().map(move |location| matcher.look_up(location)).filter(|found| found.is_inside);
        found.flat_map(|found| found.listed).flatten().map(|place| &listed[place])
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
