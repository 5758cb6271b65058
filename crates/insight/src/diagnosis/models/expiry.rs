//! What expiring snapshots frees, by reachability.

use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::diagnosis::Amount;
use icesonde_spec::retention::{Fate, Policy, Retention};

use super::checkpoints::last_checkpoints;
use crate::diagnosis::case::Case;
use crate::diagnosis::options::{DAY_MS, property, unfit_property};
use crate::diagnosis::surveys::reachable::{Kind, Reachable};
use crate::table::Table;

const ICEBERG_AGE_MS: i64 = 5 * DAY_MS;
pub(crate) const MAX_AGE: &str = "history.expire.max-snapshot-age-ms";
pub(crate) const MIN_COUNT: &str = "history.expire.min-snapshots-to-keep";

/// The values of the option `checkpoints`, and their labels.
pub const CHECKPOINTS: &[(&str, &str)] =
    &[("keep", "Keep them"), ("expire", "Expire them: those jobs will never restart")];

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

/// What an age and a count leave of a table's history.
pub(crate) struct Expiry {
    pub age_ms: i64,
    pub count: u64,
    /// Its cut-off is earlier than the age says if a checkpoint needs that.
    pub policy: Policy,
    pub fates: Vec<Fate>,
    pub expired_refs: Vec<String>,
    /// The job whose last checkpoint keeps the most snapshots that would otherwise expire.
    pub held_by: Option<String>,
    /// Whether an engine keeps the same snapshots under `policy`. A branch's own age beats its cut-off.
    pub follows_policy: bool,
}

impl Expiry {
    /// The option `checkpoints`, if it is `expire`, gives up what streaming jobs need.
    pub fn new(case: &Case, age_ms: i64, count: u64) -> Result<Self> {
        let metadata = &case.table.metadata;
        let policy = policy(case.table, case.now_ms(), case.now_ms().saturating_sub(age_ms), count)?;
        let Retention { fates, expired_refs } = policy.apply(metadata, 0);
        let mut expiry = Self { age_ms, count, policy, fates, expired_refs, held_by: None, follows_policy: true };
        if case.options().choice("checkpoints", &["keep", "expire"])? == "expire" {
            return Ok(expiry);
        }
        let mut needed = Vec::new();
        let mut checkpoints = last_checkpoints(metadata);
        checkpoints.sort_by(|a, b| (a.snapshots.len(), &a.job).cmp(&(b.snapshots.len(), &b.job)));
        for checkpoint in checkpoints {
            let places = checkpoint.snapshots.iter().filter_map(|one| metadata.snapshot_position(one.snapshot_id));
            let places = Vec::from_iter(places);
            // The first is the branch's head, which goes only with a branch that is past its own age.
            let is_retained = |place: &usize| expiry.fates[*place].is_retained();
            if places.first().is_some_and(is_retained) && !places.iter().all(is_retained) {
                expiry.held_by = Some(checkpoint.job);
                needed.extend(places.into_iter().filter(|place| !is_retained(place)));
            }
        }
        if let Some(oldest_ms) = needed.iter().map(|place| metadata.snapshots()[*place].timestamp_ms).min() {
            expiry.policy.older_than_ms = oldest_ms.min(policy.older_than_ms);
            expiry.fates = expiry.policy.apply(metadata, 0).fates;
            expiry.follows_policy = needed.iter().all(|place| expiry.fates[*place].is_retained());
            for place in needed {
                expiry.fates[place] = Fate { by_checkpoint: true, ..Fate::default() };
            }
        }
        Ok(expiry)
    }

    pub fn expired(&self) -> u64 {
        self.fates.iter().filter(|fate| !fate.is_retained()).count() as u64
    }

    pub fn note_on_checkpoint(&self) -> Option<String> {
        self.held_by.as_ref().map(|job| {
            format!("The snapshots since the last checkpoint of {job} stay, whatever their age. If the job restarts and does not find that checkpoint, it commits the same rows again.")
        })
    }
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
