//! Date patterns: MySQL's, for `date_format` and `date_parse`, and Joda's, for `format_datetime`
//! and `parse_datetime`.

use std::collections::HashMap;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike, Utc};
use icesonde_core::{Problem, Result};

use super::calendar::{round, to_nanos};
use super::text::ParsedTimestamp;
use super::wall_clock::local_datetime;
use super::zone::{SqlTimeZone, offset_text};
use crate::problems::{invalid, quoted, unsupported};
use crate::types::SqlType;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];
const HALVES_OF_DAY: [&str; 2] = ["AM", "PM"];
/// How long ago the earliest year is that Joda's `yy` can mean.
const YEARS_BACK: i32 = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum PatternField {
    Year,
    WeekYear,
    Month,
    Week,
    DayOfYear,
    Day,
    Weekday,
    HalfOfDay,
    Hour,
    ClockHour,
    Minute,
    Second,
    Millisecond,
}

impl PatternField {
    /// Gives the field's number at a time. The fields that have names count from 1.
    fn number_at(self, time: NaiveDateTime) -> i32 {
        match self {
            Self::Year => time.year(),
            Self::WeekYear => time.iso_week().year(),
            Self::Month => time.month() as i32,
            Self::Week => time.iso_week().week() as i32,
            Self::DayOfYear => time.ordinal() as i32,
            Self::Day => time.day() as i32,
            Self::Weekday => time.weekday().number_from_monday() as i32,
            Self::HalfOfDay => 1 + i32::from(time.hour12().0),
            Self::Hour => time.hour() as i32,
            Self::ClockHour => time.hour12().1 as i32,
            Self::Minute => time.minute() as i32,
            Self::Second => time.second() as i32,
            Self::Millisecond => (time.nanosecond() / 1_000_000) as i32,
        }
    }

    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Month => &MONTHS,
            Self::Weekday => &WEEKDAYS,
            _ => &HALVES_OF_DAY,
        }
    }
}

#[derive(Debug, Clone, Copy)]
enum PatternPart {
    Literal(char),
    /// A number that is written with at least `width` digits, and read with at most `max_digits`.
    Number {
        field: PatternField,
        width: usize,
        max_digits: usize,
    },
    /// Two digits that are read as `earliest_year` or a later one. Without that, the hundred years
    /// move with the clock.
    ShortYear {
        max_digits: usize,
        earliest_year: Option<i32>,
    },
    /// A field's name, with at most this many letters.
    Name(PatternField, usize),
    Fraction {
        width: usize,
        max_digits: usize,
    },
    Offset {
        has_colon: bool,
    },
    ZoneName,
}

fn number_part(field: PatternField, width: usize) -> PatternPart {
    let max_digits = match field {
        PatternField::Year | PatternField::WeekYear => 4,
        PatternField::DayOfYear => 3,
        _ => 2,
    };
    PatternPart::Number {
        field,
        width,
        max_digits,
    }
}

/// A parsed pattern, by which a time can be written and read.
pub(crate) struct DatePattern(Vec<PatternPart>);

