//! Writes a new manifest.

use serde_json::Value as Json;

use super::bounds::bound_bytes;
use super::entry::{DataFileRecord, EntryRecord, PartitionRecord, entry_schema};
use super::partition::{
    PartitionValue, avro_type, declared_field, partition_type, positional_field,
};
use super::{ContentFile, NewSnapshot, complete_manifest_file};
use crate::avro::{ContainerWriter, DatumWriter};
use crate::datum::Datum;
use crate::manifest::{EntryStatus, FileFormat, Manifest};
use crate::manifest_list::{FieldSummary, ManifestContent, ManifestFile};
use crate::metadata::TableMetadata;
use crate::partition::PartitionSpec;
use crate::schema::PrimitiveType;
use crate::{Error, Result};

/// Which commit added the file of a new entry, which decides the entry's status.
#[derive(Debug, Clone, Copy)]
pub enum EntryOrigin {
    /// The commit that writes the manifest adds the file.
    Added {
        /// The id of the snapshot that adds the file.
        snapshot_id: i64,
        /// The file's data sequence number. With `None`, it inherits its commit's.
        sequence_number: Option<i64>,
    },
    /// An earlier commit added the file.
    Existing {
        /// The id of the snapshot that added the file.
        snapshot_id: i64,
        /// The data sequence number that the file already has.
        sequence_number: i64,
    },
}

/// An entry, ready for any manifest of its writer.
pub struct EncodedEntry {
    /// The file's partition, with one value for each field of the spec.
    pub partition: Vec<Option<Datum>>,
    sequence_number: Option<i64>,
    record: Vec<u8>,
}

/// A manifest that has been encoded, and is yet to be stored.
pub struct WrittenManifest {
    /// The whole Avro file.
    pub bytes: Vec<u8>,
    /// Its row for a manifest list.
    pub row: ManifestFile,
}

/// Writes the manifests of one partition spec and one kind of content.
pub struct ManifestWriter<'a> {
    format_version: u32,
    spec: &'a PartitionSpec,
    content: ManifestContent,
    partition_types: Vec<PrimitiveType>,
    header: Vec<(String, Vec<u8>)>,
    schema: Json,
    entry_writer: DatumWriter,
}

/// Returns the value of `content` in a manifest's header.
pub(super) fn content_name(content: ManifestContent) -> &'static str {
    match content {
        ManifestContent::Data => "data",
        ManifestContent::Deletes => "deletes",
    }
}

