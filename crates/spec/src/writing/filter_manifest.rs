//! Rewrites a manifest so that some of its files are removed, or their entries corrected.
//!
//! What an entry inherited is written out, and every other field is copied as bytes, known or not.

use std::ops::ControlFlow;

use serde_json::{Value as Json, json};

use super::corrections::FieldCorrector;
use super::entry::leading_entry_fields;
use super::manifest::{WrittenManifest, content_name};
use super::{NewSnapshot, complete_manifest_file};
use crate::avro::{
    AvroContainer, AvroField, AvroType, ContainerWriter, Cursor, DatumWriter, FieldKey, optional,
    required,
};
use crate::entry_fields::{
    BLOCK_SIZE_IN_BYTES, CONTENT, DATA_FILE, FILE_SEQUENCE_NUMBER, FIRST_ROW_ID, SEQUENCE_NUMBER,
    SNAPSHOT_ID, STATUS,
};
use crate::manifest::{EntryStatus, FileContent, Manifest};
use crate::manifest_edit::EntryEdit;
use crate::manifest_list::{ManifestContent, ManifestFile};
use crate::{Error, Result};

/// The fields that are encoded anew, because they change or may have been inherited.
const REWRITTEN_FIELDS: [FieldKey; 7] = [
    STATUS,
    SNAPSHOT_ID,
    SEQUENCE_NUMBER,
    FILE_SEQUENCE_NUMBER,
    DATA_FILE,
    CONTENT,
    FIRST_ROW_ID,
];
const VERSION_1_ONLY: [FieldKey; 3] = [
    BLOCK_SIZE_IN_BYTES,
    FieldKey(106, "file_ordinal"),
    FieldKey(107, "sort_columns"),
];

/// Rewrites the manifest `file`, whose row in the list is `listed`, for `snapshot`. Returns the new
/// file and its row.
///
/// `edits` has an item for each entry. Entries that were deleted already are dropped.
pub fn filter_manifest(
    file: &[u8],
    listed: &ManifestFile,
    edits: &[EntryEdit],
    snapshot: &NewSnapshot,
    new_path: &str,
) -> Result<WrittenManifest> {
    let format_version = snapshot.format_version;
    let container = AvroContainer::open(file)?;
    let old = Manifest::read(file, listed.into(), &[])?;
    if old.len() != edits.len() {
        return Err(Error::corrupt(
            "the manifest's entries have changed since it was last read",
        ));
    }
    let schema = rewritten_schema(&container, format_version)
        .ok_or_else(|| Error::Unsupported("the manifest's Avro schema has no field ids".into()))?;
    let header = rewritten_header(&container, listed.content, format_version);

    let mut writer = ContainerWriter::new(&schema, header, snapshot.sync)?;
    let mut rewriter = EntryRewriter::new(&old, listed, edits, snapshot)?;
    let long = DatumWriter::new(json!("long"))?;
    let mut entries = 0..old.len();
    container.for_each_record(|cursor| {
        let Some(entry) = entries.next() else {
            return Ok(ControlFlow::Break(()));
        };
        let corrector = match edits[entry] {
            EntryEdit::Correct(correction) => Some(FieldCorrector {
                correction,
                old_file_size: old.file_size_in_bytes[entry],
                long: &long,
            }),
            _ => None,
        };
        let copied = CopiedFields::read(&container.schema, cursor, format_version, corrector)?;
        if old.status[entry] != EntryStatus::Deleted && edits[entry] != EntryEdit::Omit {
            rewriter.write(entry, copied, &mut writer)?;
        }
        Ok(ControlFlow::Continue(()))
    })?;

    let file = writer.finish()?;
    let row = ManifestFile {
        manifest_path: new_path.to_owned(),
        sequence_number: snapshot.sequence_number,
        min_sequence_number: rewriter.min_sequence_number,
        added_snapshot_id: Some(snapshot.snapshot_id),
        first_row_id: None,
        ..listed.clone()
    };
    // The counts come from reading it back, so a file that does not decode is never stored.
    let written = Manifest::read(&file, (&row).into(), &[])?;
    Ok(WrittenManifest {
        bytes: file,
        row: complete_manifest_file(&row, &written),
    })
}

