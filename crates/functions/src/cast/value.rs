//! Casts one value of any type, by taking nested values and JSON apart.

use icesonde_core::Result;

use super::scalar::cast_scalar;
use crate::json;
use crate::numbers::check_range;
use crate::types::SqlType;
use crate::value::{SqlValue, checked_map};

/// Converts a value between two types for which there is a cast.
pub(crate) fn cast(value: &SqlValue, from: &SqlType, to: &SqlType) -> Result<SqlValue> {
    let result = match (from, to) {
        _ if value.is_null() || from == to => value.clone(),
        (SqlType::Array(from), SqlType::Array(to)) => value
            .list()
            .iter()
            .map(|element| cast(element, from, to))
            .collect::<Result<_>>()?,
        (SqlType::Map(from_key, from_value), SqlType::Map(to_key, to_value)) => {
            let entry = |(key, value): &(SqlValue, SqlValue)| {
                Ok((
                    cast(key, from_key, to_key)?,
                    cast(value, from_value, to_value)?,
                ))
            };
            checked_map(value.entries().iter().map(entry).collect::<Result<_>>()?)?
        }
        (SqlType::Row(from), SqlType::Row(to)) => {
            let fields = value.list().iter().zip(from.iter().zip(to));
            fields
                .map(|(field, (from, to))| cast(field, &from.data_type, &to.data_type))
                .collect::<Result<_>>()?
        }
        (_, SqlType::Json) => json::from_value(value, from)?.into(),
        (SqlType::Json, _) => json::to_value(value.text(), to)?,
        _ => return cast_scalar(value, from, to),
    };
    check_range(&result, to)?;
    Ok(result)
}
