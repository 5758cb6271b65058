//! A column of any type as one of the table's, or the first value that does not fit.

use std::collections::HashSet;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, StringArray, UInt32Array, new_null_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{cast, interleave, nullif, take};
use arrow::datatypes::{DataType, Decimal128Type};
use icesonde_core::units::shorten;
use icesonde_reader::arrays::{UTC, array_of, arrow_type, nested};
use icesonde_reader::row_difference::fingerprints;
use icesonde_reader::text::text;
use icesonde_spec::literal;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_spec::value::Value;

pub struct ConversionFailure {
    /// In the array.
    pub row: usize,
    pub column: String,
    pub reason: String,
}

type Conversion = Result<ArrayRef, ConversionFailure>;

/// The place of the name, in any letter case unless one has it exactly.
pub fn place_of<'a>(names: impl Iterator<Item = &'a String> + Clone, name: &str) -> Option<usize> {
    names.clone().position(|own| own == name).or_else(|| {
        names
            .into_iter()
            .position(|own| own.to_lowercase() == name.to_lowercase())
    })
}

/// With no array, the field's default. The result has the type that a scan gives, and is null wherever its struct is.
pub fn fit(field: &NestedField, array: Option<&ArrayRef>, rows: usize) -> Conversion {
    ColumnConverter {
        field,
        path: field.name.clone(),
    }
    .fit(array, rows, None)
}

struct ColumnConverter<'a> {
    field: &'a NestedField,
    path: String,
}

