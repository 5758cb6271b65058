//! The value of a partition field or a sort field, row by row.

use arrow::array::{ArrayRef, AsArray};
use icesonde_core::{Cause, Problem, Result};
use icesonde_reader::leaf::LeafColumn;
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::{Term, Transform};
use icesonde_spec::schema::{NestedField, Type};
use icesonde_spec::value_kind::ValueKind;

/// A term, bound to the columns of some batches.
pub struct BoundTerm {
    pub transform: Transform,
    /// Of its source.
    pub kind: ValueKind,
    name: String,
    /// Among the columns, and then within each struct. Empty for a void term.
    places: Vec<usize>,
}

pub struct TermReader<'a> {
    term: &'a BoundTerm,
    leaf: Option<LeafColumn<'a>>,
}

impl BoundTerm {
    pub(crate) fn new(term: &Term, mut fields: &[NestedField]) -> Result<Self> {
        let mut bound = Self {
            transform: term.transform.clone(),
            kind: ValueKind::Opaque,
            name: String::new(),
            places: Vec::new(),
        };
        let unknown = || {
            Problem::new(
                Cause::Unsupported,
                "a partition or sort field has a transform or a source that is not known here",
            )
            .remedy("Make this change with an engine.")
        };
        let id = match (&term.transform, &term.source_ids[..]) {
            (Transform::Void, _) => return Ok(bound),
            (known, [id]) if !matches!(known, Transform::Unknown(_)) => *id,
            _ => return Err(unknown()),
        };
        loop {
            let place = fields
                .iter()
                .position(|field| field.narrowed_to(id).is_some())
                .ok_or_else(unknown)?;
            bound.places.push(place);
            match &fields[place].field_type {
                Type::Struct(members) => fields = members,
                Type::Primitive(primitive) => {
                    return Ok(Self {
                        kind: primitive.value_kind(),
                        name: fields[place].name.clone(),
                        ..bound
                    });
                }
                _ => return Err(unknown()),
            }
        }
    }

    pub(crate) fn of_column(id: i32, fields: &[NestedField]) -> Result<Self> {
        Self::new(
            &Term {
                source_ids: vec![id],
                transform: Transform::Identity,
            },
            fields,
        )
    }

    pub(crate) fn reader<'a>(&'a self, columns: &'a [ArrayRef]) -> TermReader<'a> {
        let leaf = self.places.split_first().map(|(top, inner)| {
            LeafColumn::of(inner.iter().fold(&columns[*top], |column, place| {
                column.as_struct().column(*place)
            }))
        });
        TermReader { term: self, leaf }
    }
}

impl TermReader<'_> {
    pub(crate) fn get(&self, row: usize) -> Result<Option<Datum>> {
        let Some(value) = self.leaf.as_ref().and_then(|leaf| leaf.datum(row)) else {
            return Ok(None);
        };
        let BoundTerm {
            transform,
            kind,
            name,
            ..
        } = self.term;
        let value = if *kind == ValueKind::Uuid {
            kind.partition_value(value)
        } else {
            value
        };
        if *transform == Transform::Identity {
            return Ok(Some(value));
        }
        let undefined = || {
            Problem::bad_input(format!(
                "{} has no value for {}",
                transform.expression(name),
                kind.text(&value)
            ))
        };
        transform
            .apply(*kind, &value)
            .map(Some)
            .ok_or_else(undefined)
    }
}
