use serde_json::{Value as Json, json};

use super::NewSnapshot;
use crate::avro::{ContainerWriter, Encoder, Key, optional, required};
use crate::manifest::{Manifest, Status};
use crate::manifest_list::{FieldSummary, ManifestContent, ManifestFile};
use crate::metadata::TableMetadata;
use crate::{Error, Result};

const COUNTS: [(Key, &str); 6] = [
    (Key(504, "added_files_count"), "int"),
    (Key(505, "existing_files_count"), "int"),
    (Key(506, "deleted_files_count"), "int"),
    (Key(512, "added_rows_count"), "long"),
    (Key(513, "existing_rows_count"), "long"),
    (Key(514, "deleted_rows_count"), "long"),
];

/// The row of `manifest`, with its length and counts taken from the file itself. Version 1 may leave them out.
pub fn complete(listed: &ManifestFile, manifest: &Manifest) -> ManifestFile {
    let entries = |status: Status| (0..manifest.len()).filter(move |entry| manifest.status[*entry] == status);
    let files = |status| Some(entries(status).count() as u64);
    let rows =
        |status| Some(entries(status).filter_map(|entry| manifest.record_count(entry)).fold(0, u64::saturating_add));
    let mut likeliest_first = [Status::Added, Status::Deleted, Status::Existing].into_iter().flat_map(entries);
    let adder = || likeliest_first.find_map(|entry| manifest.snapshot_id(entry)?.try_into().ok());
    ManifestFile {
        manifest_length: Some(manifest.length),
        partition_spec_id: listed.partition_spec_id.or(manifest.partition_spec_id).or(Some(0)),
        added_snapshot_id: listed.added_snapshot_id.or_else(adder),
        added_files_count: files(Status::Added),
        existing_files_count: files(Status::Existing),
        deleted_files_count: files(Status::Deleted),
        added_rows_count: rows(Status::Added),
        existing_rows_count: rows(Status::Existing),
        deleted_rows_count: rows(Status::Deleted),
        ..listed.clone()
    }
}

fn schema(format_version: u32) -> Json {
    let summary = json!({ "type": "record", "name": "r508", "fields": [
        required(Key(509, "contains_null"), "boolean"),
        optional(Key(518, "contains_nan"), "boolean"),
        optional(Key(510, "lower_bound"), "bytes"),
        optional(Key(511, "upper_bound"), "bytes"),
    ]});
    let mut fields = vec![
        required(Key(500, "manifest_path"), "string"),
        required(Key(501, "manifest_length"), "long"),
        required(Key(502, "partition_spec_id"), "int"),
    ];
    if format_version > 1 {
        fields.push(required(Key(517, "content"), "int"));
        fields.push(required(Key(515, "sequence_number"), "long"));
        fields.push(required(Key(516, "min_sequence_number"), "long"));
    }
    fields.push(required(Key(503, "added_snapshot_id"), "long"));
    fields.extend(COUNTS.map(|(key, kind)| if format_version > 1 { required(key, kind) } else { optional(key, kind) }));
    fields.push(optional(Key(507, "partitions"), json!({ "type": "array", "items": summary, "element-id": 508 })));
    fields.extend((format_version > 2).then(|| optional(Key(520, "first_row_id"), "long")));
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
        ("parent-snapshot-id", Some(snapshot.parent_snapshot_id.map_or("null".to_owned(), |id| id.to_string()))),
        ("sequence-number", (version > 1).then(|| snapshot.sequence_number.to_string())),
        ("first-row-id", snapshot.first_row_id.map(|id| id.to_string())),
        ("format-version", Some(version.to_string())),
    ];
    let header = header.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into_bytes()))).collect();
    let (mut file, mut next_row_id) =
        (ContainerWriter::new(&schema(version), header, snapshot.sync), snapshot.first_row_id);
    for row in rows {
        let unfit =
            || Error::corrupt(format!("the counts or ids of {} are missing or out of range", row.manifest_path));
        let long = |value: Option<u64>| value.and_then(|value| i64::try_from(value).ok()).ok_or_else(unfit);
        let (out, spec_id) = (file.record()?, row.partition_spec_id.ok_or_else(unfit)?);
        out.bytes(row.manifest_path.as_bytes());
        out.long(long(row.manifest_length)?);
        out.long(spec_id.into());
        if version > 1 {
            [row.content as i64, row.sequence_number, row.min_sequence_number]
                .into_iter()
                .for_each(|one| out.long(one));
        }
        out.long(row.added_snapshot_id.ok_or_else(unfit)?);
        let files = [row.added_files_count, row.existing_files_count, row.deleted_files_count];
        for count in files.into_iter().chain([row.added_rows_count, row.existing_rows_count, row.deleted_rows_count]) {
            if version > 1 { out.long(long(count)?) } else { out.optional(Some(long(count)?), Encoder::long) }
        }
        // Readers index the summaries by the spec's fields, so too few must be none.
        let is_whole = metadata.partition_spec(spec_id).is_some_and(|spec| spec.fields.len() == row.partitions.len());
        out.optional(is_whole.then_some(&row.partitions), |out, all| out.items(all, summary));
        if let Some(next) = &mut next_row_id {
            let is_due = row.content == ManifestContent::Data && row.first_row_id.is_none();
            out.optional(if is_due { Some(*next) } else { row.first_row_id }, Encoder::long);
            if is_due {
                let rows = [long(row.added_rows_count)?, long(row.existing_rows_count)?];
                *next = rows.into_iter().try_fold(*next, i64::checked_add).ok_or_else(unfit)?;
            }
        }
    }
    Ok((file.finish()?, next_row_id.unwrap_or(0) - snapshot.first_row_id.unwrap_or(0)))
}

fn summary(out: &mut Encoder, summary: &FieldSummary) {
    out.boolean(summary.contains_null.unwrap_or(true));
    out.optional(summary.contains_nan, Encoder::boolean);
    out.optional(summary.lower_bound.as_deref(), Encoder::bytes);
    out.optional(summary.upper_bound.as_deref(), Encoder::bytes);
}
