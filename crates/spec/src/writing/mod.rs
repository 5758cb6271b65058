//! Encodes the manifests, the manifest list and the deletion vectors of a new snapshot.

mod entry;
mod filter_manifest;
mod list;
mod manifest;
mod uuid_signs;
mod values;
mod vectors;

pub use self::filter_manifest::without_entries;
pub use self::list::{complete, write_manifest_list};
pub use self::manifest::{ContentFile, EncodedEntry, EntryOrigin, ManifestWriter};
pub use self::uuid_signs::UuidSigns;
pub use self::values::{bound_bytes, decimal_length, truncated_bounds};
pub use self::vectors::write_vectors;

/// The snapshot that files are written for.
#[derive(Debug, Clone, Copy)]
pub struct NewSnapshot {
    pub format_version: u32,
    pub snapshot_id: i64,
    pub parent_snapshot_id: Option<i64>,
    /// 0 in version 1.
    pub sequence_number: i64,
    /// From version 3.
    pub first_row_id: Option<i64>,
    /// Random, to mark the ends of Avro blocks.
    pub sync: [u8; 16],
}
