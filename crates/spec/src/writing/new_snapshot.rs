//! The snapshot that a commit's files are written for.

/// The snapshot that files are written for.
#[derive(Debug, Clone, Copy)]
pub struct NewSnapshot {
    /// The table's format version, which decides the fields that are written.
    pub format_version: u32,
    /// The id that the snapshot will have.
    pub snapshot_id: i64,
    /// The snapshot that it is made from, or `None` for a first one.
    pub parent_snapshot_id: Option<i64>,
    /// The commit's sequence number, which is 0 in version 1.
    pub sequence_number: i64,
    /// The first row id that the commit may assign, which is `None` before version 3.
    pub first_row_id: Option<i64>,
    /// Random bytes, which mark the ends of Avro blocks.
    pub sync: [u8; 16],
}
