//! Writes a new manifest list.

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::NewSnapshot;
use crate::avro::{ContainerWriter, DatumWriter, FieldKey, optional, required};
use crate::manifest::{EntryStatus, Manifest};
use crate::manifest_list::{FieldSummary, ManifestContent, ManifestFile};
use crate::metadata::TableMetadata;
use crate::{Error, Result, list_fields};

/// Returns the row of `manifest`, with its length and counts taken from the file itself. Version 1
/// may leave them out, and its ids too, which are filled in where they are missing.
pub fn complete_manifest_file(listed: &ManifestFile, manifest: &Manifest) -> ManifestFile {
    let count_files = |status| Some(entries_with(manifest, status).count() as u64);
    let count_rows = |status| {
        let counts =
            entries_with(manifest, status).filter_map(|entry| manifest.record_count(entry));
        Some(counts.fold(0, u64::saturating_add))
    };
    let partition_spec_id = listed.partition_spec_id.or(manifest.partition_spec_id);
    ManifestFile {
        manifest_length: Some(manifest.length),
        partition_spec_id: Some(partition_spec_id.unwrap_or(0)),
        added_snapshot_id: listed
            .added_snapshot_id
            .or_else(|| infer_added_snapshot_id(manifest)),
        added_files_count: count_files(EntryStatus::Added),
        existing_files_count: count_files(EntryStatus::Existing),
        deleted_files_count: count_files(EntryStatus::Deleted),
        added_rows_count: count_rows(EntryStatus::Added),
        existing_rows_count: count_rows(EntryStatus::Existing),
        deleted_rows_count: count_rows(EntryStatus::Deleted),
        ..listed.clone()
    }
}

fn entries_with(manifest: &Manifest, status: EntryStatus) -> impl Iterator<Item = usize> {
    (0..manifest.len()).filter(move |entry| manifest.status[*entry] == status)
}

/// Returns the snapshot that most likely wrote the manifest, by the ids in its entries.
fn infer_added_snapshot_id(manifest: &Manifest) -> Option<i64> {
    let likeliest_first = [
        EntryStatus::Added,
        EntryStatus::Deleted,
        EntryStatus::Existing,
    ];
    likeliest_first
        .into_iter()
        .flat_map(|status| entries_with(manifest, status))
        .find_map(|entry| manifest.snapshot_id(entry)?.try_into().ok())
}

fn list_schema(format_version: u32) -> Json {
    let count_field = |key: FieldKey, avro_type: &str| {
        if format_version > 1 {
            required(key, avro_type)
        } else {
            optional(key, avro_type)
        }
    };
    let summary_fields = [
        required(list_fields::CONTAINS_NULL, "boolean"),
        optional(list_fields::CONTAINS_NAN, "boolean"),
        optional(list_fields::LOWER_BOUND, "bytes"),
        optional(list_fields::UPPER_BOUND, "bytes"),
    ];
    let summary = json!({ "type": "record", "name": "r508", "fields": summary_fields });
    let summaries = json!({ "type": "array", "items": summary, "element-id": 508 });

    let mut fields = vec![
        required(list_fields::MANIFEST_PATH, "string"),
        required(list_fields::MANIFEST_LENGTH, "long"),
        required(list_fields::PARTITION_SPEC_ID, "int"),
    ];
    if format_version > 1 {
        fields.push(required(list_fields::CONTENT, "int"));
        fields.push(required(list_fields::SEQUENCE_NUMBER, "long"));
        fields.push(required(list_fields::MIN_SEQUENCE_NUMBER, "long"));
    }
    fields.push(required(list_fields::ADDED_SNAPSHOT_ID, "long"));
    fields.push(count_field(list_fields::ADDED_FILES_COUNT, "int"));
    fields.push(count_field(list_fields::EXISTING_FILES_COUNT, "int"));
    fields.push(count_field(list_fields::DELETED_FILES_COUNT, "int"));
    fields.push(count_field(list_fields::ADDED_ROWS_COUNT, "long"));
    fields.push(count_field(list_fields::EXISTING_ROWS_COUNT, "long"));
    fields.push(count_field(list_fields::DELETED_ROWS_COUNT, "long"));
    fields.push(optional(list_fields::PARTITIONS, summaries));
    if format_version > 2 {
        fields.push(optional(list_fields::FIRST_ROW_ID, "long"));
    }
    json!({ "type": "record", "name": "manifest_file", "fields": fields })
}

fn list_header(snapshot: &NewSnapshot) -> Vec<(String, Vec<u8>)> {
    let mut header = Vec::new();
    let mut add = |key: &str, value: String| header.push((key.to_owned(), value.into_bytes()));
    let parent_id = match snapshot.parent_snapshot_id {
        Some(id) => id.to_string(),
        None => "null".to_owned(),
    };
    add("snapshot-id", snapshot.snapshot_id.to_string());
    add("parent-snapshot-id", parent_id);
    if snapshot.format_version > 1 {
        add("sequence-number", snapshot.sequence_number.to_string());
    }
    if let Some(first_row_id) = snapshot.first_row_id {
        add("first-row-id", first_row_id.to_string());
    }
    add("format-version", snapshot.format_version.to_string());
    header
}

/// A manifest list that has been encoded, and is yet to be stored.
pub struct WrittenManifestList {
    /// The whole Avro file.
    pub bytes: Vec<u8>,
    /// How many row ids it has handed to data manifests that had none.
    pub assigned_row_ids: i64,
}

