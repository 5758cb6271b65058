//! Functions of maps, and the parts from which the planner builds the aggregates that make maps.

use std::cmp::Ordering;

use icesonde_core::Result;
use indexmap::IndexMap;

use super::definition::{Definition, define};
use crate::comparison::checked_order;
use crate::function::RowArguments;
use crate::problems::invalid;
use crate::value::{SqlValue, checked_map};

/// The functions that make or read a map.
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
    define(
        "$first_entries(array(row(K, V))) -> map(K, V)",
        first_entries,
    ),
    define("$union(array(map(K, V))) -> map(K, V)", union),
    define(
        "$grouped_entries(array(row(K, V))) -> map(K, array(V))",
        grouped_entries,
    ),
    define(
        "$values_by_key(array(row(K, V))) -> array(V)",
        values_by_key,
    ),
    define("array_histogram(array(T)) -> map(T, bigint)", histogram),
    define("cardinality(map(K, V)) -> bigint", |call| {
        Ok(call.value(0).entries().len().into())
    }),
    define("element_at(map(K, V), K) -> V", |call| {
        Ok(call.value(0).get(call.value(1)).into())
    }),
    define("$subscript(map(K, V), K) -> V", |call| {
        let missing = || {
            invalid("a map does not have that key")
                .with_remedy("Use element_at to get a null there.")
        };
        call.value(0)
            .get(call.value(1))
            .cloned()
            .ok_or_else(missing)
    }),
];

fn map(call: &RowArguments) -> Result<SqlValue> {
    if call.list(0).len() != call.list(1).len() {
        return Err(invalid("a map needs as many values as keys"));
    }
    let keys = call.list(0).iter().cloned();
    let values = call.list(1).iter().cloned();
    checked_map(keys.zip(values).collect())
}

/// Takes a row of two fields as a key and its value.
fn entry(row: &SqlValue) -> (SqlValue, SqlValue) {
    (row.list().first().into(), row.list().get(1).into())
}

fn from_entries(call: &RowArguments) -> Result<SqlValue> {
    checked_map(call.list(0).iter().map(entry).collect())
}

/// Makes a map of the entries, or a null if there are none.
fn map_or_null(entries: Vec<(SqlValue, SqlValue)>) -> SqlValue {
    if entries.is_empty() {
        SqlValue::Null
    } else {
        SqlValue::Map(entries)
    }
}

/// Keeps the first value of each key, and leaves out null keys.
fn first_entries(call: &RowArguments) -> Result<SqlValue> {
    let mut entries = IndexMap::new();
    for (key, value) in call.list(0).iter().map(entry) {
        if !key.is_null() {
            entries.entry(key).or_insert(value);
        }
    }
    Ok(map_or_null(entries.into_iter().collect()))
}

/// Merges maps, and keeps the first value of each key.
fn union(call: &RowArguments) -> Result<SqlValue> {
    let mut entries = IndexMap::new();
    for (key, value) in call.list(0).iter().flat_map(SqlValue::entries) {
        entries.entry(key.clone()).or_insert_with(|| value.clone());
    }
    Ok(map_or_null(entries.into_iter().collect()))
}

/// Maps each key that is not null to an array of all its values.
fn grouped_entries(call: &RowArguments) -> Result<SqlValue> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (key, value) in call.list(0).iter().map(entry) {
        if !key.is_null() {
            groups.entry(key).or_default().push(value);
        }
    }
    let entries = groups
        .into_iter()
        .map(|(key, values)| (key, SqlValue::List(values)));
    Ok(map_or_null(entries.collect()))
}

/// Gives the values in the order of their keys. It fails for a key that has no order.
fn values_by_key(call: &RowArguments) -> Result<SqlValue> {
    let mut entries = Vec::from_iter(call.list(0).iter().map(entry));
    for (key, _) in &entries {
        checked_order(key, key)?;
    }
    entries.sort_by(|(left, _), (right, _)| left.compare(right).unwrap_or(Ordering::Equal));
    Ok(entries.into_iter().map(|(_, value)| value).collect())
}

/// Counts how often each element that is not null occurs.
fn histogram(call: &RowArguments) -> Result<SqlValue> {
    let mut counts = IndexMap::<_, usize>::new();
    for element in call.list(0) {
        if !element.is_null() {
            *counts.entry(element).or_default() += 1;
        }
    }
    let entries = counts
        .into_iter()
        .map(|(element, count)| (element.clone(), count.into()));
    Ok(SqlValue::Map(entries.collect()))
}
