//! What the footer of a Parquet or ORC file gives a manifest entry.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::DataType;
use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_spec::datum::Datum;
use icesonde_spec::metrics::ColumnMetrics;
use icesonde_spec::predicate::{FieldStats, Predicate};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};
use icesonde_spec::value_kind::ValueKind;
use orc_rust::proto::r#type::Kind;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::orc::footer::{FRAMING, OrcFooter};
use super::orc::statistics::stripe_stats;
use super::parquet::pruning::RowGroupPruner;
use super::parquet::rows::read_footer;
use super::parquet::schema::{fields_of, iceberg_fields, reader_metadata, stored};
use super::{DataFile, FieldIds, FileEncoding, orc};
use crate::file_schema::FileField;
use crate::names::rename_repeats;
use crate::ranges::RangedFile;

pub struct FileMetrics {
    pub rows: u64,
    pub split_offsets: Vec<i64>,
    /// By field id. A column inside a list or a map has only its size.
    pub columns: BTreeMap<i32, ColumnMetrics<Datum>>,
}

/// One column in one row group or stripe.
struct PartMetrics {
    size: Option<u64>,
    nulls: Option<u64>,
    stats: FieldStats,
}

impl FileMetrics {
    pub async fn read(
        storage: Arc<dyn Storage>,
        file: &DataFile,
        ids: &FieldIds,
        schema: &Schema,
    ) -> Result<Self> {
        let read = async {
            match file.encoding {
                FileEncoding::Orc => {
                    Self::of_orc(&OrcColumns::read(storage, file).await?, ids, schema)
                }
                _ => Self::of_parquet(read_footer(storage, file).await?.1, ids, schema),
            }
        };
        read.await
            .map_err(|problem| problem.or_in_file(&file.location))
    }

    pub fn of_parquet(metadata: ParquetMetaData, ids: &FieldIds, schema: &Schema) -> Result<Self> {
        let footer = reader_metadata(metadata, &[])?;
        let leaf_by_id =
            FileField::leaf_by_id(&FileField::identify(stored(footer.schema().fields()), ids)?);
        let pruning = RowGroupPruner::of_fields(
            &Predicate::Unknown,
            leaf_by_id.keys().copied(),
            &leaf_by_id,
            footer.schema().fields(),
        );
        let groups = Vec::from_iter(
            footer
                .metadata()
                .row_groups()
                .iter()
                .filter(|group| group.num_rows() > 0),
        );
        let parts = |id: i32, kind: ValueKind| {
            let part = |group: &&RowGroupMetaData| {
                let chunk = group.columns().get(*leaf_by_id.get(&id)?)?;
                let stats = pruning.group_stats(group, id, kind);
                Some(PartMetrics {
                    size: chunk.compressed_size().try_into().ok(),
                    nulls: chunk
                        .statistics()
                        .and_then(|own| own.null_count_opt())
                        .filter(|_| stats.is_some()),
                    stats: stats.unwrap_or_default(),
                })
            };
            groups.iter().map(part).collect()
        };
        let start = |group: &&RowGroupMetaData| {
            let first = group.columns().first()?;
            Some(
                first
                    .dictionary_page_offset()
                    .unwrap_or(first.data_page_offset()),
            )
        };
        let rows = groups.iter().fold(0, |sum, group| {
            (group.num_rows() as u64).saturating_add(sum)
        });
        Ok(Self::of_parts(
            rows,
            groups.iter().filter_map(start).collect(),
            schema,
            parts,
        ))
    }

    fn of_orc(columns: &OrcColumns, ids: &FieldIds, schema: &Schema) -> Result<Self> {
        let footer = &columns.footer;
        let leaf_by_id = FileField::leaf_by_id(&FileField::identify(columns.stored.clone(), ids)?);
        let parts = |id: i32, kind: ValueKind| {
            let column = *columns.leaf_columns.get(*leaf_by_id.get(&id)?)?;
            let part = |stripe| {
                let own = stripe_stats(footer, stripe, column, kind).unwrap_or_default();
                PartMetrics {
                    size: None,
                    nulls: own.nulls,
                    stats: own.stats,
                }
            };
            Some((0..footer.stripes.len()).map(part).collect())
        };
        let offsets = footer
            .stripes
            .iter()
            .map(|stripe| stripe.offset() as i64)
            .collect();
        Ok(Self::of_parts(footer.rows(), offsets, schema, parts))
    }

