//! The ids and names of the fields of a manifest entry, as the spec gives them.

use crate::avro::FieldKey;

pub(crate) const DATA_FILE: FieldKey = FieldKey(2, "data_file");

pub(crate) const PARTITION: FieldKey = FieldKey(102, "partition");

/// The maps that pruning needs, each with the id of its key: three of counts, then two of bounds.
pub(crate) const PRUNING_MAPS: [(FieldKey, i32); 5] = [
    (FieldKey(109, "value_counts"), 119),
    (FieldKey(110, "null_value_counts"), 121),
    (FieldKey(137, "nan_value_counts"), 138),
    (FieldKey(125, "lower_bounds"), 126),
    (FieldKey(128, "upper_bounds"), 129),
];