impl ColumnConverter<'_> {
    fn child<'a>(&self, field: &'a NestedField) -> ColumnConverter<'a> {
        ColumnConverter {
            field,
            path: format!("{}.{}", self.path, field.name),
        }
    }

    fn misfit(&self, row: usize, reason: impl ToString) -> ConversionFailure {
        ConversionFailure {
            row,
            column: self.path.clone(),
            reason: reason.to_string(),
        }
    }

    fn wrong_type(&self, array: &ArrayRef, row: usize) -> ConversionFailure {
        let value = shorten(&text(array, row).unwrap_or_default(), 60);
        let in_nanoseconds = match self.field.field_type {
            Type::Primitive(PrimitiveType::Timestamp) => Some(PrimitiveType::TimestampNs),
            Type::Primitive(PrimitiveType::Timestamptz) => Some(PrimitiveType::TimestamptzNs),
            _ => None,
        };
        let fitting = in_nanoseconds.filter(|wider| literal::parse(wider, &value).is_some());
        let other = fitting.map(|wider| {
            format!(
                ", but would fit string, or {} in format version 3",
                Type::from(wider)
            )
        });
        self.misfit(
            row,
            format!(
                "\"{value}\" does not fit the type {}{}",
                self.field.field_type,
                other.unwrap_or_default()
            ),
        )
    }

    fn fit(
        &self,
        array: Option<&ArrayRef>,
        rows: usize,
        parent: Option<&NullBuffer>,
    ) -> Conversion {
        let array = match array {
            Some(array) => array.clone(),
            None => self.default(rows)?,
        };
        let array =
            match parent.filter(|nulls| nulls.null_count() > 0 && !array.data_type().is_null()) {
                Some(nulls) => nullif(&array, &BooleanArray::from(!nulls.inner()))
                    .map_err(|error| self.misfit(0, error))?,
                None => array,
            };
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        let is_missing = |row: &usize| {
            parent.is_none_or(|parent| parent.is_valid(*row))
                && nulls.iter().any(|own| own.is_null(*row))
        };
        if let Some(row) = (0..if self.field.required && nulls.is_some() {
            rows
        } else {
            0
        })
            .find(is_missing)
        {
            return Err(self.misfit(row, "it is null, but the column is required"));
        }
        let Some(first_filled) = nulls.as_ref().map_or((rows > 0).then_some(0), |nulls| {
            nulls.valid_indices().next()
        }) else {
            return Ok(new_null_array(&arrow_type(&self.field.field_type), rows));
        };
        let (children, offsets) = match (&self.field.field_type, array.data_type()) {
            (Type::Primitive(primitive), _) => return self.primitive(primitive, &array),
            (Type::Struct(fields), DataType::Struct(_)) => {
                (self.members(fields, &array)?, OffsetBuffer::new_empty())
            }
            (Type::List(_), DataType::List(_)) => {
                let list = array.as_list::<i32>();
                self.items(
                    list.offsets(),
                    std::slice::from_ref(list.values()),
                    nulls.as_ref(),
                )?
            }
            (Type::Map(_), DataType::Map(..)) => self.items(
                array.as_map().offsets(),
                array.as_map().entries().columns(),
                nulls.as_ref(),
            )?,
            (Type::Map(pair), DataType::Struct(_)) => self.entries(pair, &array)?,
            _ => return Err(self.wrong_type(&array, first_filled)),
        };
        if let (Type::Map(_), [keys, _]) = (&self.field.field_type, &children[..]) {
            self.check_distinct(keys, &offsets)?;
        }
        nested(&self.field.field_type, children, offsets, nulls, rows)
            .map_err(|problem| self.misfit(0, problem.detail))
    }

    /// Two spellings may be one key, and engines differ on which of its values counts.
    fn check_distinct(&self, keys: &ArrayRef, offsets: &[i32]) -> Result<(), ConversionFailure> {
        let prints = fingerprints(std::slice::from_ref(keys), keys.len());
        let has_twins = |span: &[i32]| {
            let own = &prints[span[0] as usize..span[1] as usize];
            HashSet::<_>::from_iter(own).len() < own.len()
        };
        offsets
            .windows(2)
            .position(has_twins)
            .map_or(Ok(()), |row| Err(self.misfit(row, "it has one key twice")))
    }

    fn default(&self, rows: usize) -> Conversion {
        let value = Value::write_default(self.field).map_err(|error| self.misfit(0, error))?;
        array_of(self.field, &vec![&value; rows]).map_err(|problem| self.misfit(0, problem.detail))
    }

    fn members(
        &self,
        fields: &[NestedField],
        array: &ArrayRef,
    ) -> Result<Vec<ArrayRef>, ConversionFailure> {
        let record = array.as_struct();
        let names = || record.fields().iter().map(|own| own.name());
        // Of two fields that differ only in letter case, neither takes the other's member.
        let is_others = |field: &NestedField, name: &String| {
            *name != field.name && fields.iter().any(|one| one.name == *name)
        };
        let place = |field: &NestedField| {
            place_of(names(), &field.name)
                .filter(|place| !is_others(field, record.fields()[*place].name()))
        };
        let places = Vec::from_iter(fields.iter().map(place));
        for (place, extra) in record
            .columns()
            .iter()
            .enumerate()
            .filter(|(place, _)| !places.contains(&Some(*place)))
        {
            let nulls = NullBuffer::union(record.nulls(), extra.logical_nulls().as_ref());
            if let Some(row) = nulls.map_or(Some(0), |nulls| nulls.valid_indices().next()) {
                return Err(self.misfit(
                    row,
                    format!(
                        "the table has no field {} there",
                        record.fields()[place].name()
                    ),
                ));
            }
        }
        let member = |(field, place): (&NestedField, Option<usize>)| {
            self.child(field).fit(
                place.map(|place| record.column(place)),
                record.len(),
                record.nulls(),
            )
        };
        fields.iter().zip(places).map(member).collect()
    }

    /// Of a list or a map, without those that no row has.
    fn items(
        &self,
        offsets: &[i32],
        columns: &[ArrayRef],
        nulls: Option<&NullBuffer>,
    ) -> Result<(Vec<ArrayRef>, OffsetBuffer<i32>), ConversionFailure> {
        let span = |row: usize| {
            offsets[row] as u32
                ..offsets[row + usize::from(nulls.is_none_or(|nulls| nulls.is_valid(row)))] as u32
        };
        let spans = || (0..offsets.len() - 1).map(span);
        let (used, offsets) = (
            UInt32Array::from_iter_values(spans().flatten()),
            OffsetBuffer::from_lengths(spans().map(|span| span.len())),
        );
        let child = |(field, column): (&NestedField, &ArrayRef)| {
            let items = take(column, &used, None).map_err(|error| self.misfit(0, error))?;
            self.child(field)
                .fit(Some(&items), items.len(), None)
                .map_err(|misfit| in_row(misfit, &offsets))
        };
        let children = self
            .field
            .field_type
            .children()
            .iter()
            .zip(columns)
            .map(child)
            .collect::<Result<_, _>>()?;
        Ok((children, offsets))
    }

    /// A struct's members, each under its name.
    fn entries(
        &self,
        [key, value]: &[NestedField; 2],
        array: &ArrayRef,
    ) -> Result<(Vec<ArrayRef>, OffsetBuffer<i32>), ConversionFailure> {
        let record = array.as_struct();
        let fitted = record.columns().iter().map(|column| {
            self.child(value)
                .fit(Some(column), record.len(), record.nulls())
        });
        let mut fitted = fitted.collect::<Result<Vec<_>, _>>()?;
        // A query has made a struct of JSON objects, and no longer tells a null from a key that is not there.
        let first_null = |column: &ArrayRef| {
            (0..record.len()).find(|row| record.is_valid(*row) && column.is_null(*row))
        };
        if let Some((row, field)) = fitted
            .iter()
            .zip(record.fields())
            .find_map(|(column, field)| Some((first_null(column)?, field)))
        {
            return Err(self.misfit(
                row,
                format!(
                    "a struct does not tell whether the key {} is null or absent",
                    field.name()
                ),
            ));
        }
        let of_row = |row| {
            Vec::from_iter(
                (0..fitted.len())
                    .filter(|_| record.is_valid(row))
                    .map(|place| (place, row)),
            )
        };
        let rows = Vec::from_iter((0..record.len()).map(of_row));
        let (offsets, places) = (
            OffsetBuffer::from_lengths(rows.iter().map(Vec::len)),
            rows.concat(),
        );
        let names: ArrayRef = std::sync::Arc::new(StringArray::from_iter_values(
            places
                .iter()
                .map(|(place, _)| record.fields()[*place].name()),
        ));
        let keys = self
            .child(key)
            .fit(Some(&names), names.len(), None)
            .map_err(|misfit| in_row(misfit, &offsets))?;
        fitted.push(new_null_array(&arrow_type(&value.field_type), 0));
        let values = interleave(&Vec::from_iter(fitted.iter().map(|one| &**one)), &places)
            .map_err(|error| self.misfit(0, error))?;
        Ok((vec![keys, values], offsets))
    }

    fn primitive(&self, primitive: &PrimitiveType, array: &ArrayRef) -> Conversion {
        if let Some(fitted) = exactly(primitive, array) {
            return Ok(fitted);
        }
        let value = |row: usize| match text(array, row) {
            Some(text) => literal::parse(primitive, &text)
                .map(Value::from)
                .ok_or_else(|| self.wrong_type(array, row)),
            None => Ok(Value::Null),
        };
        let values = (0..array.len()).map(value).collect::<Result<Vec<_>, _>>()?;
        array_of(self.field, &Vec::from_iter(&values))
            .map_err(|problem| self.misfit(0, problem.detail))
    }
}

