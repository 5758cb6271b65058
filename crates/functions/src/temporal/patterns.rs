//! Date patterns: MySQL's, for `date_format` and `date_parse`, and Joda's, for `format_datetime` and `parse_datetime`.

use std::collections::HashMap;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike, Utc};
use icesonde_core::{Problem, Result};

use super::text::Written;
use super::zone::offset_text;
use super::{Zone, local, nanos, round};
use crate::types::Type;
use crate::{invalid, quoted, unsupported};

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
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const HALVES: [&str; 2] = ["AM", "PM"];
/// How long ago the earliest year is that Joda's `yy` can mean.
const YEARS_BACK: i32 = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Field {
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

impl Field {
    /// Those that have names count from 1.
    fn of(self, time: NaiveDateTime) -> i32 {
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
            _ => &HALVES,
        }
    }
}

#[derive(Debug, Clone, Copy)]
enum Part {
    Literal(char),
    /// It is written with at least `width` digits, and read with at most `most`.
    Number {
        field: Field,
        width: usize,
        most: usize,
    },
    /// Two digits are read as the year `first` or a later one. Without it, the hundred years move with the clock.
    ShortYear {
        most: usize,
        first: Option<i32>,
    },
    /// With at most this many letters.
    Name(Field, usize),
    Fraction {
        width: usize,
        most: usize,
    },
    Offset {
        has_colon: bool,
    },
    ZoneName,
}

fn number(field: Field, width: usize) -> Part {
    let most = match field {
        Field::Year | Field::WeekYear => 4,
        Field::DayOfYear => 3,
        _ => 2,
    };
    Part::Number { field, width, most }
}

pub(crate) struct Pattern(Vec<Part>);

impl Pattern {
    /// As in `%Y-%m-%d %H:%i:%s`.
    pub fn mysql(text: &str) -> Result<Self> {
        let mut parts = Vec::new();
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            if character != '%' {
                parts.push(Part::Literal(character));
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

    /// As in `yyyy-MM-dd'T'HH:mm:ss`.
    pub fn joda(text: &str) -> Result<Self> {
        let characters: Vec<_> = text.chars().collect();
        let mut runs = characters.chunk_by(|one, next| one == next).peekable();
        let mut parts = Vec::new();
        let mut is_quoted = false;
        while let Some(run) = runs.next() {
            if run[0] == '\'' {
                parts.extend(std::iter::repeat_n(Part::Literal('\''), run.len() / 2));
                is_quoted ^= run.len() % 2 == 1;
            } else if is_quoted || !run[0].is_ascii_alphabetic() {
                parts.extend(run.iter().copied().map(Part::Literal));
            } else {
                let is_before_letter = runs.peek().is_some_and(|next| next[0].is_ascii_alphabetic());
                parts.push(joda_part(run[0], run.len(), is_before_letter)?);
            }
        }
        if parts.is_empty() { Err(invalid("the pattern is empty")) } else { Ok(Self(parts)) }
    }

    /// Whether the text that it reads has a zone of its own.
    pub fn has_zone(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Offset { .. } | Part::ZoneName))
    }

    /// A timestamp is rounded to milliseconds first, which may change even its day.
    pub fn format(&self, value: i128, data_type: &Type) -> Result<String> {
        let value = if *data_type == Type::Date { value } else { round(value, 3) };
        let time = local(value, data_type)?;
        let mut text = String::new();
        for part in &self.0 {
            text += &match *part {
                Part::Literal(character) => character.to_string(),
                Part::Number { field, width, .. } => {
                    let number = field.of(time);
                    format!("{}{:0width$}", if number < 0 { "-" } else { "" }, number.abs())
                }
                Part::ShortYear { .. } => format!("{:02}", time.year().abs() % 100),
                Part::Name(field, letters) => format!("{:.letters$}", field.names()[field.of(time) as usize - 1]),
                Part::Fraction { width, .. } => {
                    format!("{:0<width$.width$}", format!("{:03}", Field::Millisecond.of(time)))
                }
                Part::Offset { has_colon } => {
                    offset_text(data_type.zone().offset_at(value)?).replace(':', if has_colon { ":" } else { "" })
                }
                Part::ZoneName => data_type.zone().to_string(),
            };
        }
        Ok(text)
    }

