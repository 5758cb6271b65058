//! `format`, with the conversions `%s`, `%d` and `%f` of Java's `Formatter`.

use std::sync::LazyLock;

use fancy_regex::{Captures, Regex};
use icesonde_core::{Problem, Result};

use super::definition::{Definition, define};
use crate::cast::to_text;
use crate::decimal;
use crate::float_text::java_text;
use crate::function::RowArguments;
use crate::problems::{invalid, quoted, unsupported};
use crate::types::SqlType;
use crate::value::SqlValue;

/// The one signature of `format`, which writes a null argument as `null`.
pub(super) const ALL: &[Definition] =
    &[define("format(varchar, any, ...) -> varchar", format).taking_nulls()];

const DEFAULT_FRACTION_DIGITS: u8 = 6;

static SPECIFIER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"%(?:(?<index>[1-9][0-9]{0,2})\$)?(?<flags>[-+0,]*)(?<width>[1-9][0-9]{0,3})?",
        r"(?:\.(?<precision>[0-9]{1,2}))?(?<conversion>(?s:.)?)"
    ))
    .ok()
});

/// One `%…` of a pattern.
struct Specifier<'a> {
    written: &'a str,
    flags: &'a str,
    width: Option<usize>,
    precision: Option<u8>,
    conversion: &'a str,
}

fn format(call: &RowArguments) -> Result<SqlValue> {
    let SqlValue::Text(pattern) = call.value(0) else {
        return Ok(SqlValue::Null);
    };
    let Some(specifiers) = SPECIFIER.as_ref() else {
        return Ok(SqlValue::Null);
    };

    let mut text = String::new();
    let mut copied = 0;
    let mut last_index = 0;
    for parts in specifiers.captures_iter(pattern).flatten() {
        let range = parts.get(0).map_or(0..0, |whole| whole.range());
        text += &pattern[copied..range.start];
        copied = range.end;
        match &pattern[range] {
            "%%" => text.push('%'),
            "%n" => text.push('\n'),
            written => {
                let index = captured_number(&parts, "index").unwrap_or_else(|| {
                    last_index += 1;
                    last_index
                });
                let value = call
                    .optional(index)
                    .ok_or_else(|| invalid(format!("format has no value for {written}")))?;
                text += &Specifier::new(written, &parts).apply(value, call.type_of(index))?;
                call.check_result_size(text.len() as i128)?;
            }
        }
    }
    Ok((text + &pattern[copied..]).into())
}

fn captured_number<T: std::str::FromStr>(parts: &Captures, name: &str) -> Option<T> {
    parts.name(name)?.as_str().parse().ok()
}

impl<'a> Specifier<'a> {
    fn new(written: &'a str, parts: &Captures<'a>) -> Self {
        let part = |name: &str| parts.name(name).map_or("", |part| part.as_str());
        Self {
            written,
            flags: part("flags"),
            width: captured_number(parts, "width"),
            precision: captured_number(parts, "precision"),
            conversion: part("conversion"),
        }
    }

