//! The `partitions` table, and the `partition` struct that has every spec's fields.

use std::collections::BTreeMap;
use std::sync::Arc;

use icesonde_core::amount::saturating_add_to;
use icesonde_core::{Result, SnapshotId};
use icesonde_spec::manifest::FileContent;
use icesonde_spec::partition::{PartitionField, Transform};
use icesonde_spec::schema::PrimitiveType::{Int, Long, Timestamptz};
use icesonde_spec::schema::{PrimitiveType, Type};
use icesonde_spec::value::Value;
use icesonde_table::live_files::EntryFilter;
use icesonde_table::partitions::Partitions;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

use super::columns::{MetadataColumns, snapshot_id_type, timestamp};

/// A partition's values, by the id of their partition field.
pub(super) type PartitionValues = BTreeMap<i32, Value>;

/// One row of `partitions`.
#[derive(Default)]
pub(super) struct PartitionRow {
    values: PartitionValues,
    spec_id: i32,
    /// The totals of the partition's live files, indexed by [`FileContent`].
    by_content: [ContentTotals; 3],
    data_bytes: u64,
    /// The latest commit that added one of those files, among the snapshots that are still kept.
    last_update: Option<PartitionUpdate>,
}

#[derive(Default)]
struct ContentTotals {
    files: u64,
    records: u64,
    /// Whether some entry gives no record count, so that the sum is unknown.
    lacks_record_count: bool,
}

/// A commit to a partition. The later one is the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PartitionUpdate {
    timestamp_ms: i64,
    snapshot_id: SnapshotId,
}

/// Reads every manifest, and sums the live files by partition. Equal values under two specs are two
/// rows, as everywhere on the page.
pub(super) async fn rows(
    table: Arc<Table>,
    snapshot: Option<SnapshotId>,
) -> Result<Vec<PartitionRow>> {
    let everything = Pruner::unfiltered(&table);
    let live = table
        .read_manifests(snapshot, &everything, |_| true)
        .await?
        .live;

    let mut rows = BTreeMap::new();
    live.for_each(&EntryFilter::default(), |_, manifest, entry| {
        let partition_id = manifest.partition[entry];
        let partition = live.partitions.get(partition_id);
        let row = rows.entry(partition).or_insert_with(|| PartitionRow {
            values: partition_values(&live.partitions, partition_id),
            spec_id: partition.spec_id,
            ..PartitionRow::default()
        });

        let content = manifest.content[entry];
        let totals = &mut row.by_content[content as usize];
        totals.files += 1;
        match manifest.record_count(entry) {
            Some(records) => saturating_add_to(&mut totals.records, records),
            None => totals.lacks_record_count = true,
        }
        if content == FileContent::Data {
            saturating_add_to(&mut row.data_bytes, manifest.file_size_in_bytes[entry]);
        }

        if let Some(recorded_id) = manifest.snapshot_id(entry)
            && let Some(added_by) = table
                .metadata
                .snapshot(table.unsigned_snapshot_id(recorded_id))
        {
            row.last_update = row.last_update.max(Some(PartitionUpdate {
                timestamp_ms: added_by.timestamp_ms,
                snapshot_id: added_by.snapshot_id,
            }));
        }
    });
    Ok(rows.into_values().collect())
}

/// Returns the columns of `partitions`. A table that has no partition field to show has neither
/// `partition` nor `spec_id`.
pub(super) fn columns(table: &Table) -> MetadataColumns<PartitionRow> {
    use FileContent::{Data, EqualityDeletes, PositionDeletes};

    let record_count = |content: FileContent| {
        move |row: &PartitionRow| {
            let totals = &row.by_content[content as usize];
            (!totals.lacks_record_count).then_some(totals.records)
        }
    };
    let file_count =
        |content: FileContent| move |row: &PartitionRow| row.by_content[content as usize].files;

    let partition = partition_columns(table, |row: &PartitionRow| &row.values);
    let mut columns = MetadataColumns::new().with_struct("partition", partition);
    if !columns.is_empty() {
        columns = columns.with("spec_id", Int, |row| row.spec_id);
    }
    columns
        .with("record_count", Long, record_count(Data))
        .with("file_count", Int, file_count(Data))
        .with("total_data_file_size_in_bytes", Long, |row| row.data_bytes)
        .with(
            "position_delete_record_count",
            Long,
            record_count(PositionDeletes),
        )
        .with(
            "position_delete_file_count",
            Int,
            file_count(PositionDeletes),
        )
        .with(
            "equality_delete_record_count",
            Long,
            record_count(EqualityDeletes),
        )
        .with(
            "equality_delete_file_count",
            Int,
            file_count(EqualityDeletes),
        )
        .with("last_updated_at", Timestamptz, |row| {
            row.last_update.map(|update| timestamp(update.timestamp_ms))
        })
        .with("last_updated_snapshot_id", snapshot_id_type(table), |row| {
            row.last_update.map(|update| update.snapshot_id)
        })
}

/// Returns the values of the partition with this id. A field with no id is left out.
pub(super) fn partition_values(partitions: &Partitions, partition_id: u32) -> PartitionValues {
    let partition = partitions.get(partition_id);
    partitions
        .fields(partition.spec_id)
        .iter()
        .zip(&partition.values)
        .filter_map(|(field, value)| Some((field.id?, value.clone().into())))
        .collect()
}

/// Returns the fields of the `partition` struct, in the order of their ids. Each has the name that
/// its newest spec gives it, and also its id if an earlier field has that name.
pub(super) fn partition_columns<Row: 'static>(
    table: &Table,
    values_of: fn(&Row) -> &PartitionValues,
) -> MetadataColumns<Row> {
    let mut specs: Vec<_> = table.metadata.partition_specs.iter().collect();
    specs.sort_by_key(|spec| spec.spec_id);
    let mut fields_by_id = BTreeMap::new();
    for field in specs.iter().flat_map(|spec| &spec.fields) {
        if let Some(field_type) = result_type(table, field) {
            fields_by_id.insert(field.field_id, (&field.name, field_type));
        }
    }

    let mut columns = MetadataColumns::new();
    for (field_id, (name, field_type)) in fields_by_id {
        let unique_name = if columns.contains(name) {
            format!("{name}_{field_id}")
        } else {
            name.clone()
        };
        columns = columns.with(&unique_name, field_type, move |row| {
            values_of(row).get(&field_id).cloned()
        });
    }
    columns
}

/// Returns the type of a partition field's values, or `None` if it is void or no longer known.
fn result_type(table: &Table, field: &PartitionField) -> Option<Type> {
    let primitive = match field.term.transform {
        Transform::Void | Transform::Unknown(_) => return None,
        Transform::Day => PrimitiveType::Date,
        Transform::Bucket(_) | Transform::Year | Transform::Month | Transform::Hour => Int,
        Transform::Identity | Transform::Truncate(_) => {
            let source = table.columns.get(*field.term.source_ids.first()?)?;
            PrimitiveType::parse(&source.type_name)
        }
    };
    Some(primitive.into())
}
