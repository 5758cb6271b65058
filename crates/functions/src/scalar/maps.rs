//! Functions of maps and rows.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Datum, make_array};
use arrow::buffer::NullBuffer;
use icesonde_core::Result;
use indexmap::IndexMap;

use super::{Definition, define};
use crate::comparison::known_order;
use crate::function::{Function, RowArguments};
use crate::invalid;
use crate::types::SqlType;
use crate::value::SqlValue;

pub(super) const ALL: &[Definition] = &[
    define("map() -> map(K, V)", |_| Ok(SqlValue::Map(Vec::new()))),
    define("map(array(K), array(V)) -> map(K, V)", map),
    define(
        "map_from_entries(array(row(K, V))) -> map(K, V)",
        from_entries,
    ),
    define("map_entries(map(K, V)) -> array(row(K, V))", |call| {
        Ok(call
            .value(0)
            .entries()
            .iter()
            .map(|(key, value)| SqlValue::from_iter([key, value]))
            .collect())
    }),
    define("map_keys(map(K, V)) -> array(K)", |call| {
        Ok(call.value(0).entries().iter().map(|(key, _)| key).collect())
    }),
    define("map_values(map(K, V)) -> array(V)", |call| {
        Ok(call
            .value(0)
            .entries()
            .iter()
            .map(|(_, value)| value)
            .collect())
    }),
    define("map_concat(map(K, V), ...) -> map(K, V)", |call| {
        let entries: IndexMap<_, _> = call
            .values
            .iter()
            .flat_map(|map| map.entries())
            .cloned()
            .collect();
        Ok(SqlValue::Map(entries.into_iter().collect()))
    }),
    define("$first_entries(array(row(K, V))) -> map(K, V)", |call| {
        let mut entries = IndexMap::new();
        for (key, value) in call
            .list(0)
            .iter()
            .map(entry)
            .filter(|(key, _)| !key.is_null())
        {
            entries.entry(key).or_insert(value);
        }
        Ok((!entries.is_empty())
            .then(|| SqlValue::Map(entries.into_iter().collect()))
            .into())
    }),
    define("$union(array(map(K, V))) -> map(K, V)", |call| {
        let mut entries = IndexMap::new();
        for (key, value) in call.list(0).iter().flat_map(SqlValue::entries) {
            entries.entry(key.clone()).or_insert_with(|| value.clone());
        }
        Ok((!entries.is_empty())
            .then(|| SqlValue::Map(entries.into_iter().collect()))
            .into())
    }),
    define(
        "$grouped_entries(array(row(K, V))) -> map(K, array(V))",
        |call| {
            let mut groups = IndexMap::<_, Vec<_>>::new();
            for (key, value) in call
                .list(0)
                .iter()
                .map(entry)
                .filter(|(key, _)| !key.is_null())
            {
                groups.entry(key).or_default().push(value);
            }
            let entries = Vec::from_iter(
                groups
                    .into_iter()
                    .map(|(key, values)| (key, SqlValue::List(values))),
            );
            Ok((!entries.is_empty())
                .then_some(SqlValue::Map(entries))
                .into())
        },
    ),
    define("$values_by_key(array(row(K, V))) -> array(V)", |call| {
        let mut entries = Vec::from_iter(call.list(0).iter().map(entry));
        entries
            .iter()
            .try_for_each(|(key, _)| known_order(key, key).map(drop))?;
        entries.sort_by(|(one, _), (other, _)| one.order(other).unwrap_or(Ordering::Equal));
        Ok(entries.into_iter().map(|(_, value)| value).collect())
    }),
    define("array_histogram(array(T)) -> map(T, bigint)", |call| {
        let mut counts = IndexMap::<_, usize>::new();
        call.list(0)
            .iter()
            .filter(|element| !element.is_null())
            .for_each(|element| *counts.entry(element).or_default() += 1);
        Ok(SqlValue::Map(
            counts
                .into_iter()
                .map(|(element, count)| (element.clone(), count.into()))
                .collect(),
        ))
    }),
    define("cardinality(map(K, V)) -> bigint", |call| {
        Ok(call.value(0).entries().len().into())
    }),
    define("element_at(map(K, V), K) -> V", |call| {
        Ok(call.value(0).get(call.value(1)).into())
    }),
    define("$subscript(map(K, V), K) -> V", |call| {
        let missing = || {
            invalid("a map does not have that key").remedy("Use element_at to get a null there.")
        };
        call.value(0)
            .get(call.value(1))
            .cloned()
            .ok_or_else(missing)
    }),
];

/// A map, if no key is null or comes twice.
pub(crate) fn checked_map(entries: Vec<(SqlValue, SqlValue)>) -> Result<SqlValue> {
    let mut keys = HashSet::new();
    if entries
        .iter()
        .all(|(key, _)| key.equals(key).is_some() && keys.insert(key))
    {
        return Ok(SqlValue::Map(entries));
    }
    Err(invalid("a map's key cannot be null or come twice"))
}

fn map(call: &RowArguments) -> Result<SqlValue> {
    if call.list(0).len() != call.list(1).len() {
        return Err(invalid("a map needs as many values as keys"));
    }
    checked_map(
        call.list(0)
            .iter()
            .cloned()
            .zip(call.list(1).iter().cloned())
            .collect(),
    )
}

fn entry(row: &SqlValue) -> (SqlValue, SqlValue) {
    (row.list().first().into(), row.list().get(1).into())
}

fn from_entries(call: &RowArguments) -> Result<SqlValue> {
    checked_map(call.list(0).iter().map(entry).collect())
}

impl Function {
    /// The name of every [`Self::field`].
    pub const FIELD: &str = "field";

    /// Makes a row of this type from its fields.
    pub fn row(result: SqlType) -> Self {
        let fields = if let SqlType::Row(fields) = &result {
            &fields[..]
        } else {
            &[]
        };
        let parameters = fields.iter().map(|field| field.data_type.clone()).collect();
        let function = Self::new("ROW", parameters, result, |call| {
            Ok(call.values.iter().copied().collect())
        });
        Self {
            takes_nulls: true,
            can_fail: false,
            ..function
        }
    }

    /// Takes a field of a row. Its second argument is the field's place, from 0, and is a constant.
    pub fn field(row: SqlType, result: SqlType) -> Self {
        let body = |call: &RowArguments| Ok(call.list(0).get(call.integer(1) as usize).into());
        Self {
            kernel: Some(field_array),
            can_fail: false,
            ..Self::new(Self::FIELD, vec![row, SqlType::Integer], result, body)
        }
    }
}

/// Under a null row, Arrow may keep any value.
fn field_array(_: &Function, arguments: &[&dyn Datum]) -> Option<ArrayRef> {
    let [rows, place] = *arguments else {
        return None;
    };
    let rows = rows.get().0.as_struct_opt()?;
    let place = *place
        .get()
        .0
        .as_primitive_opt::<arrow::datatypes::Int32Type>()?
        .values()
        .first()?;
    let field = rows.columns().get(place as usize)?;
    if rows.null_count() == 0 {
        return Some(Arc::clone(field));
    }
    let nulls = NullBuffer::union(rows.nulls(), field.nulls());
    field
        .to_data()
        .into_builder()
        .nulls(nulls)
        .build()
        .ok()
        .map(make_array)
}
