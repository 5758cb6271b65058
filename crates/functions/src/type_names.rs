//! Reads and writes the names of types, as SQL spells them.

use std::fmt;

use arrow::datatypes::DECIMAL256_MAX_PRECISION;
use icesonde_core::quoting::Engine;
use icesonde_core::{Cause, Problem, Result};

use crate::problems::unsupported;
use crate::temporal::{MICROSECOND_DIGITS, NANOSECOND_DIGITS, SqlTimeZone};
use crate::types::{RowField, SqlType};

/// The digits of a second in a `timestamp` that names none.
const DEFAULT_DIGITS: u8 = 3;
/// How deeply a type's name may nest, which bounds the recursion.
const MAX_DEPTH: usize = 30;

/// The parts of a text of the form `name(first, second) suffix`.
pub(crate) struct TypeNameParts<'a> {
    /// What stands before the first bracket, or the whole text if it has none.
    pub name: &'a str,
    /// What stands between the outermost brackets, split at their commas.
    pub arguments: Vec<&'a str>,
    /// What follows the closing bracket, such as `with time zone`.
    pub suffix: &'a str,
}

impl<'a> TypeNameParts<'a> {
    /// Takes a text apart. Spark's angle brackets serve as well as round ones.
    pub(crate) fn split(text: &'a str) -> Self {
        let mut parts = Self {
            name: text.trim(),
            arguments: Vec::new(),
            suffix: "",
        };
        let mut depth = 0;
        let mut start = 0;
        let mut is_quoted = false;
        for (index, character) in text.char_indices() {
            match character {
                '"' => is_quoted = !is_quoted,
                _ if is_quoted => {}
                '(' | '<' if depth == 0 => {
                    parts.name = text[..index].trim();
                    start = index + 1;
                    depth = 1;
                }
                '(' | '<' => depth += 1,
                ',' | ')' | '>' if depth == 1 => {
                    let argument = text[start..index].trim();
                    if !argument.is_empty() {
                        parts.arguments.push(argument);
                    }
                    start = index + 1;
                    if character != ',' {
                        parts.suffix = text[start..].trim();
                        break;
                    }
                }
                ')' | '>' => depth -= 1,
                _ => {}
            }
        }
        parts
    }
}

impl SqlType {
    /// Reads a type by Trino's name for it, or by Spark's.
    pub fn parse(text: &str) -> Result<Self> {
        parse(text, 0)
    }
}

fn parse(text: &str, depth: usize) -> Result<SqlType> {
    let unknown = || {
        Problem::new(Cause::BadInput, format!("there is no type {}", text.trim())).with_remedy(
            "Use one of Trino's, such as bigint, double, decimal(18, 2), varchar, date \
                or timestamp(6).",
        )
    };
    if depth > MAX_DEPTH {
        return Err(Problem::new(
            Cause::BadInput,
            format!("a type is limited to {MAX_DEPTH} levels"),
        ));
    }
    let parse_inner = |text: &str| parse(text, depth + 1);
    if let Some(element) = text
        .trim_end()
        .strip_suffix(']')
        .and_then(|rest| rest.trim_end().strip_suffix('['))
    {
        return Ok(parse_inner(element)?.array());
    }
    let parts = TypeNameParts::split(text);
    let words: Vec<_> = parts
        .name
        .split_whitespace()
        .chain(parts.suffix.split_whitespace())
        .collect();
    let number = |text: &str| text.parse::<u8>().map_err(|_| unknown());
    let digits = |default: u8| match parts.arguments[..] {
        [] => Ok(default),
        [digits] if number(digits)? <= NANOSECOND_DIGITS => number(digits),
        _ => Err(unsupported(
            "a time has at most 9 digits of a second here",
            "Write a precision from 0 to 9.",
        )),
    };
    let decimal = |precision: u8, scale: u8| {
        let is_valid = (1..=DECIMAL256_MAX_PRECISION).contains(&precision) && scale <= precision;
        if is_valid {
            Ok(SqlType::Decimal { precision, scale })
        } else {
            Err(unknown())
        }
    };

    let name = words.join(" ").to_lowercase();
    Ok(match (&*name, &parts.arguments[..]) {
        ("boolean" | "bool", []) => SqlType::Boolean,
        ("tinyint", []) => SqlType::Tinyint,
        ("smallint", []) => SqlType::Smallint,
        ("integer" | "int", []) => SqlType::Integer,
        ("bigint" | "long", []) => SqlType::Bigint,
        ("real" | "float", []) => SqlType::Real,
        ("double" | "double precision", []) => SqlType::Double,
        ("decimal" | "numeric", []) => decimal(38, 0)?,
        ("decimal" | "numeric", [precision]) => decimal(number(precision)?, 0)?,
        ("decimal" | "numeric", [precision, scale]) => decimal(number(precision)?, number(scale)?)?,
        ("varchar" | "string" | "text", []) => SqlType::Varchar,
        ("varchar", [length]) => SqlType::BoundedVarchar(length.parse().map_err(|_| unknown())?),
        ("varbinary" | "binary" | "bytea", []) => SqlType::Varbinary,
        ("json", []) => SqlType::Json,
        ("uuid", []) => SqlType::Uuid,
        ("date", []) => SqlType::Date,
        ("time" | "time without time zone", _) => SqlType::Time(digits(DEFAULT_DIGITS)?),
        ("timestamp" | "timestamp without time zone", _) => {
            SqlType::Timestamp(digits(DEFAULT_DIGITS)?)
        }
        ("timestamp with time zone", _) => {
            SqlType::TimestampTz(digits(DEFAULT_DIGITS)?, SqlTimeZone::UTC)
        }
        ("timestamp_ntz", _) => SqlType::Timestamp(digits(MICROSECOND_DIGITS)?),
        ("timestamptz", _) => SqlType::TimestampTz(digits(MICROSECOND_DIGITS)?, SqlTimeZone::UTC),
        ("interval year to month", []) => SqlType::IntervalYearToMonth,
        ("interval day to second", []) => SqlType::IntervalDayToSecond,
        ("interval", []) => SqlType::StoredInterval,
        ("array", [element]) => parse_inner(element)?.array(),
        ("map", [key, value]) => SqlType::Map(parse_inner(key)?.into(), parse_inner(value)?.into()),
        ("row" | "struct", fields @ [_, ..]) => SqlType::Row(
            fields
                .iter()
                .map(|field| parse_row_field(field, &parse_inner))
                .collect::<Result<_>>()?,
        ),
        ("char" | "character", _) => {
            return Err(unsupported(
                "the type char, which pads with spaces, is not supported",
                "Use varchar, and rpad.",
            ));
        }
        ("time with time zone", _) => {
            return Err(unsupported(
                "a time of day has no zone here",
                "Use timestamp with time zone.",
            ));
        }
        _ => return Err(unknown()),
    })
}

