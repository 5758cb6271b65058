//! A manifest's entries as columns, with the metrics of only those table columns that are wanted.

use std::collections::HashMap;
use std::ops::ControlFlow;

use icesonde_core::totals::SnapshotTotals;
use serde::{Deserialize, Serialize};

use crate::avro::{AvroContainer, AvroField, AvroType, AvroValue, Cursor, FieldKey};
use crate::column_totals::TotalsByColumn;
use crate::datum::Datum;
use crate::entry_decoder::{
    DecodedEntry, WantedMetrics, decode_fields, decode_partition_tuple, plan_steps,
};
use crate::entry_fields::{DATA_FILE, PARTITION};
use crate::entry_values::parse_file_format;
pub use crate::entry_values::{
    DeleteDetails, EntryStatus, FileContent, FileFormat, InheritedMetadata,
};
use crate::manifest_entry::ManifestEntry;
use crate::manifest_summary::{ManifestSummary, file_hash, sum_by_partition};
use crate::metrics::{ColumnMetrics, MetricsColumn};
use crate::snapshot::SnapshotId;
use crate::value_kind::ValueKind;
use crate::{Error, Result};

/// The value that marks a missing one in the `i64` columns.
const NULL: i64 = i64::MIN;

/// A field of the partition tuples, as a manifest's Avro schema declares it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredPartitionField {
    /// The partition field id, or `None` if the schema gives none.
    pub id: Option<i32>,
    /// The field's name in the Avro schema.
    pub name: String,
}

/// A decoded manifest. Every column has one value per entry, in file order, and an accessor takes
/// an index below [`Self::len`]. Change a column only through a method, which keeps the manifest's
/// summary true.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The file's real length in bytes, which may differ from the one in the manifest list.
    pub length: u64,
    /// The spec id in the file's header. The manifest list's comes first where there is one.
    pub partition_spec_id: Option<i32>,
    /// The field id and the name of each value in a partition tuple, as this file orders them.
    pub partition_fields: Vec<StoredPartitionField>,
    /// The distinct tuples, as Avro stores them: a decimal is still bytes.
    pub partition_tuples: Vec<Vec<Option<Datum>>>,
    /// Each entry's partition, as an index into `partition_tuples`.
    pub partition: Vec<u32>,
    /// Whether each entry's file was added, kept or removed.
    pub status: Vec<EntryStatus>,
    /// Whether each entry's file holds data or deletes.
    pub content: Vec<FileContent>,
    /// The format that each entry records for its file.
    pub file_format: Vec<FileFormat>,
    /// The size that each entry records for its whole file. See also [`Self::content_size`].
    pub file_size_in_bytes: Vec<u64>,
    record_count: Vec<i64>,
    snapshot_id: Vec<i64>,
    sequence_number: Vec<i64>,
    /// Every entry's path, end to end.
    paths: String,
    /// Where each entry's path ends in `paths`.
    path_ends: Vec<u32>,
    /// This and the next two hold only the entries that have such a thing, by ascending index.
    delete_details: Vec<(u32, DeleteDetails)>,
    first_row_ids: Vec<(u32, i64)>,
    encrypted: Vec<u32>,
    /// The metrics of the table columns that were asked for.
    pub metrics: Vec<MetricsColumn>,
    /// The totals of the columns that [`Self::read_with_totals`] was asked for.
    pub column_totals: TotalsByColumn,
    summary: ManifestSummary,
}

impl Manifest {
    /// Decodes a manifest file, with the metrics of the columns whose ids are in `metrics_for`.
    pub fn read(file: &[u8], inherited: InheritedMetadata, metrics_for: &[i32]) -> Result<Self> {
        let wanted = match metrics_for {
            [] => WantedMetrics::None,
            _ => WantedMetrics::ForPruning,
        };
        let metrics = metrics_for.iter().copied().map(MetricsColumn::new);
        let empty = Self {
            metrics: metrics.collect(),
            ..Self::default()
        };
        empty.fill(file, inherited, wanted)
    }

    /// Decodes a manifest file, and adds up the metrics of these columns, each a field id and its
    /// kind, over its live data files.
    pub fn read_with_totals(
        file: &[u8],
        inherited: InheritedMetadata,
        fields: Vec<(i32, ValueKind)>,
    ) -> Result<Self> {
        let empty = Self {
            column_totals: TotalsByColumn::new(fields),
            ..Self::default()
        };
        empty.fill(file, inherited, WantedMetrics::ForTotals)
    }