impl DatePattern {
    /// Reads a pattern of MySQL's, such as `%Y-%m-%d %H:%i:%s`.
    pub(crate) fn mysql(text: &str) -> Result<Self> {
        let mut parts = Vec::new();
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            if character != '%' {
                parts.push(PatternPart::Literal(character));
                continue;
            }
            match characters.next() {
                Some('r') => parts.extend(Self::mysql("%h:%i:%s %p")?.0),
                Some('T') => parts.extend(Self::mysql("%H:%i:%s")?.0),
                Some(letter) => parts.push(mysql_part(letter)?),
                None => {}
            }
        }
        Ok(Self(parts))
    }

    /// Reads a pattern of Joda's, such as `yyyy-MM-dd'T'HH:mm:ss`.
    pub(crate) fn joda(text: &str) -> Result<Self> {
        let characters: Vec<_> = text.chars().collect();
        let mut runs = characters
            .chunk_by(|previous, next| previous == next)
            .peekable();
        let mut parts = Vec::new();
        let mut is_quoted = false;
        while let Some(run) = runs.next() {
            if run[0] == '\'' {
                parts.extend(std::iter::repeat_n(
                    PatternPart::Literal('\''),
                    run.len() / 2,
                ));
                is_quoted ^= run.len() % 2 == 1;
            } else if is_quoted || !run[0].is_ascii_alphabetic() {
                parts.extend(run.iter().copied().map(PatternPart::Literal));
            } else {
                let following = runs.peek().map(|next| next[0]);
                parts.push(joda_part(run[0], run.len(), following)?);
            }
        }
        if parts.is_empty() {
            Err(invalid("the pattern is empty"))
        } else {
            Ok(Self(parts))
        }
    }

    /// Whether the text that it reads has a zone of its own.
    pub(crate) fn has_zone(&self) -> bool {
        self.0
            .iter()
            .any(|part| matches!(part, PatternPart::Offset { .. } | PatternPart::ZoneName))
    }

    /// Writes a value by the pattern. A timestamp is rounded to milliseconds first, which may
    /// change even its day.
    pub(crate) fn format(&self, value: i128, data_type: &SqlType) -> Result<String> {
        let value = if *data_type == SqlType::Date {
            value
        } else {
            round(value, 3)
        };
        let time = local_datetime(value, data_type)?;
        let mut text = String::new();
        for part in &self.0 {
            text += &match *part {
                PatternPart::Literal(character) => character.to_string(),
                PatternPart::Number { field, width, .. } => {
                    let number = field.number_at(time);
                    let sign = if number < 0 { "-" } else { "" };
                    format!("{sign}{:0width$}", number.abs())
                }
                PatternPart::ShortYear { .. } => format!("{:02}", time.year().abs() % 100),
                PatternPart::Name(field, letters) => {
                    format!(
                        "{:.letters$}",
                        field.names()[field.number_at(time) as usize - 1]
                    )
                }
                PatternPart::Fraction { width, .. } => {
                    let millis = format!("{:03}", PatternField::Millisecond.number_at(time));
                    format!("{millis:0<width$.width$}")
                }
                PatternPart::Offset { has_colon } => {
                    offset_text(data_type.zone().offset_at(value)?)
                        .replace(':', if has_colon { ":" } else { "" })
                }
                PatternPart::ZoneName => data_type.zone().to_string(),
            };
        }
        Ok(text)
    }

    /// Reads a text by the pattern. What the pattern leaves out is as on 1 January at midnight: of
    /// 2000 if it has a month or a day, else of 1970.
    pub(crate) fn parse(&self, text: &str) -> Result<ParsedTimestamp> {
        let mismatch = || invalid(format!("{} does not fit the date pattern", quoted(text)));
        let mut reader = PatternReader {
            rest: text,
            fields: HashMap::new(),
            zone: None,
        };
        for part in &self.0 {
            reader.read(*part).ok_or_else(mismatch)?;
        }
        if !reader.rest.is_empty() {
            return Err(mismatch());
        }
        let time = reader.time().ok_or_else(mismatch)?;

        // Of fields that contradict each other, Trino lets some move the date.
        let is_overruled = |field: PatternField| {
            field == PatternField::HalfOfDay && reader.fields.contains_key(&PatternField::Hour)
        };
        if reader
            .fields
            .iter()
            .any(|(field, number)| field.number_at(time) != *number && !is_overruled(*field))
        {
            let detail = format!(
                "the fields of {} do not agree with each other",
                quoted(text)
            );
            return Err(unsupported(
                detail,
                "Read the date from its year, month and day alone.",
            ));
        }
        Ok(ParsedTimestamp {
            local: to_nanos(time),
            zone: reader.zone,
        })
    }
}

