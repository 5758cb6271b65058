//! The column metrics of a new file.

use std::collections::BTreeMap;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Float32Type, Float64Type};
use icesonde_reader::FileMetrics;
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::metrics::ColumnMetrics;
use icesonde_spec::metrics_config::{MetricsConfig, MetricsMode};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};
use icesonde_spec::value_kind::ValueKind;
use icesonde_spec::writing::{bound_bytes, truncated_bounds};

use super::properties::MAX_BOUND_BYTES;

/// What a footer does not say of a column, or not if it has no statistics.
#[derive(Default)]
pub(crate) struct ValueCounts {
    pub nulls: u64,
    pub nans: Option<u64>,
    /// The first two. Readers put uuids in different orders, so only a column of one uuid gets bounds.
    pub uuids: Vec<String>,
}

/// A struct's members are null wherever it is.
pub(crate) fn count(
    fields: &[NestedField],
    columns: &[ArrayRef],
    all: &mut BTreeMap<i32, ValueCounts>,
) {
    for (field, column) in fields.iter().zip(columns) {
        let nans = match &field.field_type {
            Type::Primitive(PrimitiveType::Float) => Some(
                column
                    .as_primitive::<Float32Type>()
                    .iter()
                    .flatten()
                    .filter(|one| one.is_nan())
                    .count(),
            ),
            Type::Primitive(PrimitiveType::Double) => Some(
                column
                    .as_primitive::<Float64Type>()
                    .iter()
                    .flatten()
                    .filter(|one| one.is_nan())
                    .count(),
            ),
            Type::Primitive(_) => None,
            Type::Struct(members) => {
                count(members, column.as_struct().columns(), all);
                continue;
            }
            _ => continue,
        };
        let counts = all.entry(field.id).or_default();
        let uuids = column
            .as_string_opt::<i32>()
            .filter(|_| field.field_type.value_kind() == ValueKind::Uuid);
        for uuid in uuids.into_iter().flatten().flatten() {
            if counts.uuids.len() < 2 && counts.uuids.first().is_none_or(|first| first != uuid) {
                counts.uuids.push(uuid.to_owned());
            }
        }
        counts.nulls += column.null_count() as u64;
        counts.nans = nans.map(|nans| counts.nans.unwrap_or(0) + nans as u64);
    }
}

/// Metrics are cut, or left out, as `config` says.
pub(crate) fn details(
    config: &MetricsConfig,
    schema: &Schema,
    measured: FileMetrics,
) -> ManifestEntry {
    let FileMetrics {
        mut columns,
        split_offsets,
        ..
    } = measured;
    let column = |field: &NestedField| {
        let (Type::Primitive(primitive), Some(own)) =
            (&field.field_type, columns.remove(&field.id))
        else {
            return None;
        };
        let bounds = || {
            Some([
                bound_bytes(primitive, own.lower_bound.as_ref()?)?,
                bound_bytes(primitive, own.upper_bound.as_ref()?)?,
            ])
        };
        let length = match config.mode(field.id) {
            MetricsMode::None => return None,
            MetricsMode::Counts => None,
            MetricsMode::Truncate(length) => Some(length),
            MetricsMode::Full => Some(MAX_BOUND_BYTES),
        };
        let [lower_bound, upper_bound] = bounds()
            .zip(length)
            .map(|(bounds, length)| truncated_bounds(primitive, bounds, length))
            .unwrap_or_default();
        let ColumnMetrics {
            column_size,
            value_count,
            null_value_count,
            nan_value_count,
            ..
        } = own;
        Some((
            field.id,
            ColumnMetrics {
                column_size,
                value_count,
                null_value_count,
                nan_value_count,
                lower_bound,
                upper_bound,
            },
        ))
    };
    let metrics = schema
        .flatten()
        .into_iter()
        .map(|placed| placed.field)
        .filter_map(column)
        .collect();
    ManifestEntry {
        metrics,
        split_offsets,
        ..ManifestEntry::default()
    }
}