    fn fill(
        self,
        file: &[u8],
        inherited: InheritedMetadata,
        wanted: WantedMetrics,
    ) -> Result<Self> {
        let container = AvroContainer::open(file)?;
        let entry_fields = container.schema.fields();
        let steps = plan_steps(entry_fields, wanted);
        let data_file_type = find_field_type(entry_fields, DATA_FILE)
            .ok_or_else(|| Error::corrupt("the file is Avro, but is not a manifest"))?;
        let partition_type = find_field_type(data_file_type.fields(), PARTITION);
        let partition_fields = partition_type.map_or(&[][..], AvroType::fields);

        let mut manifest = Self {
            length: file.len() as u64,
            partition_spec_id: container
                .header_text("partition-spec-id")
                .and_then(|id| id.parse().ok()),
            partition_fields: partition_fields
                .iter()
                .map(|field| StoredPartitionField {
                    id: field.id,
                    name: field.name.clone(),
                })
                .collect(),
            ..self
        };
        let mut tuple_indexes = HashMap::<Vec<u8>, u32>::new();
        container.for_each_record(|cursor| {
            let mut entry_start = Cursor { rest: cursor.rest };
            let totals = &manifest.column_totals;
            let mut decoded = DecodedEntry {
                all_metrics: vec![ColumnMetrics::default(); totals.fields().len()],
                ..DecodedEntry::default()
            };
            manifest.metrics.iter_mut().for_each(MetricsColumn::push);
            decode_fields(&steps, cursor, &mut decoded, &mut manifest.metrics, totals)?;

            let tuple_index = match tuple_indexes.get(decoded.partition) {
                Some(index) => *index,
                None => {
                    let index = manifest.partition_tuples.len() as u32;
                    let tuple = decode_partition_tuple(partition_type, decoded.partition)?;
                    manifest.partition_tuples.push(tuple);
                    tuple_indexes.insert(decoded.partition.to_vec(), index);
                    index
                }
            };

            // Only a delete file's entry is decoded a second time, in full.
            let is_delete_file = decoded.content.is_some_and(|content| content != 0);
            if is_delete_file {
                let entry = AvroValue::read_with(
                    &container.schema,
                    &mut entry_start,
                    ManifestEntry::from_record,
                )?;
                let format = parse_file_format(decoded.file_format.unwrap_or_default());
                let index = manifest.len() as u32;
                manifest
                    .delete_details
                    .push((index, DeleteDetails::new(entry, format)));
            }

            manifest.push(&decoded, tuple_index, inherited)?;
            Ok(ControlFlow::Continue(()))
        })?;
        manifest.summary = manifest.summarize();
        Ok(manifest)
    }

    fn summarize(&self) -> ManifestSummary {
        let live_entries = (0..self.len())
            .filter(|entry| self.status[*entry] != EntryStatus::Deleted)
            .map(|entry| (self.partition[entry], self.entry_totals(entry)));
        let hash = |entry: usize| {
            let details = self.delete_details(entry);
            let offset = details.and_then(|details| details.content_offset);
            file_hash(self.file_path(entry), offset)
        };
        let partition_count = self.partition_tuples.len();
        ManifestSummary {
            partition_totals: sum_by_partition(self.len(), partition_count, live_entries),
            file_hashes: (0..self.len()).map(hash).collect(),
        }
    }

    /// Returns the totals of each partition's live entries, if the manifest keeps them. A partition
    /// may come more than once.
    pub fn partition_totals(&self) -> Option<&[(u32, SnapshotTotals)]> {
        self.summary.partition_totals.as_deref()
    }

    /// Returns the totals of the one file that an entry lists, whatever its status.
    #[inline]
    pub fn entry_totals(&self, entry: usize) -> SnapshotTotals {
        let size = self.content_size(entry);
        let record_count = self.record_count(entry);
        let records = record_count.unwrap_or(0);
        let delete_file = SnapshotTotals {
            delete_files: 1,
            delete_bytes: size,
            ..SnapshotTotals::default()
        };
        match self.content[entry] {
            FileContent::Data => SnapshotTotals {
                data_files: 1,
                data_bytes: size,
                record_count: records,
                files_without_record_count: record_count.is_none().into(),
                ..SnapshotTotals::default()
            },
            FileContent::PositionDeletes => SnapshotTotals {
                position_deletes: records,
                ..delete_file
            },
            FileContent::EqualityDeletes => SnapshotTotals {
                equality_deletes: records,
                ..delete_file
            },
        }
    }

