//! Parses the values that were typed into a view's controls or a form's fields.

use std::time::Duration;

use chrono::{DateTime, NaiveDateTime};
use icesonde_core::{Cause, Problem, Result, units};
use icesonde_maintenance::bin_pack;
use icesonde_maintenance::bin_pack::BinPackOptions;
use icesonde_maintenance::expire_snapshots::{CheckpointPolicy, ExpireSnapshots};
use icesonde_spec::instant::parse_instant;

const MAX_AGE: Duration = Duration::from_secs(1000 * 365 * 86_400);

/// The values of the option `checkpoints`, and their labels.
pub(crate) const CHECKPOINTS: &[(&str, &str)] = &[
    ("keep", "Keep the checkpoints"),
    (
        "expire",
        "Expire the checkpoints (the jobs will never restart)",
    ),
];

/// Pairs of an option's name and its value, as it was typed.
///
/// A getter returns `None` for an option that is absent or blank, and fails on one that it
/// cannot parse.
#[derive(Clone, Copy)]
pub(crate) struct Options<'a>(pub &'a [(String, String)]);

impl<'a> Options<'a> {
    /// Returns an option's value without the white space around it.
    pub(crate) fn text(self, name: &str) -> Option<&'a str> {
        self.0
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.trim())
            .filter(|value| !value.is_empty())
    }

    /// Parses an option. `remedy` says what to type, for when `parse` returns `None`.
    fn parsed<T>(
        self,
        name: &str,
        remedy: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(text) = self.text(name) else {
            return Ok(None);
        };
        let Some(value) = parse(text) else {
            let detail = format!("{name} cannot be \"{}\"", units::shorten(text, 40));
            return Err(Problem::new(Cause::BadInput, detail).with_remedy(remedy));
        };
        Ok(Some(value))
    }

    /// Parses a size into bytes. MB and MiB are both 1,048,576 bytes, as in Spark and Trino.
    pub(crate) fn size(self, name: &str) -> Result<Option<u64>> {
        let remedy = "Enter a number of bytes, or a size such as 128 MB or 1.5 GiB, with a point \
            for decimals.";
        self.parsed(name, remedy, |text| {
            let text = without_thousands_commas(text)?;
            let size = parse_size::Config::new()
                .with_binary()
                .parse_size(text)
                .ok()?;
            i64::try_from(size).is_ok().then_some(size)
        })
    }

    /// Parses a positive whole number that fits a Java `int`.
    pub(crate) fn count(self, name: &str) -> Result<Option<u64>> {
        let remedy = "Enter a whole number from 1 to 2,147,483,647.";
        self.parsed(name, remedy, |text| {
            let count: i32 = without_thousands_commas(text)?.parse().ok()?;
            (count > 0).then_some(count.unsigned_abs().into())
        })
    }

    /// Parses a share above 0 and at most 1, which may be typed as a percentage.
    pub(crate) fn ratio(self, name: &str) -> Result<Option<f64>> {
        let remedy = "Enter a ratio above 0 and at most 1, such as 0.3 or 30%.";
        self.parsed(name, remedy, |text| {
            let share = match text.strip_suffix('%') {
                Some(percentage) => percentage.trim().parse::<f64>().ok()? / 100.0,
                None => text.parse().ok()?,
            };
            (share > 0.0 && share <= 1.0).then_some(share)
        })
    }

    /// Returns the one of `words` that was typed, in any letter case, and by default the first.
    pub(crate) fn choice(self, name: &str, words: &[&'static str]) -> Result<&'static str> {
        let remedy = format!("Enter {}.", words.join(" or "));
        let chosen = self.parsed(name, &remedy, |text| {
            words
                .iter()
                .copied()
                .find(|word| word.eq_ignore_ascii_case(text))
        })?;
        Ok(chosen.unwrap_or(words[0]))
    }

    /// Parses `true` or `false`, in any letter case.
    pub(crate) fn flag(self, name: &str) -> Result<Option<bool>> {
        self.parsed(name, "Enter true or false.", |text| {
            text.to_lowercase().parse().ok()
        })
    }

    /// Parses an age such as `12h` or `7d`, of at most 1,000 years, into milliseconds.
    pub(crate) fn age_ms(self, name: &str) -> Result<Option<i64>> {
        self.parsed(name, "Enter an age such as 12h or 7d.", |text| {
            let age = humantime::parse_duration(text).ok()?;
            (age <= MAX_AGE).then_some(age.as_millis() as i64)
        })
    }

    /// Parses a date or a time into a time in UTC, to the millisecond.
    pub(crate) fn instant(self, name: &str) -> Result<Option<NaiveDateTime>> {
        self.parsed(name, "Enter a date such as 2026-03-14.", |text| {
            let time_ms = parse_instant(text)?.and_utc().timestamp_millis();
            Some(DateTime::from_timestamp_millis(time_ms)?.naive_utc())
        })
    }

    /// Reads the expiry that the Retention view's controls, or the Expire snapshots form, ask for.
    pub(crate) fn expire_snapshots(self) -> Result<ExpireSnapshots> {
        let max_age_ms = self.age_ms("age")?;
        let retain_last = self.count("count")?;
        let checkpoints = match self.choice("checkpoints", &["keep", "expire"])? {
            "expire" => CheckpointPolicy::Expire,
            _ => CheckpointPolicy::Keep,
        };
        Ok(ExpireSnapshots {
            max_age_ms,
            retain_last,
            checkpoints,
        })
    }

    /// Reads the options of Iceberg's bin-pack planner, under its own names.
    pub(crate) fn bin_pack(self) -> Result<BinPackOptions> {
        Ok(BinPackOptions {
            target_size: self.size(bin_pack::TARGET_SIZE)?,
            min_size: self.size(bin_pack::MIN_SIZE)?,
            max_size: self.size(bin_pack::MAX_SIZE)?,
            min_input_files: self.count(bin_pack::MIN_INPUT_FILES)?,
            delete_file_threshold: self.count(bin_pack::DELETE_FILE_THRESHOLD)?,
            delete_ratio_threshold: self.ratio(bin_pack::DELETE_RATIO_THRESHOLD)?,
            max_group_size: self.size(bin_pack::MAX_GROUP_SIZE)?,
            rewrites_all: self.flag(bin_pack::REWRITE_ALL)?.unwrap_or(false),
        })
    }
}

/// Removes the commas between thousands. Any other comma may be a decimal mark, and gives `None`.
fn without_thousands_commas(text: &str) -> Option<String> {
    if !text.contains(',') {
        return Some(text.to_owned());
    }
    let number = text
        .split(|letter: char| !letter.is_ascii_digit() && letter != ',')
        .next()?;
    let rest = &text[number.len()..];
    let is_grouped =
        number.split(',').skip(1).all(|group| group.len() == 3) && !number.starts_with(['0', ',']);
    (is_grouped && !rest.contains(',')).then(|| text.replace(',', ""))
}
