//! Casts one value between two types that are neither nested nor JSON.

use arrow::datatypes::i256;
use icesonde_core::Result;

use crate::float_text::{parse_float, scientific_text};
use crate::numbers::{check_range, out_of_range};
use crate::problems::{invalid, quoted, unsupported};
use crate::temporal::stored_interval;
use crate::types::SqlType;
use crate::value::SqlValue;
use crate::{decimal, temporal};

/// Converts a value between two types that are neither nested nor JSON. It fails if the result is
/// out of the range of `to`.
pub(crate) fn cast_scalar(value: &SqlValue, from: &SqlType, to: &SqlType) -> Result<SqlValue> {
    let result = match (from, to) {
        _ if value.is_null() || from == to => value.clone(),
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
        (SqlType::Boolean, _) => {
            cast_scalar(&i128::from(value.is_true()).into(), &SqlType::Integer, to)?
        }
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

/// Gives the text of a value that is not nested, as a cast to varchar does.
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
        SqlType::Uuid => match uuid::Uuid::try_parse(text) {
            // The library also reads forms without hyphens or in braces, which have other lengths.
            Ok(uuid) if text.len() == 36 => Some(uuid.to_string().into()),
            _ => None,
        },
        SqlType::StoredInterval => stored_interval::parse(text).map(SqlValue::from),
        _ if to.is_numeric() => number_from_text(text, to)?,
        _ => temporal::parse(text, to)?.map(SqlValue::from),
    };
    value.ok_or_else(|| {
        let remedy = if to.is_datetime() {
            "Write it as 2026-03-14 or 2026-03-14 09:30:00. For other forms use date_parse or \
  from_iso8601_timestamp, and TRY_CAST to get a null."
        } else {
            "Correct the value, or use TRY_CAST to get a null there."
        };
        invalid(format!("{} cannot be cast to {to}", quoted(text))).with_remedy(remedy)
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