    /// Returns a hash that is the same for all entries of one file, in any manifest.
    #[inline]
    pub fn file_hash(&self, entry: usize) -> u32 {
        self.summary.file_hashes[entry]
    }

    /// Gives each partition another number, in the entries and in their totals.
    pub fn renumber_partitions(&mut self, mut new_number: impl FnMut(u32) -> u32) {
        let totals = self.summary.partition_totals.iter_mut().flatten();
        let in_totals = totals.map(|(partition, _)| partition);
        for partition in self.partition.iter_mut().chain(in_totals) {
            *partition = new_number(*partition);
        }
    }

    /// Gives an entry the status DELETED.
    pub fn mark_deleted(&mut self, entry: usize) {
        self.status[entry] = EntryStatus::Deleted;
        self.summary.partition_totals = None;
    }

    /// Replaces the size in bytes that an entry gives for its file.
    pub fn set_file_size(&mut self, entry: usize, size: u64) {
        self.file_size_in_bytes[entry] = size;
        self.summary.partition_totals = None;
    }

    /// Returns the number of entries, the deleted ones included.
    #[inline]
    pub fn len(&self) -> usize {
        self.status.len()
    }

    /// Whether the manifest has no entry of any status.
    pub fn is_empty(&self) -> bool {
        self.status.is_empty()
    }

    /// Returns the path of the entry's file, exactly as it is recorded.
    #[inline]
    pub fn file_path(&self, entry: usize) -> &str {
        let start = entry
            .checked_sub(1)
            .map_or(0, |before| self.path_ends[before]);
        &self.paths[start as usize..self.path_ends[entry] as usize]
    }

    /// Returns the rows in the entry's file, or `None` if that is unknown, as for some imported
    /// files, which record -1.
    #[inline]
    pub fn record_count(&self, entry: usize) -> Option<u64> {
        self.record_count[entry].try_into().ok()
    }

    /// Replaces the number of records that an entry gives.
    pub fn set_record_count(&mut self, entry: usize, records: u64) {
        self.record_count[entry] = records.try_into().unwrap_or(i64::MAX);
        self.summary.partition_totals = None;
    }

    /// Returns the snapshot that added the file or, for a deleted entry, removed it. It is `None`
    /// if neither the entry nor the manifest list names one.
    pub fn snapshot_id(&self, entry: usize) -> Option<SnapshotId> {
        Some(self.snapshot_id[entry])
            .filter(|id| *id != NULL)
            .map(SnapshotId::from)
    }

    /// Returns the data sequence number, or `None` where the entry has none and may not inherit
    /// one.
    #[inline]
    pub fn sequence_number(&self, entry: usize) -> Option<i64> {
        Some(self.sequence_number[entry]).filter(|number| *number != NULL)
    }

    /// Returns the size in bytes of the file or, for a deletion vector, of its blob: many vectors
    /// share one file.
    #[inline]
    pub fn content_size(&self, entry: usize) -> u64 {
        if self.content[entry] == FileContent::Data {
            return self.file_size_in_bytes[entry];
        }
        self.delete_details(entry)
            .and_then(|details| details.content_size_in_bytes)
            .unwrap_or(self.file_size_in_bytes[entry])
    }

    /// Returns what only a delete file's entry has, or `None` for a data file.
    pub fn delete_details(&self, entry: usize) -> Option<&DeleteDetails> {
        let position = self
            .delete_details
            .binary_search_by_key(&(entry as u32), |(index, _)| *index)
            .ok()?;
        let (_, details) = &self.delete_details[position];
        Some(details)
    }

    /// Whether the entry has key metadata, which means that its file is encrypted.
    pub fn is_encrypted(&self, entry: usize) -> bool {
        self.encrypted.binary_search(&(entry as u32)).is_ok()
    }

    /// Returns each entry's first row id. Live data files that record none count on from `next`,
    /// which is the manifest's own first row id in the manifest list.
    pub fn first_row_ids(&self, mut next: Option<i64>) -> Vec<Option<i64>> {
        let mut recorded = self.first_row_ids.iter().peekable();
        let first_row_ids = (0..self.len()).map(|entry| {
            if let Some((_, id)) = recorded.next_if(|(index, _)| *index as usize == entry) {
                return Some(*id);
            }
            if self.status[entry] == EntryStatus::Deleted
                || self.content[entry] != FileContent::Data
            {
                return None;
            }
            let first = next?;
            next = self
                .record_count(entry)
                .and_then(|count| first.checked_add_unsigned(count));
            Some(first)
        });
        first_row_ids.collect()
    }