impl<'a> ManifestWriter<'a> {
    /// Prepares the schema and the header, and fails if a partition field's type cannot be written.
    ///
    /// `schema_json` is the table's schema and `spec_json` the spec's fields, for the header.
    pub fn new(
        metadata: &TableMetadata,
        spec: &'a PartitionSpec,
        content: ManifestContent,
        schema_json: String,
        spec_json: String,
    ) -> Result<Self> {
        let format_version = metadata.format_version;
        let mut header = vec![
            ("schema", schema_json),
            ("partition-spec", spec_json),
            ("schema-id", metadata.current_schema_id.to_string()),
            ("partition-spec-id", spec.spec_id.to_string()),
            ("format-version", format_version.to_string()),
        ];
        if format_version > 1 {
            header.push(("content", content_name(content).to_owned()));
        }
        let header = header
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value.into()))
            .collect();

        let mut partition_types = Vec::new();
        let mut declared = Vec::new();
        let mut positional = Vec::new();
        for (position, field) in spec.fields.iter().enumerate() {
            let writable_type = partition_type(metadata, field)
                .filter(|primitive| avro_type(primitive, "").is_some());
            let Some(primitive) = writable_type else {
                return Err(Error::Unsupported(format!(
                    "the partition field {} is of a kind that Icesonde cannot write",
                    field.name
                )));
            };
            declared.push(declared_field(field, &primitive));
            positional.push(positional_field(position, &primitive));
            partition_types.push(primitive);
        }

        let schema = entry_schema(format_version, &declared);
        let entry_writer = DatumWriter::new(entry_schema(format_version, &positional))?;
        Ok(Self {
            format_version,
            spec,
            content,
            partition_types,
            header,
            schema,
            entry_writer,
        })
    }

    /// Encodes the entry of `file`, and fails if one of its values does not fit the schema.
    pub fn encode(&self, file: &ContentFile, origin: EntryOrigin) -> Result<EncodedEntry> {
        let unfit = |what: &str| {
            Error::Unsupported(format!(
                "the {what} of {} cannot be recorded",
                file.file_path
            ))
        };
        let file_format = match file.file_format {
            FileFormat::Parquet => "PARQUET",
            FileFormat::Orc => "ORC",
            FileFormat::Avro => "AVRO",
            FileFormat::Puffin => "PUFFIN",
            FileFormat::Other => return Err(unfit("format")),
        };
        let sort_order_id = file.details.sort_order_id.map(i32::try_from).transpose();
        let data_file = DataFileRecord {
            format_version: self.format_version,
            file,
            file_format,
            partition: self
                .partition_record(&file.partition)
                .ok_or_else(|| unfit("partition"))?,
            sort_order_id: sort_order_id.map_err(|_| unfit("sort order id"))?,
        };

        let entry = match origin {
            EntryOrigin::Added {
                snapshot_id,
                sequence_number,
            } => EntryRecord {
                status: EntryStatus::Added,
                snapshot_id,
                sequence_number,
                data_file,
            },
            EntryOrigin::Existing {
                snapshot_id,
                sequence_number,
            } => EntryRecord {
                status: EntryStatus::Existing,
                snapshot_id,
                sequence_number: Some(sequence_number),
                data_file,
            },
        };
        let mut record = Vec::new();
        self.entry_writer.write(&mut record, &entry)?;
        Ok(EncodedEntry {
            partition: file.partition.clone(),
            sequence_number: entry.sequence_number,
            record,
        })
    }

    /// Returns `None` unless there is one value for each field, null or of the field's type.
    fn partition_record(&self, partition: &[Option<Datum>]) -> Option<PartitionRecord> {
        if partition.len() != self.partition_types.len() {
            return None;
        }
        let mut values = Vec::with_capacity(partition.len());
        for (value, primitive) in partition.iter().zip(&self.partition_types) {
            values.push(match value {
                Some(value) => Some(PartitionValue::new(primitive, value)?),
                None => None,
            });
        }
        Some(PartitionRecord(values))
    }

    /// Returns a manifest of `entries`, and its row for the list, which still needs
    /// [`ManifestFile::added_by`].
    ///
    /// `sync` must be random, and the entries must all have the same [signs](super::UuidSigns).
    pub fn write(
        &self,
        entries: &[EncodedEntry],
        path: &str,
        sync: [u8; 16],
    ) -> Result<WrittenManifest> {
        let mut writer = ContainerWriter::new(&self.schema, self.header.clone(), sync)?;
        for entry in entries {
            writer.record()?.extend(&entry.record);
        }
        let file = writer.finish()?;

        let sequence_numbers = entries.iter().filter_map(|entry| entry.sequence_number);
        let summaries =
            (0..self.partition_types.len()).map(|position| self.field_summary(entries, position));
        let row = ManifestFile {
            manifest_path: path.to_owned(),
            partition_spec_id: Some(self.spec.spec_id),
            content: self.content,
            min_sequence_number: sequence_numbers.min().unwrap_or(i64::MAX),
            partitions: summaries.collect(),
            ..ManifestFile::default()
        };
        // The counts come from reading it back, so a file that does not decode is never stored.
        let written = Manifest::read(&file, (&row).into(), &[])?;
        Ok(WrittenManifest {
            bytes: file,
            row: complete_manifest_file(&row, &written),
        })
    }

    /// Summarises the values that `entries` have for the partition field at `position`.
    fn field_summary(&self, entries: &[EncodedEntry], position: usize) -> FieldSummary {
        let values = || {
            entries
                .iter()
                .filter_map(move |entry| entry.partition[position].as_ref())
        };
        let ordinary = || values().filter(|value| !value.is_nan());
        let to_bound = |value| bound_bytes(&self.partition_types[position], value);
        FieldSummary {
            contains_null: Some(values().count() < entries.len()),
            contains_nan: Some(values().any(Datum::is_nan)),
            lower_bound: ordinary().min().and_then(to_bound),
            upper_bound: ordinary().max().and_then(to_bound),
        }
    }
}

impl ManifestFile {
    /// Fills in the snapshot id and the sequence numbers of the commit that adds this manifest.
    #[must_use]
    pub fn added_by(self, snapshot: &NewSnapshot) -> Self {
        Self {
            added_snapshot_id: Some(snapshot.snapshot_id),
            sequence_number: snapshot.sequence_number,
            min_sequence_number: self.min_sequence_number.min(snapshot.sequence_number),
            ..self
        }
    }
}
