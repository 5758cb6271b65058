//! What expiring snapshots frees, by reachability.

use icesonde_format::retention::{Fate, Policy};
use icesonde_protocol::diagnosis::Amount;
use icesonde_storage::{Cause, Problem, Result};

use crate::diagnosis::case::Case;
use crate::diagnosis::options::{DAY_MS, property, unfit_property};
use crate::diagnosis::surveys::reachable::{Kind, Reachable};
use crate::table::Table;

const ICEBERG_AGE_MS: i64 = 5 * DAY_MS;
pub(crate) const MAX_AGE: &str = "history.expire.max-snapshot-age-ms";
pub(crate) const MIN_COUNT: &str = "history.expire.min-snapshots-to-keep";

#[derive(Default)]
pub(crate) struct Freed {
    pub objects: Vec<u32>,
    pub data: Amount,
    pub deletes: Amount,
    pub metadata: Amount,
}

impl Freed {
    pub fn all(&self) -> Amount {
        [self.data, self.deletes, self.metadata].into_iter().sum()
    }
}

pub(crate) fn check_gc(table: &Table) -> Result<()> {
    if property(table, "gc.enabled")? != Some(false) {
        return Ok(());
    }
    Err(Problem::new(
        Cause::Unsupported,
        "the table sets gc.enabled=false, so engines refuse to delete any of its files",
    )
    .in_file(&table.location)
    .remedy("Its files may belong to another table. Change the property only if they do not."))
}

/// The age and the count that the table itself sets.
pub(crate) fn own_settings(table: &Table) -> Result<(Option<i64>, u64)> {
    match (property(table, MAX_AGE)?, property(table, MIN_COUNT)?.unwrap_or(1)) {
        (Some(..0), _) => Err(unfit_property(table, MAX_AGE)),
        (_, 0) => Err(unfit_property(table, MIN_COUNT)),
        settings => Ok(settings),
    }
}

/// As [`own_settings`], with Iceberg's default age.
pub(crate) fn usual_settings(table: &Table) -> Result<(i64, u64)> {
    own_settings(table).map(|(age, count)| (age.unwrap_or(ICEBERG_AGE_MS), count))
}

/// The options `age` and `count`, or else the usual ones.
pub(crate) fn asked_settings(case: &Case) -> Result<(i64, u64)> {
    let ((age, count), options) = (usual_settings(case.table)?, case.options());
    Ok((options.age_ms("age")?.unwrap_or(age), options.count("count")?.unwrap_or(count)))
}

pub(crate) fn policy(table: &Table, now_ms: i64, older_than_ms: i64, retain_last: u64) -> Result<Policy> {
    check_gc(table)?;
    Ok(Policy { now_ms, older_than_ms, retain_last, max_ref_age_ms: property(table, "history.expire.max-ref-age-ms")? })
}

/// If an expired list or manifest is unread, this is only the least that is freed. If a retained one is, nothing is known.
pub(crate) fn freed(reachable: &Reachable, fates: &[Fate]) -> Result<Freed> {
    let holders = reachable.holders(fates.iter().map(Fate::is_retained));
    if let Some((_, problem)) = reachable.unread.iter().find(|(object, _)| holders[*object as usize].is_some()) {
        return Err(problem.clone().remedy("A snapshot that stays needs it, so no file can be shown to be unneeded."));
    }
    let mut freed = Freed::default();
    for ((object, id), _) in reachable.objects.values().zip(0..).zip(holders).filter(|(_, holder)| holder.is_none()) {
        let amount = match object.kind {
            Kind::Data => &mut freed.data,
            Kind::Deletes => &mut freed.deletes,
            _ => &mut freed.metadata,
        };
        amount.add(object.size.unwrap_or(0));
        freed.objects.push(id);
    }
    Ok(freed)
}
