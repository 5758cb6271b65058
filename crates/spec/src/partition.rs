//! Partition specs, sort orders and the transforms that they share.

use serde::Deserialize;

pub use crate::transform::Transform;

/// A transform of one or, from version 3, several columns.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(from = "WireTerm")]
pub struct Term {
    pub source_ids: Vec<i32>,
    pub transform: Transform,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct WireTerm {
    source_id: Option<i32>,
    source_ids: Option<Vec<i32>>,
    transform: Transform,
}

impl From<WireTerm> for Term {
    fn from(wire: WireTerm) -> Self {
        Self {
            source_ids: wire
                .source_ids
                .unwrap_or_else(|| Vec::from_iter(wire.source_id)),
            transform: wire.transform,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartitionField {
    pub field_id: i32,
    pub name: String,
    pub term: Term,
}

#[derive(Debug, Clone, PartialEq, Eq, Default, Deserialize)]
#[serde(from = "WireSpec")]
pub struct PartitionSpec {
    pub spec_id: i32,
    pub fields: Vec<PartitionField>,
}

impl PartitionSpec {
    /// As in Java, a spec of only void fields is unpartitioned.
    pub fn is_partitioned(&self) -> bool {
        self.fields
            .iter()
            .any(|field| field.term.transform != Transform::Void)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct WireSpec {
    #[serde(default)]
    pub spec_id: i32,
    pub fields: Vec<WirePartitionField>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct WirePartitionField {
    field_id: Option<i32>,
    name: String,
    #[serde(flatten)]
    term: Term,
}

impl From<WireSpec> for PartitionSpec {
    fn from(wire: WireSpec) -> Self {
        // Version 1 may leave the ids out; they then count up from 1000.
        let fields = wire
            .fields
            .into_iter()
            .zip(1000..)
            .map(|(field, implied_id)| PartitionField {
                field_id: field.field_id.unwrap_or(implied_id),
                name: field.name,
                term: field.term,
            });
        Self {
            spec_id: wire.spec_id,
            fields: fields.collect(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SortOrder {
    #[serde(default)]
    pub order_id: i32,
    pub fields: Vec<SortField>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct SortField {
    #[serde(flatten)]
    pub term: Term,
    /// `asc` or `desc`.
    pub direction: String,
    /// `nulls-first` or `nulls-last`.
    pub null_order: String,
}
