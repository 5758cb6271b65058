//! The `entries` table, and the tables of files.
//!
//! Manifests are fetched again only for columns that the table's cache of them does not keep.

use std::rc::Rc;
use std::sync::Arc;

use futures::{Stream, StreamExt, TryFutureExt, stream};
use icesonde_core::pacing::yield_if_due;
use icesonde_core::relation::MetadataTable;
use icesonde_core::{Cause, Problem, Result, SnapshotId, Storage};
use icesonde_reader::arrays::check_readable;
use icesonde_reader::{Scan, format_problem};
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{EntryStatus, FileFormat, Manifest};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::metrics::ColumnMetrics;
use icesonde_spec::schema::PrimitiveType::{Binary, Int, Long, String as Text};
use icesonde_spec::schema::{NestedField, Type};
use icesonde_spec::value::Value;
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::loading::ReadManifests;
use icesonde_table::partitions::Partitions;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

use super::columns::{MetadataColumns, list_of, map_of};
use super::entry_choice::ShownEntries;
use super::partitions::{PartitionValues, partition_columns, partition_values};

/// The columns whose values the table's cache of manifests keeps.
const CACHED_COLUMNS: [&str; 11] = [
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

/// A manifest entry, as one row of `entries` or of a table of files.
pub(super) struct EntryRow {
    manifest: Arc<Manifest>,
    /// The entry's index in the manifest.
    entry: usize,
    spec_id: i32,
    partition: PartitionValues,
    first_row_id: Option<i64>,
    /// The entry's other fields. They are read only if a wanted column needs them.
    full: ManifestEntry,
}

/// Streams the table's rows, in a chunk for each manifest, with what the scan's columns need.
pub(super) fn rows(
    table: Arc<Table>,
    storage: Arc<dyn Storage>,
    snapshot: Option<SnapshotId>,
    metadata_table: MetadataTable,
    scan: Rc<Scan>,
) -> impl Stream<Item = Result<Vec<EntryRow>>> + use<> {
    let needs_full_entries = scan
        .columns
        .iter()
        .any(|field| !CACHED_COLUMNS.contains(&field.name.as_str()));
    let shown = ShownEntries::of(metadata_table);

    let chunks = async move {
        let everything = Pruner::unfiltered(&table);
        let is_shown = |file: &ManifestFile| shown.includes_manifest(file);
        let ReadManifests { rows: listed, live } = table
            .read_manifests(snapshot, &everything, is_shown)
            .await?;

        let read_rows = move |(file, (_, manifest)): (ManifestFile, (_, Arc<Manifest>))| {
            let table = table.clone();
            let storage = storage.clone();
            let partitions = live.partitions.clone();
            let is_chosen = shown.choose(&manifest, &scan);
            async move {
                yield_if_due().await;
                let full_entries = if needs_full_entries && is_chosen.contains(&true) {
                    read_full_entries(&table, &*storage, snapshot, &file, &is_chosen).await?
                } else {
                    Vec::new()
                };
                Ok(manifest_rows(
                    &file,
                    &manifest,
                    full_entries,
                    &partitions,
                    &is_chosen,
                ))
            }
        };
        let manifests = stream::iter(listed.into_iter().zip(live.manifests));
        Ok(manifests.map(read_rows).buffered(READS_IN_FLIGHT))
    };
    chunks.try_flatten_stream()
}

/// Makes the chosen rows of one manifest. `full_entries` has all its entries, or none.
fn manifest_rows(
    file: &ManifestFile,
    manifest: &Arc<Manifest>,
    full_entries: Vec<ManifestEntry>,
    partitions: &Partitions,
    is_chosen: &[bool],
) -> Vec<EntryRow> {
    let mut full_entries = full_entries.into_iter();
    let mut rows = Vec::new();
    for (entry, first_row_id) in manifest
        .first_row_ids(file.first_row_id)
        .into_iter()
        .enumerate()
    {
        let mut full = full_entries.next().unwrap_or_default();
        if !is_chosen[entry] {
            continue;
        }

        let may_inherit = manifest.status[entry] == EntryStatus::Added || file.sequence_number == 0;
        if full.file_sequence_number.is_none() && may_inherit {
            full.file_sequence_number = Some(file.sequence_number);
        }
        let partition_id = manifest.partition[entry];
        rows.push(EntryRow {
            manifest: manifest.clone(),
            entry,
            spec_id: partitions.get(partition_id).spec_id,
            partition: partition_values(partitions, partition_id),
            first_row_id,
            full,
        });
    }
    rows
}

/// Fetches a manifest again, and decodes every field of the chosen entries. It must still have an
/// entry for each of `is_chosen`.
async fn read_full_entries(
    table: &Table,
    storage: &dyn Storage,
    snapshot: Option<SnapshotId>,
    file: &ManifestFile,
    is_chosen: &[bool],
) -> Result<Vec<ManifestEntry>> {
    let location = table.resolve(snapshot, &file.manifest_path)?;
    let bytes = storage.read(&location).await?;
    let entries = ManifestEntry::read_where(&bytes, &|entry| is_chosen.get(entry) == Some(&true))
        .map_err(|error| format_problem(&location, error))?;
    if entries.len() != is_chosen.len() {
        let detail = "the manifest changed while it was being read";
        return Err(Problem::new(Cause::Corrupt, detail).in_file(&location));
    }
    Ok(entries)
}

/// Returns the columns of `entries`, or of one of the tables of files.
pub(super) fn columns(table: &Table, metadata_table: MetadataTable) -> MetadataColumns<EntryRow> {
    let columns = match metadata_table {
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

/// Returns the fields of the spec's `data_file` struct.
fn file_columns(table: &Table) -> MetadataColumns<EntryRow> {
    let partition = partition_columns(table, |row: &EntryRow| &row.partition);
    let by_field_id =
        |metric: fn(&ColumnMetrics) -> Value| move |row: &EntryRow| metric_map(row, metric);
    let column_sizes = by_field_id(|metrics| metrics.column_size.into());
    let value_counts = by_field_id(|metrics| metrics.value_count.into());
    let null_counts = by_field_id(|metrics| metrics.null_value_count.into());
    let nan_counts = by_field_id(|metrics| metrics.nan_value_count.into());
    let lower_bounds = by_field_id(|metrics| metrics.lower_bound.as_deref().into());
    let upper_bounds = by_field_id(|metrics| metrics.upper_bound.as_deref().into());

    MetadataColumns::<EntryRow>::new()
        .with("content", Int, |row| row.manifest.content[row.entry] as i32)
        .with("file_path", Text, |row| {
            Value::from(row.manifest.file_path(row.entry))
        })
        .with("file_format", Text, |row| {
            format_name(row.manifest.file_format[row.entry])
        })
        .with("spec_id", Int, |row| row.spec_id)
        .with_struct("partition", partition)
        .with("record_count", Long, |row| {
            row.manifest.record_count(row.entry)
        })
        .with("file_size_in_bytes", Long, |row| {
            row.manifest.file_size_in_bytes[row.entry]
        })
        .with("column_sizes", map_of(Int, Long), column_sizes)
        .with("value_counts", map_of(Int, Long), value_counts)
        .with("null_value_counts", map_of(Int, Long), null_counts)
        .with("nan_value_counts", map_of(Int, Long), nan_counts)
        .with("lower_bounds", map_of(Int, Binary), lower_bounds)
        .with("upper_bounds", map_of(Int, Binary), upper_bounds)
        .with("key_metadata", Binary, |row| {
            Value::from(row.full.key_metadata.as_deref())
        })
        .with("split_offsets", list_of(Long), |row| {
            non_empty_list(&row.full.split_offsets)
        })
        .with("equality_ids", list_of(Int), |row| {
            non_empty_list(&row.full.equality_ids)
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

fn format_name(format: FileFormat) -> Option<&'static str> {
    match format {
        FileFormat::Parquet => Some("PARQUET"),
        FileFormat::Orc => Some("ORC"),
        FileFormat::Avro => Some("AVRO"),
        FileFormat::Puffin => Some("PUFFIN"),
        FileFormat::Other => None,
    }
}

/// Returns a map of one metric by field id, or `None` if no column of the entry has that metric.
fn metric_map(row: &EntryRow, metric: fn(&ColumnMetrics) -> Value) -> Option<Value> {
    let known: Vec<_> = row
        .full
        .metrics
        .iter()
        .map(|(field_id, metrics)| (*field_id, metric(metrics)))
        .filter(|(_, value)| *value != Value::Null)
        .collect();
    (!known.is_empty()).then(|| Value::map(known))
}

fn non_empty_list<T: Copy + Into<Value>>(items: &[T]) -> Option<Value> {
    (!items.is_empty()).then(|| Value::list(items.iter().copied()))
}

/// Returns a struct for each primitive column of the current schema, in the order of their names.
fn readable_metrics(table: &Table) -> MetadataColumns<EntryRow> {
    let mut leaves = match table.metadata.schema(table.metadata.current_schema_id) {
        Some(schema) => schema.flatten(),
        None => Vec::new(),
    };
    leaves.retain(|leaf| {
        matches!(leaf.field.field_type, Type::Primitive(_)) && check_readable(leaf.field).is_ok()
    });
    leaves.sort_by(|left, right| left.path.cmp(&right.path));

    let mut columns = MetadataColumns::new();
    for leaf in leaves {
        columns = columns.with_struct(&leaf.path, readable_metrics_of(leaf.field));
    }
    columns
}

/// Returns one column's metrics, with its bounds in its own type.
fn readable_metrics_of(column: &NestedField) -> MetadataColumns<EntryRow> {
    let field_id = column.id;
    let count = |metric: fn(&ColumnMetrics) -> Option<u64>| {
        move |row: &EntryRow| metric(row.full.metrics.get(&field_id)?)
    };

    let kind = column.field_type.value_kind();
    let is_32_bit = column.field_type == Int.into() || kind == ValueKind::Date;
    let bound = |metric: fn(&ColumnMetrics) -> Option<&Vec<u8>>| {
        move |row: &EntryRow| {
            let value = readable_bound(kind, metric(row.full.metrics.get(&field_id)?)?)?;
            (!is_32_bit || fits_32_bits(&value)).then_some(value)
        }
    };
    let lower_bound = bound(|metrics| metrics.lower_bound.as_ref());
    let upper_bound = bound(|metrics| metrics.upper_bound.as_ref());

    MetadataColumns::new()
        .with("column_size", Long, count(|metrics| metrics.column_size))
        .with("value_count", Long, count(|metrics| metrics.value_count))
        .with(
            "null_value_count",
            Long,
            count(|metrics| metrics.null_value_count),
        )
        .with(
            "nan_value_count",
            Long,
            count(|metrics| metrics.nan_value_count),
        )
        .with("lower_bound", column.field_type.clone(), lower_bound)
        .with("upper_bound", column.field_type.clone(), upper_bound)
}

/// Decodes a bound, or returns `None` if it is no value of this kind.
fn readable_bound(kind: ValueKind, bound: &[u8]) -> Option<Datum> {
    match kind {
        ValueKind::Opaque => None,
        ValueKind::String | ValueKind::Point => Some(Datum::Bytes(kind.bound_text(bound).into())),
        ValueKind::Uuid if bound.len() != 16 => None,
        _ => kind.decode_bound(bound),
    }
}

fn fits_32_bits(value: &Datum) -> bool {
    matches!(value, Datum::Long(number) if i32::try_from(*number).is_ok())
}
