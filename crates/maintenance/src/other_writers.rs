//! Jobs whose writes depend on the partition spec, as the table's history shows them.

use icesonde_spec::metadata::TableMetadata;

/// Whether a job deletes rows by key, as Flink's upserts do. Its deletes reach only files of the spec that it writes in.
pub(crate) fn takes_equality_deletes(metadata: &TableMetadata) -> bool {
    let counts = ["added-equality-deletes", "total-equality-deletes"];
    metadata
        .properties
        .get("write.upsert.enabled")
        .is_some_and(|flag| flag.trim().eq_ignore_ascii_case("true"))
        || metadata
            .snapshots()
            .iter()
            .any(|one| counts.iter().any(|key| one.summary_count(key) > Some(0)))
}

/// Whether a job replaces whole partitions, as Spark's dynamic `INSERT OVERWRITE` does.
pub(crate) fn takes_partition_overwrites(metadata: &TableMetadata) -> bool {
    metadata
        .snapshots()
        .iter()
        .any(|one| one.summary.get("replace-partitions") == Some("true"))
}

/// What such a job would do wrong under another spec, as a clause.
pub fn danger_of_new_spec(
    metadata: &TableMetadata,
    has_equality_deletes: bool,
) -> Option<&'static str> {
    if has_equality_deletes || takes_equality_deletes(metadata) {
        Some(
            "a job deletes this table's rows by key, and under another partition spec its deletes would miss the rows that exist",
        )
    } else if takes_partition_overwrites(metadata) {
        Some(
            "a job overwrites this table by partition, and under another partition spec it would replace other rows",
        )
    } else {
        None
    }
}

/// The older specs whose rows a rewrite leaves in their partitions, so that a running job's deletes still reach them.
/// Deletes in an unpartitioned spec reach every row, and a job that already writes in the current spec needs no other.
pub fn specs_to_keep(metadata: &TableMetadata, spec_of_last_delete: Option<i32>) -> Vec<i32> {
    let has_moved_on = spec_of_last_delete == Some(metadata.default_spec_id);
    if has_moved_on || spec_of_last_delete.is_none() && !takes_equality_deletes(metadata) {
        return Vec::new();
    }
    let older = metadata
        .partition_specs
        .iter()
        .filter(|spec| spec.spec_id != metadata.default_spec_id);
    older
        .filter(|spec| spec.is_partitioned())
        .map(|spec| spec.spec_id)
        .collect()
}
