//! The snapshot that a commit's files are written for.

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
