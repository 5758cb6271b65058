//! A snapshot's list of manifests.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::avro::{AvroContainer, AvroValue, FieldKey};
use crate::{Error, Result};

const MAX_MANIFESTS: usize = 1_000_000;
const MAX_SUMMARIES: usize = 5_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub enum ManifestContent {
    #[default]
    Data,
    Deletes,
}

/// One row of a manifest list. `None` is unknown, never zero.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct ManifestFile {
    pub manifest_path: String,
    pub manifest_length: Option<u64>,
    pub partition_spec_id: Option<i32>,
    pub content: ManifestContent,
    pub sequence_number: i64,
    pub min_sequence_number: i64,
    pub added_snapshot_id: Option<i64>,
    pub added_files_count: Option<u64>,
    pub existing_files_count: Option<u64>,
    pub deleted_files_count: Option<u64>,
    pub added_rows_count: Option<u64>,
    pub existing_rows_count: Option<u64>,
    pub deleted_rows_count: Option<u64>,
    /// One per partition field, in the spec's order.
    pub partitions: Vec<FieldSummary>,
    pub first_row_id: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldSummary {
    pub contains_null: Option<bool>,
    pub contains_nan: Option<bool>,
    pub lower_bound: Option<Vec<u8>>,
    pub upper_bound: Option<Vec<u8>>,
}

impl ManifestFile {
    /// For a version 1 snapshot that names its manifests itself.
    pub fn from_path(path: &str) -> Self {
        Self {
            manifest_path: path.to_owned(),
            ..Self::default()
        }
    }

    pub fn entry_count(&self) -> Option<u64> {
        self.added_files_count?
            .checked_add(self.existing_files_count?)?
            .checked_add(self.deleted_files_count?)
    }
}

pub fn read_manifest_list(file: &[u8]) -> Result<Vec<ManifestFile>> {
    let container = AvroContainer::open(file)?;
    if !container
        .schema
        .fields()
        .iter()
        .any(|field| field.matches(MANIFEST_PATH))
    {
        return Err(Error::corrupt(
            "it is an Avro file, but not a manifest list",
        ));
    }
    let (mut manifests, mut summaries) = (Vec::new(), 0);
    container.for_each_record(|cursor| {
        let row = AvroValue::read_with(&container.schema, cursor, parse_manifest_file)??;
        summaries += row.partitions.len();
        manifests.push(row);
        if manifests.len() > MAX_MANIFESTS || summaries > MAX_SUMMARIES {
            let (manifests, summaries) = (MAX_MANIFESTS / 1_000_000, MAX_SUMMARIES / 1_000_000);
            let limit =
                format!("{manifests} million manifests or {summaries} million partition summaries");
            return Err(Error::TooLarge(format!("it is past the limit of {limit}")));
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(manifests)
}

const MANIFEST_PATH: FieldKey = FieldKey(500, "manifest_path");

fn parse_manifest_file(row: &AvroValue) -> Result<ManifestFile> {
    let long = |id, name| row.get(FieldKey(id, name)).long();
    let count = |id, name| row.get(FieldKey(id, name)).count();
    Ok(ManifestFile {
        manifest_path: row
            .get(MANIFEST_PATH)
            .text()
            .ok_or_else(|| Error::corrupt("a manifest has no path"))?,
        manifest_length: count(501, "manifest_length"),
        partition_spec_id: long(502, "partition_spec_id").and_then(|id| id.try_into().ok()),
        content: match long(517, "content") {
            None | Some(0) => ManifestContent::Data,
            Some(1) => ManifestContent::Deletes,
            Some(other) => {
                return Err(Error::Unsupported(format!(
                    "a manifest has the unknown content type {other}"
                )));
            }
        },
        sequence_number: long(515, "sequence_number").unwrap_or(0),
        min_sequence_number: long(516, "min_sequence_number").unwrap_or(0),
        added_snapshot_id: long(503, "added_snapshot_id"),
        added_files_count: count(504, "added_files_count"),
        existing_files_count: count(505, "existing_files_count"),
        deleted_files_count: count(506, "deleted_files_count"),
        added_rows_count: count(512, "added_rows_count"),
        existing_rows_count: count(513, "existing_rows_count"),
        deleted_rows_count: count(514, "deleted_rows_count"),
        partitions: row
            .get(FieldKey(507, "partitions"))
            .items()
            .iter()
            .map(parse_field_summary)
            .collect(),
        first_row_id: long(520, "first_row_id"),
    })
}

fn parse_field_summary(summary: &AvroValue) -> FieldSummary {
    FieldSummary {
        contains_null: summary.get(FieldKey(509, "contains_null")).boolean(),
        contains_nan: summary.get(FieldKey(518, "contains_nan")).boolean(),
        lower_bound: summary
            .get(FieldKey(510, "lower_bound"))
            .bytes()
            .map(<[u8]>::to_vec),
        upper_bound: summary
            .get(FieldKey(511, "upper_bound"))
            .bytes()
            .map(<[u8]>::to_vec),
    }
}