    fn of_parts(
        rows: u64,
        split_offsets: Vec<i64>,
        schema: &Schema,
        parts: impl Fn(i32, ValueKind) -> Option<Vec<PartMetrics>>,
    ) -> Self {
        let column = |field: &NestedField| {
            let kind = field.field_type.value_kind();
            let parts = parts(field.id, kind).filter(|parts| !parts.is_empty())?;
            let sum = |of: fn(&PartMetrics) -> Option<u64>| {
                parts
                    .iter()
                    .try_fold(0_u64, |sum, part| sum.checked_add(of(part)?))
            };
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
            let ends = parts
                .iter()
                .filter(|part| !part.stats.has_no_ordinary())
                .map(|part| part.stats.bounds());
            let ends: Vec<_> = ends.flatten().collect::<Option<_>>().unwrap_or_default();
            // Java orders UUIDs by signed halves, and other writers by bytes.
            let bounds = ends
                .iter()
                .min()
                .zip(ends.iter().max())
                .filter(|(lower, upper)| kind != ValueKind::Uuid || lower == upper);
            let (lower_bound, upper_bound) = bounds
                .map(|(lower, upper)| ((*lower).clone(), (*upper).clone()))
                .unzip();
            let (value_count, null_value_count) = (Some(rows), sum(|part| part.nulls));
            Some((
                field.id,
                ColumnMetrics {
                    value_count,
                    null_value_count,
                    lower_bound,
                    upper_bound,
                    ..sized
                },
            ))
        };
        let columns = schema
            .flatten()
            .into_iter()
            .filter_map(|placed| column(placed.field))
            .collect();
        Self {
            rows,
            split_offsets: if split_offsets.is_sorted() {
                split_offsets
            } else {
                Vec::new()
            },
            columns,
        }
    }
}

struct OrcColumns {
    footer: OrcFooter,
    stored: Vec<FileField>,
    leaf_columns: Vec<usize>,
    fields: Vec<NestedField>,
}

impl OrcColumns {
    async fn read(storage: Arc<dyn Storage>, file: &DataFile) -> Result<Self> {
        let file = RangedFile::open(storage, &file.location, file.size, &FRAMING).await?;
        let footer = OrcFooter::read(&file).await?;
        let mut leaf_columns = Vec::new();
        let (root, DataType::Struct(fields)) =
            orc::rows::describe(&footer.types, 0, "", &mut leaf_columns)?
        else {
            return Err(Problem::new(Cause::Corrupt, "its rows are not structs"));
        };
        let mut fields = fields_of(&fields);
        name_timestamps(
            &mut fields,
            &mut leaf_columns
                .iter()
                .map(|column| footer.types[*column].kind()),
        );
        Ok(Self {
            footer,
            stored: root.children,
            leaf_columns,
            fields,
        })
    }
}

/// They are described as longs. `kinds` has one for each primitive.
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

/// The columns of a Parquet or ORC file that belongs to no table, and its number of rows. No two share a name.
pub async fn stored_fields(
    storage: Arc<dyn Storage>,
    file: &DataFile,
) -> Result<(Vec<NestedField>, u64)> {
    let (mut fields, rows) = described(storage, file).await?;
    rename_repeats(&mut fields);
    Ok((fields, rows))
}

/// As [`stored_fields`], with the names as they are stored.
pub(super) async fn described(
    storage: Arc<dyn Storage>,
    file: &DataFile,
) -> Result<(Vec<NestedField>, u64)> {
    let read = async {
        if matches!(file.encoding, FileEncoding::Orc) {
            let columns = OrcColumns::read(storage, file).await?;
            return Ok((columns.fields, columns.footer.rows()));
        }
        let metadata = read_footer(storage, file).await?.1;
        let rows = metadata.row_groups().iter().fold(0, |sum, group| {
            (group.num_rows().max(0) as u64).saturating_add(sum)
        });
        Ok((iceberg_fields(metadata)?, rows))
    };
    read.await
        .map_err(|problem: Problem| problem.or_in_file(&file.location))
}
