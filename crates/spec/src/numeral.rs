//! The one parser of a decimal number's sign, digits and exponent.
//!
//! What becomes of digits that a type cannot hold is for the caller to say: [`crate::literal`]
//! refuses them, a predicate keeps the floor, and a SQL cast rounds.

/// A decimal number as it is written, such as `-12.50e3`. It has at least one digit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Numeral<'a> {
    /// Whether the number has a minus sign, even if it is zero.
    pub is_negative: bool,
    /// The ASCII digits before the point, which may be none.
    pub whole: &'a str,
    /// The ASCII digits after the point, which may be none.
    pub fraction: &'a str,
    /// The power of ten, if one is written.
    pub exponent: Option<i32>,
}

/// The size of a number, cut off at some scale.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Truncated {
    /// The unscaled value, without its sign.
    pub magnitude: u128,
    /// Whether only zeros were cut off.
    pub is_exact: bool,
}

impl<'a> Numeral<'a> {
    /// Reads the whole text, which may have no spaces around it.
    pub fn parse(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let whole = leading_digits(unsigned);
        let mut rest = &unsigned[whole.len()..];
        let mut fraction = "";
        if let Some(after_point) = rest.strip_prefix('.') {
            fraction = leading_digits(after_point);
            rest = &after_point[fraction.len()..];
        }
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let exponent = if rest.is_empty() {
            None
        } else {
            Some(rest.strip_prefix(['e', 'E'])?.parse().ok()?)
        };
        Some(Self {
            is_negative: text.starts_with('-'),
            whole,
            fraction,
            exponent,
        })
    }

    /// Returns the power of ten that turns the digits, read as one integer, into the unscaled value
    /// at `scale`.
    pub fn shift(&self, scale: u32) -> i64 {
        i64::from(self.exponent.unwrap_or(0)) + i64::from(scale) - self.fraction.len() as i64
    }

    /// Drops the digits past `scale`. Returns `None` if 128 bits do not hold the rest.
    pub fn truncate(&self, scale: u32) -> Option<Truncated> {
        self.shifted(self.shift(scale))
    }

    /// Multiplies the digits, read as one integer, by ten to the power of `shift`.
    pub(crate) fn shifted(&self, shift: i64) -> Option<Truncated> {
        let count = self.whole.len() + self.fraction.len();
        let kept = (count as i64 + shift).clamp(0, count as i64) as usize;
        let mut digits = self.whole.bytes().chain(self.fraction.bytes());
        let mut magnitude = 0_u128;
        for digit in digits.by_ref().take(kept) {
            // A comparison is cheaper than a checked multiplication, which WebAssembly does in
            // software.
            if magnitude > u128::MAX / 10 {
                return None;
            }
            magnitude = (magnitude * 10).checked_add((digit - b'0').into())?;
        }
        if shift > 0 && magnitude > 0 {
            magnitude = magnitude.checked_mul(10_u128.checked_pow(shift.try_into().ok()?)?)?;
        }
        Some(Truncated {
            magnitude,
            is_exact: digits.all(|digit| digit == b'0'),
        })
    }

    /// Returns the unscaled value at `scale`, if that loses no digit and fits.
    pub fn exact(&self, scale: u32) -> Option<i128> {
        let truncated = self.truncate(scale)?;
        if !truncated.is_exact {
            return None;
        }
        self.with_sign(truncated.magnitude)
    }

    /// Gives a magnitude this number's sign, if the result fits.
    pub(crate) fn with_sign(&self, magnitude: u128) -> Option<i128> {
        if self.is_negative {
            0_i128.checked_sub_unsigned(magnitude)
        } else {
            magnitude.try_into().ok()
        }
    }
}

/// Returns the digits of a second's fraction in a time or a timestamp, which are those after its
/// first point.
pub fn second_fraction(time: &str) -> &str {
    time.split_once('.')
        .map_or("", |(_, rest)| leading_digits(rest))
}

fn leading_digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}
