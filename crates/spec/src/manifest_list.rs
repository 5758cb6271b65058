//! Reads a snapshot's list of manifests.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::avro::{AvroContainer, AvroValue};
use crate::{Error, Result, list_fields};

const MAX_MANIFESTS: usize = 1_000_000;
const MAX_SUMMARIES: usize = 5_000_000;

/// The kind of files that a manifest lists. The variants are in the order of the spec's codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub enum ManifestContent {
    /// The manifest lists data files, as every manifest of version 1 does.
    #[default]
    Data,
    /// The manifest lists delete files and deletion vectors.
    Deletes,
}

/// One row of a manifest list. `None` is unknown, never zero.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct ManifestFile {
    /// The manifest's path, exactly as it is recorded.
    pub manifest_path: String,
    /// The manifest's size in bytes, as the list records it.
    pub manifest_length: Option<u64>,
    /// The partition spec that all the manifest's files were written with.
    pub partition_spec_id: Option<i32>,
    /// Whether the manifest lists data files or delete files.
    pub content: ManifestContent,
    /// The sequence number of the commit that added the manifest, which is 0 in version 1.
    pub sequence_number: i64,
    /// The lowest data sequence number among the manifest's live files, which is 0 in version 1.
    pub min_sequence_number: i64,
    /// The snapshot that added the manifest.
    pub added_snapshot_id: Option<i64>,
    /// The number of entries whose status is added.
    pub added_files_count: Option<u64>,
    /// The number of entries whose status is existing.
    pub existing_files_count: Option<u64>,
    /// The number of entries whose status is deleted.
    pub deleted_files_count: Option<u64>,
    /// The sum of the record counts of the added entries.
    pub added_rows_count: Option<u64>,
    /// The sum of the record counts of the existing entries.
    pub existing_rows_count: Option<u64>,
    /// The sum of the record counts of the deleted entries.
    pub deleted_rows_count: Option<u64>,
    /// A summary of each partition field, in the spec's order. It is empty if the list has none.
    pub partitions: Vec<FieldSummary>,
    /// The row id from which the manifest's data files count on, if they record none themselves.
    pub first_row_id: Option<i64>,
}

/// The values that one partition field has among a manifest's entries. `None` is unknown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldSummary {
    /// Whether some entry has null for the field.
    pub contains_null: Option<bool>,
    /// Whether some entry has NaN for the field.
    pub contains_nan: Option<bool>,
    /// A lower bound on the values other than null and NaN, in the single-value serialisation.
    pub lower_bound: Option<Vec<u8>>,
    /// An upper bound on the values other than null and NaN, in the single-value serialisation.
    pub upper_bound: Option<Vec<u8>>,
}

impl ManifestFile {
    /// Makes a row with only a path, for a version 1 snapshot that names its manifests itself.
    pub fn from_path(path: &str) -> Self {
        Self {
            manifest_path: path.to_owned(),
            ..Self::default()
        }
    }

    /// Returns the number of entries of any status, or `None` if a count is unknown or they
    /// overflow.
    pub fn entry_count(&self) -> Option<u64> {
        self.added_files_count?
            .checked_add(self.existing_files_count?)?
            .checked_add(self.deleted_files_count?)
    }
}

/// Decodes a manifest list's rows, in file order.
pub fn read_manifest_list(file: &[u8]) -> Result<Vec<ManifestFile>> {
    let container = AvroContainer::open(file)?;
    let mut fields = container.schema.fields().iter();
    if !fields.any(|field| field.matches(list_fields::MANIFEST_PATH)) {
        return Err(Error::corrupt(
            "the file is Avro, but is not a manifest list",
        ));
    }

    let mut manifests = Vec::new();
    let mut summary_count = 0;
    container.for_each_record(|cursor| {
        let row = AvroValue::read_with(&container.schema, cursor, parse_manifest_file)??;
        summary_count += row.partitions.len();
        manifests.push(row);
        if manifests.len() > MAX_MANIFESTS || summary_count > MAX_SUMMARIES {
            let limit = format!(
                "{} million manifests or {} million partition summaries",
                MAX_MANIFESTS / 1_000_000,
                MAX_SUMMARIES / 1_000_000
            );
            return Err(Error::TooLarge(format!(
                "the manifest list exceeds the limit of {limit}"
            )));
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(manifests)
}

fn parse_manifest_file(row: &AvroValue) -> Result<ManifestFile> {
    let long = |key| row.get(key).long();
    let count = |key| row.get(key).count();

    let Some(manifest_path) = row.get(list_fields::MANIFEST_PATH).text() else {
        return Err(Error::corrupt("a manifest has no path"));
    };
    let content = match long(list_fields::CONTENT) {
        None | Some(0) => ManifestContent::Data,
        Some(1) => ManifestContent::Deletes,
        Some(other) => {
            return Err(Error::Unsupported(format!(
                "a manifest has the unknown content type {other}"
            )));
        }
    };
    let summaries = row.get(list_fields::PARTITIONS).items();
    Ok(ManifestFile {
        manifest_path,
        manifest_length: count(list_fields::MANIFEST_LENGTH),
        partition_spec_id: long(list_fields::PARTITION_SPEC_ID).and_then(|id| id.try_into().ok()),
        content,
        sequence_number: long(list_fields::SEQUENCE_NUMBER).unwrap_or(0),
        min_sequence_number: long(list_fields::MIN_SEQUENCE_NUMBER).unwrap_or(0),
        added_snapshot_id: long(list_fields::ADDED_SNAPSHOT_ID),
        added_files_count: count(list_fields::ADDED_FILES_COUNT),
        existing_files_count: count(list_fields::EXISTING_FILES_COUNT),
        deleted_files_count: count(list_fields::DELETED_FILES_COUNT),
        added_rows_count: count(list_fields::ADDED_ROWS_COUNT),
        existing_rows_count: count(list_fields::EXISTING_ROWS_COUNT),
        deleted_rows_count: count(list_fields::DELETED_ROWS_COUNT),
        partitions: summaries.iter().map(parse_field_summary).collect(),
        first_row_id: long(list_fields::FIRST_ROW_ID),
    })
}

fn parse_field_summary(summary: &AvroValue) -> FieldSummary {
    let bound = |key| summary.get(key).bytes().map(<[u8]>::to_vec);
    FieldSummary {
        contains_null: summary.get(list_fields::CONTAINS_NULL).boolean(),
        contains_nan: summary.get(list_fields::CONTAINS_NAN).boolean(),
        lower_bound: bound(list_fields::LOWER_BOUND),
        upper_bound: bound(list_fields::UPPER_BOUND),
    }
}
