//! String functions. Positions and lengths count code points, from 1.

use std::ops::Range;

use icesonde_core::Result;

use super::definition::{Definition, define};
use crate::function::RowArguments;
use crate::problems::{invalid, quoted};
use crate::value::{SqlValue, checked_map};

/// The functions that measure, search, split and rewrite text.
pub(super) const ALL: &[Definition] = &[
    define("length(varchar) -> bigint", |call| {
        Ok(call.text(0).chars().count().into())
    }),
    define("lower(varchar) -> varchar", |call| {
        Ok(String::from_iter(call.text(0).chars().map(lower)).into())
    }),
    define("upper(varchar) -> varchar", |call| {
        Ok(String::from_iter(call.text(0).chars().map(upper)).into())
    }),
    define("reverse(varchar) -> varchar", |call| {
        Ok(String::from_iter(call.text(0).chars().rev()).into())
    }),
    define("concat(varchar, ...) -> varchar", |call| {
        Ok(String::from_iter(call.values.iter().map(|part| part.text())).into())
    }),
    define("concat_ws(varchar, varchar, ...) -> varchar", |call| {
        Ok(join_with_separator(
            call.value(0),
            call.values[1..].iter().copied(),
        ))
    })
    .taking_nulls(),
    define("concat_ws(varchar, array(varchar)) -> varchar", |call| {
        Ok(join_with_separator(call.value(0), call.list(1).iter()))
    }),
    define("trim(varchar) -> varchar", |call| {
        Ok(call.text(0).trim_matches(is_space).into())
    }),
    define("ltrim(varchar) -> varchar", |call| {
        Ok(call.text(0).trim_start_matches(is_space).into())
    }),
    define("rtrim(varchar) -> varchar", |call| {
        Ok(call.text(0).trim_end_matches(is_space).into())
    }),
    define("trim(varchar, varchar) -> varchar", |call| {
        Ok(call.text(0).trim_matches(is_one_of(call.text(1))).into())
    }),
    define("ltrim(varchar, varchar) -> varchar", |call| {
        Ok(call
            .text(0)
            .trim_start_matches(is_one_of(call.text(1)))
            .into())
    }),
    define("rtrim(varchar, varchar) -> varchar", |call| {
        Ok(call
            .text(0)
            .trim_end_matches(is_one_of(call.text(1)))
            .into())
    }),
    define("lpad(varchar, bigint, varchar) -> varchar", |call| {
        padded(call).map(|Padded { text, padding }| (padding + &text).into())
    }),
    define("rpad(varchar, bigint, varchar) -> varchar", |call| {
        padded(call).map(|Padded { text, padding }| (text + &padding).into())
    }),
    define("replace(varchar, varchar) -> varchar", replace),
    define("replace(varchar, varchar, varchar) -> varchar", replace),
    define("translate(varchar, varchar, varchar) -> varchar", translate),
    define("substr(varchar, bigint) -> varchar", substr),
    define("substr(varchar, bigint, bigint) -> varchar", substr),
    define("starts_with(varchar, varchar) -> boolean", |call| {
        Ok(call.text(0).starts_with(call.text(1)).into())
    }),
    define("strpos(varchar, varchar) -> bigint", strpos),
    define("strpos(varchar, varchar, bigint) -> bigint", strpos),
    define("split(varchar, varchar) -> array(varchar)", split),
    define("split(varchar, varchar, bigint) -> array(varchar)", split),
    define(
        "split_part(varchar, varchar, bigint) -> varchar",
        split_part,
    ),
    define(
        "split_to_map(varchar, varchar, varchar) -> map(varchar, varchar)",
        split_to_map,
    ),
    define("chr(bigint) -> varchar", chr),
    define("codepoint(varchar) -> integer", codepoint),
    define(
        "levenshtein_distance(varchar, varchar) -> bigint",
        levenshtein_distance,
    ),
    define("hamming_distance(varchar, varchar) -> bigint", |call| {
        strsim::hamming(call.text(0), call.text(1))
            .map(SqlValue::from)
            .map_err(|_| invalid("the two texts differ in length"))
    }),
];

/// Trino maps one code point to one, whatever stands around it.
fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

/// Where Unicode's full mapping gives several letters, only a Greek letter with iota has a single
/// one too.
fn upper(character: char) -> char {
    let mut full = character.to_uppercase();
    let single = match u32::from(character) {
        _ if full.len() == 1 => full.next(),
        code @ 0x1f80..=0x1faf => char::from_u32(code | 8),
        code @ (0x1fb3 | 0x1fc3 | 0x1ff3) => char::from_u32(code + 9),
        _ => None,
    };
    single.unwrap_or(character)
}

/// Whether it is white space to Java, which counts the separator controls but not the spaces that
/// do not break.
fn is_space(character: char) -> bool {
    matches!(character, '\u{1c}'..='\u{1f}')
        || (character.is_whitespace()
            && !matches!(character, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}'))
}

fn is_one_of(characters: &str) -> impl Fn(char) -> bool {
    move |character| characters.contains(character)
}

fn join_with_separator<'a>(
    separator: &SqlValue,
    parts: impl Iterator<Item = &'a SqlValue>,
) -> SqlValue {
    if separator.is_null() {
        return SqlValue::Null;
    }
    let parts: Vec<_> = parts
        .filter(|part| !part.is_null())
        .map(SqlValue::text)
        .collect();
    parts.join(separator.text()).into()
}

/// The two parts that `lpad` and `rpad` join.
struct Padded {
    /// The text, cut to the wanted length.
    text: String,
    /// What the text lacks of that length.
    padding: String,
}

