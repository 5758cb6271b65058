//! A file as a new manifest is to record it.

use crate::datum::Datum;
use crate::manifest::{FileContent, FileFormat};
use crate::manifest_entry::ManifestEntry;

/// A data or delete file.
#[derive(Debug, Clone)]
pub struct ContentFile {
    pub content: FileContent,
    pub file_path: String,
    pub file_format: FileFormat,
    pub spec_id: i32,
    /// One for each field of the spec.
    pub partition: Vec<Option<Datum>>,
    pub record_count: Option<u64>,
    pub file_size_in_bytes: u64,
    pub details: ManifestEntry,
}