fn is_copied(field: &AvroField, format_version: u32) -> bool {
    let is_among = |keys: &[FieldKey]| keys.iter().any(|key| field.matches(*key));
    let is_dropped = format_version > 1 && is_among(&VERSION_1_ONLY);
    !is_dropped && !is_among(&REWRITTEN_FIELDS)
}

/// Returns the new file's schema, or `None` if the old one has no `data_file` with a field id.
fn rewritten_schema(container: &AvroContainer, format_version: u32) -> Option<Json> {
    let old_schema: Json = serde_json::from_str(&container.header_text("avro.schema")?).ok()?;
    let old_entry = container.schema.fields();
    let old_entry_json = fields_json(&old_schema)?;
    let FieldKey(data_file_id, _) = DATA_FILE;
    let data_file_index = old_entry
        .iter()
        .position(|field| field.id == Some(data_file_id))?;
    let old_file = old_entry[data_file_index].avro_type.fields();
    let old_file_json = fields_json(&old_entry_json.get(data_file_index)?["type"])?;

    let mut file_fields = Vec::new();
    if format_version > 1 {
        file_fields.push(required(CONTENT, "int"));
    }
    file_fields.extend(copied_fields_json(old_file, old_file_json, format_version));
    if format_version > 2 {
        file_fields.push(optional(FIRST_ROW_ID, "long"));
    }
    let data_file = json!({ "type": "record", "name": "r2", "fields": file_fields });

    let mut fields = leading_entry_fields(format_version);
    fields.push(required(DATA_FILE, data_file));
    fields.extend(copied_fields_json(
        old_entry,
        old_entry_json,
        format_version,
    ));
    Some(json!({ "type": "record", "name": "manifest_entry", "fields": fields }))
}

/// Returns the fields of a record's schema, or of the first record in a union.
fn fields_json(avro_type: &Json) -> Option<&Vec<Json>> {
    match avro_type {
        Json::Array(branches) => branches
            .iter()
            .find_map(|branch| branch["fields"].as_array()),
        record => record["fields"].as_array(),
    }
}

/// Returns the schemas of the fields that are copied. `json` has one for each of `fields`.
fn copied_fields_json(fields: &[AvroField], json: &[Json], format_version: u32) -> Vec<Json> {
    fields
        .iter()
        .zip(json)
        .filter(|(field, _)| is_copied(field, format_version))
        .map(|(_, json)| json.clone())
        .collect()
}

/// Returns the old header's metadata, less what describes the old schema, in the new version.
fn rewritten_header(
    container: &AvroContainer,
    content: ManifestContent,
    format_version: u32,
) -> Vec<(String, Vec<u8>)> {
    let is_replaced = |key: &str| {
        key.starts_with("avro.") || ["iceberg.schema", "format-version", "content"].contains(&key)
    };
    let kept = container.header.iter().filter(|(key, _)| !is_replaced(key));
    let mut header = Vec::from_iter(kept.map(|(key, value)| (key.clone(), value.to_vec())));
    header.push(("format-version".into(), format_version.to_string().into()));
    if format_version > 1 {
        header.push(("content".into(), content_name(content).into()));
    }
    header
}

/// One entry's copied fields, still encoded.
#[derive(Default)]
struct CopiedFields {
    /// The copied fields of `data_file`.
    data_file_bytes: Vec<u8>,
    /// The copied fields of the entry itself, which the spec does not have.
    entry_bytes: Vec<u8>,
    /// The value as stored. It is read here because a [`Manifest`] has no column for it.
    file_sequence_number: Option<i64>,
}

impl CopiedFields {
    fn read(
        entry: &AvroType,
        cursor: &mut Cursor,
        format_version: u32,
        corrector: Option<FieldCorrector>,
    ) -> Result<Self> {
        let copy = |field: &AvroField, cursor: &mut Cursor, out: &mut Vec<u8>| -> Result<()> {
            let start = cursor.rest;
            field.avro_type.skip(cursor)?;
            if is_copied(field, format_version) {
                out.extend(&start[..start.len() - cursor.rest.len()]);
            }
            Ok(())
        };

        let mut copied = Self::default();
        for field in entry.fields() {
            if field.matches(FILE_SEQUENCE_NUMBER) {
                copied.file_sequence_number = field.avro_type.long(cursor)?;
            } else if field.matches(DATA_FILE) {
                for field in field.avro_type.resolve(cursor)?.fields() {
                    let out = &mut copied.data_file_bytes;
                    match &corrector {
                        Some(corrector) if corrector.write(field, out)? => {
                            field.avro_type.skip(cursor)?;
                        }
                        _ => copy(field, cursor, out)?,
                    }
                }
            } else {
                copy(field, cursor, &mut copied.entry_bytes)?;
            }
        }
        Ok(copied)
    }
}

