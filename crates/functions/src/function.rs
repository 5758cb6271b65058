//! A function or an operator whose argument types are settled, and how it is run over arrays.

use std::hash::{Hash, Hasher};

use arrow::array::{ArrayRef, Datum, Scalar};
use icesonde_core::{Cause, Problem, Result};

use crate::columns::{decode, encode};
use crate::types::SqlType;
use crate::value::SqlValue;

/// For the results of one call over one batch. Arrow's offsets end at 2 GiB.
const MAX_RESULT_BYTES: usize = 1 << 29;

/// Computes one row.
pub(crate) type RowFunction = fn(&RowArguments) -> Result<SqlValue>;
/// Computes all rows at once, with one of Arrow's kernels. With `None`, the rows are computed one by one, which also
/// gives any error in our own words.
pub(crate) type Kernel = fn(&Function, &[&dyn Datum]) -> Option<ArrayRef>;

/// What is known of an argument before any row is read.
#[derive(Debug, Clone)]
pub struct Argument {
    pub data_type: SqlType,
    pub constant: Option<SqlValue>,
}

/// A function, an operator or a cast, for certain types. Two are equal if their names and types are.
#[derive(Debug, Clone)]
pub struct Function {
    pub name: &'static str,
    /// The caller casts each argument to its type.
    pub parameters: Vec<SqlType>,
    pub result: SqlType,
    /// Whether some value makes it fail, so that it must not see rows that the query has ruled out.
    pub can_fail: bool,
    /// Otherwise a null argument gives a null, and the body is not called.
    pub(crate) takes_nulls: bool,
    /// A value for which it would fail gives a null.
    pub(crate) is_lenient: bool,
    pub(crate) body: RowFunction,
    pub(crate) kernel: Option<Kernel>,
}

impl Function {
    pub(crate) fn new(
        name: &'static str,
        parameters: Vec<SqlType>,
        result: SqlType,
        body: RowFunction,
    ) -> Self {
        Self {
            name,
            parameters,
            result,
            can_fail: true,
            takes_nulls: false,
            is_lenient: false,
            body,
            kernel: None,
        }
    }

    /// Its result for one row.
    pub fn call(&self, values: &[&SqlValue]) -> Result<SqlValue> {
        if !self.takes_nulls && values.iter().any(|value| value.is_null()) {
            return Ok(SqlValue::Null);
        }
        match (self.body)(&RowArguments {
            function: self,
            values,
        }) {
            Err(problem) if self.is_lenient && problem.cause == Cause::BadInput => {
                Ok(SqlValue::Null)
            }
            result => result,
        }
    }

    /// Its results for `rows` rows. An argument with one value stands for all of them.
    pub fn invoke(&self, arguments: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        if let Some(kernel) = self.kernel {
            let datum = |array: &ArrayRef| -> Box<dyn Datum> {
                if array.len() == rows {
                    Box::new(array.clone())
                } else {
                    Box::new(Scalar::new(array.clone()))
                }
            };
            let owned: Vec<_> = arguments.iter().map(datum).collect();
            let borrowed: Vec<_> = owned.iter().map(Box::as_ref).collect();
            if let Some(results) = kernel(self, &borrowed).filter(|results| results.len() == rows) {
                return Ok(results);
            }
        }
        let columns = arguments.iter().zip(&self.parameters);
        let columns: Vec<_> = columns
            .map(|(array, data_type)| decode(array, data_type))
            .collect();
        let mut results = Vec::with_capacity(rows);
        let mut values = Vec::with_capacity(columns.len());
        let mut bytes = 0;
        for row in 0..rows {
            values.clear();
            values.extend(
                columns
                    .iter()
                    .map(|column| &column[row.min(column.len() - 1)]),
            );
            let result = self.call(&values)?;
            bytes += result.size();
            if bytes > MAX_RESULT_BYTES {
                return Err(too_large(self.name));
            }
            results.push(result);
        }
        encode(results, &self.result)
    }
}

fn too_large(name: &str) -> Problem {
    let detail = format!(
        "the results of {name} take more than {} MiB for one batch of rows",
        MAX_RESULT_BYTES >> 20
    );
    Problem::new(Cause::TooLarge, detail)
        .remedy("Make the values smaller, or run the query in Trino.")
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        (self.name, &self.parameters, &self.result)
            == (other.name, &other.parameters, &other.result)
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name, &self.result).hash(state);
    }
}

/// The arguments of one row.
pub(crate) struct RowArguments<'a> {
    pub function: &'a Function,
    pub values: &'a [&'a SqlValue],
}

impl<'a> RowArguments<'a> {
    /// An argument that the caller left out is a null.
    pub(crate) fn value(&self, place: usize) -> &'a SqlValue {
        self.optional(place).unwrap_or(&SqlValue::Null)
    }

    pub(crate) fn optional(&self, place: usize) -> Option<&'a SqlValue> {
        self.values.get(place).copied()
    }

    pub(crate) fn type_of(&self, place: usize) -> &'a SqlType {
        self.function
            .parameters
            .get(place)
            .unwrap_or(&SqlType::Unknown)
    }

    pub(crate) fn integer(&self, place: usize) -> i128 {
        self.value(place).integer()
    }

    pub(crate) fn double(&self, place: usize) -> f64 {
        self.value(place).double()
    }

    pub(crate) fn text(&self, place: usize) -> &'a str {
        self.value(place).text()
    }

    pub(crate) fn bytes(&self, place: usize) -> &'a [u8] {
        self.value(place).bytes()
    }

    pub(crate) fn list(&self, place: usize) -> &'a [SqlValue] {
        self.value(place).list()
    }

    /// Refuses to build a value of this size.
    pub(crate) fn check_size(&self, bytes: i128) -> Result<()> {
        if bytes > MAX_RESULT_BYTES as i128 {
            Err(too_large(self.function.name))
        } else {
            Ok(())
        }
    }
}
