//! The values and the types of SQL's literals.

use arrow::datatypes::DECIMAL256_MAX_PRECISION;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::instant::parse_instant;
use icesonde_spec::numeral::{Numeral, second_fraction};

use crate::cast::cast_scalar;
use crate::numbers::check_range;
use crate::problems::quoted;
use crate::temporal::{NANOSECOND_DIGITS, ParsedInterval, SqlTimeZone};
use crate::types::SqlType;
use crate::value::SqlValue;
use crate::{decimal, json, temporal};

/// A value with its type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Constant {
    /// The value, in the form in which its type is held.
    pub value: SqlValue,
    /// The type that the literal has by itself.
    pub data_type: SqlType,
}

impl Constant {
    /// Reads a number, which may have a sign. `7` is an integer, `0.1` a decimal and `1e-1` a
    /// double.
    pub fn parse_number(text: &str) -> Result<Self> {
        if text.contains(['e', 'E']) {
            return Self::cast_from(text, SqlType::Double);
        }
        match text.parse::<i64>() {
            Ok(number) if i32::try_from(number).is_ok() => Ok(Self {
                value: number.into(),
                data_type: SqlType::Integer,
            }),
            Ok(number) => Ok(Self {
                value: number.into(),
                data_type: SqlType::Bigint,
            }),
            Err(_) => Self::parse_decimal(text),
        }
    }

    fn parse_decimal(text: &str) -> Result<Self> {
        let refusal = || {
            malformed(
                text,
                "decimal",
                "Write at most 76 digits, or a double such as 1e80.",
            )
        };
        let numeral = Numeral::parse(text).ok_or_else(refusal)?;
        let scale = numeral.fraction.len();
        let precision = (numeral.whole.trim_start_matches('0').len() + scale).max(1);
        if numeral.exponent.is_some() || precision > usize::from(DECIMAL256_MAX_PRECISION) {
            return Err(refusal());
        }
        let value = decimal::parse(text, scale as u8).ok_or_else(refusal)?;
        Ok(Self {
            value: value.into(),
            data_type: SqlType::Decimal {
                precision: precision as u8,
                scale: scale as u8,
            },
        })
    }

    /// Reads a literal such as `DATE '2026-03-14'`. The text gives a decimal or a time its digits,
    /// and a timestamp its zone.
    pub fn parse_typed(type_name: &str, text: &str) -> Result<Self> {
        let data_type = SqlType::parse(type_name)?;
        let has_no_digits = !type_name.contains('(');
        match data_type {
            SqlType::Decimal { .. } if has_no_digits => Self::parse_decimal(text),
            SqlType::Time(_) if has_no_digits => {
                Self::cast_from(text, SqlType::Time(digits_of_second(text)?))
            }
            SqlType::Timestamp(_) if has_no_digits => Self::parse_timestamp(text),
            SqlType::TimestampTz(..) if has_no_digits => {
                let timestamp = Self::parse_timestamp(text)?;
                Ok(Self {
                    data_type: SqlType::TimestampTz(
                        timestamp.data_type.scale(),
                        timestamp.data_type.zone(),
                    ),
                    ..timestamp
                })
            }
            SqlType::TimestampTz(digits, _) => Self::cast_from(
                text,
                SqlType::TimestampTz(digits, temporal::zone_or_utc(text)),
            ),
            SqlType::Json => Ok(Self {
                value: json::canonical(text)?.into(),
                data_type,
            }),
            _ => Self::cast_from(text, data_type),
        }
    }

    /// ISO 8601's `T` is taken too, which a cast refuses.
    fn parse_timestamp(text: &str) -> Result<Self> {
        let spaced = match text.split_once('T') {
            Some((date, clock)) if parse_instant(date).is_some() && !date.contains(' ') => {
                format!("{date} {clock}")
            }
            _ => text.to_owned(),
        };
        let digits = digits_of_second(text)?;
        let zone: Option<SqlTimeZone> = temporal::zone_named_in(&spaced);
        let data_type = zone.map_or(SqlType::Timestamp(digits), |zone| {
            SqlType::TimestampTz(digits, zone)
        });
        Self::cast_from(&spaced, data_type)
    }

    /// Reads a text literal that stands beside a value of the type `other`, where Trino would ask
    /// for a typed literal. It is `None` for a type beside which the text stays text.
    pub fn parse_for_comparison(text: &str, other: &SqlType) -> Option<Result<Self>> {
        Some(match other {
            _ if other.is_datetime() => Self::parse_date_or_timestamp(text),
            SqlType::Time(_) => Self::parse_typed("time", text),
            SqlType::Uuid
            | SqlType::Boolean
            | SqlType::Real
            | SqlType::Double
            | SqlType::StoredInterval => Self::cast_from(text, other.clone()),
            _ if other.is_numeric() => Self::parse_number(text).map_err(|_| {
                malformed(
                    text,
                    "number",
                    "Compare a number with a number, or cast the other side to varchar.",
                )
            }),
            _ => return None,
        })
    }

    /// Reads a timestamp, or a date if the text has no time of day.
    pub fn parse_date_or_timestamp(text: &str) -> Result<Self> {
        if text.contains(':') {
            Self::parse_timestamp(text)
        } else {
            Self::cast_from(text, SqlType::Date)
        }
    }

    /// Reads a literal such as `INTERVAL '1 12:30' DAY TO MINUTE`. With no `first` field, the text
    /// names its units, as in `'2 hours'`.
    pub fn parse_interval(text: &str, first: Option<&str>, last: Option<&str>) -> Result<Self> {
        let remedy =
            "Write it as INTERVAL '7' DAY, INTERVAL '1:30' HOUR TO MINUTE or INTERVAL '3' MONTH.";
        let ParsedInterval { count, data_type } = temporal::parse_interval(text, first, last)
            .ok_or_else(|| malformed(text, "interval", remedy))?;
        let value = count.into();
        check_range(&value, &SqlType::Bigint)?;
        Ok(Self { value, data_type })
    }

    fn cast_from(text: &str, data_type: SqlType) -> Result<Self> {
        let value = cast_scalar(&text.into(), &SqlType::Varchar, &data_type)
            .map_err(|problem| as_literal_problem(problem, text, &data_type))?;
        Ok(Self {
            value,
            data_type: data_type.without_lengths(),
        })
    }
}

fn digits_of_second(text: &str) -> Result<u8> {
    let digits = u8::try_from(second_fraction(text).len())
        .ok()
        .filter(|digits| *digits <= NANOSECOND_DIGITS);
    digits.ok_or_else(|| malformed(text, "time", "Write at most 9 digits of a second."))
}

fn malformed(text: &str, kind: &str, remedy: &str) -> Problem {
    Problem::new(
        Cause::BadInput,
        format!("{} is not a valid {kind}", quoted(text)),
    )
    .with_remedy(remedy)
}

/// Rewords a cast's complaint about its input as one about a literal.
fn as_literal_problem(problem: Problem, text: &str, data_type: &SqlType) -> Problem {
    match problem.cause {
        Cause::BadInput if data_type.is_datetime() => {
            let name = if *data_type == SqlType::Date {
                "date"
            } else {
                "timestamp"
            };
            let remedy =
                "Write it as 2026-03-14, 2026-03-14 09:30:00 or 2026-03-14 09:30:00 Europe/Paris.";
            malformed(text, name, remedy)
        }
        Cause::BadInput => malformed(text, &data_type.to_string(), "Correct the literal."),
        _ => problem,
    }
}
