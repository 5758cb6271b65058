//! Floats as Java and Trino read and write them.

use crate::types::SqlType;

/// Reads what Java's `Double.parseDouble` does, but for hexadecimal. A real is rounded once.
pub(crate) fn parse_float(text: &str, data_type: &SqlType) -> Option<f64> {
    let text = text.trim_matches(|character| character <= ' ');
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let text = match unsigned {
        "NaN" | "Infinity" => text,
        _ if unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') => {
            text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text)
        }
        _ => return None,
    };
    if *data_type == SqlType::Real {
        text.parse::<f32>().ok().map(f64::from)
    } else {
        text.parse().ok()
    }
}

/// Writes a float as Trino casts it to text: `1.5E0`. A real gets at most seven digits.
pub(crate) fn scientific_text(number: f64, data_type: &SqlType) -> String {
    if number == 0.0 {
        let zero = if number.is_sign_negative() {
            "-0E0"
        } else {
            "0E0"
        };
        return zero.to_owned();
    }
    if *data_type == SqlType::Real {
        with_point(&format!("{number:.6E}"))
    } else {
        with_point(&format!("{number:E}"))
    }
}

/// Writes a float as Java's `toString` does, and so as it stands in Trino's JSON: `1.5`, or
/// `1.5E10`.
pub(crate) fn java_text(number: f64, data_type: &SqlType) -> String {
    let is_plain = number == 0.0 || (1e-3..1e7).contains(&number.abs());
    match (is_plain, data_type) {
        (true, SqlType::Real) => format!("{:?}", number as f32),
        (true, _) => format!("{number:?}"),
        (false, SqlType::Real) => with_point(&format!("{:E}", number as f32)),
        (false, _) => with_point(&format!("{number:E}")),
    }
}

/// Rewrites Rust's scientific notation as Java's, which has at least one digit after the point.
fn with_point(text: &str) -> String {
    let Some((digits, exponent)) = text.split_once('E') else {
        return text.replace("inf", "Infinity");
    };
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    format!("{whole}.{:0<1}E{exponent}", fraction.trim_end_matches('0'))
}
