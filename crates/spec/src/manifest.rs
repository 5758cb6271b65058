//! A manifest's entries as columns. Column metrics are skipped, but for the columns asked for.

use std::collections::HashMap;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::avro::{AvroContainer, AvroType, AvroValue, Cursor};
use crate::datum::Datum;
use crate::entry_decoder::{DecodedEntry, decode_fields, decode_partition_tuple, plan_steps};
use crate::entry_fields::{DATA_FILE, PARTITION};
use crate::manifest_entry::ManifestEntry;
use crate::manifest_list::ManifestFile;
use crate::metrics::MetricsColumn;
use crate::snapshot::SnapshotId;
use crate::{Error, Result};

/// Marks a missing value in the `i64` columns.
const NULL: i64 = i64::MIN;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryStatus {
    Existing,
    Added,
    Deleted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileContent {
    Data,
    /// Also a deletion vector, whose format is Puffin.
    PositionDeletes,
    EqualityDeletes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileFormat {
    Parquet,
    Orc,
    Avro,
    Puffin,
    Other,
}

/// What a manifest's entries take from its row in the manifest list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct InheritedMetadata {
    pub snapshot_id: Option<i64>,
    pub sequence_number: i64,
}

impl From<&ManifestFile> for InheritedMetadata {
    fn from(file: &ManifestFile) -> Self {
        Self {
            snapshot_id: file.added_snapshot_id,
            sequence_number: file.sequence_number,
        }
    }
}

/// What only the entry of a delete file has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeleteDetails {
    pub equality_ids: Vec<i32>,
    /// From `referenced_data_file`, or else from equal bounds on `file_path`.
    pub data_file: Option<String>,
    /// Both only for a deletion vector.
    pub content_offset: Option<u64>,
    pub content_size_in_bytes: Option<u64>,
}

/// Every column has one value per entry, in file order. Accessors take an index below `len()`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The file's real length.
    pub length: u64,
    /// From the header. The manifest list's value comes first where there is one.
    pub partition_spec_id: Option<i32>,
    /// Id and name of each value in a partition tuple, as this file orders them.
    pub partition_fields: Vec<(Option<i32>, String)>,
    /// The distinct tuples, as Avro stores them: a decimal is still bytes.
    pub partition_tuples: Vec<Vec<Option<Datum>>>,
    /// Indexes `partition_tuples`.
    pub partition: Vec<u32>,
    pub status: Vec<EntryStatus>,
    pub content: Vec<FileContent>,
    pub file_format: Vec<FileFormat>,
    pub file_size_in_bytes: Vec<u64>,
    record_count: Vec<i64>,
    snapshot_id: Vec<i64>,
    sequence_number: Vec<i64>,
    paths: String,
    path_ends: Vec<u32>,
    /// These three hold only the entries that have such a thing, by ascending index.
    delete_details: Vec<(u32, DeleteDetails)>,
    first_row_ids: Vec<(u32, i64)>,
    encrypted: Vec<u32>,
    pub metrics: Vec<MetricsColumn>,
}

