//! Answers questions from a Parquet file's statistics, with no row read.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::{Problem, Result, Storage};
use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::schema::Schema;
use icesonde_spec::value_kind::ValueKind;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::file::metadata::RowGroupMetaData;

use super::file::{
    OpenParquetFile, non_empty_row_groups, total_rows, with_page_index, with_row_groups,
};
use super::pruning::RowGroupPruner;
use super::schema::{file_fields, reader_metadata};
use crate::data_file::{DataFile, FieldIds};
use crate::file_schema::FileField;
use crate::ranges::RangedFile;

/// A field whose bounds are wanted.
pub struct BoundedField {
    /// The field's id in the table's schema.
    pub field_id: i32,
    /// The kind of value that its bounds are read as.
    pub kind: ValueKind,
}

/// The footer of a Parquet data file, with its columns matched to a table's field ids.
pub struct ParquetStatistics {
    file: RangedFile,
    footer: ArrowReaderMetadata,
    /// This and `stored` are empty if nothing says which column is which.
    leaf_by_id: HashMap<i32, usize>,
    stored: Vec<FileField>,
}

/// What is left of one Parquet file once a filter has pruned its row groups and pages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct PrunedFile {
    /// The number of the file's row groups that have rows.
    pub row_groups: u64,
    /// The number of those row groups that their statistics do not rule out.
    pub kept_row_groups: u64,
    /// The number of rows in the kept row groups.
    pub kept_rows: u64,
    /// The compressed size in bytes of all the columns of the kept row groups.
    pub kept_bytes: u64,
    /// The number of rows in the kept row groups that the page index does not rule out.
    pub rows_in_kept_pages: u64,
    /// Whether some kept row group has no page index for any of its columns.
    pub lacks_page_index: bool,
}

impl ParquetStatistics {
    /// Reads the file's footer. A file whose columns get no field ids is not an error, but has no
    /// statistics for any field.
    pub async fn read(storage: Arc<dyn Storage>, file: &DataFile, ids: &FieldIds) -> Result<Self> {
        let name_file = |problem: Problem| problem.or_in_file(&file.location);
        let parquet = OpenParquetFile::open(storage, file)
            .await
            .map_err(name_file)?;
        let footer = reader_metadata(parquet.metadata, &[]).map_err(name_file)?;
        let stored =
            FileField::assign_ids(file_fields(footer.schema().fields()), ids).unwrap_or_default();
        Ok(Self {
            file: parquet.file,
            footer,
            leaf_by_id: FileField::leaf_by_id(&stored),
            stored,
        })
    }

    /// Returns the path of the first column whose values a rewrite under `schema` would lose.
    pub fn first_unmapped_column(&self, schema: &Schema) -> Option<String> {
        FileField::first_unmapped(&self.stored, schema)
    }

    /// Returns the file's true size in bytes, which may differ from the recorded one.
    pub fn file_size(&self) -> u64 {
        self.file.size
    }

    /// Returns the number of rows in all the row groups, deleted rows included.
    pub fn row_count(&self) -> u64 {
        total_rows(self.row_groups())
    }

    fn row_groups(&self) -> impl Iterator<Item = &RowGroupMetaData> {
        non_empty_row_groups(self.footer.metadata())
    }

    /// Returns for each field the lower and the upper bound of each row group that states both.
    pub fn row_group_bounds(&self, fields: &[BoundedField]) -> Vec<Vec<[Datum; 2]>> {
        let pruner = RowGroupPruner::for_fields(
            &Predicate::Unknown,
            fields.iter().map(|field| field.field_id),
            &self.leaf_by_id,
            self.footer.schema().fields(),
        );
        let field_bounds = |&BoundedField { field_id, kind }: &BoundedField| {
            let group_bounds = |group| match pruner.row_group_stats(group, field_id, kind)?.bounds()
            {
                [Some(lower), Some(upper)] => Some([lower.clone(), upper.clone()]),
                _ => None,
            };
            self.row_groups().filter_map(group_bounds).collect()
        };
        fields.iter().map(field_bounds).collect()
    }

    /// Finds what `predicate` leaves of the file. It reads the page index of the kept row groups.
    pub async fn prune(&self, predicate: &Predicate) -> Result<PrunedFile> {
        let pruner =
            RowGroupPruner::new(predicate, &self.leaf_by_id, self.footer.schema().fields());
        let kept: Vec<_> = self
            .row_groups()
            .filter(|group| pruner.row_group_might_match(group))
            .cloned()
            .collect();
        let mut pruned = PrunedFile {
            row_groups: self.row_groups().count() as u64,
            kept_row_groups: kept.len() as u64,
            kept_rows: total_rows(&kept),
            kept_bytes: kept
                .iter()
                .map(compressed_bytes)
                .fold(0, u64::saturating_add),
            rows_in_kept_pages: 0,
            lacks_page_index: !kept.iter().all(has_page_index),
        };

        let mut metadata = with_row_groups(self.footer.metadata(), kept);
        if pruner.tests_stored_columns() && pruned.kept_row_groups > 0 {
            metadata = with_page_index(&self.file, metadata).await?;
        }
        pruned.rows_in_kept_pages = (0..metadata.num_row_groups())
            .flat_map(|group| pruner.rows_that_might_match(&metadata, group))
            .map(|rows| rows.end - rows.start)
            .fold(0, u64::saturating_add);
        Ok(pruned)
    }
}

fn compressed_bytes(group: &RowGroupMetaData) -> u64 {
    group
        .columns()
        .iter()
        .map(|chunk| chunk.compressed_size().max(0) as u64)
        .fold(0, u64::saturating_add)
}

fn has_page_index(group: &RowGroupMetaData) -> bool {
    group
        .columns()
        .iter()
        .any(|chunk| chunk.column_index_offset().is_some())
}