/// Encodes a list of `rows`, each of which must be [complete](complete_manifest_file).
pub fn write_manifest_list(
    metadata: &TableMetadata,
    snapshot: &NewSnapshot,
    rows: &[ManifestFile],
) -> Result<WrittenManifestList> {
    let format_version = snapshot.format_version;
    let schema = list_schema(format_version);
    let mut writer = ContainerWriter::new(&schema, list_header(snapshot), snapshot.sync)?;
    let row_writer = DatumWriter::new(schema)?;

    let mut next_row_id = snapshot.first_row_id;
    for row in rows {
        let invalid = || {
            Error::corrupt(format!(
                "the counts or ids of {} are missing or out of range",
                row.manifest_path
            ))
        };
        let mut record =
            ManifestFileRecord::new(metadata, format_version, row).ok_or_else(invalid)?;
        if let Some(next) = &mut next_row_id
            && row.content == ManifestContent::Data
            && row.first_row_id.is_none()
        {
            record.first_row_id = Some(*next);
            for live_rows in [record.added_rows_count, record.existing_rows_count] {
                *next = next.checked_add(live_rows).ok_or_else(invalid)?;
            }
        }
        row_writer.write(writer.record()?, &record)?;
    }

    let file = writer.finish()?;
    let assigned_row_ids = next_row_id.unwrap_or(0) - snapshot.first_row_id.unwrap_or(0);
    Ok(WrittenManifestList {
        bytes: file,
        assigned_row_ids,
    })
}

/// A `manifest_file` record: the row, and those of its values that had to be checked and converted.
struct ManifestFileRecord<'a> {
    format_version: u32,
    row: &'a ManifestFile,
    manifest_length: i64,
    partition_spec_id: i32,
    added_snapshot_id: i64,
    added_files_count: i32,
    existing_files_count: i32,
    deleted_files_count: i32,
    added_rows_count: i64,
    existing_rows_count: i64,
    deleted_rows_count: i64,
    partitions: Option<Vec<FieldSummaryRecord<'a>>>,
    first_row_id: Option<i64>,
}

impl<'a> ManifestFileRecord<'a> {
    /// Returns `None` if a count or an id is missing or out of range.
    fn new(metadata: &TableMetadata, format_version: u32, row: &'a ManifestFile) -> Option<Self> {
        let partition_spec_id = row.partition_spec_id?;
        // Readers index the summaries by the spec's fields, so too few must be none.
        let spec = metadata.partition_spec(partition_spec_id);
        let has_all_summaries = spec.is_some_and(|spec| spec.fields.len() == row.partitions.len());
        Some(Self {
            format_version,
            row,
            manifest_length: row.manifest_length?.try_into().ok()?,
            partition_spec_id,
            added_snapshot_id: row.added_snapshot_id?,
            added_files_count: row.added_files_count?.try_into().ok()?,
            existing_files_count: row.existing_files_count?.try_into().ok()?,
            deleted_files_count: row.deleted_files_count?.try_into().ok()?,
            added_rows_count: row.added_rows_count?.try_into().ok()?,
            existing_rows_count: row.existing_rows_count?.try_into().ok()?,
            deleted_rows_count: row.deleted_rows_count?.try_into().ok()?,
            partitions: has_all_summaries
                .then(|| row.partitions.iter().map(FieldSummaryRecord::new).collect()),
            first_row_id: row.first_row_id,
        })
    }

    /// Writes a count, which is optional in version 1 and required after it.
    fn serialize_count<S: SerializeStruct>(
        &self,
        record: &mut S,
        name: &'static str,
        count: impl Serialize,
    ) -> std::result::Result<(), S::Error> {
        if self.format_version > 1 {
            record.serialize_field(name, &count)
        } else {
            record.serialize_field(name, &Some(count))
        }
    }
}

impl Serialize for ManifestFileRecord<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut record = serializer.serialize_struct("manifest_file", 15)?;
        record.serialize_field("manifest_path", &self.row.manifest_path)?;
        record.serialize_field("manifest_length", &self.manifest_length)?;
        record.serialize_field("partition_spec_id", &self.partition_spec_id)?;
        if self.format_version > 1 {
            record.serialize_field("content", &(self.row.content as i32))?;
            record.serialize_field("sequence_number", &self.row.sequence_number)?;
            record.serialize_field("min_sequence_number", &self.row.min_sequence_number)?;
        }
        record.serialize_field("added_snapshot_id", &self.added_snapshot_id)?;
        self.serialize_count(&mut record, "added_files_count", self.added_files_count)?;
        self.serialize_count(
            &mut record,
            "existing_files_count",
            self.existing_files_count,
        )?;
        self.serialize_count(&mut record, "deleted_files_count", self.deleted_files_count)?;
        self.serialize_count(&mut record, "added_rows_count", self.added_rows_count)?;
        self.serialize_count(&mut record, "existing_rows_count", self.existing_rows_count)?;
        self.serialize_count(&mut record, "deleted_rows_count", self.deleted_rows_count)?;
        record.serialize_field("partitions", &self.partitions)?;
        if self.format_version > 2 {
            record.serialize_field("first_row_id", &self.first_row_id)?;
        }
        record.end()
    }
}

/// A `field_summary` record. Where it is unknown whether there is a null, it says that there is.
#[derive(Serialize)]
#[serde(rename = "r508")]
struct FieldSummaryRecord<'a> {
    contains_null: bool,
    contains_nan: Option<bool>,
    #[serde(with = "serde_bytes")]
    lower_bound: Option<&'a [u8]>,
    #[serde(with = "serde_bytes")]
    upper_bound: Option<&'a [u8]>,
}

impl<'a> FieldSummaryRecord<'a> {
    fn new(summary: &'a FieldSummary) -> Self {
        Self {
            contains_null: summary.contains_null.unwrap_or(true),
            contains_nan: summary.contains_nan,
            lower_bound: summary.lower_bound.as_deref(),
            upper_bound: summary.upper_bound.as_deref(),
        }
    }
}
