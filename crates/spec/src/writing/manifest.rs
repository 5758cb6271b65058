//! A new manifest.

use serde_json::Value as Json;

use super::bounds::bound_bytes;
use super::entry::{DataFileRecord, EntryRecord, PartitionRecord, entry_schema};
use super::partition::{
    PartitionValue, avro_type, declared_field, partition_type, positional_field,
};
use super::{ContentFile, complete};
use crate::avro::{ContainerWriter, DatumWriter};
use crate::datum::Datum;
use crate::manifest::{EntryStatus, FileFormat, Manifest};
use crate::manifest_list::{FieldSummary, ManifestContent, ManifestFile};
use crate::metadata::TableMetadata;
use crate::partition::PartitionSpec;
use crate::schema::PrimitiveType;
use crate::{Error, Result};

/// With no sequence number, an added file inherits its commit's.
#[derive(Debug, Clone, Copy)]
pub enum EntryOrigin {
    Added {
        snapshot_id: i64,
        sequence_number: Option<i64>,
    },
    Existing {
        snapshot_id: i64,
        sequence_number: i64,
    },
}

/// An entry, ready for any manifest of its writer.
pub struct EncodedEntry {
    pub partition: Vec<Option<Datum>>,
    sequence_number: Option<i64>,
    record: Vec<u8>,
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

impl<'a> ManifestWriter<'a> {
    /// Fails if a partition field's type cannot be written.
    ///
    /// `header` has the table's `schema` and the spec's `partition-spec`, as JSON.
    pub fn new(
        metadata: &TableMetadata,
        spec: &'a PartitionSpec,
        content: ManifestContent,
        header: [(&str, String); 2],
    ) -> Result<Self> {
        let types = spec.fields.iter().map(|field| {
            partition_type(metadata, field)
                .filter(|known| avro_type(known, "").is_some())
                .ok_or_else(|| {
                    Error::Unsupported(format!(
                        "the partition field {} is of a kind that is not written here",
                        field.name
                    ))
                })
        });
        let format_version = metadata.format_version;
        let ids = [
            ("schema-id", metadata.current_schema_id.to_string()),
            ("partition-spec-id", spec.spec_id.to_string()),
            ("format-version", format_version.to_string()),
        ];
        let kind = if content == ManifestContent::Data {
            "data"
        } else {
            "deletes"
        };
        let header = header
            .into_iter()
            .chain(ids)
            .chain((format_version > 1).then(|| ("content", kind.to_owned())));
        let header = header
            .map(|(key, value)| (key.to_owned(), value.into()))
            .collect();

        let partition_types: Vec<_> = types.collect::<Result<_>>()?;
        let mut declared = Vec::new();
        let mut positional = Vec::new();
        for (position, (field, primitive)) in spec.fields.iter().zip(&partition_types).enumerate() {
            declared.push(declared_field(field, primitive));
            positional.push(positional_field(position, primitive));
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

    /// Gives the file and its row for the list, which still needs [`ManifestFile::added_by`]. `sync` is random.
    /// The entries must all have the same [signs](super::UuidSigns).
    pub fn write(
        &self,
        entries: &[EncodedEntry],
        path: &str,
        sync: [u8; 16],
    ) -> Result<(Vec<u8>, ManifestFile)> {
        let mut writer = ContainerWriter::new(&self.schema, self.header.clone(), sync)?;
        for entry in entries {
            writer.record()?.extend(&entry.record);
        }
        let summary = |(position, primitive): (usize, &PrimitiveType)| {
            let values = || {
                entries
                    .iter()
                    .filter_map(move |entry| entry.partition[position].as_ref())
            };
            let ordinary = || values().filter(|value| !value.is_nan());
            FieldSummary {
                contains_null: Some(values().count() < entries.len()),
                contains_nan: Some(values().any(Datum::is_nan)),
                lower_bound: ordinary()
                    .min()
                    .and_then(|value| bound_bytes(primitive, value)),
                upper_bound: ordinary()
                    .max()
                    .and_then(|value| bound_bytes(primitive, value)),
            }
        };
        let row = ManifestFile {
            manifest_path: path.to_owned(),
            partition_spec_id: Some(self.spec.spec_id),
            content: self.content,
            min_sequence_number: entries
                .iter()
                .filter_map(|entry| entry.sequence_number)
                .min()
                .unwrap_or(i64::MAX),
            partitions: self
                .partition_types
                .iter()
                .enumerate()
                .map(summary)
                .collect(),
            ..ManifestFile::default()
        };
        let file = writer.finish()?;
        // The counts come from reading it back, so a file that does not decode is never stored.
        let written = Manifest::read(&file, (&row).into(), &[])?;
        Ok((file, complete(&row, &written)))
    }
}

impl ManifestFile {
    #[must_use]
    pub fn added_by(self, snapshot: &super::NewSnapshot) -> Self {
        Self {
            added_snapshot_id: Some(snapshot.snapshot_id),
            sequence_number: snapshot.sequence_number,
            min_sequence_number: self.min_sequence_number.min(snapshot.sequence_number),
            ..self
        }
    }
}
