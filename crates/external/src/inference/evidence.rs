//! The one type that holds what each part of a long text has in a column.

use arrow::array::StringArray;
use icesonde_core::Result;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};

use crate::inference::numbers::CodeEvidence;
use crate::inference::readings::{
    Ambiguity, Convention, NumberSpelling, TypedColumn, filled, outlier, readings,
};
use crate::inference::times;
use crate::target_types::type_of;

const LONG_DIGITS: u8 = 19;
const MAX_DIGITS: u8 = 38;
/// A double gives back any number of this many.
const DOUBLE_DIGITS: u8 = 15;

/// Of a CSV column.
#[derive(Default)]
pub(crate) struct TypeEvidence {
    /// Those that fit every cell so far. `None` until one is filled.
    fitting: Option<Vec<(Convention, PrimitiveType)>>,
    /// For each two conventions that have given different values, the first such cell.
    ambiguities: Vec<([Convention; 2], Ambiguity)>,
    /// Why none fits.
    note: Option<String>,
    /// How many cells say in a word that they have no value, and the first of them.
    null_words: (usize, String),
    codes: CodeEvidence,
}

impl TypeEvidence {
    /// Returns the cells' values under the convention that would be chosen if no more cells came.
    pub(crate) fn add(
        &mut self,
        name: &str,
        cells: &StringArray,
        spelling: NumberSpelling,
    ) -> Option<(Convention, TypedColumn)> {
        let texts = Vec::from_iter(cells.iter().filter_map(filled));
        for word in cells
            .iter()
            .flatten()
            .filter(|cell| filled(Some(cell)).is_none() && !cell.trim().is_empty())
        {
            if self.null_words.0 == 0 {
                word.trim().clone_into(&mut self.null_words.1);
            }
            self.null_words.0 += 1;
        }
        if texts.is_empty() || self.fitting.as_ref().is_some_and(Vec::is_empty) {
            return None;
        }
        self.codes.add(&texts);
        let mut found = readings(&texts, spelling);
        // Whole numbers go with either mark.
        if let [(Convention::Point, reading)] = &found[..]
            && !texts.iter().any(|text| text.contains(['.', ',']))
        {
            found.push((Convention::Comma, reading.clone()));
        }
        let wider = |(convention, (own, _)): &(Convention, (PrimitiveType, _))| match &self.fitting
        {
            None => Some(own.clone()),
            Some(all) => wider(&all.iter().find(|(known, _)| known == convention)?.1, own),
        };
        found.retain(|one| wider(one).is_some());
        for (place, (a, first)) in found.iter().enumerate() {
            for (b, other) in &found[place + 1..] {
                if self.ambiguities.iter().all(|(pair, _)| *pair != [*a, *b]) {
                    self.ambiguities
                        .extend(Ambiguity::of(&texts, first, other).map(|doubt| ([*a, *b], doubt)));
                }
            }
        }
        if found.is_empty() {
            let odd = self.fitting.as_ref().map(|all| {
                let fits = |text: &&&str| {
                    readings(&[text], NumberSpelling::EitherMark)
                        .iter()
                        .any(|(own, _)| all.iter().any(|one| one.0 == *own))
                };
                *texts.iter().find(|text| !fits(text)).unwrap_or(&texts[0])
            });
            self.note = outlier(name, &texts, odd);
        }
        self.fitting = Some(
            found
                .iter()
                .filter_map(|one| Some((one.0, wider(one)?)))
                .collect(),
        );
        found.into_iter().next()
    }

