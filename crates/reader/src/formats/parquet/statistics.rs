//! What a Parquet file's statistics say, with no row read.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::{Result, Storage};
use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::schema::Schema;
use icesonde_spec::value_kind::ValueKind;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::file::metadata::{ParquetMetaDataBuilder, RowGroupMetaData};

use super::pruning::RowGroupPruner;
use super::rows::{read_footer, with_page_index};
use super::schema::{reader_metadata, stored};
use crate::file_schema::FileField;
use crate::formats::{DataFile, FieldIds};
use crate::ranges::RangedFile;

pub struct ParquetStatistics {
    file: RangedFile,
    footer: ArrowReaderMetadata,
    /// By field id. Empty where nothing says which column is which.
    leaf_by_id: HashMap<i32, usize>,
    stored: Vec<FileField>,
}

/// What a filter leaves of one file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct PrunedFile {
    pub row_groups: u64,
    pub kept_row_groups: u64,
    /// These two are of the kept row groups. The bytes are compressed, and of all columns.
    pub rows: u64,
    pub bytes: u64,
    pub rows_in_kept_pages: u64,
    /// Whether it has kept row groups, and no page index for them.
    pub lacks_page_index: bool,
}

impl ParquetStatistics {
    pub async fn read(storage: Arc<dyn Storage>, file: &DataFile, ids: &FieldIds) -> Result<Self> {
        let read = async {
            let (file, metadata) = read_footer(storage, file).await?;
            let footer = reader_metadata(metadata, &[])?;
            let stored =
                FileField::identify(stored(footer.schema().fields()), ids).unwrap_or_default();
            Result::Ok(Self {
                file,
                footer,
                leaf_by_id: FileField::leaf_by_id(&stored),
                stored,
            })
        };
        read.await
            .map_err(|problem| problem.or_in_file(&file.location))
    }

    /// A column whose values a rewrite under `schema` would lose.
    pub fn first_unmapped(&self, schema: &Schema) -> Option<String> {
        FileField::first_unmapped(&self.stored, schema)
    }

    pub fn file_size(&self) -> u64 {
        self.file.size
    }

    pub fn rows(&self) -> u64 {
        rows(self.groups())
    }

    fn groups(&self) -> impl Iterator<Item = &RowGroupMetaData> {
        self.footer
            .metadata()
            .row_groups()
            .iter()
            .filter(|group| group.num_rows() > 0)
    }

    /// For each field, the least and greatest value of each row group that states both.
    pub fn bounds(&self, fields: &[(i32, ValueKind)]) -> Vec<Vec<[Datum; 2]>> {
        let ids = fields.iter().map(|(id, _)| *id);
        let pruning = RowGroupPruner::of_fields(
            &Predicate::Unknown,
            ids,
            &self.leaf_by_id,
            self.footer.schema().fields(),
        );
        let of_field = |(id, kind): &(i32, ValueKind)| {
            let of_group = |group| match pruning.group_stats(group, *id, *kind)?.bounds() {
                [Some(lower), Some(upper)] => Some([lower.clone(), upper.clone()]),
                _ => None,
            };
            self.groups().filter_map(of_group).collect()
        };
        fields.iter().map(of_field).collect()
    }

    /// Reads the page index of the row groups that are kept.
    pub async fn prune(&self, predicate: &Predicate) -> Result<PrunedFile> {
        let pruning =
            RowGroupPruner::new(predicate, &self.leaf_by_id, self.footer.schema().fields());
        let kept: Vec<_> = self
            .groups()
            .filter(|group| pruning.keeps_row_group(group))
            .cloned()
            .collect();
        let mut pruned = PrunedFile {
            row_groups: self.groups().count() as u64,
            kept_row_groups: kept.len() as u64,
            rows: rows(kept.iter()),
            bytes: kept
                .iter()
                .fold(0, |sum, group| sum.saturating_add(group_bytes(group))),
            lacks_page_index: kept.iter().any(|group| {
                group
                    .columns()
                    .iter()
                    .all(|one| one.column_index_offset().is_none())
            }),
            ..PrunedFile::default()
        };
        let mut metadata =
            ParquetMetaDataBuilder::new(self.footer.metadata().file_metadata().clone())
                .set_row_groups(kept)
                .build();
        if pruning.has_columns() && pruned.kept_row_groups > 0 {
            metadata = with_page_index(&self.file, metadata).await?;
        }
        let stretches = (0..metadata.num_row_groups())
            .flat_map(|group| pruning.rows_that_might_match(&metadata, group));
        pruned.rows_in_kept_pages =
            stretches.fold(0, |sum, rows| sum.saturating_add(rows.end - rows.start));
        Ok(pruned)
    }
}

fn rows<'a>(groups: impl Iterator<Item = &'a RowGroupMetaData>) -> u64 {
    groups.fold(0, |sum, group| sum.saturating_add(group.num_rows() as u64))
}

fn group_bytes(group: &RowGroupMetaData) -> u64 {
    group.columns().iter().fold(0, |sum, chunk| {
        sum.saturating_add(chunk.compressed_size().max(0) as u64)
    })
}
