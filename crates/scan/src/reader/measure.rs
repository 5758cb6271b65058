//! What the footer of a Parquet or ORC file gives a manifest entry.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::DataType;
use icesonde_format::datum::Datum;
use icesonde_format::metrics::ColumnMetrics;
use icesonde_format::predicate::{Predicate, Stats};
use icesonde_format::schema::{NestedField, PrimitiveType, Schema, Type};
use icesonde_format::value_kind::ValueKind;
use icesonde_storage::{Cause, Problem, Result, Storage};
use orc_rust::proto::r#type::Kind;
use orc_rust::reader::metadata::FileMetadata;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::parquet::read_footer;
use super::parquet_pruning::Pruning;
use super::parquet_schema::{fields_of, named_fields, reader_metadata, stored};
use super::{DataFile, Encoding, FieldIds, orc, orc_footer};
use crate::ranges::RangedFile;
use crate::stored::Stored;

pub struct Measured {
    pub rows: u64,
    pub split_offsets: Vec<i64>,
    /// By field id. A column inside a list or a map has only its size.
    pub columns: BTreeMap<i32, ColumnMetrics<Datum>>,
}

/// One column in one row group or stripe.
struct Part {
    size: Option<u64>,
    nulls: Option<u64>,
    stats: Stats,
}

impl Measured {
    pub async fn read(storage: Arc<dyn Storage>, file: &DataFile, ids: &FieldIds, schema: &Schema) -> Result<Self> {
        let read = async {
            match file.encoding {
                Encoding::Orc => Self::of_orc(&OrcFooter::read(storage, file).await?, ids, schema),
                _ => Self::of_parquet(read_footer(storage, file).await?.1, ids, schema),
            }
        };
        read.await.map_err(|problem| problem.or_in_file(&file.location))
    }

    pub fn of_parquet(metadata: ParquetMetaData, ids: &FieldIds, schema: &Schema) -> Result<Self> {
        let footer = reader_metadata(metadata, &[])?;
        let leaf_of = Stored::leaf_of(&Stored::identify(stored(footer.schema().fields()), ids)?);
        let pruning =
            Pruning::of_fields(&Predicate::Unknown, leaf_of.keys().copied(), &leaf_of, footer.schema().fields());
        let groups = Vec::from_iter(footer.metadata().row_groups().iter().filter(|group| group.num_rows() > 0));
        let parts = |id: i32, kind: ValueKind| {
            let part = |group: &&RowGroupMetaData| {
                let chunk = group.columns().get(*leaf_of.get(&id)?)?;
                Some(Part {
                    size: chunk.compressed_size().try_into().ok(),
                    nulls: chunk.statistics().and_then(|own| own.null_count_opt()),
                    stats: pruning.group_stats(group, id, kind).unwrap_or_default(),
                })
            };
            groups.iter().map(part).collect()
        };
        let start = |group: &&RowGroupMetaData| {
            let first = group.columns().first()?;
            Some(
                first
                    .dictionary_page_offset()
                    .filter(|offset| *offset > 0)
                    .unwrap_or(i64::MAX)
                    .min(first.data_page_offset()),
            )
        };
        let rows = groups.iter().fold(0, |sum, group| (group.num_rows() as u64).saturating_add(sum));
        Ok(Self::of_parts(rows, groups.iter().filter_map(start).collect(), schema, parts))
    }

    fn of_orc(footer: &OrcFooter, ids: &FieldIds, schema: &Schema) -> Result<Self> {
        let (leaf_of, stripes) =
            (Stored::leaf_of(&Stored::identify(footer.stored.clone(), ids)?), footer.metadata.stripe_metadatas());
        let parts = |id: i32, kind: ValueKind| {
            let column = *footer.leaf_columns.get(*leaf_of.get(&id)?)?;
            let part = |stripe| Part {
                size: None,
                nulls: orc::null_count(stripe, column),
                stats: orc::stripe_stats(stripe, column, kind).unwrap_or_default(),
            };
            Some(stripes.iter().map(part).collect())
        };
        Ok(Self::of_parts(footer.rows(), stripes.iter().map(|stripe| stripe.offset() as i64).collect(), schema, parts))
    }