/// Writes the live entries of an old manifest by [`rewritten_schema`].
///
/// A record is its fields end to end, so the rewritten fields are encoded singly, between the
/// copied bytes.
struct EntryRewriter<'a> {
    old: &'a Manifest,
    listed: &'a ManifestFile,
    edits: &'a [EntryEdit],
    snapshot: &'a NewSnapshot,
    first_row_ids: Vec<Option<i64>>,
    /// The lowest sequence number among the new snapshot and the entries kept so far.
    min_sequence_number: i64,
    int: DatumWriter,
    long: DatumWriter,
    optional_long: DatumWriter,
}

impl<'a> EntryRewriter<'a> {
    fn new(
        old: &'a Manifest,
        listed: &'a ManifestFile,
        edits: &'a [EntryEdit],
        snapshot: &'a NewSnapshot,
    ) -> Result<Self> {
        Ok(Self {
            old,
            listed,
            edits,
            snapshot,
            first_row_ids: old.first_row_ids(listed.first_row_id),
            min_sequence_number: snapshot.sequence_number,
            int: DatumWriter::new(json!("int"))?,
            long: DatumWriter::new(json!("long"))?,
            optional_long: DatumWriter::new(json!(["null", "long"]))?,
        })
    }

    fn gains_rows(&self, entry: usize) -> bool {
        let EntryEdit::Correct(correction) = self.edits[entry] else {
            return false;
        };
        correction.record_count > self.old.record_count(entry)
    }

    fn write(
        &mut self,
        entry: usize,
        copied: CopiedFields,
        writer: &mut ContainerWriter,
    ) -> Result<()> {
        let lacks = |what: &str| {
            Error::corrupt(format!(
                "entry {entry} has no {what}, and may not inherit one"
            ))
        };
        let old = self.old;
        let format_version = self.snapshot.format_version;
        let is_removed = self.edits[entry] == EntryEdit::Delete;
        let status = if is_removed {
            EntryStatus::Deleted
        } else {
            EntryStatus::Existing
        };
        let snapshot_id: i64 = if is_removed {
            self.snapshot.snapshot_id
        } else {
            let added_by = old.snapshot_id(entry).and_then(|id| id.try_into().ok());
            added_by.ok_or_else(|| lacks("snapshot id"))?
        };

        let out = writer.record()?;
        self.int.write(out, &(status as i32))?;
        if format_version == 1 {
            self.long.write(out, &snapshot_id)?;
        } else {
            let sequence_number = old
                .sequence_number(entry)
                .ok_or_else(|| lacks("sequence number"))?;
            let inherits =
                old.status[entry] == EntryStatus::Added || self.listed.sequence_number == 0;
            let inherited = inherits.then_some(self.listed.sequence_number);
            let file_sequence_number = copied.file_sequence_number.or(inherited);
            self.optional_long.write(out, &Some(snapshot_id))?;
            self.optional_long.write(out, &Some(sequence_number))?;
            self.optional_long.write(out, &file_sequence_number)?;
            self.int.write(out, &(old.content[entry] as i32))?;
            if !is_removed {
                self.min_sequence_number = self.min_sequence_number.min(sequence_number);
            }
        }
        out.extend(copied.data_file_bytes);
        if format_version > 2 {
            let first_row_id = match old.content[entry] {
                // More rows would take the ids of the next file's, so this one inherits new ids.
                FileContent::Data if self.gains_rows(entry) => None,
                FileContent::Data => self.first_row_ids[entry],
                FileContent::PositionDeletes | FileContent::EqualityDeletes => None,
            };
            self.optional_long.write(out, &first_row_id)?;
        }
        out.extend(copied.entry_bytes);
        Ok(())
    }
}
