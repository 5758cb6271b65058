//! A file as a new manifest is to record it.

use crate::datum::Datum;
use crate::manifest::{FileContent, FileFormat};
use crate::manifest_entry::ManifestEntry;

/// A data or delete file, with all that its manifest entry is to record.
#[derive(Debug, Clone)]
pub struct ContentFile {
    /// Whether the file holds data or deletes.
    pub content: FileContent,
    /// The file's full location.
    pub file_path: String,
    /// The file's format. [`FileFormat::Other`] cannot be recorded.
    pub file_format: FileFormat,
    /// The partition spec that `partition` follows.
    pub spec_id: i32,
    /// The file's partition, with one value for each field of the spec.
    pub partition: Vec<Option<Datum>>,
    /// The rows or the deletes in the file. `None` is recorded as -1.
    pub record_count: Option<u64>,
    /// The size of the whole file, even where the entry is for one vector in it.
    pub file_size_in_bytes: u64,
    /// The column metrics and the entry's other optional fields.
    pub details: ManifestEntry,
}
