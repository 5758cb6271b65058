//! The values that a column of text has been parsed to, and the conventions that it is written in.

use arrow::array::ArrayRef;
use icesonde_core::Result;
use icesonde_reader::arrays::array_from_values;
use icesonde_spec::datum::Datum;
use icesonde_spec::schema::{NestedField, PrimitiveType};
use icesonde_spec::value::Value;

/// What a point may mean in a column of numbers that has no comma.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NumberSpelling {
    /// 1.234 is a little more than one.
    PointFirst,
    /// 1.234 may as well be over a thousand, as in the countries whose spreadsheets save CSV with
    /// semicolons.
    EitherMark,
}

/// A way to write the values of a column.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Convention {
    /// The values are `true` and `false`, in any letter case.
    Boolean,
    DecimalPoint,
    DecimalComma,
    /// The values are dates or timestamps in ISO 8601.
    Iso,
    /// The values are dates in this chrono format, which a time of day may follow.
    LocalDate(&'static str),
}

/// A type, and a value of it for each cell that is not null.
#[derive(Clone, PartialEq)]
pub(crate) struct TypedColumn {
    pub primitive: PrimitiveType,
    pub values: Vec<Datum>,
}

/// What some cells mean under one convention.
pub(crate) struct ColumnReading {
    pub convention: Convention,
    pub column: TypedColumn,
}

/// An array with its inferred field, whose ids are still 0.
pub(crate) struct InferredColumn {
    pub field: NestedField,
    pub array: ArrayRef,
}

impl TypedColumn {
    /// Builds the array with its nulls. `has_value` tells for each row whether it takes the next
    /// value.
    pub(crate) fn into_column(
        self,
        name: &str,
        has_value: impl Iterator<Item = bool>,
    ) -> Result<InferredColumn> {
        let field = NestedField::optional(0, name, self.primitive);
        let values: Vec<_> = self.values.into_iter().map(Value::from).collect();

        let mut unused = values.iter();
        let rows: Vec<_> = has_value
            .map(|has_value| if has_value { unused.next() } else { None })
            .map(|value| value.unwrap_or(&Value::Null))
            .collect();
        let array = array_from_values(&field, &rows)?;
        Ok(InferredColumn { field, array })
    }
}
