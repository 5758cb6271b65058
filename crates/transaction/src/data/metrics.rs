//! Gathers the column metrics that a new file's manifest entry records.

use std::collections::BTreeMap;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Float32Type, Float64Type};
use icesonde_reader::FileMetrics;
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::metrics::ColumnMetrics;
use icesonde_spec::metrics_config::{MetricsConfig, MetricsMode};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};
use icesonde_spec::value_kind::ValueKind;
use icesonde_spec::writing::{bound_bytes, truncated_bounds};

use super::properties::MAX_BOUND_BYTES;

/// What a footer does not say of a column, or not if it has no statistics.
#[derive(Default)]
pub(super) struct ValueCounts {
    nulls: u64,
    /// It is `None` unless the column is a float or a double.
    nans: Option<u64>,
    /// The first two distinct UUIDs. Readers put UUIDs in different orders, so only a column with
    /// just one gets bounds.
    uuids: Vec<String>,
}

/// Adds a batch's values to the counts, by field id. Lists and maps are left out.
///
/// A struct's members must be null wherever the struct is.
pub(super) fn count_values(
    fields: &[NestedField],
    columns: &[ArrayRef],
    counts_by_id: &mut BTreeMap<i32, ValueCounts>,
) {
    for (field, column) in fields.iter().zip(columns) {
        match &field.field_type {
            Type::Primitive(primitive) => {
                let counts = counts_by_id.entry(field.id).or_default();
                counts.add(primitive, column);
            }
            Type::Struct(members) => {
                count_values(members, column.as_struct().columns(), counts_by_id);
            }
            Type::List(_) | Type::Map(_) => {}
        }
    }
}

impl ValueCounts {
    fn add(&mut self, primitive: &PrimitiveType, column: &ArrayRef) {
        self.nulls += column.null_count() as u64;
        self.nans = count_nans(primitive, column).map(|nans| self.nans.unwrap_or(0) + nans as u64);

        if primitive.value_kind() == ValueKind::Uuid
            && let Some(uuids) = column.as_string_opt::<i32>()
        {
            for uuid in uuids.iter().flatten() {
                if self.uuids.len() < 2 && self.uuids.first().is_none_or(|first| first != uuid) {
                    self.uuids.push(uuid.to_owned());
                }
            }
        }
    }
}

fn count_nans(primitive: &PrimitiveType, column: &ArrayRef) -> Option<usize> {
    match primitive {
        PrimitiveType::Float => {
            let values = column.as_primitive::<Float32Type>().iter().flatten();
            Some(values.filter(|value| value.is_nan()).count())
        }
        PrimitiveType::Double => {
            let values = column.as_primitive::<Float64Type>().iter().flatten();
            Some(values.filter(|value| value.is_nan()).count())
        }
        _ => None,
    }
}

/// Completes the metrics of a file's footer with what was counted as its rows were written.
pub(super) fn add_value_counts(
    metrics: &mut FileMetrics,
    counts_by_id: &BTreeMap<i32, ValueCounts>,
) {
    for (id, counts) in counts_by_id {
        let Some(column) = metrics.columns.get_mut(id) else {
            continue;
        };
        column.null_value_count = Some(counts.nulls);
        column.nan_value_count = counts.nans;
        if let [only_uuid] = &counts.uuids[..] {
            column.lower_bound = ValueKind::Uuid.parse(only_uuid);
            column.upper_bound.clone_from(&column.lower_bound);
        }
    }
}

/// A manifest entry's metrics and split offsets. Metrics are cut, or left out, as `config` says.
pub(crate) fn entry_details(
    config: &MetricsConfig,
    schema: &Schema,
    mut file_metrics: FileMetrics,
) -> ManifestEntry {
    let mut details = ManifestEntry {
        split_offsets: file_metrics.split_offsets,
        ..ManifestEntry::default()
    };
    for column in schema.flatten() {
        let id = column.field.id;
        if let Type::Primitive(primitive) = &column.field.field_type
            && let Some(measured) = file_metrics.columns.remove(&id)
            && let Some(recorded) = recorded_metrics(primitive, measured, config.mode(id))
        {
            details.metrics.insert(id, recorded);
        }
    }
    details
}

/// As much of a column's metrics as its mode keeps, or `None` if that is nothing.
fn recorded_metrics(
    primitive: &PrimitiveType,
    measured: ColumnMetrics<Datum>,
    mode: MetricsMode,
) -> Option<ColumnMetrics> {
    let bound_length = match mode {
        MetricsMode::None => return None,
        MetricsMode::Counts => None,
        MetricsMode::Truncate(length) => Some(length),
        MetricsMode::Full => Some(MAX_BOUND_BYTES),
    };
    let serialized = |bound: Option<Datum>| bound_bytes(primitive, &bound?);
    let lower = serialized(measured.lower_bound);
    let upper = serialized(measured.upper_bound);
    let [lower_bound, upper_bound] = match (lower, upper, bound_length) {
        (Some(lower), Some(upper), Some(length)) => {
            truncated_bounds(primitive, [lower, upper], length)
        }
        _ => [None, None],
    };

    Some(ColumnMetrics {
        column_size: measured.column_size,
        value_count: measured.value_count,
        null_value_count: measured.null_value_count,
        nan_value_count: measured.nan_value_count,
        lower_bound,
        upper_bound,
    })
}
