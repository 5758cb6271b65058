//! Gathers what each chunk of a CSV column says of its type, and chooses the type at the end.

use arrow::array::StringArray;
use icesonde_core::Result;
use icesonde_spec::schema::{PrimitiveType, Type};

use super::codes::CodeEvidence;
use super::notes::{Ambiguity, outlier_note};
use super::readings::{non_null_text, non_null_texts, readings};
use super::times::has_short_year;
use super::typed_column::{ColumnReading, Convention, NumberSpelling};
use super::widening::common_type;

/// What the cells of one CSV column have shown so far.
#[derive(Default)]
pub(crate) struct TypeEvidence {
    /// The candidates that fit every cell so far, in order of preference. It is `None` until a cell
    /// has a value.
    candidates: Option<Vec<TypeCandidate>>,
    disagreements: Vec<ConventionDisagreement>,
    /// The note that says why no candidate is left.
    outlier_note: Option<String>,
    /// How many cells say in a word that they have no value, and the first of those words.
    null_word_count: usize,
    first_null_word: String,
    codes: CodeEvidence,
}

/// A convention, with the type that holds all of a column's values under it.
pub(crate) struct TypeCandidate {
    pub convention: Convention,
    pub primitive: PrimitiveType,
}

/// The first cell to which two conventions have given different values.
struct ConventionDisagreement {
    conventions: [Convention; 2],
    ambiguity: Ambiguity,
}

impl TypeEvidence {
    /// Adds the cells of one chunk. Returns their values under the convention that would be chosen
    /// if no more cells came, or `None` if they have no values or no convention is left.
    pub(crate) fn add(
        &mut self,
        name: &str,
        cells: &StringArray,
        spelling: NumberSpelling,
    ) -> Option<ColumnReading> {
        self.count_null_words(cells);
        let texts = non_null_texts(cells);
        if texts.is_empty() || self.candidates.as_ref().is_some_and(Vec::is_empty) {
            return None;
        }
        self.codes.add(&texts);

        let mut candidates = Vec::new();
        let mut fitting = Vec::new();
        for reading in chunk_readings(&texts, spelling) {
            if let Some(primitive) = self.type_with(&reading) {
                let convention = reading.convention;
                candidates.push(TypeCandidate {
                    convention,
                    primitive,
                });
                fitting.push(reading);
            }
        }

        self.record_disagreements(&texts, &fitting);
        if fitting.is_empty() {
            self.outlier_note =
                outlier_note(name, &texts, self.first_unlike_earlier_chunks(&texts));
        }
        self.candidates = Some(candidates);
        fitting.into_iter().next()
    }

    fn count_null_words(&mut self, cells: &StringArray) {
        for cell in cells.iter().flatten() {
            let word = cell.trim();
            if word.is_empty() || non_null_text(word).is_some() {
                continue;
            }
            if self.null_word_count == 0 {
                word.clone_into(&mut self.first_null_word);
            }
            self.null_word_count += 1;
        }
    }

    /// Returns the type that holds a reading and the earlier chunks under the same convention, or
    /// `None` if there is no such type.
    fn type_with(&self, reading: &ColumnReading) -> Option<PrimitiveType> {
        let primitive = &reading.column.primitive;
        let Some(candidates) = &self.candidates else {
            return Some(primitive.clone());
        };
        let earlier = candidates
            .iter()
            .find(|candidate| candidate.convention == reading.convention)?;
        common_type(&earlier.primitive, primitive)
    }

    fn record_disagreements(&mut self, texts: &[&str], readings: &[ColumnReading]) {
        for (index, first) in readings.iter().enumerate() {
            for second in &readings[index + 1..] {
                let conventions = [first.convention, second.convention];
                let is_known = self
                    .disagreements
                    .iter()
                    .any(|known| known.conventions == conventions);
                if !is_known
                    && let Some(ambiguity) = Ambiguity::find(texts, &first.column, &second.column)
                {
                    self.disagreements.push(ConventionDisagreement {
                        conventions,
                        ambiguity,
                    });
                }
            }
        }
    }

    /// Returns the first of `texts` that no convention of the earlier chunks fits, or else the very
    /// first. It is `None` if no earlier chunk had a value.
    fn first_unlike_earlier_chunks<'a>(&self, texts: &[&'a str]) -> Option<&'a str> {
        let candidates = self.candidates.as_ref()?;
        let fits = |text: &str| {
            readings(&[text], NumberSpelling::EitherMark)
                .iter()
                .any(|reading| has_convention(candidates, reading.convention))
        };
        texts
            .iter()
            .find(|text| !fits(text))
            .or(texts.first())
            .copied()
    }

    /// Returns the column's convention and type, or `None` for text, and adds what the user should
    /// know to `notes`. It is an error if the column is `wanted` in a type, but is ambiguous.
    pub(crate) fn choose_type(
        self,
        name: &str,
        wanted: Option<&Type>,
        notes: &mut Vec<String>,
    ) -> Result<Option<TypeCandidate>> {
        let candidates = self.candidates.unwrap_or_default();
        let is_unresolved = |disagreement: &&ConventionDisagreement| {
            let [first, second] = disagreement.conventions;
            has_convention(&candidates, first) && has_convention(&candidates, second)
        };
        if let Some(disagreement) = self.disagreements.iter().find(is_unresolved) {
            notes.push(disagreement.ambiguity.note(name, wanted)?);
            return Ok(None);
        }

        let chosen = candidates.into_iter().next();
        if wanted.is_none() && chosen.is_some() {
            if let Some(code) = self.codes.likely_code() {
                notes.push(format!(
                    "The column {name} is read as text, as a number would not keep the spelling of \
                     {code}. If the column contains numbers, set its type: as types in read_csv, \
                     or as columns in an import."
                ));
                return Ok(None);
            }
            if let Some([short, padded]) = self.codes.two_spellings() {
                notes.push(format!(
                    "In the column {name}, {short} and {padded} are read as one number."
                ));
            }
        }
        if wanted.is_none()
            && let Some(note) = self.outlier_note
        {
            notes.push(note);
        }

        let is_typed = wanted.is_some() || chosen.is_some();
        if is_typed && self.null_word_count > 0 {
            notes.push(format!(
                "In the column {name}, \"{}\" and similar values are read as null: {} in all.",
                self.first_null_word, self.null_word_count
            ));
        }
        if chosen
            .as_ref()
            .is_some_and(|chosen| has_short_year(chosen.convention))
        {
            notes.push(format!(
                "In the column {name}, years of two digits are read as 1970 to 2069."
            ));
        }
        Ok(chosen)
    }
}

/// Returns the readings of one chunk. Whole numbers go with either decimal mark, so that a later
/// chunk may still show which it is.
fn chunk_readings(texts: &[&str], spelling: NumberSpelling) -> Vec<ColumnReading> {
    let mut readings = readings(texts, spelling);
    if let [reading] = &readings[..]
        && reading.convention == Convention::DecimalPoint
        && !texts.iter().any(|text| text.contains(['.', ',']))
    {
        readings.push(ColumnReading {
            convention: Convention::DecimalComma,
            column: reading.column.clone(),
        });
    }
    readings
}

fn has_convention(candidates: &[TypeCandidate], convention: Convention) -> bool {
    candidates
        .iter()
        .any(|candidate| candidate.convention == convention)
}