fn in_row(misfit: ConversionFailure, offsets: &[i32]) -> ConversionFailure {
    ConversionFailure {
        row: offsets
            .partition_point(|start| *start as usize <= misfit.row)
            .saturating_sub(1),
        ..misfit
    }
}

/// The quick way, for a cast that can be turned back. Anything else goes through its text.
fn exactly(primitive: &PrimitiveType, array: &ArrayRef) -> Option<ArrayRef> {
    use DataType as D;
    let (own, wanted) = (array.data_type(), arrow_type(&primitive.clone().into()));
    let is_exact_number = |one: &D| one.is_integer() || matches!(one, D::Decimal128(..));
    let fitted = match (own, &wanted) {
        _ if matches!(primitive, PrimitiveType::Uuid | PrimitiveType::Fixed(_)) => return None,
        _ if *own == wanted => array.clone(),
        (D::Float32, D::Float64) => cast(array, &wanted).ok()?,
        // With no zone to keep, it could be its own clock's time or UTC's.
        (D::Timestamp(_, Some(zone)), D::Timestamp(_, None)) if **zone != *UTC => return None,
        (D::Timestamp(..), D::Timestamp(..)) | (D::Binary, D::Utf8) => {
            round_trip_cast(array, &wanted)?
        }
        _ if is_exact_number(own) && is_exact_number(&wanted) => round_trip_cast(array, &wanted)?,
        _ => return None,
    };
    if let D::Decimal128(precision, _) = wanted {
        fitted
            .as_primitive::<Decimal128Type>()
            .validate_decimal_precision(precision)
            .ok()?;
    }
    Some(fitted)
}

fn round_trip_cast(array: &ArrayRef, wanted: &DataType) -> Option<ArrayRef> {
    cast(array, wanted)
        .ok()
        .filter(|there| cast(there, array.data_type()).is_ok_and(|back| back == array.clone()))
}
