//! Jobs whose writes depend on the partition spec, as the table's history shows them.

use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::snapshot::Snapshot;

/// Tells whether a job deletes rows by key, as Flink's upserts do. Its deletes reach only files of
/// the spec that it writes in.
fn has_job_that_deletes_by_key(metadata: &TableMetadata) -> bool {
    let is_upsert_enabled = metadata
        .properties
        .get("write.upsert.enabled")
        .is_some_and(|flag| flag.trim().eq_ignore_ascii_case("true"));
    let counts_equality_deletes = |snapshot: &Snapshot| {
        ["added-equality-deletes", "total-equality-deletes"]
            .iter()
            .any(|key| snapshot.summary_count(key) > Some(0))
    };
    is_upsert_enabled || metadata.snapshots().iter().any(counts_equality_deletes)
}

/// Tells whether a job replaces whole partitions, as Spark's dynamic `INSERT OVERWRITE` does.
fn has_job_that_overwrites_partitions(metadata: &TableMetadata) -> bool {
    metadata
        .snapshots()
        .iter()
        .any(|snapshot| snapshot.summary.get("replace-partitions") == Some("true"))
}

/// Returns a clause that says what a job would do wrong under another partition spec, or `None` if
/// there is no sign of such a job. `has_equality_deletes` says that the table has live ones.
pub fn danger_of_new_spec(
    metadata: &TableMetadata,
    has_equality_deletes: bool,
) -> Option<&'static str> {
    if has_equality_deletes || has_job_that_deletes_by_key(metadata) {
        Some(
            "a job deletes this table's rows by key, and with a different partition spec its \
             equality deletes would not apply to the existing rows",
        )
    } else if has_job_that_overwrites_partitions(metadata) {
        Some(
            "a job overwrites this table by partition, and with a different partition spec it \
             would replace different rows",
        )
    } else {
        None
    }
}

/// Returns the ids of the older specs whose rows a rewrite leaves in their partitions, so that a
/// running job's deletes still reach them.
///
/// `spec_of_last_delete` is that of the newest live equality delete file, if there is one. A job
/// that already writes in the default spec needs no other, and deletes in an unpartitioned spec
/// reach every row.
pub fn specs_reached_by_deletes(
    metadata: &TableMetadata,
    spec_of_last_delete: Option<i32>,
) -> Vec<i32> {
    let may_delete_in_older_spec = match spec_of_last_delete {
        Some(spec_id) => spec_id != metadata.default_spec_id,
        None => has_job_that_deletes_by_key(metadata),
    };
    if !may_delete_in_older_spec {
        return Vec::new();
    }

    metadata
        .partition_specs
        .iter()
        .filter(|spec| spec.spec_id != metadata.default_spec_id && spec.is_partitioned())
        .map(|spec| spec.spec_id)
        .collect()
}