    /// Returns one table column's metrics, or `None` if they were not asked for.
    pub fn metrics(&self, field_id: i32) -> Option<&MetricsColumn> {
        self.metrics
            .iter()
            .find(|column| column.field_id == field_id)
    }

    /// Whether the metrics of all these columns were asked for, even if the file records none.
    pub fn has_metrics(&self, field_ids: &[i32]) -> bool {
        field_ids.iter().all(|id| self.metrics(*id).is_some())
    }

    /// Returns roughly how many bytes of memory the columns take.
    pub fn memory_size(&self) -> usize {
        const BYTES_PER_ENTRY: usize = 47;
        const BYTES_PER_DELETE_FILE: usize = 200;
        const BYTES_PER_FIRST_ROW_ID: usize = 16;
        let metrics_bytes: usize = self.metrics.iter().map(MetricsColumn::memory_size).sum();
        self.paths.len()
            + self.len() * BYTES_PER_ENTRY
            + self.delete_details.len() * BYTES_PER_DELETE_FILE
            + self.first_row_ids.len() * BYTES_PER_FIRST_ROW_ID
            + self.partition_totals().map_or(0, size_of_val)
            + metrics_bytes
    }

    /// Checks an entry, fills in what it inherits, and appends it to the columns.
    fn push(
        &mut self,
        decoded: &DecodedEntry,
        partition: u32,
        inherited: InheritedMetadata,
    ) -> Result<()> {
        let index = self.len();
        let lacks = |field: &str| Error::corrupt(format!("entry {index} has no valid {field}"));
        let status = match decoded.status {
            Some(0) => EntryStatus::Existing,
            Some(1) => EntryStatus::Added,
            Some(2) => EntryStatus::Deleted,
            _ => return Err(lacks("status")),
        };
        let content = match decoded.content {
            None | Some(0) => FileContent::Data,
            Some(1) => FileContent::PositionDeletes,
            Some(2) => FileContent::EqualityDeletes,
            Some(other) => {
                return Err(Error::Unsupported(format!(
                    "entry {index} has the unknown content type {other}"
                )));
            }
        };
        let path = decoded
            .file_path
            .and_then(|path| str::from_utf8(path).ok())
            .ok_or_else(|| lacks("file_path"))?;
        let size = decoded
            .file_size
            .and_then(|size| size.try_into().ok())
            .ok_or_else(|| lacks("file_size_in_bytes"))?;
        let format = parse_file_format(decoded.file_format.unwrap_or_default());

        let snapshot_id = decoded.snapshot_id.or(inherited.snapshot_id);
        let inherits = status == EntryStatus::Added || inherited.sequence_number == 0;
        let sequence_number = decoded
            .sequence_number
            .or(inherits.then_some(inherited.sequence_number));

        self.paths.push_str(path);
        let path_end = u32::try_from(self.paths.len())
            .map_err(|_| Error::TooLarge("the manifest's file paths exceed 4 GiB".into()))?;
        self.path_ends.push(path_end);
        self.status.push(status);
        self.content.push(content);
        self.file_format.push(format);
        self.partition.push(partition);
        self.file_size_in_bytes.push(size);
        self.record_count.push(decoded.record_count.unwrap_or(NULL));
        self.snapshot_id.push(snapshot_id.unwrap_or(NULL));
        self.sequence_number.push(sequence_number.unwrap_or(NULL));
        if let Some(first_row_id) = decoded.first_row_id {
            self.first_row_ids.push((index as u32, first_row_id));
        }
        if decoded.key_metadata.is_some_and(|key| !key.is_empty()) {
            self.encrypted.push(index as u32);
        }
        let is_live_data = status != EntryStatus::Deleted && content == FileContent::Data;
        if is_live_data && !decoded.all_metrics.is_empty() {
            let rows = self.record_count(index);
            self.column_totals
                .add_file(size, rows, &decoded.all_metrics);
        }
        Ok(())
    }
}

fn find_field_type(fields: &[AvroField], key: FieldKey) -> Option<&AvroType> {
    let field = fields.iter().find(|field| field.matches(key))?;
    Some(&field.avro_type)
}