/// Reads a row's field, which is written as `name type` or as a type alone.
fn parse_row_field(text: &str, parse: &dyn Fn(&str) -> Result<SqlType>) -> Result<RowField> {
    let (name, rest) = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').unwrap_or_default(),
        None => text.split_once([' ', ':']).unwrap_or_default(),
    };
    let is_nested = !text.starts_with('"')
        && (name.contains(['(', '<']) || rest.trim_start().starts_with(['(', '<']));
    // These words continue a type's name, as in `double precision`.
    let is_two_words = rest.split_whitespace().next().is_some_and(|next| {
        ["precision", "with", "without", "day", "year"]
            .iter()
            .any(|word| next.eq_ignore_ascii_case(word))
    });
    if name.is_empty() || is_nested || is_two_words {
        return Ok(RowField {
            name: None,
            data_type: parse(text)?,
        });
    }
    Ok(RowField {
        name: Some(name.to_owned()),
        data_type: parse(rest.trim_start_matches([' ', ':']))?,
    })
}

impl SqlType {
    /// Gives the type's name for a sentence, as in "an integer".
    pub fn with_article(&self) -> String {
        let name = self.to_string();
        let starts_with_vowel = name.starts_with(['a', 'i']) || *self == Self::Unknown;
        let article = if starts_with_vowel { "an" } else { "a" };
        format!("{article} {name}")
    }
}

impl fmt::Display for SqlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("unknown"),
            Self::Boolean => f.write_str("boolean"),
            Self::Tinyint => f.write_str("tinyint"),
            Self::Smallint => f.write_str("smallint"),
            Self::Integer => f.write_str("integer"),
            Self::Bigint | Self::WideBigint => f.write_str("bigint"),
            Self::Real => f.write_str("real"),
            Self::Double => f.write_str("double"),
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::Varchar => f.write_str("varchar"),
            Self::BoundedVarchar(length) => write!(f, "varchar({length})"),
            Self::Varbinary => f.write_str("varbinary"),
            Self::Json => f.write_str("json"),
            Self::Uuid => f.write_str("uuid"),
            Self::Date => f.write_str("date"),
            Self::Time(digits) => write!(f, "time({digits})"),
            Self::Timestamp(digits) => write!(f, "timestamp({digits})"),
            Self::TimestampTz(digits, _) => write!(f, "timestamp({digits}) with time zone"),
            Self::IntervalYearToMonth => f.write_str("interval year to month"),
            Self::IntervalDayToSecond => f.write_str("interval day to second"),
            Self::StoredInterval => f.write_str("interval"),
            Self::Array(element) => write!(f, "array({element})"),
            Self::Map(key, value) => write!(f, "map({key}, {value})"),
            Self::Row(fields) => {
                let fields: Vec<_> = fields.iter().map(row_field_text).collect();
                write!(f, "row({})", fields.join(", "))
            }
        }
    }
}

/// Writes a row's field, with its name in quotes if it needs them.
fn row_field_text(RowField { name, data_type }: &RowField) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || character == '_';
    match name {
        Some(name) if name.chars().all(is_plain) => format!("{name} {data_type}"),
        Some(name) => format!("{} {data_type}", Engine::Trino.quoted_name(name)),
        None => data_type.to_string(),
    }
}
