//! Which files a view is about.

use std::ops::Range;

use crate::SnapshotId;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Default, serde::Serialize, serde::Deserialize)]
pub struct FileScope {
    /// None for a table with no snapshot.
    pub snapshot: Option<SnapshotId>,
    pub filter: Option<FilterText>,
    pub selection: FileSelection,
}

/// A SQL condition, and the schema whose names it uses. It keeps the files that might hold a matching row.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct FilterText {
    pub sql: String,
    pub schema_id: i32,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Default, serde::Serialize, serde::Deserialize)]
pub struct FileSelection {
    pub size: Option<Range<u64>>,
    pub partition: Option<PartitionSelection>,
}

/// The partitions of one spec that meet every term.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct PartitionSelection {
    pub spec_id: i32,
    pub terms: Vec<(String, PartitionCondition)>,
}

/// A condition on a partition field, with values as the page shows them.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum PartitionCondition {
    Null,
    Is(String),
    /// Includes both ends.
    Between(String, String),
}

#[derive(
    Debug, Clone, PartialEq, Eq, Hash, Copy, Default, serde::Serialize, serde::Deserialize,
)]
pub enum FileKind {
    #[default]
    All,
    Data,
    Deletes,
}

impl FileSelection {
    pub fn is_empty(&self) -> bool {
        self.size.is_none() && self.partition.is_none()
    }
}

impl PartitionCondition {
    pub fn label(&self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            // Quoted, to tell these from a real null, from nothing, and from their unpadded twins.
            Self::Is(value) if value == "null" || value.is_empty() || value.trim() != value => {
                format!("\"{value}\"")
            }
            Self::Is(value) => value.clone(),
            Self::Between(from, to) => format!("{from} to {to}"),
        }
    }
}

impl PartitionSelection {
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
