//! Finds and words the value that keeps a column from having a type.

use icesonde_core::{Problem, Result};
use icesonde_spec::schema::{PrimitiveType, Type};

use super::readings::readings;
use super::typed_column::{NumberSpelling, TypedColumn};

/// How many cells are looked at to tell whether a column is mostly numbers or dates.
const SAMPLE_CELLS: usize = 100;

/// A cell that has two readings, as a clause that gives both.
pub(super) struct Ambiguity(String);

impl Ambiguity {
    /// Finds the first of `texts` to which two readings give different values, if there is one.
    pub(super) fn find(texts: &[&str], first: &TypedColumn, second: &TypedColumn) -> Option<Self> {
        if first == second {
            return None;
        }
        texts.iter().enumerate().find_map(|(row, text)| {
            let first = value_text(first, row);
            let second = value_text(second, row);
            (first != second).then(|| Self(format!("{text} could mean {first} or {second}")))
        })
    }

    /// Returns the note that the column stays text, or an error if it has to take a `wanted` type.
    pub(super) fn note(&self, name: &str, wanted: Option<&Type>) -> Result<String> {
        let Self(clause) = self;
        if wanted.is_some() {
            return Err(
                Problem::bad_input(format!("in the column {name}, {clause}")).with_remedy(
                    "Save dates as 2026-03-14, and numbers with a point for decimals and no other \
                 mark.",
                ),
            );
        }
        Ok(format!("The column {name} is read as text, as {clause}."))
    }
}

/// Returns a value's text, without the zeros that pad a decimal to its column's scale.
fn value_text(column: &TypedColumn, row: usize) -> String {
    let text = column.primitive.value_kind().text(&column.values[row]);
    match column.primitive {
        PrimitiveType::Decimal { scale: 1.., .. } => {
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        }
        _ => text,
    }
}

/// Returns a note that names the value which makes a column text. That is `known_outlier`, or else
/// the first that is unlike the rest. A column that looks like plain text gets no note.
pub(super) fn outlier_note(
    name: &str,
    texts: &[&str],
    known_outlier: Option<&str>,
) -> Option<String> {
    let outlier = known_outlier.or_else(|| find_outlier(texts))?;
    let start = outlier
        .get(..outlier.floor_char_boundary(60))
        .unwrap_or(outlier);
    Some(format!(
        "The column {name} is read as text, because of the value \"{start}\"."
    ))
}

fn find_outlier<'a>(texts: &[&'a str]) -> Option<&'a str> {
    let sample = &texts[..texts.len().min(SAMPLE_CELLS)];
    let typed_count = sample.iter().filter(|text| have_one_type(&[text])).count();
    let is_mostly_typed = typed_count * 2 > sample.len();
    if !is_mostly_typed && !sample.iter().all(|text| is_amount(text)) {
        return None;
    }

    if let Some(untyped) = texts.iter().find(|text| !have_one_type(&[text])) {
        return Some(untyped);
    }
    // Each value may have a type, and still not the type of those before it.
    let prefix_lengths: Vec<_> = (1..texts.len()).collect();
    let typed_length = prefix_lengths.partition_point(|length| have_one_type(&texts[..*length]));
    texts.get(typed_length).copied()
}

fn have_one_type(texts: &[&str]) -> bool {
    !readings(texts, NumberSpelling::EitherMark).is_empty()
}

/// Returns whether a cell is a value with a unit or a sign, such as $12, 5%, 3 kg, or an
/// accountant's (12) and 12-.
fn is_amount(text: &str) -> bool {
    let is_unit = |word: &str| word.len() <= 3 && word.chars().all(char::is_alphabetic);
    let amount = match text.rsplit_once(' ') {
        Some((amount, word)) if is_unit(word) => amount,
        _ => text,
    };
    have_one_type(&[amount.trim_matches(|character: char| "$€£¥%()- ".contains(character))])
}
