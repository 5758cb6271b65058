//! Converts a column of any type to a table's type, or finds the first value that does not fit.

use std::collections::HashSet;
use std::slice;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, StringArray, StructArray, UInt32Array, new_null_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{cast, interleave, nullif, take};
use arrow::datatypes::{DataType, Decimal128Type};
use icesonde_core::units::shorten;
use icesonde_reader::arrays::{UTC, array_from_values, arrow_type, nested_array};
use icesonde_reader::row_difference::row_fingerprints;
use icesonde_reader::text::value_text;
use icesonde_spec::literal;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_spec::value::Value;

use crate::target_types::index_of_name;

/// A value that does not fit its column's type.
pub struct ConversionFailure {
    /// The row that holds the value, counted from 0 in the array that was converted.
    pub row: usize,
    /// The dotted path of the field that refuses the value.
    pub column: String,
    /// Why the value does not fit, as a clause for a message.
    pub reason: String,
}

type Conversion<T> = Result<T, ConversionFailure>;

/// Converts an array of `rows` rows to the type that a scan of `field` gives. With no array, every
/// row gets the field's write default. In the result, a member is null wherever its struct is.
pub fn convert_column(
    field: &NestedField,
    array: Option<&ArrayRef>,
    rows: usize,
) -> Conversion<ArrayRef> {
    let converter = ColumnConverter {
        field,
        path: field.name.clone(),
    };
    converter.convert(array, rows, None)
}

/// Converts to one field, at any depth of a column.
struct ColumnConverter<'a> {
    field: &'a NestedField,
    path: String,
}

/// The converted children of a struct, a list or a map. A struct's offsets are empty.
struct NestedParts {
    children: Vec<ArrayRef>,
    offsets: OffsetBuffer<i32>,
}

