//! Tells codes that look like numbers, such as versions, from amounts.

use std::collections::BTreeMap;

/// The last of the tenths that could be a version, as in 1.20. A price such as 9.50 is far more
/// usual than a fiftieth version.
const LAST_VERSION_TENTH: u8 = 2;
/// Large numbers share this one key, which bounds the memory.
const LARGE_WHOLE_PART: u16 = u16::MAX;

/// What shows that a column's numbers may be codes, in which two spellings of one number differ.
///
/// Such are the versions 1.1 and 1.10, and the id 12e3. A program writes an exponent with a point
/// or a sign.
#[derive(Default)]
pub(super) struct CodeEvidence {
    /// The fractions that were met, by the digits before the point, as versions share those.
    fractions: BTreeMap<u16, Fractions>,
    /// Whether some number is written as no version is, such as 4.05 or -1.
    has_amount: bool,
    /// The first number with an exponent and neither a point nor a sign.
    bare_exponent: Option<String>,
    /// The longer spelling of a number that is written both ways, by its tenths.
    spelled_both_ways: BTreeMap<u8, String>,
}

/// How the tenths after one whole part have been written.
#[derive(Default)]
struct Fractions {
    /// For each tenth, whether it has been written with one digit, as in 1.1.
    short: [bool; 10],
    /// For each tenth, whether it has been written with two digits, as in 1.10.
    padded: [bool; 10],
    /// The first number that could be a tenth or a twentieth version.
    round_version: Option<String>,
}

impl CodeEvidence {
    /// Adds the trimmed cells of one chunk.
    pub(super) fn add(&mut self, texts: &[&str]) {
        let is_digits =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        for text in texts {
            let digits_around = |marks: &[char]| {
                text.split_once(marks)
                    .filter(|(before, after)| is_digits(before) && is_digits(after))
            };
            self.has_amount |= text.starts_with(['-', '−']);
            if digits_around(&['e', 'E']).is_some() {
                self.bare_exponent.get_or_insert_with(|| (*text).to_owned());
            } else if let Some((whole, fraction)) = digits_around(&['.']) {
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
        let index = usize::from(tenth);
        let key = whole.parse().unwrap_or(LARGE_WHOLE_PART);
        let seen = self.fractions.entry(key).or_default();

        if fraction.len() == 1 {
            seen.short[index] = true;
        } else {
            seen.padded[index] = true;
            if (1..=LAST_VERSION_TENTH).contains(&tenth) {
                seen.round_version
                    .get_or_insert_with(|| format!("{whole}.{fraction}"));
            }
        }
        if key != LARGE_WHOLE_PART && seen.short[index] && seen.padded[index] {
            self.spelled_both_ways
                .entry(tenth)
                .or_insert_with(|| format!("{whole}.{tenth}0"));
        }
    }

    /// Returns a value that seems to be a code, and whose spelling a number would lose.
    pub(super) fn likely_code(&self) -> Option<&str> {
        if let Some(id) = &self.bare_exponent {
            return Some(id);
        }
        if let Some((_, version)) = self.spelled_both_ways.range(1..=LAST_VERSION_TENTH).next() {
            return Some(version);
        }
        if self.has_amount {
            return None;
        }
        self.fractions
            .values()
            .filter(|seen| seen.short.contains(&true))
            .find_map(|seen| seen.round_version.as_deref())
    }

    /// Returns the short and the padded spelling of a number that has both, such as 9.5 and 9.50.
    pub(super) fn two_spellings(&self) -> Option<[&str; 2]> {
        let padded = self.spelled_both_ways.values().next()?;
        Some([padded.strip_suffix('0')?, padded])
    }
}
