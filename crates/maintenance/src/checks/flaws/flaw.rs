//! The kinds of flaw that a table can have.

use icesonde_core::{Problem, SnapshotId};
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::EntryStatus;

#[derive(Clone, Copy, PartialEq)]
pub enum FlawKind {
    Unreadable,
    Missing,
    Duplicate,
    Size,
    Rows,
    Bounds,
    History,
    Summary,
}

/// One disagreement.
pub struct Flaw {
    /// What it is found in.
    pub location: FlawLocation,
    /// What is wrong there.
    pub defect: Defect,
}

/// The part of a table that has a flaw.
pub enum FlawLocation {
    /// The snapshot's manifest list.
    ManifestList,
    /// One of the snapshot's manifests.
    Manifest(String),
    /// A snapshot's summary.
    Summary(SnapshotId),
    /// A data, delete or statistics file.
    File(String),
    /// A list or a manifest that only other snapshots need.
    OtherMetadata(String),
}

/// What is wrong with a part of a table.
pub enum Defect {
    /// It is missing or damaged.
    Unreadable(Problem),
    /// The store's listing lacks it.
    NotListed,
    /// A figure is recorded as one number, and is another.
    Miscounted {
        figure: RecordedFigure,
        recorded: u64,
        found: u64,
    },
    /// This manifest lists the file a second time.
    ListedAgain { manifest: String },
    /// A column's bounds are inverted, or else are no values of its type.
    InvalidBounds {
        field_id: i32,
        is_inverted: bool,
        lower: Option<Vec<u8>>,
        upper: Option<Vec<u8>>,
    },
    /// The footer shows a value that lies beyond a recorded bound.
    ValueBeyondBound {
        field_id: i32,
        recorded: Datum,
        found: Datum,
    },
}

/// A number that one layer of a table records about another.
#[derive(Clone, Copy)]
pub enum RecordedFigure {
    /// The list's count of a manifest's entries of this status.
    Entries(EntryStatus),
    /// The list's length of a manifest.
    ManifestLength,
    /// The summary's total under this key.
    Total(&'static str),
    /// An entry's size of its file.
    FileSize,
    /// An entry's count of its file's rows.
    Rows,
}
