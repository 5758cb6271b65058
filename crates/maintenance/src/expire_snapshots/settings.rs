//! The table's properties that govern expiry.

use icesonde_core::units::DAY_MS;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::retention::RetentionPolicy;
use icesonde_table::properties::{property, unfit_property};
use icesonde_table::table::Table;

const DEFAULT_MAX_AGE_MS: i64 = 5 * DAY_MS;

pub(crate) const MAX_AGE_PROPERTY: &str = "history.expire.max-snapshot-age-ms";

pub(crate) const MIN_COUNT_PROPERTY: &str = "history.expire.min-snapshots-to-keep";

/// Trino refuses less unless its catalog is set up to allow it.
pub const TRINO_LEAST_AGE_MS: i64 = 7 * DAY_MS;

pub fn check_gc(table: &Table) -> Result<()> {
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
pub fn own_settings(table: &Table) -> Result<(Option<i64>, u64)> {
    match (
        property(table, MAX_AGE_PROPERTY)?,
        property(table, MIN_COUNT_PROPERTY)?.unwrap_or(1),
    ) {
        (Some(..0), _) => Err(unfit_property(table, MAX_AGE_PROPERTY)),
        (_, 0) => Err(unfit_property(table, MIN_COUNT_PROPERTY)),
        settings => Ok(settings),
    }
}

/// As [`own_settings`], with Iceberg's default age.
pub fn usual_settings(table: &Table) -> Result<(i64, u64)> {
    own_settings(table).map(|(age, count)| (age.unwrap_or(DEFAULT_MAX_AGE_MS), count))
}

pub fn policy(
    table: &Table,
    now_ms: i64,
    older_than_ms: i64,
    retain_last: u64,
) -> Result<RetentionPolicy> {
    check_gc(table)?;
    Ok(RetentionPolicy {
        now_ms,
        older_than_ms,
        retain_last,
        max_ref_age_ms: property(table, "history.expire.max-ref-age-ms")?,
    })
}