fn mysql_part(letter: char) -> Result<PatternPart> {
    Ok(match letter {
        'a' => PatternPart::Name(PatternField::Weekday, 3),
        'b' => PatternPart::Name(PatternField::Month, 3),
        'c' => number_part(PatternField::Month, 1),
        'd' => number_part(PatternField::Day, 2),
        'e' => number_part(PatternField::Day, 1),
        'f' => PatternPart::Fraction {
            width: 6,
            max_digits: 9,
        },
        'H' => number_part(PatternField::Hour, 2),
        'h' | 'I' => number_part(PatternField::ClockHour, 2),
        'i' => number_part(PatternField::Minute, 2),
        'j' => number_part(PatternField::DayOfYear, 3),
        'k' => number_part(PatternField::Hour, 1),
        'l' => number_part(PatternField::ClockHour, 1),
        'M' => PatternPart::Name(PatternField::Month, 9),
        'm' => number_part(PatternField::Month, 2),
        'p' => PatternPart::Name(PatternField::HalfOfDay, 2),
        'S' | 's' => number_part(PatternField::Second, 2),
        'v' => number_part(PatternField::Week, 2),
        'W' => PatternPart::Name(PatternField::Weekday, 9),
        'x' => number_part(PatternField::WeekYear, 4),
        'Y' => number_part(PatternField::Year, 4),
        'y' => PatternPart::ShortYear {
            max_digits: 2,
            earliest_year: Some(1970),
        },
        'D' | 'U' | 'u' | 'V' | 'w' | 'X' => {
            return Err(invalid(format!("a date pattern cannot have %{letter}"))
                .with_remedy("Use %v for the week, or day_of_week."));
        }
        other => PatternPart::Literal(other),
    })
}

/// Gives the part for a run of `count` times `letter`. `following` is the character after the run:
/// a year that another field follows directly has a fixed number of digits.
fn joda_part(letter: char, count: usize, following: Option<char>) -> Result<PatternPart> {
    let is_before_letter = following.is_some_and(|next| next.is_ascii_alphabetic());
    let name = |field: PatternField| PatternPart::Name(field, if count < 4 { 3 } else { 9 });
    let year = |field: PatternField| PatternPart::Number {
        field,
        width: count,
        max_digits: if is_before_letter { count } else { 9 },
    };
    Ok(match (letter, count) {
        ('y' | 'Y', 2) => PatternPart::ShortYear {
            max_digits: if is_before_letter { 2 } else { 9 },
            earliest_year: None,
        },
        ('y' | 'Y', _) => year(PatternField::Year),
        ('x', 1 | 3..) => year(PatternField::WeekYear),
        ('M', 3..) => name(PatternField::Month),
        ('M', _) => number_part(PatternField::Month, count),
        ('w', _) => number_part(PatternField::Week, count),
        ('D', _) => number_part(PatternField::DayOfYear, count),
        ('d', _) => number_part(PatternField::Day, count),
        ('E', _) => name(PatternField::Weekday),
        ('e', _) => number_part(PatternField::Weekday, count),
        ('a', _) => name(PatternField::HalfOfDay),
        ('H', _) => number_part(PatternField::Hour, count),
        ('h', _) => number_part(PatternField::ClockHour, count),
        ('m', _) => number_part(PatternField::Minute, count),
        ('s', _) => number_part(PatternField::Second, count),
        ('S', _) => PatternPart::Fraction {
            width: count,
            max_digits: count,
        },
        ('Z', 1 | 2) => PatternPart::Offset {
            has_colon: count == 2,
        },
        ('Z', _) => PatternPart::ZoneName,
        _ => return Err(unknown_letter(letter)),
    })
}

fn unknown_letter(letter: char) -> Problem {
    let remedy = "Use y, M, d, H, h, m, s, S, a, E, e, D, w, x or Z, and put other letters in \
        single quotes.";
    unsupported(
        format!("a date pattern cannot have the letter {letter} here"),
        remedy,
    )
}

/// Reads a text by a pattern, from its start.
struct PatternReader<'a> {
    rest: &'a str,
    fields: HashMap<PatternField, i32>,
    zone: Option<SqlTimeZone>,
}