    /// What the pattern leaves out is as on 1 January at midnight: of 2000 if it has a month or a day, else of 1970.
    pub fn parse(&self, text: &str) -> Result<Written> {
        let mismatch = || invalid(format!("{} does not fit the date pattern", quoted(text)));
        let mut reader = Reader { rest: text, fields: HashMap::new(), zone: None };
        self.0
            .iter()
            .try_for_each(|part| reader.read(*part))
            .filter(|()| reader.rest.is_empty())
            .ok_or_else(mismatch)?;
        let time = reader.time().ok_or_else(mismatch)?;
        // Of fields that contradict each other, Trino lets some move the date.
        let is_overruled = |field: Field| field == Field::HalfOfDay && reader.fields.contains_key(&Field::Hour);
        if reader.fields.iter().any(|(field, number)| field.of(time) != *number && !is_overruled(*field)) {
            let detail = format!("the fields of {} do not agree with each other", quoted(text));
            return Err(unsupported(detail, "Read the date from its year, month and day alone."));
        }
        Ok(Written { local: nanos(time), zone: reader.zone })
    }
}

fn mysql_part(letter: char) -> Result<Part> {
    Ok(match letter {
        'a' => Part::Name(Field::Weekday, 3),
        'b' => Part::Name(Field::Month, 3),
        'c' => number(Field::Month, 1),
        'd' => number(Field::Day, 2),
        'e' => number(Field::Day, 1),
        'f' => Part::Fraction { width: 6, most: 9 },
        'H' => number(Field::Hour, 2),
        'h' | 'I' => number(Field::ClockHour, 2),
        'i' => number(Field::Minute, 2),
        'j' => number(Field::DayOfYear, 3),
        'k' => number(Field::Hour, 1),
        'l' => number(Field::ClockHour, 1),
        'M' => Part::Name(Field::Month, 9),
        'm' => number(Field::Month, 2),
        'p' => Part::Name(Field::HalfOfDay, 2),
        'S' | 's' => number(Field::Second, 2),
        'v' => number(Field::Week, 2),
        'W' => Part::Name(Field::Weekday, 9),
        'x' => number(Field::WeekYear, 4),
        'Y' => number(Field::Year, 4),
        'y' => Part::ShortYear { most: 2, first: Some(1970) },
        'D' | 'U' | 'u' | 'V' | 'w' | 'X' => {
            return Err(
                invalid(format!("a date pattern cannot have %{letter}")).remedy("Use %v for the week, or day_of_week.")
            );
        }
        other => Part::Literal(other),
    })
}

fn joda_part(letter: char, count: usize, is_before_letter: bool) -> Result<Part> {
    let name = |field: Field| Part::Name(field, if count < 4 { 3 } else { 9 });
    let year = |field: Field| Part::Number { field, width: count, most: if is_before_letter { count } else { 9 } };
    Ok(match (letter, count) {
        ('y' | 'Y', 2) => Part::ShortYear { most: if is_before_letter { 2 } else { 9 }, first: None },
        ('y' | 'Y', _) => year(Field::Year),
        ('x', 1 | 3..) => year(Field::WeekYear),
        ('M', 3..) => name(Field::Month),
        ('M', _) => number(Field::Month, count),
        ('w', _) => number(Field::Week, count),
        ('D', _) => number(Field::DayOfYear, count),
        ('d', _) => number(Field::Day, count),
        ('E', _) => name(Field::Weekday),
        ('e', _) => number(Field::Weekday, count),
        ('a', _) => name(Field::HalfOfDay),
        ('H', _) => number(Field::Hour, count),
        ('h', _) => number(Field::ClockHour, count),
        ('m', _) => number(Field::Minute, count),
        ('s', _) => number(Field::Second, count),
        ('S', _) => Part::Fraction { width: count, most: count },
        ('Z', 1 | 2) => Part::Offset { has_colon: count == 2 },
        ('Z', _) => Part::ZoneName,
        _ => return Err(unknown_letter(letter)),
    })
}

