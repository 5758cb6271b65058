//! Functions of maps and rows.

use std::cmp::Ordering;

use icesonde_core::Result;
use indexmap::IndexMap;

use super::definition::{Definition, define};
use crate::comparison::known_order;
use crate::function::RowArguments;
use crate::problems::invalid;
use crate::value::{SqlValue, checked_map};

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