impl ColumnConverter<'_> {
    fn child<'a>(&self, field: &'a NestedField) -> ColumnConverter<'a> {
        ColumnConverter {
            field,
            path: format!("{}.{}", self.path, field.name),
        }
    }

    fn failure(&self, row: usize, reason: impl ToString) -> ConversionFailure {
        ConversionFailure {
            row,
            column: self.path.clone(),
            reason: reason.to_string(),
        }
    }

    fn wrong_type(&self, array: &ArrayRef, row: usize) -> ConversionFailure {
        let field_type = &self.field.field_type;
        let value = shorten(&value_text(array, row).unwrap_or_default(), 60);
        let type_in_nanos = match field_type {
            Type::Primitive(PrimitiveType::Timestamp) => Some(PrimitiveType::TimestampNs),
            Type::Primitive(PrimitiveType::Timestamptz) => Some(PrimitiveType::TimestamptzNs),
            _ => None,
        };
        let hint = match type_in_nanos {
            Some(finer) if literal::parse(&finer, &value).is_some() => {
                format!(
                    ", but would fit string, or {} in format version 3",
                    Type::from(finer)
                )
            }
            _ => String::new(),
        };
        self.failure(
            row,
            format!("\"{value}\" does not fit the type {field_type}{hint}"),
        )
    }

    /// `parent_nulls` are those of the struct that the field is a member of.
    fn convert(
        &self,
        array: Option<&ArrayRef>,
        rows: usize,
        parent_nulls: Option<&NullBuffer>,
    ) -> Conversion<ArrayRef> {
        let field_type = &self.field.field_type;
        let mut array = match array {
            Some(array) => array.clone(),
            None => self.write_defaults(rows)?,
        };
        if let Some(parent_nulls) = parent_nulls
            && parent_nulls.null_count() > 0
            && !array.data_type().is_null()
        {
            let is_parent_null = BooleanArray::from(!parent_nulls.inner());
            array = nullif(&array, &is_parent_null).map_err(|error| self.failure(0, error))?;
        }

        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        if self.field.required
            && let Some(nulls) = &nulls
        {
            let has_parent = |row: usize| parent_nulls.is_none_or(|parent| parent.is_valid(row));
            if let Some(row) = (0..rows).find(|row| has_parent(*row) && nulls.is_null(*row)) {
                return Err(self.failure(row, "the value is null, but the column is required"));
            }
        }

        // A column with no value fits any type.
        let first_value_row = match &nulls {
            Some(nulls) => nulls.valid_indices().next(),
            None => (rows > 0).then_some(0),
        };
        let Some(first_value_row) = first_value_row else {
            return Ok(new_null_array(&arrow_type(field_type), rows));
        };

        let NestedParts { children, offsets } = match (field_type, array.data_type()) {
            (Type::Primitive(primitive), _) => return self.convert_primitive(primitive, &array),
            (Type::Struct(fields), DataType::Struct(_)) => {
                self.convert_struct(fields, array.as_struct())?
            }
            (Type::List(_), DataType::List(_)) => {
                let lists = array.as_list::<i32>();
                self.convert_items(
                    lists.offsets(),
                    slice::from_ref(lists.values()),
                    nulls.as_ref(),
                )?
            }
            (Type::Map(_), DataType::Map(..)) => {
                let maps = array.as_map();
                self.convert_items(maps.offsets(), maps.entries().columns(), nulls.as_ref())?
            }
            (Type::Map(pair), DataType::Struct(_)) => {
                self.struct_to_map(pair, array.as_struct())?
            }
            _ => return Err(self.wrong_type(&array, first_value_row)),
        };
        if let (Type::Map(_), [keys, _]) = (field_type, &children[..]) {
            self.check_distinct_keys(keys, &offsets)?;
        }
        nested_array(field_type, children, offsets, nulls, rows)
            .map_err(|problem| self.failure(0, problem.detail))
    }

    /// Two spellings may be one key, and engines differ on which of its values counts.
    fn check_distinct_keys(&self, keys: &ArrayRef, offsets: &[i32]) -> Conversion<()> {
        let hashes = row_fingerprints(slice::from_ref(keys), keys.len());
        for (row, bounds) in offsets.windows(2).enumerate() {
            let row_hashes = &hashes[bounds[0] as usize..bounds[1] as usize];
            if HashSet::<_>::from_iter(row_hashes).len() < row_hashes.len() {
                return Err(self.failure(row, "the map has a duplicate key"));
            }
        }
        Ok(())
    }

    fn write_defaults(&self, rows: usize) -> Conversion<ArrayRef> {
        let value = Value::write_default(self.field).map_err(|error| self.failure(0, error))?;
        array_from_values(self.field, &vec![&value; rows])
            .map_err(|problem| self.failure(0, problem.detail))
    }

    /// Matches members to `fields` by name. A member that no field takes must be all null.
    fn convert_struct(
        &self,
        fields: &[NestedField],
        structs: &StructArray,
    ) -> Conversion<NestedParts> {
        let members = structs.fields();
        let member_index = |field: &NestedField| {
            let index = index_of_name(members.iter().map(|member| member.name()), &field.name)?;
            // Of two fields that differ only in letter case, neither takes the other's member.
            let name = members[index].name();
            let is_of_other_field =
                *name != field.name && fields.iter().any(|other| other.name == *name);
            (!is_of_other_field).then_some(index)
        };
        let member_indexes: Vec<_> = fields.iter().map(member_index).collect();

        for (index, column) in structs.columns().iter().enumerate() {
            if member_indexes.contains(&Some(index)) {
                continue;
            }
            let first_value_row =
                match NullBuffer::union(structs.nulls(), column.logical_nulls().as_ref()) {
                    Some(nulls) => nulls.valid_indices().next(),
                    None => Some(0),
                };
            if let Some(row) = first_value_row {
                let name = members[index].name();
                return Err(self.failure(row, format!("the table has no field {name} there")));
            }
        }

        let mut children = Vec::with_capacity(fields.len());
        for (field, index) in fields.iter().zip(member_indexes) {
            let column = index.map(|index| structs.column(index));
            children.push(
                self.child(field)
                    .convert(column, structs.len(), structs.nulls())?,
            );
        }
        Ok(NestedParts {
            children,
            offsets: OffsetBuffer::new_empty(),
        })
    }

    /// Converts the elements of lists or the entries of maps, without those that no row has.
    fn convert_items(
        &self,
        offsets: &[i32],
        columns: &[ArrayRef],
        nulls: Option<&NullBuffer>,
    ) -> Conversion<NestedParts> {
        let item_range = |row: usize| {
            let is_null = nulls.is_some_and(|nulls| nulls.is_null(row));
            let end = if is_null {
                offsets[row]
            } else {
                offsets[row + 1]
            };
            offsets[row] as u32..end as u32
        };
        let item_ranges = || (0..offsets.len() - 1).map(item_range);
        let used_items = UInt32Array::from_iter_values(item_ranges().flatten());
        let offsets = OffsetBuffer::from_lengths(item_ranges().map(|range| range.len()));

        let mut children = Vec::new();
        for (field, column) in self.field.field_type.children().iter().zip(columns) {
            let items = take(column, &used_items, None).map_err(|error| self.failure(0, error))?;
            let converted = self.child(field).convert(Some(&items), items.len(), None);
            children.push(converted.map_err(|failure| at_parent_row(failure, &offsets))?);
        }
        Ok(NestedParts { children, offsets })
    }

    /// Makes each member of a struct an entry of a map, whose key is the member's name.
    fn struct_to_map(
        &self,
        [key, value]: &[NestedField; 2],
        structs: &StructArray,
    ) -> Conversion<NestedParts> {
        let members = structs.fields();
        let mut columns = structs
            .columns()
            .iter()
            .map(|column| {
                self.child(value)
                    .convert(Some(column), structs.len(), structs.nulls())
            })
            .collect::<Conversion<Vec<_>>>()?;

        // A query has made a struct of JSON objects, and no longer tells a null from an absent key.
        for (column, member) in columns.iter().zip(members) {
            let is_null = |row: &usize| structs.is_valid(*row) && column.is_null(*row);
            if let Some(row) = (0..structs.len()).find(is_null) {
                let name = member.name();
                let reason =
                    format!("a struct does not tell whether the key {name} is null or absent");
                return Err(self.failure(row, reason));
            }
        }

        // Each entry is the index of a member and a row, as `interleave` takes them.
        let entry_count = |row: usize| {
            if structs.is_valid(row) {
                members.len()
            } else {
                0
            }
        };
        let offsets = OffsetBuffer::from_lengths((0..structs.len()).map(entry_count));
        let entries: Vec<_> = (0..structs.len())
            .flat_map(|row| (0..entry_count(row)).map(move |member| (member, row)))
            .collect();

        let names = entries.iter().map(|(member, _)| members[*member].name());
        let names: ArrayRef = Arc::new(StringArray::from_iter_values(names));
        let keys = self
            .child(key)
            .convert(Some(&names), names.len(), None)
            .map_err(|failure| at_parent_row(failure, &offsets))?;

        // `interleave` needs an array even for a struct with no members.
        columns.push(new_null_array(&arrow_type(&value.field_type), 0));
        let arrays: Vec<_> = columns.iter().map(|column| &**column).collect();
        let values = interleave(&arrays, &entries).map_err(|error| self.failure(0, error))?;
        Ok(NestedParts {
            children: vec![keys, values],
            offsets,
        })
    }

    /// Casts the array if that loses nothing, and otherwise parses the text of each value.
    fn convert_primitive(
        &self,
        primitive: &PrimitiveType,
        array: &ArrayRef,
    ) -> Conversion<ArrayRef> {
        if let Some(converted) = lossless_cast(primitive, array) {
            return Ok(converted);
        }
        let parse_row = |row: usize| match value_text(array, row) {
            Some(text) => literal::parse(primitive, &text)
                .map(Value::from)
                .ok_or_else(|| self.wrong_type(array, row)),
            None => Ok(Value::Null),
        };
        let values = (0..array.len())
            .map(parse_row)
            .collect::<Conversion<Vec<_>>>()?;
        array_from_values(self.field, &Vec::from_iter(&values))
            .map_err(|problem| self.failure(0, problem.detail))
    }
}