impl Manifest {
    pub fn read(file: &[u8], inherited: InheritedMetadata, metrics_for: &[i32]) -> Result<Self> {
        let container = AvroContainer::open(file)?;
        let steps = plan_steps(container.schema.fields(), !metrics_for.is_empty());
        let data_file = container
            .schema
            .fields()
            .iter()
            .find(|field| field.matches(DATA_FILE));
        let data_file =
            data_file.ok_or_else(|| Error::corrupt("it is an Avro file, but not a manifest"))?;
        let partition = data_file
            .avro_type
            .fields()
            .iter()
            .find(|field| field.matches(PARTITION))
            .map(|field| &field.avro_type);

        let mut manifest = Self {
            length: file.len() as u64,
            partition_spec_id: container
                .header_text("partition-spec-id")
                .and_then(|id| id.parse().ok()),
            partition_fields: partition
                .map_or(&[][..], AvroType::fields)
                .iter()
                .map(|field| (field.id, field.name.clone()))
                .collect(),
            metrics: metrics_for
                .iter()
                .copied()
                .map(MetricsColumn::new)
                .collect(),
            ..Self::default()
        };
        let mut tuples = HashMap::<Vec<u8>, u32>::new();
        container.for_each_record(|cursor| {
            let (mut decoded, mut again) = (DecodedEntry::default(), Cursor { rest: cursor.rest });
            manifest.metrics.iter_mut().for_each(MetricsColumn::push);
            decode_fields(&steps, cursor, &mut decoded, &mut manifest.metrics)?;
            let tuple = match tuples.get(decoded.partition) {
                Some(known) => *known,
                None => {
                    let next = manifest.partition_tuples.len() as u32;
                    manifest
                        .partition_tuples
                        .push(decode_partition_tuple(partition, decoded.partition)?);
                    tuples.insert(decoded.partition.to_vec(), next);
                    next
                }
            };
            if decoded.content.is_some_and(|content| content != 0) {
                let entry = AvroValue::read_with(
                    &container.schema,
                    &mut again,
                    ManifestEntry::from_record,
                )?;
                let is_vector = parse_file_format(decoded.file_format.unwrap_or_default())
                    == FileFormat::Puffin;
                let details = DeleteDetails {
                    data_file: entry.sole_data_file(),
                    equality_ids: entry.equality_ids,
                    content_offset: entry.content_offset.filter(|_| is_vector),
                    content_size_in_bytes: entry.content_size_in_bytes.filter(|_| is_vector),
                };
                manifest
                    .delete_details
                    .push((manifest.len() as u32, details));
            }
            manifest.push(&decoded, tuple, inherited)?;
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(manifest)
    }

    pub fn len(&self) -> usize {
        self.status.len()
    }

    pub fn is_empty(&self) -> bool {
        self.status.is_empty()
    }

    pub fn file_path(&self, entry: usize) -> &str {
        let start = entry
            .checked_sub(1)
            .map_or(0, |before| self.path_ends[before]);
        &self.paths[start as usize..self.path_ends[entry] as usize]
    }

    /// Unknown for some imported files, which record -1.
    pub fn record_count(&self, entry: usize) -> Option<u64> {
        self.record_count[entry].try_into().ok()
    }

    /// The snapshot that added the file or, for a deleted entry, removed it.
    pub fn snapshot_id(&self, entry: usize) -> Option<SnapshotId> {
        Some(self.snapshot_id[entry])
            .filter(|id| *id != NULL)
            .map(SnapshotId::from)
    }

    /// The data sequence number. `None` where the entry has none and may not inherit one.
    pub fn sequence_number(&self, entry: usize) -> Option<i64> {
        Some(self.sequence_number[entry]).filter(|number| *number != NULL)
    }

    /// The file's size or, for a deletion vector, its blob's: many vectors share one file.
    pub fn content_size(&self, entry: usize) -> u64 {
        self.delete_details(entry)
            .and_then(|details| details.content_size_in_bytes)
            .unwrap_or(self.file_size_in_bytes[entry])
    }

    /// `None` for a data file.
    pub fn delete_details(&self, entry: usize) -> Option<&DeleteDetails> {
        let found = self
            .delete_details
            .binary_search_by_key(&(entry as u32), |(index, _)| *index)
            .ok()?;
        Some(&self.delete_details[found].1)
    }

    pub fn is_encrypted(&self, entry: usize) -> bool {
        self.encrypted.binary_search(&(entry as u32)).is_ok()
    }

    /// Of each entry. Those that have none count on from the manifest's own, which its row in the list gives.
    pub fn first_row_ids(&self, mut next: Option<i64>) -> Vec<Option<i64>> {
        let mut own = self.first_row_ids.iter().peekable();
        let of_entry = |entry: usize| match own.next_if(|(index, _)| *index as usize == entry) {
            Some((_, id)) => Some(*id),
            None if self.status[entry] == EntryStatus::Deleted
                || self.content[entry] != FileContent::Data =>
            {
                None
            }
            None => {
                let first = next?;
                next = self
                    .record_count(entry)
                    .and_then(|count| first.checked_add_unsigned(count));
                Some(first)
            }
        };
        (0..self.len()).map(of_entry).collect()
    }

    /// `None` if that column's metrics were not asked for.
    pub fn metrics(&self, field_id: i32) -> Option<&MetricsColumn> {
        self.metrics
            .iter()
            .find(|column| column.field_id == field_id)
    }

    pub fn has_metrics(&self, field_ids: &[i32]) -> bool {
        field_ids.iter().all(|id| self.metrics(*id).is_some())
    }

    /// Roughly what the columns take in memory.
    pub fn memory_size(&self) -> usize {
        self.paths.len()
            + self.len() * 43
            + self.delete_details.len() * 200
            + self.first_row_ids.len() * 16
            + self
                .metrics
                .iter()
                .map(MetricsColumn::memory_size)
                .sum::<usize>()
    }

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
        let inherits = status == EntryStatus::Added || inherited.sequence_number == 0;

        self.paths.push_str(path);
        self.path_ends.push(
            self.paths
                .len()
                .try_into()
                .map_err(|_| Error::TooLarge("its paths pass 4 GiB".into()))?,
        );
        self.status.push(status);
        self.content.push(content);
        self.file_format.push(format);
        self.partition.push(partition);
        self.file_size_in_bytes.push(size);
        self.record_count.push(decoded.record_count.unwrap_or(NULL));
        self.snapshot_id.push(
            decoded
                .snapshot_id
                .or(inherited.snapshot_id)
                .unwrap_or(NULL),
        );
        self.sequence_number.push(
            decoded
                .sequence_number
                .or(inherits.then_some(inherited.sequence_number))
                .unwrap_or(NULL),
        );
        self.first_row_ids
            .extend(decoded.first_row_id.map(|id| (index as u32, id)));
        self.encrypted.extend(
            decoded
                .key_metadata
                .filter(|key| !key.is_empty())
                .map(|_| index as u32),
        );
        Ok(())
    }
}

fn parse_file_format(name: &[u8]) -> FileFormat {
    use FileFormat::{Avro, Orc, Other, Parquet, Puffin};
    let known = [
        ("parquet", Parquet),
        ("orc", Orc),
        ("avro", Avro),
        ("puffin", Puffin),
    ];
    known
        .iter()
        .find(|(text, _)| name.eq_ignore_ascii_case(text.as_bytes()))
        .map_or(Other, |(_, format)| *format)
}
