//! Computes the value of a partition field or a sort field, row by row.

use arrow::array::{ArrayRef, AsArray};
use icesonde_core::{Problem, Result};
use icesonde_reader::leaf::LeafColumn;
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::{PartitionSpec, Term, Transform};
use icesonde_spec::schema::{NestedField, Type};
use icesonde_spec::value_kind::ValueKind;

use crate::errors::needs_engine;

/// A transform of one column, bound to the columns of some batches.
pub(crate) struct BoundTerm {
    pub transform: Transform,
    /// The kind of the source column's values.
    pub source_kind: ValueKind,
    source_name: String,
    /// The source's index among the columns, and then within each struct. A void term has none.
    source_path: Vec<usize>,
}

/// A [`BoundTerm`] over one batch.
pub(crate) struct TermReader<'a> {
    term: &'a BoundTerm,
    source: Option<LeafColumn<'a>>,
}

impl BoundTerm {
    /// Binds a term to batches with these columns. Its source must be a primitive within structs.
    pub(crate) fn new(term: &Term, mut fields: &[NestedField]) -> Result<Self> {
        let unknown = || {
            needs_engine(
                "a partition or sort field has a transform or a source column that Icesonde does \
                 not support",
            )
        };
        let source_id = match (&term.transform, &term.source_ids[..]) {
            (Transform::Void, _) => {
                return Ok(Self {
                    transform: Transform::Void,
                    source_kind: ValueKind::Opaque,
                    source_name: String::new(),
                    source_path: Vec::new(),
                });
            }
            (Transform::Unknown(_), _) => return Err(unknown()),
            (_, [source_id]) => *source_id,
            _ => return Err(unknown()),
        };

        let mut source_path = Vec::new();
        loop {
            let index = fields
                .iter()
                .position(|field| field.narrowed_to(source_id).is_some())
                .ok_or_else(unknown)?;
            source_path.push(index);
            match &fields[index].field_type {
                Type::Struct(members) => fields = members,
                Type::Primitive(primitive) => {
                    return Ok(Self {
                        transform: term.transform.clone(),
                        source_kind: primitive.value_kind(),
                        source_name: fields[index].name.clone(),
                        source_path,
                    });
                }
                _ => return Err(unknown()),
            }
        }
    }

    /// Binds the identity transform of the column with this field id.
    pub(crate) fn identity(id: i32, fields: &[NestedField]) -> Result<Self> {
        let term = Term {
            source_ids: vec![id],
            transform: Transform::Identity,
        };
        Self::new(&term, fields)
    }

    /// Finds the term's source among the columns of one batch.
    pub(crate) fn reader<'a>(&'a self, columns: &'a [ArrayRef]) -> TermReader<'a> {
        let source = self.source_path.split_first().map(|(top, members)| {
            let mut column = &columns[*top];
            for member in members {
                column = column.as_struct().column(*member);
            }
            LeafColumn::new(column)
        });
        TermReader { term: self, source }
    }
}

/// Binds each field of a partition spec to batches with these columns.
pub(crate) fn bind_spec(spec: &PartitionSpec, fields: &[NestedField]) -> Result<Vec<BoundTerm>> {
    spec.fields
        .iter()
        .map(|field| BoundTerm::new(&field.term, fields))
        .collect()
}

impl TermReader<'_> {
    /// The term's value in a row, or `None` for a null. An error means that the transform has none.
    pub(crate) fn get(&self, row: usize) -> Result<Option<Datum>> {
        let Some(mut value) = self.source.as_ref().and_then(|source| source.datum(row)) else {
            return Ok(None);
        };
        let transform = &self.term.transform;
        let kind = self.term.source_kind;
        if kind == ValueKind::Uuid {
            value = kind.partition_value(value);
        }
        if *transform == Transform::Identity {
            return Ok(Some(value));
        }

        match transform.apply(kind, &value) {
            Some(transformed) => Ok(Some(transformed)),
            None => Err(Problem::bad_input(format!(
                "{} cannot be computed for the value {}",
                transform.expression(&self.term.source_name),
                kind.text(&value)
            ))),
        }
    }
}
