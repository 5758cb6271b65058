//! `CAST` and `TRY_CAST`.

use arrow::array::{ArrayRef, Datum};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::i256;
use icesonde_core::{Cause, Problem, Result};

use crate::function::{Argument, Function, RowArguments};
use crate::numbers::{check_range, out_of_range, parse_float, scientific_text};
use crate::temporal::{SqlTimeZone, stored_interval};
use crate::types::SqlType;
use crate::value::SqlValue;
use crate::{decimal, invalid, json, quoted, scalar, temporal, unsupported};

/// The remedy where a number is needed, and an interval is given.
pub const INTERVAL_AS_NUMBER: &str =
    "For its length, write to_milliseconds(CAST(x AS interval day to second)).";

impl Function {
    /// The name of every cast.
    pub const CAST: &str = "CAST";

    /// The cast that a query asks for. As in Trino, a time that has a zone keeps it.
    pub fn explicit_cast(from: &Argument, to: &SqlType) -> Result<Self> {
        let zone = match (&from.data_type, &from.constant) {
            (SqlType::Varchar, Some(text)) => temporal::zone_in(text.text()),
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

    /// The cast to exactly `to`. Its result may have lengths, which [`SqlType::unbounded`] takes away.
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
                _ if from.is_interval() && to.is_numeric() => INTERVAL_AS_NUMBER,
                _ => "Cast it to varchar first, or use a function that converts it.",
            };
            return Err(
                Problem::new(Cause::BadInput, format!("{from} cannot be cast to {to}"))
                    .remedy(remedy),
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

    /// The `TRY_CAST` that goes with a cast.
    pub fn or_null(self) -> Self {
        Self {
            name: "TRY_CAST",
            is_lenient: true,
            ..self
        }
    }
}

impl SqlType {
    /// The type of a value that has been cast to this one.
    pub fn unbounded(&self) -> Self {
        self.map_leaves(&|leaf| {
            if let Self::BoundedVarchar(_) = leaf {
                Self::Varchar
            } else {
                leaf.clone()
            }
        })
    }
}

/// Arrow casts as Trino does wherever no digit is dropped.
fn cast_array(function: &Function, arguments: &[&dyn Datum]) -> Option<ArrayRef> {
    let from = function.parameters.first()?;
    let to = &function.result;
    let is_same = match (from, to) {
        _ if from == to => true,
        (SqlType::Integer | SqlType::Bigint | SqlType::Real, SqlType::Double)
        | (SqlType::Uuid, SqlType::Varchar) => true,
        _ if from.is_numeric() => {
            from.decimal_shape().and(to.decimal_shape()).is_some() && from.scale() <= to.scale()
        }
        (SqlType::Timestamp(_) | SqlType::TimestampTz(..), SqlType::TimestampTz(..))
        | (SqlType::Timestamp(_), SqlType::Timestamp(_)) => from.scale() <= to.scale(),
        _ => false,
    };
    let options = CastOptions {
        safe: false,
        ..CastOptions::default()
    };
    is_same.then(|| cast_with_options(arguments.first()?.get().0, &to.to_arrow(), &options).ok())?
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
        (_, SqlType::Json) => json::can_hold(from),
        (SqlType::Json, _) => json::can_hold(to) && !to.contains(&SqlType::is_datetime),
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
            scalar::checked_map(value.entries().iter().map(entry).collect::<Result<_>>()?)?
        }
        (SqlType::Row(from), SqlType::Row(to)) => {
            let fields = value.list().iter().zip(from.iter().zip(to));
            fields
                .map(|(field, (from, to))| cast(field, &from.data_type, &to.data_type))
                .collect::<Result<_>>()?
        }
        (_, SqlType::Json) => json::from_value(value, from)?.into(),
        (SqlType::Json, _) => json::to_value(value.text(), to)?,
        (SqlType::Varchar, _) => from_text(value.text(), to)?,
        (_, SqlType::Varchar) => to_text(value, from)?.into(),
        (_, SqlType::BoundedVarchar(length)) => {
            let text = to_text(value, from)?;
            if text.len() > *length as usize {
                return Err(invalid(format!("{} is too long for {to}", quoted(&text))));
            }
            text.into()
        }
        (SqlType::StoredInterval, _) => stored_interval::milliseconds(value.text())?.into(),
        (_, SqlType::StoredInterval) => stored_interval::from_count(value.integer(), from).into(),
        (SqlType::Uuid, _) => hex::decode(value.text().replace('-', "")).ok().into(),
        (_, SqlType::Uuid) => uuid::Uuid::from_slice(value.bytes())
            .map_err(|_| invalid("a uuid has 16 bytes"))?
            .to_string()
            .into(),
        (SqlType::Boolean, _) => cast(&i128::from(value.is_true()).into(), &SqlType::Integer, to)?,
        _ if from.is_floating() => from_float(value.double(), from, to)?,
        _ if from.is_numeric() => from_exact(value.unscaled(), from.scale(), to)?,
        _ => temporal::convert(value.integer(), from, to)?.into(),
    };
    check_range(&result, to)?;
    Ok(result)
}