/// Moves a failure from an element or an entry to the row of its list or map.
fn at_parent_row(failure: ConversionFailure, offsets: &[i32]) -> ConversionFailure {
    let rows_started = offsets.partition_point(|start| *start as usize <= failure.row);
    ConversionFailure {
        row: rows_started.saturating_sub(1),
        ..failure
    }
}

/// Casts the whole array, which is the quick way. Returns `None` unless that keeps every value.
fn lossless_cast(primitive: &PrimitiveType, array: &ArrayRef) -> Option<ArrayRef> {
    use DataType as D;
    if matches!(primitive, PrimitiveType::Uuid | PrimitiveType::Fixed(_)) {
        return None;
    }
    let source = array.data_type();
    let target = arrow_type(&primitive.clone().into());
    let is_exact_number =
        |data_type: &D| data_type.is_integer() || matches!(data_type, D::Decimal128(..));

    let converted = match (source, &target) {
        _ if *source == target => array.clone(),
        (D::Float32, D::Float64) => cast(array, &target).ok()?,
        // With no zone to keep, it could be its own clock's time or UTC's.
        (D::Timestamp(_, Some(zone)), D::Timestamp(_, None)) if **zone != *UTC => return None,
        (D::Timestamp(..), D::Timestamp(..)) | (D::Binary, D::Utf8) => {
            round_trip_cast(array, &target)?
        }
        _ if is_exact_number(source) && is_exact_number(&target) => {
            round_trip_cast(array, &target)?
        }
        _ => return None,
    };
    if let D::Decimal128(precision, _) = target {
        let decimals = converted.as_primitive::<Decimal128Type>();
        decimals.validate_decimal_precision(precision).ok()?;
    }
    Some(converted)
}

/// Returns `None` unless casting the result back gives the same array.
fn round_trip_cast(array: &ArrayRef, target: &DataType) -> Option<ArrayRef> {
    let converted = cast(array, target).ok()?;
    let restored = cast(&converted, array.data_type()).ok()?;
    (restored == array.clone()).then_some(converted)
}
