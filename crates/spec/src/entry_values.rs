//! The values of a manifest entry that are more than a number or a path.

use serde::{Deserialize, Serialize};

use crate::manifest_entry::ManifestEntry;
use crate::manifest_list::ManifestFile;

/// What the snapshot that wrote a manifest did with a file. The variants are in the order of the
/// spec's codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryStatus {
    /// An earlier snapshot added the file, and it is still live.
    Existing,
    /// The snapshot added the file.
    Added,
    /// The snapshot removed the file, so scans ignore the entry.
    Deleted,
}

/// What a file holds. The variants are in the order of the spec's codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileContent {
    /// The file holds rows of the table.
    Data,
    /// The file deletes rows by their positions. So does a deletion vector, whose format is Puffin.
    PositionDeletes,
    /// The file deletes rows by the values of some of their columns.
    EqualityDeletes,
}

/// The format that a manifest entry records for its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileFormat {
    /// The file is Apache Parquet.
    Parquet,
    /// The file is Apache ORC.
    Orc,
    /// The file is an Avro object container.
    Avro,
    /// The file is Puffin, and the entry is one deletion vector in it.
    Puffin,
    /// The entry names no format, or one that the spec does not have.
    Other,
}

/// What a manifest's entries take from its row in the manifest list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct InheritedMetadata {
    /// The snapshot that added the manifest, for entries that name none.
    pub snapshot_id: Option<i64>,
    /// The manifest's sequence number, for added entries that have none. It is 0 in version 1,
    /// where every entry inherits it.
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
    /// The field ids of the columns that an equality delete compares.
    pub equality_ids: Vec<i32>,
    /// The only data file that the deletes are for: `referenced_data_file`, or else the value of
    /// equal bounds on `file_path`.
    pub data_file: Option<String>,
    /// Where a deletion vector's blob starts in its Puffin file. Other deletes have `None`.
    pub content_offset: Option<u64>,
    /// The length of a deletion vector's blob. Other deletes have `None`.
    pub content_size_in_bytes: Option<u64>,
}

impl DeleteDetails {
    pub(crate) fn new(entry: ManifestEntry, format: FileFormat) -> Self {
        let mut details = Self {
            data_file: entry.sole_data_file(),
            equality_ids: entry.equality_ids,
            content_offset: None,
            content_size_in_bytes: None,
        };
        if format == FileFormat::Puffin {
            details.content_offset = entry.content_offset;
            details.content_size_in_bytes = entry.content_size_in_bytes;
        }
        details
    }
}

/// Finds the format of this name, in any letter case.
pub(crate) fn parse_file_format(name: &[u8]) -> FileFormat {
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
