//! Which casts there are, and the [`Function`] that makes each.

use arrow::array::{ArrayRef, Datum};
use arrow::compute::{CastOptions, cast_with_options};
use icesonde_core::{Cause, Problem, Result};

use super::value::cast;
use crate::function::{Argument, Function, RowArguments};
use crate::temporal::SqlTimeZone;
use crate::types::SqlType;
use crate::{json, temporal};

/// The remedy where a number is needed, and an interval is given.
pub const INTERVAL_AS_NUMBER_REMEDY: &str =
    "For its length, write to_milliseconds(CAST(x AS interval day to second)).";

impl Function {
    /// The name of every cast.
    pub const CAST: &str = "CAST";

    /// Gives the cast that a query asks for. As in Trino, a time that has a zone keeps it.
    pub fn explicit_cast(from: &Argument, to: &SqlType) -> Result<Self> {
        let zone = match (&from.data_type, &from.constant) {
            (SqlType::Varchar, Some(text)) => temporal::zone_or_utc(text.text()),
            (SqlType::TimestampTz(_, zone), _) => *zone,
            (other, _)
                if other.contains(&|part| {
                    *part == SqlType::Varchar || part.zone() != SqlTimeZone::UTC
                }) =>
            {
                SqlTimeZone::Mixed
            }
            _ => SqlTimeZone::UTC,
        };
        let in_zone = |leaf: &SqlType| match leaf {
            SqlType::TimestampTz(digits, _) => SqlType::TimestampTz(*digits, zone),
            other => other.clone(),
        };
        Self::cast(&from.data_type, &to.map_leaves(&in_zone))
    }

    /// Gives the cast to exactly `to`, and fails if there is none. Its result may have lengths,
    /// which [`SqlType::unbounded`] takes away.
    pub fn cast(from: &SqlType, to: &SqlType) -> Result<Self> {
        if !can_cast(from, to) {
            let remedy = match (from, to) {
                (SqlType::Varbinary, SqlType::Varchar) => "Use from_utf8, to_hex or to_base64.",
                (_, SqlType::Json) => {
                    "JSON has no bytes, uuids or zoned times. Cast those parts to varchar first."
                }
                _ if from.is_nested() => "For its text, write json_format(CAST(x AS JSON)).",
                _ if from.is_numeric() && to.is_datetime() => "Use from_unixtime, or date_add.",
                _ if from.is_datetime() && to.is_numeric() => "Use to_unixtime, or date_diff.",
                _ if from.is_interval() && to.is_numeric() => INTERVAL_AS_NUMBER_REMEDY,
                _ => "Cast it to varchar first, or use a function that converts it.",
            };
            return Err(
                Problem::new(Cause::BadInput, format!("{from} cannot be cast to {to}"))
                    .with_remedy(remedy),
            );
        }
        let body =
            |call: &RowArguments| cast(call.value(0), call.type_of(0), &call.function.result);
        let function = Self::new(Self::CAST, vec![from.clone()], to.clone(), body);
        Ok(Self {
            kernel: Some(cast_array),
            can_fail: *from == SqlType::Varchar || !from.coerces_to(to),
            ..function
        })
    }

    /// Turns a cast into the `TRY_CAST` that goes with it.
    pub fn into_try_cast(self) -> Self {
        Self {
            name: "TRY_CAST",
            is_lenient: true,
            ..self
        }
    }
}

impl SqlType {
    /// Gives the type of a value that has been cast to this one, in which no varchar has a length.
    pub fn without_lengths(&self) -> Self {
        self.map_leaves(&|leaf| {
            if let Self::BoundedVarchar(_) = leaf {
                Self::Varchar
            } else {
                leaf.clone()
            }
        })
    }
}

/// Casts a whole array with Arrow, which casts as Trino does wherever no digit is dropped.
fn cast_array(function: &Function, arguments: &[&dyn Datum]) -> Option<ArrayRef> {
    let from = function.parameters.first()?;
    let to = &function.result;
    let arrow_casts_alike = match (from, to) {
        _ if from == to => true,
        (SqlType::Integer | SqlType::Bigint | SqlType::Real, SqlType::Double)
        | (SqlType::Uuid, SqlType::Varchar) => true,
        _ if from.is_numeric() => {
            from.precision_and_scale()
                .and(to.precision_and_scale())
                .is_some()
                && from.scale() <= to.scale()
        }
        (SqlType::Timestamp(_) | SqlType::TimestampTz(..), SqlType::TimestampTz(..))
        | (SqlType::Timestamp(_), SqlType::Timestamp(_)) => from.scale() <= to.scale(),
        _ => false,
    };
    if !arrow_casts_alike {
        return None;
    }

    let options = CastOptions {
        safe: false,
        ..CastOptions::default()
    };
    cast_with_options(arguments.first()?.get().0, &to.to_arrow(), &options).ok()
}

fn can_cast(from: &SqlType, to: &SqlType) -> bool {
    let is_number = |data_type: &SqlType| data_type.is_numeric() || *data_type == SqlType::Boolean;
    match (from, to) {
        (SqlType::Unknown, _) => true,
        _ if from == to => true,
        (SqlType::Array(from), SqlType::Array(to)) => can_cast(from, to),
        (SqlType::Map(from_key, from_value), SqlType::Map(key, value)) => {
            can_cast(from_key, key) && can_cast(from_value, value)
        }
        (SqlType::Row(from), SqlType::Row(to)) => {
            from.len() == to.len()
                && from
                    .iter()
                    .zip(to)
                    .all(|(from, to)| can_cast(&from.data_type, &to.data_type))
        }
        (_, SqlType::Json) => json::is_representable(from),
        (SqlType::Json, _) => json::is_representable(to) && !to.contains(&SqlType::is_datetime),
        (SqlType::Varchar, SqlType::StoredInterval)
        | (SqlType::StoredInterval, SqlType::IntervalDayToSecond) => true,
        (_, SqlType::StoredInterval) => from.is_interval(),
        (SqlType::Varchar, _) => !to.is_nested() && !to.is_interval(),
        (_, SqlType::Varchar | SqlType::BoundedVarchar(_)) => {
            !from.is_nested() && *from != SqlType::Varbinary
        }
        (SqlType::Uuid, SqlType::Varbinary) | (SqlType::Varbinary, SqlType::Uuid) => true,
        (SqlType::Time(_) | SqlType::Timestamp(_) | SqlType::TimestampTz(..), SqlType::Time(_)) => {
            true
        }
        _ => (is_number(from) && is_number(to)) || (from.is_datetime() && to.is_datetime()),
    }
}
