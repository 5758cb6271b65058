//! Parses numbers in text, and keeps every digit.

use std::borrow::Cow;

use icesonde_spec::schema::PrimitiveType;

use super::typed_column::TypedColumn;

const MIN_PRECISION: usize = 18;
const MAX_PRECISION: usize = 38;
/// A longer fraction that a double prints the same was a double.
const MAX_DECIMAL_SCALE: usize = 9;

/// The character before a number's fraction. The other of the two may separate thousands.
#[derive(Clone, Copy)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
}

/// Parses the texts as longs if they all fit one, else as decimals, else as doubles. Returns `None`
/// if one is no number, or if a whole number would lose digits.
pub(crate) fn parse_numbers(texts: &[&str], mark: DecimalMark) -> Option<TypedColumn> {
    if texts.is_empty() {
        return None;
    }
    let numbers: Vec<_> = texts
        .iter()
        .map(|text| normalize(text, mark))
        .collect::<Option<_>>()?;
    let mut whole_digits = 0;
    let mut scale = 0;
    for number in &numbers {
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        whole_digits = whole_digits.max(whole.trim_start_matches('-').len());
        scale = scale.max(fraction.len());
    }
    let has_letter =
        |number: &Cow<str>| number.contains(|character: char| character.is_ascii_alphabetic());
    let is_floating = numbers.iter().any(has_letter)
        || (scale > MAX_DECIMAL_SCALE && numbers.iter().all(|number| is_printed_double(number)))
        || (scale > 0 && whole_digits + scale > MAX_PRECISION);
    if is_floating {
        if numbers.iter().any(|number| loses_digits_as_double(number)) {
            return None;
        }
        return parse_all_as(PrimitiveType::Double, &numbers);
    }

    if scale == 0 {
        if whole_digits > MAX_PRECISION {
            return None;
        }
        if let Some(longs) = parse_all_as(PrimitiveType::Long, &numbers) {
            return Some(longs);
        }
    }
    let decimal = PrimitiveType::Decimal {
        precision: (whole_digits + scale).clamp(MIN_PRECISION, MAX_PRECISION) as u8,
        scale: scale.min(MAX_PRECISION) as u8,
    };
    parse_all_as(decimal, &numbers)
}

fn parse_all_as(primitive: PrimitiveType, numbers: &[Cow<str>]) -> Option<TypedColumn> {
    let kind = primitive.value_kind();
    let values = numbers
        .iter()
        .map(|number| kind.parse(number.trim_end_matches('.')))
        .collect::<Option<_>>()?;
    Some(TypedColumn { primitive, values })
}

fn is_printed_double(number: &str) -> bool {
    number
        .parse::<f64>()
        .is_ok_and(|double| double.to_string() == number.trim_end_matches(".0"))
}

fn loses_digits_as_double(number: &str) -> bool {
    number
        .parse::<i128>()
        .is_ok_and(|whole| whole as f64 as i128 != whole)
}

/// Spells a number with a decimal point and no grouping, or returns `None` if it is no number. A
/// leading zero or plus makes it a code, such as a postcode or a phone number.
fn normalize(text: &str, mark: DecimalMark) -> Option<Cow<'_, str>> {
    let (decimal_mark, group_mark) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let unsigned = text.strip_prefix(['-', '−']).unwrap_or(text);
    if ["nan", "inf", "infinity"]
        .iter()
        .any(|word| unsigned.eq_ignore_ascii_case(word))
    {
        return Some(text.into());
    }

    let exponent_start = unsigned.find(['e', 'E']).unwrap_or(unsigned.len());
    let (mantissa, exponent) = unsigned.split_at(exponent_start);
    let (whole, fraction) = mantissa.split_once(decimal_mark).unwrap_or((mantissa, ""));
    let mut groups = whole.split([group_mark, '\'', '\u{a0}', '\u{202f}']);
    let first_group = groups.next()?;

    let has_leading_zero = first_group.starts_with('0') && first_group != "0";
    let has_digit = !first_group.is_empty() || !fraction.is_empty();
    if has_leading_zero || !has_digit || !is_digits(first_group) || !is_digits(fraction) {
        return None;
    }
    let is_grouped = first_group.len() < whole.len();
    if is_grouped {
        let is_in_thousands = (1..=3).contains(&first_group.len())
            && first_group != "0"
            && groups.all(|group| group.len() == 3 && is_digits(group));
        if !is_in_thousands {
            return None;
        }
    }
    if !exponent.get(1..).is_none_or(is_double_exponent) {
        return None;
    }

    if !is_grouped && !text.contains([',', '−']) {
        return Some(text.into());
    }
    let sign = if unsigned.len() < text.len() { "-" } else { "" };
    let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
    Some(format!("{sign}{whole}.{fraction}{exponent}").into())
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_double_exponent(power: &str) -> bool {
    power
        .parse::<i16>()
        .is_ok_and(|power| power.unsigned_abs() < 309)
}
