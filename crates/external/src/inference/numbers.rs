//! Numbers in text, with every digit kept.

use std::borrow::Cow;
use std::collections::BTreeMap;

use icesonde_spec::schema::PrimitiveType;

use crate::inference::readings::TypedColumn;

const MAX_DIGITS: usize = 38;
/// A longer fraction that a double prints the same was a double.
const MAX_DECIMAL_SCALE: usize = 9;

#[derive(Clone, Copy)]
pub(crate) enum DecimalMark {
    DecimalPoint,
    DecimalComma,
}

/// With a point, and no grouping. A leading zero or plus makes it a code, such as a postcode or a phone number.
fn plain(text: &str, marks: DecimalMark) -> Option<Cow<'_, str>> {
    let (decimal, group) = match marks {
        DecimalMark::DecimalPoint => ('.', ','),
        DecimalMark::DecimalComma => (',', '.'),
    };
    let unsigned = text.strip_prefix(['-', '−']).unwrap_or(text);
    if ["nan", "inf", "infinity"]
        .iter()
        .any(|word| unsigned.eq_ignore_ascii_case(word))
    {
        return Some(text.into());
    }
    let (mantissa, exponent) =
        unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = whole.split([group, '\'', '\u{a0}', '\u{202f}']);
    let first = groups
        .next()
        .filter(|first| is_digits(first) && (*first == "0" || !first.starts_with('0')))?;
    let is_grouped = first.len() < whole.len();
    let is_sound = is_digits(fraction)
        && first.len() + fraction.len() > 0
        && (!is_grouped
            || ((1..=3).contains(&first.len())
                && first != "0"
                && groups.all(|one| one.len() == 3 && is_digits(one))))
        && exponent.get(1..).is_none_or(|power| {
            power.parse::<i8>().is_ok() || power.parse::<i16>().is_ok_and(|power| power.abs() < 309)
        });
    is_sound.then(|| match is_grouped || text.contains([',', '−']) {
        true => {
            let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
            format!(
                "{}{whole}.{fraction}{exponent}",
                if unsigned.len() < text.len() { "-" } else { "" }
            )
            .into()
        }
        false => text.into(),
    })
}

/// Whether numbers may be codes, which two spellings of one number would tell apart. Such are the versions 1.1 and
/// 1.10, and the id 12e3. A program writes an exponent with a point or a sign.
#[derive(Default)]
pub(crate) struct CodeEvidence {
    /// By the digits before the point, as versions share those.
    fractions: BTreeMap<u16, Fractions>,
    /// Whether some number is written as no version is, such as 4.05 or -1.
    has_amount: bool,
    bare_exponent: Option<String>,
    /// The longer spelling of a number that is written both ways, by its tenths.
    twins: BTreeMap<u8, String>,
}

/// The last of the tenths that could be a version, as in 1.20. A price such as 9.50 is far more usual than a fiftieth version.
const LAST_VERSION_TENTH: u8 = 2;

#[derive(Default)]
struct Fractions {
    /// For each tenth, whether it has been written with one digit, as in 1.1.
    short: [bool; 10],
    /// The same with two digits, as in 1.10.
    padded: [bool; 10],
    round_version: Option<String>,
}

impl CodeEvidence {
    pub(crate) fn add(&mut self, texts: &[&str]) {
        for text in texts {
            let is_digits =
                |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
            let parts = |marks: &[char]| {
                text.split_once(marks)
                    .filter(|(a, b)| is_digits(a) && is_digits(b))
            };
            self.has_amount |= text.starts_with(['-', '−']);
            if parts(&['e', 'E']).is_some() {
                self.bare_exponent.get_or_insert_with(|| (*text).to_owned());
            } else if let Some((whole, fraction)) = parts(&['.']) {
                self.has_amount |= fraction.len() > 1 && fraction.starts_with('0');
                self.add_fraction(whole, fraction);
            }
        }
    }

    fn add_fraction(&mut self, whole: &str, fraction: &str) {
        let ([digit] | [digit, b'0']) = fraction.as_bytes() else {
            return;
        };
        let tenth = digit - b'0';
        // Large numbers share one entry, which bounds the memory.
        let key = whole.parse().unwrap_or(u16::MAX);
        let seen = self.fractions.entry(key).or_default();
        let spelled = if fraction.len() == 1 {
            &mut seen.short
        } else {
            &mut seen.padded
        };
        spelled[usize::from(tenth)] = true;
        if fraction.len() == 2 && (1..=LAST_VERSION_TENTH).contains(&tenth) {
            seen.round_version
                .get_or_insert_with(|| format!("{whole}.{fraction}"));
        }
        if key < u16::MAX && seen.short[usize::from(tenth)] && seen.padded[usize::from(tenth)] {
            self.twins
                .entry(tenth)
                .or_insert_with(|| format!("{whole}.{tenth}0"));
        }
    }

    /// One whose spelling a number would lose.
    pub(crate) fn example(&self) -> Option<&str> {
        let twin = self
            .twins
            .range(1..=LAST_VERSION_TENTH)
            .next()
            .map(|(_, text)| text.as_str());
        let mut versions = self
            .fractions
            .values()
            .filter(|seen| seen.short.contains(&true) && !self.has_amount);
        self.bare_exponent
            .as_deref()
            .or(twin)
            .or_else(|| versions.find_map(|seen| seen.round_version.as_deref()))
    }

    /// Two spellings of one number, such as 9.5 and 9.50.
    pub(crate) fn twins(&self) -> Option<[&str; 2]> {
        let padded = self.twins.values().next()?;
        Some([padded.strip_suffix('0')?, padded])
    }
}

/// Longs if they all fit one, else decimals, else doubles. `None` if one is no number, or a whole one would lose digits.
pub(crate) fn read(texts: &[&str], marks: DecimalMark) -> Option<TypedColumn> {
    let texts: Vec<_> = texts
        .iter()
        .map(|text| plain(text, marks))
        .collect::<Option<_>>()?;
    fn parts(text: &str) -> (&str, &str) {
        text.split_once('.').unwrap_or((text, ""))
    }
    let digits = texts
        .iter()
        .map(|text| parts(text).0.trim_start_matches('-').len())
        .max()?;
    let scale = texts.iter().map(|text| parts(text).1.len()).max()?;
    let all = |primitive: PrimitiveType| {
        let kind = primitive.value_kind();
        Some((
            primitive,
            texts
                .iter()
                .map(|text| kind.parse(text.trim_end_matches('.')))
                .collect::<Option<_>>()?,
        ))
    };
    let prints_alike = |text: &Cow<str>| {
        text.parse::<f64>()
            .is_ok_and(|double| double.to_string() == text.trim_end_matches(".0"))
    };
    let is_floating = texts
        .iter()
        .any(|text| text.contains(|one: char| one.is_ascii_alphabetic()))
        || (scale > MAX_DECIMAL_SCALE && texts.iter().all(prints_alike))
        || (scale > 0 && digits + scale > MAX_DIGITS);
    let decimal = PrimitiveType::Decimal {
        precision: (digits + scale).clamp(18, MAX_DIGITS) as u8,
        scale: scale.min(MAX_DIGITS) as u8,
    };
    let loses_digits = |text: &Cow<str>| {
        text.parse::<i128>()
            .is_ok_and(|whole| whole as f64 as i128 != whole)
    };
    match scale {
        _ if is_floating && texts.iter().any(loses_digits) => None,
        _ if is_floating => all(PrimitiveType::Double),
        0 if digits > MAX_DIGITS => None,
        0 => all(PrimitiveType::Long).or_else(|| all(decimal)),
        _ => all(decimal),
    }
}
