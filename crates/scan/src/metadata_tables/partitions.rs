//! `partitions`, and the `partition` struct that has every spec's fields.

use std::collections::BTreeMap;
use std::sync::Arc;

use icesonde_core::amount::add_to;
use icesonde_core::{Result, SnapshotId};
use icesonde_spec::manifest::FileContent;
use icesonde_spec::partition::Transform;
use icesonde_spec::schema::PrimitiveType::{Int, Long, Timestamptz};
use icesonde_spec::schema::{PrimitiveType, Type};
use icesonde_spec::value::Value;
use icesonde_table::live_files::EntryFilter;
use icesonde_table::partitions::Partitions;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

use super::columns::{MetadataColumns, snapshot_id_type, timestamp};

/// By partition field id.
pub type PartitionValues = BTreeMap<i32, Value>;

pub(crate) fn tuple(partitions: &Partitions, id: u32) -> PartitionValues {
    let partition = partitions.get(id);
    partitions
        .fields(partition.spec_id)
        .iter()
        .zip(&partition.values)
        .filter_map(|(field, value)| Some((field.id?, value.clone().into())))
        .collect()
}

/// Each field under the name that its newest spec gives it. One whose type is no longer known is left out.
pub(crate) fn partition_columns<Row: 'static>(
    table: &Table,
    of_row: fn(&Row) -> &PartitionValues,
) -> MetadataColumns<Row> {
    let mut specs: Vec<_> = table.metadata.partition_specs.iter().collect();
    specs.sort_by_key(|spec| spec.spec_id);
    let typed = specs
        .iter()
        .flat_map(|spec| &spec.fields)
        .filter_map(|field| {
            let field_type: Type = match field.term.transform {
                Transform::Void | Transform::Unknown(_) => return None,
                Transform::Day => PrimitiveType::Date.into(),
                Transform::Bucket(_) | Transform::Year | Transform::Month | Transform::Hour => {
                    Int.into()
                }
                Transform::Identity | Transform::Truncate(_) => PrimitiveType::parse(
                    &table
                        .columns
                        .get(*field.term.source_ids.first()?)?
                        .type_name,
                )
                .into(),
            };
            Some((field.field_id, (&field.name, field_type)))
        });
    BTreeMap::from_iter(typed).into_iter().fold(
        MetadataColumns::new(),
        |columns: MetadataColumns<Row>, (id, (name, field_type))| {
            let is_taken = columns.0.iter().any(|(field, _)| field.name == *name);
            columns.with(
                &if is_taken {
                    format!("{name}_{id}")
                } else {
                    name.clone()
                },
                field_type,
                move |row| of_row(row).get(&id).cloned(),
            )
        },
    )
}

#[derive(Default)]
pub struct PartitionRow {
    tuple: PartitionValues,
    spec_id: i32,
    /// These two are by content.
    files: [u64; 3],
    records: [u64; 3],
    lacks_count: [bool; 3],
    data_bytes: u64,
    last_update: Option<(i64, SnapshotId)>,
}

/// Equal values under two specs are two rows, as everywhere on the page.
pub(crate) async fn rows(
    table: Arc<Table>,
    snapshot: Option<SnapshotId>,
) -> Result<Vec<PartitionRow>> {
    let (_, live) = table
        .read_whole(snapshot, &Pruner::of_everything(&table), |_| true)
        .await?;
    let mut rows = BTreeMap::new();
    live.for_each(&EntryFilter::default(), |_, manifest, entry| {
        let (id, content) = (manifest.partition[entry], manifest.content[entry]);
        let partition = live.partitions.get(id);
        let row = rows.entry(partition).or_insert_with(|| PartitionRow {
            tuple: tuple(&live.partitions, id),
            spec_id: partition.spec_id,
            ..PartitionRow::default()
        });
        row.files[content as usize] += 1;
        row.lacks_count[content as usize] |= manifest.record_count(entry).is_none();
        add_to(
            &mut row.records[content as usize],
            manifest.record_count(entry).unwrap_or(0),
        );
        add_to(
            &mut row.data_bytes,
            if content == FileContent::Data {
                manifest.file_size_in_bytes[entry]
            } else {
                0
            },
        );
        let added = manifest
            .snapshot_id(entry)
            .and_then(|id| table.metadata.snapshot(table.unwrapped(id)));
        row.last_update = row
            .last_update
            .max(added.map(|one| (one.timestamp_ms, one.snapshot_id)));
    });
    Ok(rows.into_values().collect())
}

pub(crate) fn columns(table: &Table) -> MetadataColumns<PartitionRow> {
    let records = |content: FileContent| {
        move |row: &PartitionRow| {
            Some(row.records[content as usize]).filter(|_| !row.lacks_count[content as usize])
        }
    };
    let files = |content: FileContent| move |row: &PartitionRow| row.files[content as usize];
    let columns = MetadataColumns::new().with_struct(
        "partition",
        partition_columns(table, |row: &PartitionRow| &row.tuple),
    );
    let columns = if columns.0.is_empty() {
        columns
    } else {
        columns.with("spec_id", Int, |row| row.spec_id)
    };
    columns
        .with("record_count", Long, records(FileContent::Data))
        .with("file_count", Int, files(FileContent::Data))
        .with("total_data_file_size_in_bytes", Long, |row| row.data_bytes)
        .with(
            "position_delete_record_count",
            Long,
            records(FileContent::PositionDeletes),
        )
        .with(
            "position_delete_file_count",
            Int,
            files(FileContent::PositionDeletes),
        )
        .with(
            "equality_delete_record_count",
            Long,
            records(FileContent::EqualityDeletes),
        )
        .with(
            "equality_delete_file_count",
            Int,
            files(FileContent::EqualityDeletes),
        )
        .with("last_updated_at", Timestamptz, |row| {
            row.last_update.map(|(ms, _)| timestamp(ms))
        })
        .with("last_updated_snapshot_id", snapshot_id_type(table), |row| {
            row.last_update.map(|(_, id)| id)
        })
}
