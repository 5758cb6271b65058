//! `entries` and the tables of files. Manifests are fetched again only for columns that the store does not keep.

use std::sync::Arc;

use futures::{Stream, StreamExt, TryFutureExt, stream};
use icesonde_core::relation::MetadataTable;
use icesonde_core::{Cause, Problem, Result, SnapshotId, Storage};
use icesonde_reader::arrays::check_readable;
use icesonde_reader::problem;
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{EntryStatus, FileContent, FileFormat, Manifest};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::metrics::ColumnMetrics;
use icesonde_spec::schema::PrimitiveType::{Binary, Int, Long, String as Text};
use icesonde_spec::schema::{NestedField, Type};
use icesonde_spec::value::Value;
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

use super::columns::{MetadataColumns, list_of, map_of};
use super::partitions::{PartitionValues, partition_columns, tuple};

const KEPT_IN_STORE: [&str; 11] = [
    "status",
    "snapshot_id",
    "sequence_number",
    "content",
    "file_path",
    "file_format",
    "spec_id",
    "partition",
    "record_count",
    "file_size_in_bytes",
    "first_row_id",
];
const READS_IN_FLIGHT: usize = 3;

pub struct EntryRow {
    manifest: Arc<Manifest>,
    entry: usize,
    spec_id: i32,
    tuple: PartitionValues,
    first_row_id: Option<i64>,
    /// Empty unless a wanted column needs it.
    full: ManifestEntry,
}

pub(crate) fn rows(
    table: Arc<Table>,
    storage: Arc<dyn Storage>,
    snapshot: Option<SnapshotId>,
    part: MetadataTable,
    wanted: &[NestedField],
) -> impl Stream<Item = Result<Vec<EntryRow>>> + use<> {
    let needs_full = wanted
        .iter()
        .any(|field| !KEPT_IN_STORE.contains(&&*field.name));
    let holds = move |is_data: bool| {
        part != if is_data {
            MetadataTable::DeleteFiles
        } else {
            MetadataTable::DataFiles
        }
    };
    let all = async move {
        let (listed, live) = table
            .read_whole(snapshot, &Pruner::of_everything(&table), |file| {
                holds(file.content == ManifestContent::Data)
            })
            .await?;
        let of_manifest = move |(file, (_, manifest)): (ManifestFile, (_, Arc<Manifest>))| {
            let (table, storage, partitions) =
                (table.clone(), storage.clone(), live.partitions.clone());
            async move {
                let full = if needs_full {
                    read_full(&table, &*storage, snapshot, &file, manifest.len()).await?
                } else {
                    Vec::new()
                };
                let full = full
                    .into_iter()
                    .chain(std::iter::repeat_with(ManifestEntry::default));
                let entries = manifest
                    .first_row_ids(file.first_row_id)
                    .into_iter()
                    .zip(full)
                    .enumerate();
                let is_shown = |entry: usize| {
                    (part == MetadataTable::Entries
                        || manifest.status[entry] != EntryStatus::Deleted)
                        && holds(manifest.content[entry] == FileContent::Data)
                };
                let rows = entries.filter(|(entry, _)| is_shown(*entry)).map(
                    |(entry, (first_row_id, mut full))| {
                        let inherits = manifest.status[entry] == EntryStatus::Added
                            || file.sequence_number == 0;
                        full.file_sequence_number = full
                            .file_sequence_number
                            .or(inherits.then_some(file.sequence_number));
                        let id = manifest.partition[entry];
                        EntryRow {
                            manifest: manifest.clone(),
                            entry,
                            spec_id: partitions.get(id).spec_id,
                            tuple: tuple(&partitions, id),
                            first_row_id,
                            full,
                        }
                    },
                );
                Ok(rows.collect())
            }
        };
        Ok(stream::iter(listed.into_iter().zip(live.manifests))
            .map(of_manifest)
            .buffered(READS_IN_FLIGHT))
    };
    all.try_flatten_stream()
}

async fn read_full(
    table: &Table,
    storage: &dyn Storage,
    snapshot: Option<SnapshotId>,
    file: &ManifestFile,
    known: usize,
) -> Result<Vec<ManifestEntry>> {
    let location = table.resolve(snapshot, &file.manifest_path)?;
    let entries = ManifestEntry::read_all(&storage.read(&location).await?)
        .map_err(|error| problem(&location, error))?;
    Some(entries)
        .filter(|all| all.len() == known)
        .ok_or_else(|| {
            Problem::new(Cause::Corrupt, "it changed while it was being read").in_file(&location)
        })
}

pub(crate) fn columns(table: &Table, part: MetadataTable) -> MetadataColumns<EntryRow> {
    let columns = match part {
        MetadataTable::Entries => MetadataColumns::<EntryRow>::new()
            .with("status", Int, |row| row.manifest.status[row.entry] as i32)
            .with("snapshot_id", Long, |row| {
                row.manifest.snapshot_id(row.entry)
            })
            .with("sequence_number", Long, |row| {
                row.manifest.sequence_number(row.entry)
            })
            .with("file_sequence_number", Long, |row| {
                row.full.file_sequence_number
            })
            .with_struct("data_file", file_columns(table)),
        _ => file_columns(table),
    };
    columns.with_struct("readable_metrics", readable_metrics(table))
}