    /// `None` for text.
    pub(crate) fn verdict(
        self,
        name: &str,
        wanted: Option<&Type>,
        notes: &mut Vec<String>,
    ) -> Result<Option<(Convention, PrimitiveType)>> {
        let fitting = self.fitting.unwrap_or_default();
        let stands = |pair: &[Convention; 2]| {
            pair.iter()
                .all(|own| fitting.iter().any(|one| one.0 == *own))
        };
        if let Some((_, doubt)) = self.ambiguities.into_iter().find(|(pair, _)| stands(pair)) {
            notes.push(doubt.note(name, wanted)?);
            return Ok(None);
        }
        if let Some(code) = self
            .codes
            .example()
            .filter(|_| wanted.is_none() && !fitting.is_empty())
        {
            notes.push(format!(
                "The column {name} is read as text, as a number would not keep the spelling of {code}. If it holds numbers, give its type: as types in read_csv, or as columns in an import."
            ));
            return Ok(None);
        }
        if let Some([short, padded]) = self
            .codes
            .twins()
            .filter(|_| wanted.is_none() && !fitting.is_empty())
        {
            notes.push(format!(
                "In the column {name}, {short} and {padded} are read as one number."
            ));
        }
        notes.extend(self.note.filter(|_| wanted.is_none()));
        if let (count @ 1.., word) = self.null_words
            && (wanted.is_some() || !fitting.is_empty())
        {
            notes.push(format!(
                "In the column {name}, \"{word}\" and the like are read as null: {count} in all."
            ));
        }
        if fitting
            .first()
            .is_some_and(|(convention, _)| times::has_short_year(*convention))
        {
            notes.push(format!(
                "In the column {name}, years of two digits are read as 1970 to 2069."
            ));
        }
        Ok(fitting.into_iter().next())
    }
}

fn wider(a: &PrimitiveType, b: &PrimitiveType) -> Option<PrimitiveType> {
    use PrimitiveType as P;
    let digits = |one: &P| match one {
        P::Long => Some((LONG_DIGITS, 0)),
        P::Decimal { precision, scale } => Some((precision.saturating_sub(*scale), *scale)),
        _ => None,
    };
    let holds = |wide: &P, narrow: &P| {
        matches!(
            (wide, narrow),
            (P::Double, P::Long | P::Decimal { .. })
                | (P::Timestamp | P::TimestampNs, P::Date)
                | (P::TimestampNs, P::Timestamp)
                | (P::TimestamptzNs, P::Timestamptz)
        )
    };
    match (digits(a), digits(b)) {
        _ if a == b || holds(a, b) => Some(a.clone()),
        _ if holds(b, a) => Some(b.clone()),
        (Some(a), Some(b)) => Some(match (a.0.max(b.0), a.1.max(b.1)) {
            (whole, scale) if whole + scale > MAX_DIGITS => P::Double,
            (whole, scale) => P::Decimal {
                precision: whole + scale,
                scale,
            },
        }),
        _ => None,
    }
}

/// Widens a type that was inferred from JSON. It never fails, as values of several kinds are text.
pub(crate) fn widen_inferred(known: &mut NestedField, other: Type) -> Result<()> {
    known.field_type = match (&known.field_type, other) {
        (_, Type::Primitive(PrimitiveType::Unknown)) => return Ok(()),
        (Type::Primitive(PrimitiveType::Unknown), other) => other,
        (Type::Primitive(primitive), Type::Primitive(other)) => wider(primitive, &other)
            .unwrap_or(PrimitiveType::String)
            .into(),
        _ => PrimitiveType::String.into(),
    };
    Ok(())
}

/// Takes the `wanted` type, but only the members that were found. What showed no type is text, and JSON's short
/// fractions are doubles.
pub(crate) fn finalize_type(found: &mut Type, wanted: Option<&Type>) {
    match (&mut *found, wanted) {
        (Type::Struct(fields), None) if fields.is_empty() => *found = PrimitiveType::String.into(),
        (Type::Struct(fields), None | Some(Type::Struct(_))) => {
            let members = wanted.map_or(&[][..], Type::children);
            fields.iter_mut().for_each(|field| {
                finalize_type(&mut field.field_type, type_of(members, &field.name))
            });
        }
        (Type::List(element), None) => finalize_type(&mut element.field_type, None),
        (Type::List(element), Some(Type::List(own))) => {
            finalize_type(&mut element.field_type, Some(&own.field_type))
        }
        (_, Some(wanted)) => *found = wanted.clone(),
        (Type::Primitive(PrimitiveType::Unknown), None) => *found = PrimitiveType::String.into(),
        (
            Type::Primitive(
                own @ PrimitiveType::Decimal {
                    precision: ..=DOUBLE_DIGITS,
                    ..
                },
            ),
            None,
        ) => *own = PrimitiveType::Double,
        _ => {}
    }
}