    fn has_flag(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn refusal(&self, data_type: &SqlType) -> Problem {
        unsupported(
            format!(
                "format does not write {} as {} here",
                data_type.with_article(),
                quoted(self.written)
            ),
            "Use %s, %d or %.2f. Write a time with date_format first, and hexadecimal with \
             to_base(n, 16). Cast other values to varchar.",
        )
    }

    /// Whether Java rejects this combination of flags, width and precision.
    fn is_malformed(&self) -> bool {
        let has_repeated_flag = self
            .flags
            .chars()
            .any(|flag| self.flags.matches(flag).count() > 1);
        let paddings = self.flags.matches(['-', '0']).count();
        has_repeated_flag
            || paddings > usize::from(self.width.is_some())
            || (self.conversion == "s" && self.flags.contains(['+', '0', ',']))
            || (self.conversion == "d" && self.precision.is_some())
    }

    fn apply(&self, value: &SqlValue, data_type: &SqlType) -> Result<String> {
        if !["s", "d", "f"].contains(&self.conversion) {
            return Err(self.refusal(data_type));
        }
        if self.is_malformed() {
            return Err(invalid(format!(
                "{} is not a valid format",
                quoted(self.written)
            )));
        }
        let text = match (self.conversion, value) {
            (_, SqlValue::Null) => self.truncate("null"),
            ("s", _) => self.truncate(&self.format_string(value, data_type)?),
            ("d", SqlValue::Integer(number)) if data_type.is_integer() => {
                let sign = if *number < 0 {
                    "-"
                } else {
                    self.positive_sign()
                };
                self.format_number(sign, &number.unsigned_abs().to_string())
            }
            ("f", SqlValue::Double(_) | SqlValue::Decimal(_)) => {
                self.format_fixed(value, data_type)?
            }
            _ => {
                return Err(invalid(format!(
                    "{} does not take {}",
                    quoted(self.written),
                    data_type.with_article()
                ))
                .with_remedy("Give %d an integer, and %f a decimal or a double."));
            }
        };

        let length = text.encode_utf16().count();
        let padding = " ".repeat(self.width.unwrap_or(0).saturating_sub(length));
        Ok(if self.has_flag('-') {
            text + &padding
        } else {
            padding + &text
        })
    }

    /// Cuts a text to the precision, which Java counts in UTF-16 units.
    fn truncate(&self, text: &str) -> String {
        let units = text
            .encode_utf16()
            .take(self.precision.map_or(usize::MAX, usize::from));
        char::decode_utf16(units)
            .map(|character| character.unwrap_or('?'))
            .collect()
    }

    /// Writes a value for `%s`.
    fn format_string(&self, value: &SqlValue, data_type: &SqlType) -> Result<String> {
        match (value, data_type) {
            (SqlValue::Double(number), _) => Ok(java_text(*number, data_type)),
            // With more digits after the point, Java may write an exponent.
            (
                _,
                SqlType::Varchar
                | SqlType::Json
                | SqlType::Uuid
                | SqlType::Boolean
                | SqlType::Decimal { scale: ..=6, .. },
            ) => to_text(value, data_type),
            (_, SqlType::Date) => crate::temporal::to_iso_text(value.integer(), data_type),
            _ if data_type.is_integer() => to_text(value, data_type),
            _ => Err(self.refusal(data_type)),
        }
    }

    /// Writes a value for `%f`. Java rounds the shortest digits that give a double, and not its
    /// exact value.
    fn format_fixed(&self, value: &SqlValue, data_type: &SqlType) -> Result<String> {
        let digits = self.precision.unwrap_or(DEFAULT_FRACTION_DIGITS);
        let is_negative = match value {
            SqlValue::Double(number) => number.is_sign_negative(),
            _ => value.unscaled().is_negative(),
        };
        let sign = if is_negative {
            "-"
        } else {
            self.positive_sign()
        };
        let exact = match value {
            SqlValue::Double(number) if number.is_nan() => return Ok("NaN".to_owned()),
            SqlValue::Double(number) if number.is_infinite() => {
                return Ok(format!("{sign}Infinity"));
            }
            SqlValue::Double(number) => format!("{:e}", number.abs()),
            _ => decimal::text(value.unscaled().wrapping_abs(), data_type.scale()),
        };
        let rounded = decimal::parse(&exact, digits).ok_or_else(|| self.refusal(data_type))?;
        Ok(self.format_number(sign, &decimal::text(rounded, digits)))
    }

    fn positive_sign(&self) -> &'static str {
        if self.has_flag('+') { "+" } else { "" }
    }

    /// Writes a number with its sign, and with the commas and the leading zeros that the flags ask
    /// for.
    fn format_number(&self, sign: &str, magnitude: &str) -> String {
        let (whole, fraction) = magnitude.split_at(magnitude.find('.').unwrap_or(magnitude.len()));
        let mut digits = String::new();
        for (index, digit) in whole.chars().enumerate() {
            if self.has_flag(',') && index > 0 && (whole.len() - index).is_multiple_of(3) {
                digits.push(',');
            }
            digits.push(digit);
        }
        digits += fraction;

        let width = match self.width {
            Some(width) if self.has_flag('0') => width.saturating_sub(sign.len()),
            _ => 0,
        };
        format!("{sign}{digits:0>width$}")
    }
}
