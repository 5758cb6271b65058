//! A function or an operator whose argument types are settled, and how it is run over arrays.

use std::hash::{Hash, Hasher};

use arrow::array::{ArrayRef, Datum, Scalar};
use icesonde_core::{Cause, Problem, Result};

use crate::columns::{decode, encode};
use crate::types::SqlType;
use crate::value::SqlValue;

/// The most that the results of one call over one batch may take. Arrow's offsets end at 2 GiB.
const MAX_RESULT_BYTES: usize = 1 << 29;

/// Computes one row.
pub(crate) type RowFunction = fn(&RowArguments) -> Result<SqlValue>;
/// Computes all rows at once, with one of Arrow's kernels. With `None`, the rows are computed one
/// by one, which also gives any error in our own words.
pub(crate) type Kernel = fn(&Function, &[&dyn Datum]) -> Option<ArrayRef>;

/// What is known of an argument before any row is read.
#[derive(Debug, Clone)]
pub struct Argument {
    /// The type that the argument has before any cast.
    pub data_type: SqlType,
    /// The argument's value, if it is known to be the same for every row.
    pub constant: Option<SqlValue>,
}

/// A function, an operator or a cast, for certain types. Two are equal if their names and types
/// are.
#[derive(Debug, Clone)]
pub struct Function {
    /// The name under which it is defined, or an operator's symbol.
    pub name: &'static str,
    /// The type of each parameter. The caller casts each argument to it.
    pub parameters: Vec<SqlType>,
    /// The type of the values that it gives.
    pub result: SqlType,
    /// Whether some value makes it fail, so that it must not see rows that the query has ruled out.
    pub can_fail: bool,
    /// Whether the body is called for null arguments. Otherwise they give a null.
    pub(crate) takes_nulls: bool,
    /// Whether bad input gives a null in place of an error, as in `TRY_CAST`.
    pub(crate) is_lenient: bool,
    /// The code that computes one row.
    pub(crate) body: RowFunction,
    /// A faster way to compute all rows, which is tried first.
    pub(crate) kernel: Option<Kernel>,
}

impl Function {
    /// Makes a function that can fail, has no kernel, and gives a null for a null argument.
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

    /// Computes the result for one row.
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

    /// Computes the results for `rows` rows. An argument with one value stands for all of them.
    pub fn invoke(&self, arguments: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        match self.invoke_kernel(arguments, rows) {
            Some(results) => Ok(results),
            None => self.invoke_by_row(arguments, rows),
        }
    }

    /// Gives `None` if there is no kernel, or if it does not give a result for each row.
    fn invoke_kernel(&self, arguments: &[ArrayRef], rows: usize) -> Option<ArrayRef> {
        let kernel = self.kernel?;
        let datum = |array: &ArrayRef| -> Box<dyn Datum> {
            if array.len() == rows {
                Box::new(array.clone())
            } else {
                Box::new(Scalar::new(array.clone()))
            }
        };
        let owned: Vec<_> = arguments.iter().map(datum).collect();
        let borrowed: Vec<_> = owned.iter().map(Box::as_ref).collect();
        kernel(self, &borrowed).filter(|results| results.len() == rows)
    }

    fn invoke_by_row(&self, arguments: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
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
            bytes += result.size_in_bytes();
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
        .with_remedy("Make the values smaller, or run the query in Trino.")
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
    /// The function that is called, which has the arguments' types.
    pub function: &'a Function,
    /// The value of each argument, already cast to its parameter's type.
    pub values: &'a [&'a SqlValue],
}

impl<'a> RowArguments<'a> {
    /// Gives the argument at `index`. One that the caller left out is a null.
    pub(crate) fn value(&self, index: usize) -> &'a SqlValue {
        self.optional(index).unwrap_or(&SqlValue::Null)
    }

    /// Gives the argument at `index`, or `None` if the caller left it out.
    pub(crate) fn optional(&self, index: usize) -> Option<&'a SqlValue> {
        self.values.get(index).copied()
    }

    /// Gives the type of the argument at `index`, which is unknown if the caller left it out.
    pub(crate) fn type_of(&self, index: usize) -> &'a SqlType {
        self.function
            .parameters
            .get(index)
            .unwrap_or(&SqlType::Unknown)
    }

    /// Gives an argument's [`SqlValue::integer`].
    pub(crate) fn integer(&self, index: usize) -> i128 {
        self.value(index).integer()
    }

    /// Gives an argument's [`SqlValue::double`].
    pub(crate) fn double(&self, index: usize) -> f64 {
        self.value(index).double()
    }

    /// Gives an argument's [`SqlValue::text`].
    pub(crate) fn text(&self, index: usize) -> &'a str {
        self.value(index).text()
    }

    /// Gives an argument's [`SqlValue::bytes`].
    pub(crate) fn bytes(&self, index: usize) -> &'a [u8] {
        self.value(index).bytes()
    }

    /// Gives an argument's [`SqlValue::list`].
    pub(crate) fn list(&self, index: usize) -> &'a [SqlValue] {
        self.value(index).list()
    }

    /// Fails if a value of this many bytes is too large to build.
    pub(crate) fn check_result_size(&self, bytes: i128) -> Result<()> {
        if bytes > MAX_RESULT_BYTES as i128 {
            Err(too_large(self.function.name))
        } else {
            Ok(())
        }
    }
}