fn unknown_letter(letter: char) -> Problem {
    let remedy = "Use y, M, d, H, h, m, s, S, a, E, e, D, w, x or Z, and put other letters in single quotes.";
    unsupported(format!("a date pattern cannot have the letter {letter} here"), remedy)
}

/// Reads a text by a pattern, from its start.
struct Reader<'a> {
    rest: &'a str,
    fields: HashMap<Field, i32>,
    zone: Option<Zone>,
}

impl<'a> Reader<'a> {
    fn take(&mut self, most: usize, fits: fn(&u8) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.bytes().take(most).take_while(fits).count());
        self.rest = rest;
        taken
    }

    /// Letter case does not matter.
    fn skip(&mut self, text: &str) -> Option<()> {
        let (start, rest) = self.rest.split_at_checked(text.len())?;
        start.eq_ignore_ascii_case(text).then(|| self.rest = rest)
    }

    fn read(&mut self, part: Part) -> Option<()> {
        let (field, number) = match part {
            Part::Literal(character) => return self.skip(&character.to_string()),
            Part::ShortYear { most, first } => {
                let digits = self.take(most, u8::is_ascii_digit);
                let year = digits.parse::<i32>().ok().filter(|_| digits.len() == 2 || most > 2)?;
                let first = first.unwrap_or_else(|| Utc::now().year() - YEARS_BACK);
                (Field::Year, if digits.len() == 2 { first + (year - first).rem_euclid(100) } else { year })
            }
            Part::Number { field, most, .. } => (field, self.take(most, u8::is_ascii_digit).parse().ok()?),
            Part::Name(field, _) => {
                let is_next = |name: &&str| self.skip(name).or_else(|| self.skip(name.get(..3)?)).is_some();
                (field, 1 + field.names().iter().position(is_next)? as i32)
            }
            Part::Fraction { most, .. } => {
                let digits = Some(self.take(most, u8::is_ascii_digit)).filter(|digits| !digits.is_empty())?;
                (Field::Millisecond, format!("{digits:0<3.3}").parse().ok()?)
            }
            Part::Offset { .. } | Part::ZoneName => {
                let is_of_zone = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-:/_".contains(byte);
                let name = self.take(usize::MAX, is_of_zone);
                let is_offset = name.starts_with(['+', '-']) || name == "Z";
                self.zone = Some(Zone::parse(name).ok().filter(|_| is_offset != matches!(part, Part::ZoneName))?);
                return Some(());
            }
        };
        self.fields.insert(field, number);
        Some(())
    }

    fn time(&self) -> Option<NaiveDateTime> {
        let get = |field: Field| self.fields.get(&field).map(|number| *number as u32);
        let has_day = [Field::Month, Field::Week, Field::DayOfYear, Field::Day, Field::Weekday]
            .into_iter()
            .any(|field| get(field).is_some());
        let year = get(Field::Year).map_or(if has_day { 2000 } else { 1970 }, |year| year as i32);
        let date = match get(Field::DayOfYear) {
            Some(day) => NaiveDate::from_yo_opt(year, day),
            None => NaiveDate::from_ymd_opt(year, get(Field::Month).unwrap_or(1), get(Field::Day).unwrap_or(1)),
        };
        let clock_hour = Some(get(Field::ClockHour).unwrap_or(12)).filter(|hour| (1..=12).contains(hour))?;
        let hour = get(Field::Hour).unwrap_or(clock_hour % 12 + 12 * (get(Field::HalfOfDay).unwrap_or(1) - 1));
        let [minute, second, milli] =
            [Field::Minute, Field::Second, Field::Millisecond].map(|field| get(field).unwrap_or(0));
        date?.and_hms_milli_opt(hour, minute, second, milli)
    }
}