fn padded(call: &RowArguments) -> Result<Padded> {
    if !(0..=i32::MAX.into()).contains(&call.integer(1)) || call.text(2).is_empty() {
        return Err(invalid(
            "padding needs a length that is not negative, and a text that is not empty",
        ));
    }
    call.check_result_size(call.integer(1))?;

    let length = call.integer(1) as usize;
    let missing = length.saturating_sub(call.text(0).chars().count());
    Ok(Padded {
        text: call.text(0).chars().take(length).collect(),
        padding: call.text(2).chars().cycle().take(missing).collect(),
    })
}

fn replace(call: &RowArguments) -> Result<SqlValue> {
    let occurrences = call.text(0).matches(call.text(1)).count();
    call.check_result_size(occurrences as i128 * call.text(2).len() as i128)?;
    Ok(call.text(0).replace(call.text(1), call.text(2)).into())
}

fn translate(call: &RowArguments) -> Result<SqlValue> {
    let translated = |character: char| match call.text(1).chars().position(|from| from == character)
    {
        Some(index) => call.text(2).chars().nth(index),
        None => Some(character),
    };
    Ok(String::from_iter(call.text(0).chars().filter_map(translated)).into())
}

/// Gives the indexes that the second and third arguments, a start and a length, choose of `count`
/// items. A negative start counts from the end.
pub(super) fn slice_range(call: &RowArguments, count: usize) -> Range<usize> {
    let count = count as i128;
    let start = if call.integer(1) < 0 {
        count + call.integer(1)
    } else {
        call.integer(1) - 1
    };
    let length = call.optional(2).map_or(count, SqlValue::integer);
    if !(0..count).contains(&start) || length <= 0 {
        return 0..0;
    }
    start as usize..(start + length).min(count) as usize
}

fn substr(call: &RowArguments) -> Result<SqlValue> {
    let range = slice_range(call, call.text(0).chars().count());
    Ok(String::from_iter(call.text(0).chars().take(range.end).skip(range.start)).into())
}

/// Matches may overlap, and a negative instance counts from the end.
fn strpos(call: &RowArguments) -> Result<SqlValue> {
    let text = call.text(0);
    let wanted = call.text(1);
    let instance = call.optional(2).map_or(1, SqlValue::integer);
    if instance == 0 {
        return Err(invalid("the instance that strpos looks for cannot be 0"));
    }
    if wanted.is_empty() {
        return Ok(1.into());
    }
    let mut starts =
        (0..text.len()).filter(|start| text.as_bytes()[*start..].starts_with(wanted.as_bytes()));
    let skipped = usize::try_from(instance.abs() - 1).unwrap_or(usize::MAX);
    let found = if instance > 0 {
        starts.nth(skipped)
    } else {
        starts.nth_back(skipped)
    };
    Ok(found
        .map_or(0, |start| text[..start].chars().count() + 1)
        .into())
}

fn split(call: &RowArguments) -> Result<SqlValue> {
    let limit = call.optional(2).map_or(i32::MAX.into(), SqlValue::integer);
    if !(1..=i32::MAX.into()).contains(&limit) || call.text(1).is_empty() {
        return Err(invalid(
            "split needs a delimiter that is not empty, and a positive limit",
        ));
    }
    Ok(call.text(0).splitn(limit as usize, call.text(1)).collect())
}

fn split_part(call: &RowArguments) -> Result<SqlValue> {
    if call.integer(2) <= 0 {
        return Err(invalid("split_part counts the parts from 1")
            .with_remedy("For the last part, write element_at(split(x, ','), -1)."));
    }
    let index = usize::try_from(call.integer(2) - 1).unwrap_or(usize::MAX);
    Ok(match call.text(1) {
        "" => call.text(0).chars().nth(index).map(String::from).into(),
        delimiter => call.text(0).split(delimiter).nth(index).into(),
    })
}

fn split_to_map(call: &RowArguments) -> Result<SqlValue> {
    let entry_delimiter = call.text(1);
    let key_value_delimiter = call.text(2);
    if entry_delimiter.is_empty()
        || key_value_delimiter.is_empty()
        || entry_delimiter == key_value_delimiter
    {
        return Err(invalid(
            "split_to_map needs two different delimiters that are not empty",
        ));
    }
    let entry = |text: &str| match text.split_once(key_value_delimiter) {
        Some((key, value)) if !value.contains(key_value_delimiter) => {
            Ok((key.into(), value.into()))
        }
        _ => Err(invalid(format!(
            "{} does not have {} exactly once",
            quoted(text),
            quoted(key_value_delimiter)
        ))),
    };
    let entries = call.text(0).split_terminator(entry_delimiter).map(entry);
    checked_map(entries.collect::<Result<_>>()?)
}

fn chr(call: &RowArguments) -> Result<SqlValue> {
    let character = u32::try_from(call.integer(0)).ok().and_then(char::from_u32);
    character
        .map(|character| character.to_string().into())
        .ok_or_else(|| invalid(format!("{} is not a code point", call.integer(0))))
}

fn codepoint(call: &RowArguments) -> Result<SqlValue> {
    let character = call
        .text(0)
        .parse::<char>()
        .map_err(|_| invalid("codepoint takes one character"))?;
    Ok(u32::from(character).into())
}

fn levenshtein_distance(call: &RowArguments) -> Result<SqlValue> {
    /// Trino's own limit.
    const MAX_STEPS: u64 = 1_000_000;
    let [left, right] = [0, 1].map(|side| call.text(side).chars().count() as u64);
    if left.max(right) * left.min(right).saturating_sub(1) > MAX_STEPS {
        return Err(invalid("the texts are too long for levenshtein_distance"));
    }
    Ok(strsim::levenshtein(call.text(0), call.text(1)).into())
}
