//! Values that were typed into a control, or set as a table's property.

use std::time::Duration;

use chrono::{DateTime, NaiveDateTime};
use icesonde_core::{Cause, Problem, Result, units};
use icesonde_maintenance::bin_pack;
use icesonde_maintenance::bin_pack::BinPackOptions;
use icesonde_maintenance::expire_snapshots::{CheckpointPolicy, ExpireSnapshots};
use icesonde_spec::instant::parse_instant;

#[derive(Clone, Copy)]
pub struct Options<'a>(pub &'a [(String, String)]);

impl<'a> Options<'a> {
    pub(crate) fn text(self, name: &str) -> Option<&'a str> {
        self.0
            .iter()
            .find(|(own, _)| own == name)
            .map(|(_, value)| value.trim())
            .filter(|value| !value.is_empty())
    }

    fn parsed<T>(
        self,
        name: &str,
        remedy: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let unfit = |text| {
            Problem::new(
                Cause::BadInput,
                format!("{name} cannot be \"{}\"", units::shorten(text, 40)),
            )
        };
        self.text(name)
            .map(|text| parse(text).ok_or_else(|| unfit(text).remedy(remedy)))
            .transpose()
    }

    /// MB and MiB are both 1,048,576 bytes, as in Spark and Trino.
    pub(crate) fn size(self, name: &str) -> Result<Option<u64>> {
        self.parsed(
            name,
            "Give bytes, or a size such as 128 MB or 1.5 GiB, with a point for decimals.",
            |text| {
                let size = parse_size::Config::new()
                    .with_binary()
                    .parse_size(without_thousands_commas(text)?)
                    .ok()?;
                i64::try_from(size).is_ok().then_some(size)
            },
        )
    }

    pub(crate) fn count(self, name: &str) -> Result<Option<u64>> {
        self.parsed(
            name,
            "Give a whole number from 1 to 2,147,483,647.",
            |text| {
                without_thousands_commas(text)?
                    .parse::<i32>()
                    .ok()
                    .filter(|count| *count > 0)
                    .map(|count| count.unsigned_abs().into())
            },
        )
    }

    pub(crate) fn ratio(self, name: &str) -> Result<Option<f64>> {
        self.parsed(
            name,
            "Give a share above 0 and at most 1, such as 0.3 or 30%.",
            |text| {
                let (number, whole) = text
                    .strip_suffix('%')
                    .map_or((text, 1.0), |number| (number.trim(), 100.0));
                Some(number.parse::<f64>().ok()? / whole)
                    .filter(|share| *share > 0.0 && *share <= 1.0)
            },
        )
    }

    /// One of `words`, and by default the first.
    pub(crate) fn choice(self, name: &str, words: &[&'static str]) -> Result<&'static str> {
        let known = |text: &str| {
            words
                .iter()
                .copied()
                .find(|word| word.eq_ignore_ascii_case(text))
        };
        Ok(self
            .parsed(name, &format!("Give {}.", words.join(" or ")), known)?
            .unwrap_or(words[0]))
    }

    pub(crate) fn flag(self, name: &str) -> Result<Option<bool>> {
        self.parsed(name, "Give true or false.", |text| {
            text.to_lowercase().parse().ok()
        })
    }

    pub(crate) fn age_ms(self, name: &str) -> Result<Option<i64>> {
        self.parsed(name, "Give an age such as 12h or 7d.", |text| {
            let most = Duration::from_secs(1000 * 365 * 86_400);
            Some(
                humantime::parse_duration(text)
                    .ok()
                    .filter(|age| *age <= most)?
                    .as_millis() as i64,
            )
        })
    }

    /// A time in UTC, to the millisecond.
    pub(crate) fn instant(self, name: &str) -> Result<Option<NaiveDateTime>> {
        self.parsed(name, "Write it as 2026-03-14.", |text| {
            Some(
                DateTime::from_timestamp_millis(parse_instant(text)?.and_utc().timestamp_millis())?
                    .naive_utc(),
            )
        })
    }
}

/// Without commas between thousands. Any other comma may be a decimal mark, and so is refused.
fn without_thousands_commas(text: &str) -> Option<String> {
    let number = text
        .split(|one: char| !one.is_ascii_digit() && one != ',')
        .next()?;
    let is_grouped =
        number.split(',').skip(1).all(|group| group.len() == 3) && !number.starts_with(['0', ',']);
    (!text.contains(',') || (is_grouped && !text[number.len()..].contains(',')))
        .then(|| text.replace(',', ""))
}

/// The values of the option `checkpoints`, and their labels.
pub(crate) const CHECKPOINTS: &[(&str, &str)] = &[
    ("keep", "Keep them"),
    ("expire", "Expire them: those jobs will never restart"),
];

impl Options<'_> {
    /// The expiry that the Retention view's controls, or the form of the same name, ask for.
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

    /// The options of Iceberg's planner, under its own names.
    pub(crate) fn bin_pack(self) -> Result<BinPackOptions> {
        Ok(BinPackOptions {
            target: self.size(bin_pack::TARGET)?,
            min_size: self.size(bin_pack::MIN_SIZE)?,
            max_size: self.size(bin_pack::MAX_SIZE)?,
            min_input_files: self.count(bin_pack::MIN_INPUT_FILES)?,
            delete_files: self.count(bin_pack::DELETE_FILES)?,
            delete_ratio: self.ratio(bin_pack::DELETE_RATIO)?,
            max_group_size: self.size(bin_pack::MAX_GROUP_SIZE)?,
            rewrites_all: self.flag(bin_pack::REWRITE_ALL)?.unwrap_or(false),
        })
    }
}