fn file_columns(table: &Table) -> MetadataColumns<EntryRow> {
    let metric = |of: fn(&ColumnMetrics) -> Value| {
        move |row: &EntryRow| {
            let known: Vec<_> = row
                .full
                .metrics
                .iter()
                .map(|(id, metrics)| (*id, of(metrics)))
                .filter(|(_, value)| *value != Value::Null)
                .collect();
            (!known.is_empty()).then(|| Value::map(known))
        }
    };
    fn unless_empty<T: Copy + Into<Value>>(items: &[T]) -> Option<Value> {
        (!items.is_empty()).then(|| Value::list(items.iter().copied()))
    }
    MetadataColumns::<EntryRow>::new()
        .with("content", Int, |row| row.manifest.content[row.entry] as i32)
        .with("file_path", Text, |row| {
            Value::from(row.manifest.file_path(row.entry))
        })
        .with("file_format", Text, |row| {
            match row.manifest.file_format[row.entry] {
                FileFormat::Parquet => Some("PARQUET"),
                FileFormat::Orc => Some("ORC"),
                FileFormat::Avro => Some("AVRO"),
                FileFormat::Puffin => Some("PUFFIN"),
                FileFormat::Other => None,
            }
        })
        .with("spec_id", Int, |row| row.spec_id)
        .with_struct(
            "partition",
            partition_columns(table, |row: &EntryRow| &row.tuple),
        )
        .with("record_count", Long, |row| {
            row.manifest.record_count(row.entry)
        })
        .with("file_size_in_bytes", Long, |row| {
            row.manifest.file_size_in_bytes[row.entry]
        })
        .with(
            "column_sizes",
            map_of(Int, Long),
            metric(|one| one.column_size.into()),
        )
        .with(
            "value_counts",
            map_of(Int, Long),
            metric(|one| one.value_count.into()),
        )
        .with(
            "null_value_counts",
            map_of(Int, Long),
            metric(|one| one.null_value_count.into()),
        )
        .with(
            "nan_value_counts",
            map_of(Int, Long),
            metric(|one| one.nan_value_count.into()),
        )
        .with(
            "lower_bounds",
            map_of(Int, Binary),
            metric(|one| one.lower_bound.as_deref().into()),
        )
        .with(
            "upper_bounds",
            map_of(Int, Binary),
            metric(|one| one.upper_bound.as_deref().into()),
        )
        .with("key_metadata", Binary, |row| {
            Value::from(row.full.key_metadata.as_deref())
        })
        .with("split_offsets", list_of(Long), |row| {
            unless_empty(&row.full.split_offsets)
        })
        .with("equality_ids", list_of(Int), |row| {
            unless_empty(&row.full.equality_ids)
        })
        .with("sort_order_id", Int, |row| row.full.sort_order_id)
        .with("first_row_id", Long, |row| row.first_row_id)
        .with("referenced_data_file", Text, |row| {
            Value::from(row.full.referenced_data_file.as_deref())
        })
        .with("content_offset", Long, |row| row.full.content_offset)
        .with("content_size_in_bytes", Long, |row| {
            row.full.content_size_in_bytes
        })
}

/// A struct for each primitive column of the current schema, in the order of their names.
fn readable_metrics(table: &Table) -> MetadataColumns<EntryRow> {
    let schema = table.metadata.schema(table.metadata.current_schema_id);
    let mut fields: Vec<_> = schema.iter().flat_map(|schema| schema.flatten()).collect();
    fields.retain(|one| {
        matches!(one.field.field_type, Type::Primitive(_)) && check_readable(one.field).is_ok()
    });
    fields.sort_by(|a, b| a.path.cmp(&b.path));
    fields
        .into_iter()
        .fold(MetadataColumns::new(), |all, placed| {
            let (id, field_type, kind) = (
                placed.field.id,
                &placed.field.field_type,
                placed.field.field_type.value_kind(),
            );
            let count = |of: fn(&ColumnMetrics) -> Option<u64>| {
                move |row: &EntryRow| of(row.full.metrics.get(&id)?)
            };
            let is_int = *field_type == Int.into() || kind == ValueKind::Date;
            let bound = |of: fn(&ColumnMetrics) -> Option<&Vec<u8>>| {
                move |row: &EntryRow| readable(kind, is_int, of(row.full.metrics.get(&id)?)?)
            };
            let metrics = MetadataColumns::new()
                .with("column_size", Long, count(|one| one.column_size))
                .with("value_count", Long, count(|one| one.value_count))
                .with("null_value_count", Long, count(|one| one.null_value_count))
                .with("nan_value_count", Long, count(|one| one.nan_value_count))
                .with(
                    "lower_bound",
                    field_type.clone(),
                    bound(|one| one.lower_bound.as_ref()),
                )
                .with(
                    "upper_bound",
                    field_type.clone(),
                    bound(|one| one.upper_bound.as_ref()),
                );
            all.with_struct(&placed.path, metrics)
        })
}

/// `None` for a bound that is no value of the column.
fn readable(kind: ValueKind, is_int: bool, bound: &[u8]) -> Option<Datum> {
    match kind {
        ValueKind::Opaque => None,
        ValueKind::String | ValueKind::Point => Some(Datum::Bytes(kind.bound_text(bound).into())),
        ValueKind::Uuid if bound.len() != 16 => None,
        _ => kind.decode_bound(bound).filter(|datum| {
            !is_int || matches!(datum, Datum::Long(number) if i32::try_from(*number).is_ok())
        }),
    }
}
