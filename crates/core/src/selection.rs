//! Which files a view is about.

use std::ops::Range;

use crate::SnapshotId;

/// The files that a view is about: those of one snapshot that pass a filter and a selection.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Default, serde::Serialize, serde::Deserialize)]
pub struct FileScope {
    /// The snapshot whose live files are meant. It is `None` for a table with no snapshot.
    pub snapshot: Option<SnapshotId>,
    /// The condition that prunes the files, if the user gave one.
    pub filter: Option<FilterText>,
    /// What the user has picked among the files that the filter keeps.
    pub selection: FileSelection,
}

/// A SQL condition, and the schema whose names it uses. It keeps the files that might hold a
/// matching row.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct FilterText {
    /// The condition, as it would follow `WHERE`.
    pub sql: String,
    /// The id of the schema in which the condition's column names are looked up.
    pub schema_id: i32,
}

/// The files that the user has picked by size and by partition. The default picks all.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Default, serde::Serialize, serde::Deserialize)]
pub struct FileSelection {
    /// The sizes in bytes that a file may have, or `None` for any.
    pub size: Option<Range<u64>>,
    /// The partitions that a file may be in, or `None` for any.
    pub partition: Option<PartitionSelection>,
}

/// The partitions of one spec that meet every term.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct PartitionSelection {
    /// The id of the partition spec.
    pub spec_id: i32,
    /// Names of partition fields, each with the condition that its value must meet.
    pub terms: Vec<(String, PartitionCondition)>,
}

/// A condition on a partition field, with values as the page shows them.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum PartitionCondition {
    /// The value is null.
    Null,
    /// The value is this one.
    Is(String),
    /// The value lies between these two, both of which are included.
    Between(String, String),
}

/// Which files are meant, by their content.
#[derive(
    Debug, Clone, PartialEq, Eq, Hash, Copy, Default, serde::Serialize, serde::Deserialize,
)]
pub enum FileKind {
    /// Both data files and delete files are meant.
    #[default]
    All,
    /// Only data files are meant.
    Data,
    /// Only delete files and deletion vectors are meant.
    Deletes,
}

impl FileSelection {
    /// Whether nothing is picked, so that every file passes.
    pub fn is_empty(&self) -> bool {
        self.size.is_none() && self.partition.is_none()
    }
}

impl PartitionCondition {
    /// Writes the value or the range as the page shows it.
    pub fn label(&self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            // Quotes tell these from a real null, from nothing, and from a value without padding.
            Self::Is(value) if value == "null" || value.is_empty() || value.trim() != value => {
                format!("\"{value}\"")
            }
            Self::Is(value) => value.clone(),
            Self::Between(from, to) => format!("{from} to {to}"),
        }
    }
}

impl PartitionSelection {
    /// Writes the terms as in `day=2026-03-01 / region=eu`, or `unpartitioned` if there are none.
    pub fn label(&self) -> String {
        let terms: Vec<_> = self
            .terms
            .iter()
            .map(|(field, term)| format!("{field}={}", term.label()))
            .collect();
        if terms.is_empty() {
            "unpartitioned".to_owned()
        } else {
            terms.join(" / ")
        }
    }
}