    fn of_parts(
        rows: u64,
        split_offsets: Vec<i64>,
        schema: &Schema,
        parts: impl Fn(i32, ValueKind) -> Option<Vec<Part>>,
    ) -> Self {
        let column = |field: &NestedField| {
            let kind = field.field_type.value_kind();
            let parts = parts(field.id, kind).filter(|parts| !parts.is_empty())?;
            let sum =
                |of: fn(&Part) -> Option<u64>| parts.iter().try_fold(0_u64, |sum, part| sum.checked_add(of(part)?));
            let sized = ColumnMetrics {
                column_size: sum(|part| part.size),
                value_count: None,
                null_value_count: None,
                nan_value_count: None,
                lower_bound: None,
                upper_bound: None,
            };
            if schema.path_to(field.id).is_none() {
                return Some((field.id, sized));
            }
            let ends = parts.iter().filter(|part| !part.stats.has_no_ordinary()).map(|part| part.stats.bounds());
            let ends: Vec<_> = ends.flatten().collect::<Option<_>>().unwrap_or_default();
            // Java orders UUIDs by signed halves, and other writers by bytes.
            let bounds = ends
                .iter()
                .min()
                .zip(ends.iter().max())
                .filter(|(lower, upper)| kind != ValueKind::Uuid || lower == upper);
            let (lower_bound, upper_bound) = bounds.map(|(lower, upper)| ((*lower).clone(), (*upper).clone())).unzip();
            let (value_count, null_value_count) = (Some(rows), sum(|part| part.nulls));
            Some((field.id, ColumnMetrics { value_count, null_value_count, lower_bound, upper_bound, ..sized }))
        };
        let columns = schema.flatten().into_iter().filter_map(|placed| column(placed.field)).collect();
        Self { rows, split_offsets: if split_offsets.is_sorted() { split_offsets } else { Vec::new() }, columns }
    }
}

struct OrcFooter {
    metadata: FileMetadata,
    stored: Vec<Stored>,
    leaf_columns: Vec<usize>,
    fields: Vec<NestedField>,
}

impl OrcFooter {
    async fn read(storage: Arc<dyn Storage>, file: &DataFile) -> Result<Self> {
        let file = RangedFile::open(storage, &file.location, file.size, &orc::FRAMING).await?;
        let ((metadata, footer), mut leaf_columns) = (orc_footer::read(&file).await?, Vec::new());
        let (root, DataType::Struct(fields)) = orc::describe(&footer.types, 0, "", &mut leaf_columns)? else {
            return Err(Problem::new(Cause::Corrupt, "its rows are not structs"));
        };
        let mut fields = fields_of(&fields);
        name_timestamps(&mut fields, &mut leaf_columns.iter().map(|column| footer.types[*column].kind()));
        Ok(Self { metadata, stored: root.children, leaf_columns, fields })
    }

    fn rows(&self) -> u64 {
        self.metadata.stripe_metadatas().iter().fold(0, |sum, stripe| stripe.number_of_rows().saturating_add(sum))
    }
}

/// They are read as decimals. `kinds` has one for each primitive.
fn name_timestamps(fields: &mut [NestedField], kinds: &mut dyn Iterator<Item = Kind>) {
    for field in fields {
        match &mut field.field_type {
            Type::Primitive(primitive) => match kinds.next() {
                Some(Kind::Timestamp) => *primitive = PrimitiveType::Timestamp,
                Some(Kind::TimestampInstant) => *primitive = PrimitiveType::Timestamptz,
                _ => {}
            },
            nested => name_timestamps(nested.children_mut(), kinds),
        }
    }
}

/// The columns of a Parquet or ORC file that belongs to no table, and its number of rows.
pub async fn stored_fields(storage: Arc<dyn Storage>, file: &DataFile) -> Result<(Vec<NestedField>, u64)> {
    let read = async {
        if matches!(file.encoding, Encoding::Orc) {
            let footer = OrcFooter::read(storage, file).await?;
            return Ok((footer.fields.clone(), footer.rows()));
        }
        let metadata = read_footer(storage, file).await?.1;
        let rows =
            metadata.row_groups().iter().fold(0, |sum, group| (group.num_rows().max(0) as u64).saturating_add(sum));
        Ok((named_fields(metadata)?, rows))
    };
    read.await.map_err(|problem: Problem| problem.or_in_file(&file.location))
}
