use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::NewSnapshot;
use crate::avro::{ContainerWriter, DatumWriter, FieldKey, optional, required};
use crate::manifest::{EntryStatus, Manifest};
use crate::manifest_list::{FieldSummary, ManifestContent, ManifestFile};
use crate::metadata::TableMetadata;
use crate::{Error, Result};

const COUNTS: [(FieldKey, &str); 6] = [
    (FieldKey(504, "added_files_count"), "int"),
    (FieldKey(505, "existing_files_count"), "int"),
    (FieldKey(506, "deleted_files_count"), "int"),
    (FieldKey(512, "added_rows_count"), "long"),
    (FieldKey(513, "existing_rows_count"), "long"),
    (FieldKey(514, "deleted_rows_count"), "long"),
];

/// The row of `manifest`, with its length and counts taken from the file itself. Version 1 may leave them out.
pub fn complete(listed: &ManifestFile, manifest: &Manifest) -> ManifestFile {
    let entries = |status: EntryStatus| {
        (0..manifest.len()).filter(move |entry| manifest.status[*entry] == status)
    };
    let files = |status| Some(entries(status).count() as u64);
    let rows = |status| {
        Some(
            entries(status)
                .filter_map(|entry| manifest.record_count(entry))
                .fold(0, u64::saturating_add),
        )
    };
    let mut likeliest_first = [
        EntryStatus::Added,
        EntryStatus::Deleted,
        EntryStatus::Existing,
    ]
    .into_iter()
    .flat_map(entries);
    let snapshot_id_from_entries =
        || likeliest_first.find_map(|entry| manifest.snapshot_id(entry)?.try_into().ok());
    ManifestFile {
        manifest_length: Some(manifest.length),
        partition_spec_id: listed
            .partition_spec_id
            .or(manifest.partition_spec_id)
            .or(Some(0)),
        added_snapshot_id: listed.added_snapshot_id.or_else(snapshot_id_from_entries),
        added_files_count: files(EntryStatus::Added),
        existing_files_count: files(EntryStatus::Existing),
        deleted_files_count: files(EntryStatus::Deleted),
        added_rows_count: rows(EntryStatus::Added),
        existing_rows_count: rows(EntryStatus::Existing),
        deleted_rows_count: rows(EntryStatus::Deleted),
        ..listed.clone()
    }
}

fn list_schema(format_version: u32) -> Json {
    let summary = json!({ "type": "record", "name": "r508", "fields": [
        required(FieldKey(509, "contains_null"), "boolean"),
        optional(FieldKey(518, "contains_nan"), "boolean"),
        optional(FieldKey(510, "lower_bound"), "bytes"),
        optional(FieldKey(511, "upper_bound"), "bytes"),
    ]});
    let mut fields = vec![
        required(FieldKey(500, "manifest_path"), "string"),
        required(FieldKey(501, "manifest_length"), "long"),
        required(FieldKey(502, "partition_spec_id"), "int"),
    ];
    if format_version > 1 {
        fields.push(required(FieldKey(517, "content"), "int"));
        fields.push(required(FieldKey(515, "sequence_number"), "long"));
        fields.push(required(FieldKey(516, "min_sequence_number"), "long"));
    }
    fields.push(required(FieldKey(503, "added_snapshot_id"), "long"));
    fields.extend(COUNTS.map(|(key, kind)| {
        if format_version > 1 {
            required(key, kind)
        } else {
            optional(key, kind)
        }
    }));
    fields.push(optional(
        FieldKey(507, "partitions"),
        json!({ "type": "array", "items": summary, "element-id": 508 }),
    ));
    fields.extend((format_version > 2).then(|| optional(FieldKey(520, "first_row_id"), "long")));
    json!({ "type": "record", "name": "manifest_file", "fields": fields })
}

/// Each row must be [complete]. Gives the file, and how many row ids it has handed to manifests that had none.
pub fn write_manifest_list(
    metadata: &TableMetadata,
    snapshot: &NewSnapshot,
    rows: &[ManifestFile],
) -> Result<(Vec<u8>, i64)> {
    let version = snapshot.format_version;
    let header = [
        ("snapshot-id", Some(snapshot.snapshot_id.to_string())),
        (
            "parent-snapshot-id",
            Some(
                snapshot
                    .parent_snapshot_id
                    .map_or("null".to_owned(), |id| id.to_string()),
            ),
        ),
        (
            "sequence-number",
            (version > 1).then(|| snapshot.sequence_number.to_string()),
        ),
        (
            "first-row-id",
            snapshot.first_row_id.map(|id| id.to_string()),
        ),
        ("format-version", Some(version.to_string())),
    ];
    let header = header
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?.into_bytes())))
        .collect();
    let schema = list_schema(version);
    let mut file = ContainerWriter::new(&schema, header, snapshot.sync)?;
    let row_writer = DatumWriter::new(schema)?;
    let mut next_row_id = snapshot.first_row_id;
    for row in rows {
        let unfit = || {
            Error::corrupt(format!(
                "the counts or ids of {} are missing or out of range",
                row.manifest_path
            ))
        };
        let mut record = ManifestFileRecord::new(metadata, version, row).ok_or_else(unfit)?;
        if let Some(next) = &mut next_row_id
            && row.content == ManifestContent::Data
            && row.first_row_id.is_none()
        {
            record.first_row_id = Some(*next);
            let live_rows = [record.added_rows_count, record.existing_rows_count];
            *next = live_rows
                .into_iter()
                .try_fold(*next, i64::checked_add)
                .ok_or_else(unfit)?;
        }
        row_writer.write(file.record()?, &record)?;
    }
    Ok((
        file.finish()?,
        next_row_id.unwrap_or(0) - snapshot.first_row_id.unwrap_or(0),
    ))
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