fn from_exact(unscaled: i256, scale: u8, to: &SqlType) -> Result<SqlValue> {
    let rescaled = || decimal::rescale(unscaled, i32::from(to.scale()) - i32::from(scale));
    let value = match to {
        SqlType::Boolean => Some((unscaled != i256::ZERO).into()),
        SqlType::Double => Some(decimal::to_double(unscaled, scale).into()),
        SqlType::Real => parse_float(&decimal::text(unscaled, scale), to).map(SqlValue::from),
        SqlType::Decimal { .. } => rescaled().map(SqlValue::from),
        _ => rescaled().and_then(i256::to_i128).map(SqlValue::from),
    };
    value.ok_or_else(|| out_of_range(to))
}

fn from_float(number: f64, from: &SqlType, to: &SqlType) -> Result<SqlValue> {
    Ok(match to {
        SqlType::Boolean => (number != 0.0).into(),
        SqlType::Double => number.into(),
        SqlType::Real => f64::from(number as f32).into(),
        _ if !number.is_finite() => {
            return Err(invalid(format!(
                "{} cannot be cast to {to}",
                scientific_text(number, from)
            )));
        }
        SqlType::Decimal { scale, .. } => {
            // Trino rounds the shortest digits that give the float, and not its exact value.
            let digits = if *from == SqlType::Real {
                format!("{:e}", number as f32)
            } else {
                format!("{number:e}")
            };
            decimal::parse(&digits, *scale)
                .ok_or_else(|| out_of_range(to))?
                .into()
        }
        _ if *from == SqlType::Real
            && number.abs() >= i64::MAX as f64
            && *to == SqlType::Bigint =>
        {
            return Err(unsupported(
                "a real is past the largest bigint",
                "Cast it to decimal(38, 0).",
            ));
        }
        _ => (number.round() as i128).into(),
    })
}

/// The text of a value that is not nested.
pub(crate) fn to_text(value: &SqlValue, from: &SqlType) -> Result<String> {
    Ok(match value {
        SqlValue::Boolean(truth) => truth.to_string(),
        SqlValue::Integer(number) if from.is_integer() => number.to_string(),
        SqlValue::Integer(count) => temporal::text(*count, from)?,
        SqlValue::Double(number) => scientific_text(*number, from),
        SqlValue::Decimal(unscaled) => decimal::text(*unscaled, from.scale()),
        other if *from == SqlType::StoredInterval => stored_interval::text(other.text()).to_owned(),
        other => other.text().to_owned(),
    })
}

fn from_text(text: &str, to: &SqlType) -> Result<SqlValue> {
    let value = match to {
        SqlType::BoundedVarchar(length) => Some(
            text.chars()
                .take(*length as usize)
                .collect::<String>()
                .into(),
        ),
        SqlType::Varbinary => Some(text.as_bytes().to_vec().into()),
        SqlType::Boolean => match &*text.to_ascii_lowercase() {
            "true" | "t" | "1" => Some(true.into()),
            "false" | "f" | "0" => Some(false.into()),
            _ => None,
        },
        SqlType::Uuid => uuid::Uuid::try_parse(text)
            .ok()
            .filter(|_| text.len() == 36)
            .map(|uuid| uuid.to_string().into()),
        SqlType::StoredInterval => stored_interval::parse(text).map(SqlValue::from),
        _ if to.is_numeric() => number_from_text(text, to)?,
        _ => temporal::parse(text, to)?.map(SqlValue::from),
    };
    value.ok_or_else(|| {
        let remedy = match to {
            _ if to.is_datetime() => "Write it as 2026-03-14 or 2026-03-14 09:30:00. For other forms use date_parse or from_iso8601_timestamp, and TRY_CAST to get a null.",
            _ => "Correct the value, or use TRY_CAST to get a null there.",
        };
        invalid(format!("{} cannot be cast to {to}", quoted(text))).remedy(remedy)
    })
}

fn number_from_text(text: &str, to: &SqlType) -> Result<Option<SqlValue>> {
    let is_in_other_digits = !text.is_ascii()
        && text
            .trim_start_matches(['+', '-'])
            .chars()
            .all(char::is_numeric);
    let is_hexadecimal_float = to.is_floating() && text.contains("0x") && text.contains(['p', 'P']);
    if is_in_other_digits || is_hexadecimal_float {
        return Err(unsupported(
            format!(
                "{} is a number in a form that is not read here",
                quoted(text)
            ),
            "Convert it in Trino.",
        ));
    }
    Ok(match to {
        SqlType::Real | SqlType::Double => parse_float(text, to).map(SqlValue::from),
        SqlType::Decimal { scale, .. } => decimal::parse(text, *scale).map(SqlValue::from),
        _ => text.parse::<i128>().ok().map(SqlValue::from),
    })
}
