//! The table's properties that govern expiry.

use icesonde_core::units::DAY_MS;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::retention::RetentionPolicy;
use icesonde_table::properties::{invalid_property, property};
use icesonde_table::table::Table;

const MAX_AGE_PROPERTY: &str = "history.expire.max-snapshot-age-ms";
const MIN_COUNT_PROPERTY: &str = "history.expire.min-snapshots-to-keep";
const MAX_REF_AGE_PROPERTY: &str = "history.expire.max-ref-age-ms";

/// Iceberg's default for [`MAX_AGE_PROPERTY`].
const DEFAULT_MAX_AGE_MS: i64 = 5 * DAY_MS;

/// The shortest retention that Trino accepts, unless its catalog is set up to allow less.
pub const TRINO_MIN_RETENTION_MS: i64 = 7 * DAY_MS;

/// Fails if the table's `gc.enabled` is false, which forbids deleting its files, or is invalid.
pub fn check_gc_enabled(table: &Table) -> Result<()> {
    if property(table, "gc.enabled")? != Some(false) {
        return Ok(());
    }
    let detail = "the table sets gc.enabled=false, so engines refuse to delete any of its files";
    Err(Problem::new(Cause::Unsupported, detail)
        .in_file(&table.metadata_location)
        .with_remedy(
            "The table's files may belong to another table. Change the property only if they do \
             not.",
        ))
}

/// What the table's properties say about keeping snapshots.
pub struct ConfiguredRetention {
    /// The maximum snapshot age in milliseconds, or `None` if the table sets none.
    pub max_age_ms: Option<i64>,
    /// The least number of snapshots to keep, which is 1 unless it is set.
    pub retain_last: u64,
}

/// Reads the table's retention properties. An invalid property is an error.
pub fn configured_retention(table: &Table) -> Result<ConfiguredRetention> {
    let max_age_ms: Option<i64> = property(table, MAX_AGE_PROPERTY)?;
    let min_count = property(table, MIN_COUNT_PROPERTY)?.unwrap_or(1);

    if max_age_ms.is_some_and(i64::is_negative) {
        return Err(invalid_property(table, MAX_AGE_PROPERTY));
    }
    if min_count == 0 {
        return Err(invalid_property(table, MIN_COUNT_PROPERTY));
    }
    Ok(ConfiguredRetention {
        max_age_ms,
        retain_last: min_count,
    })
}

/// How long snapshots are kept, with every default filled in.
pub struct EffectiveRetention {
    /// The maximum snapshot age in milliseconds.
    pub max_age_ms: i64,
    /// The least number of snapshots to keep.
    pub retain_last: u64,
}

/// Returns the retention that the table sets, or else Iceberg's defaults. An invalid property is an
/// error.
pub fn effective_retention(table: &Table) -> Result<EffectiveRetention> {
    let configured = configured_retention(table)?;
    Ok(EffectiveRetention {
        max_age_ms: configured.max_age_ms.unwrap_or(DEFAULT_MAX_AGE_MS),
        retain_last: configured.retain_last,
    })
}

/// Completes a retention policy with the table's maximum ref age. It fails if the table turns
/// garbage collection off, or has an invalid property.
pub fn retention_policy(
    table: &Table,
    now_ms: i64,
    older_than_ms: i64,
    retain_last: u64,
) -> Result<RetentionPolicy> {
    check_gc_enabled(table)?;
    Ok(RetentionPolicy {
        now_ms,
        older_than_ms,
        retain_last,
        max_ref_age_ms: property(table, MAX_REF_AGE_PROPERTY)?,
    })
}