impl<'a> PatternReader<'a> {
    fn take(&mut self, max_digits: usize, fits: fn(&u8) -> bool) -> &'a str {
        let length = self.rest.bytes().take(max_digits).take_while(fits).count();
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    /// Takes `text` in any letter case, or gives `None` if it does not come next.
    fn skip(&mut self, text: &str) -> Option<()> {
        let (start, rest) = self.rest.split_at_checked(text.len())?;
        if !start.eq_ignore_ascii_case(text) {
            return None;
        }
        self.rest = rest;
        Some(())
    }

    /// Reads one part, or gives `None` if the text does not fit it.
    fn read(&mut self, part: PatternPart) -> Option<()> {
        let (field, number) = match part {
            PatternPart::Literal(character) => return self.skip(&character.to_string()),
            PatternPart::ShortYear {
                max_digits,
                earliest_year,
            } => {
                let digits = self.take(max_digits, u8::is_ascii_digit);
                let year = digits.parse::<i32>().ok()?;
                let earliest_year = earliest_year.unwrap_or_else(|| Utc::now().year() - YEARS_BACK);
                if digits.len() == 2 {
                    (
                        PatternField::Year,
                        earliest_year + (year - earliest_year).rem_euclid(100),
                    )
                } else if max_digits > 2 {
                    (PatternField::Year, year)
                } else {
                    return None;
                }
            }
            PatternPart::Number {
                field, max_digits, ..
            } => (
                field,
                self.take(max_digits, u8::is_ascii_digit).parse().ok()?,
            ),
            PatternPart::Name(field, _) => {
                let is_next = |name: &&str| {
                    self.skip(name)
                        .or_else(|| self.skip(name.get(..3)?))
                        .is_some()
                };
                (field, 1 + field.names().iter().position(is_next)? as i32)
            }
            PatternPart::Fraction { max_digits, .. } => {
                let digits = self.take(max_digits, u8::is_ascii_digit);
                if digits.is_empty() {
                    return None;
                }
                (
                    PatternField::Millisecond,
                    format!("{digits:0<3.3}").parse().ok()?,
                )
            }
            PatternPart::Offset { .. } | PatternPart::ZoneName => {
                let is_of_zone =
                    |byte: &u8| byte.is_ascii_alphanumeric() || b"+-:/_".contains(byte);
                let name = self.take(usize::MAX, is_of_zone);
                let is_offset = name.starts_with(['+', '-']) || name == "Z";
                let expects_offset = matches!(part, PatternPart::Offset { .. });
                if is_offset != expects_offset {
                    return None;
                }
                self.zone = Some(SqlTimeZone::parse(name).ok()?);
                return Some(());
            }
        };
        self.fields.insert(field, number);
        Some(())
    }

    /// Puts the fields that were read together, or gives `None` if they make no valid time.
    fn time(&self) -> Option<NaiveDateTime> {
        let get = |field: PatternField| self.fields.get(&field).map(|number| *number as u32);
        let has_day = [
            PatternField::Month,
            PatternField::Week,
            PatternField::DayOfYear,
            PatternField::Day,
            PatternField::Weekday,
        ]
        .into_iter()
        .any(|field| get(field).is_some());
        let year =
            get(PatternField::Year).map_or(if has_day { 2000 } else { 1970 }, |year| year as i32);
        let date = match get(PatternField::DayOfYear) {
            Some(day) => NaiveDate::from_yo_opt(year, day),
            None => NaiveDate::from_ymd_opt(
                year,
                get(PatternField::Month).unwrap_or(1),
                get(PatternField::Day).unwrap_or(1),
            ),
        };

        let clock_hour = get(PatternField::ClockHour).unwrap_or(12);
        if !(1..=12).contains(&clock_hour) {
            return None;
        }
        let half_of_day = get(PatternField::HalfOfDay).unwrap_or(1);
        let hour = get(PatternField::Hour).unwrap_or(clock_hour % 12 + 12 * (half_of_day - 1));
        let [minute, second, milli] = [
            PatternField::Minute,
            PatternField::Second,
            PatternField::Millisecond,
        ]
        .map(|field| get(field).unwrap_or(0));
        date?.and_hms_milli_opt(hour, minute, second, milli)
    }
}
