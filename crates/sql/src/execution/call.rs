//! Presents one of our scalar functions as a DataFusion function.

use datafusion::arrow::array::new_empty_array;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{ScalarValue, exec_err};
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use icesonde_functions::Function;

use super::problems::to_datafusion_error;
use super::udf::{any_arguments, distinct_name};

#[derive(Debug, PartialEq, Eq, Hash)]
struct FunctionUdf {
    function: Function,
    signature: Signature,
}

/// The parts of an expression that [`call`] made.
pub(crate) struct FunctionCall<'a> {
    /// The function that is called.
    pub function: &'a Function,
    /// An expression for each of the function's parameters.
    pub arguments: &'a [Expr],
}

/// Makes a call of the function. The arguments must have the types of its parameters.
pub(crate) fn call(function: Function, arguments: Vec<Expr>) -> Expr {
    let udf = FunctionUdf {
        function,
        signature: any_arguments(arguments.len(), Volatility::Immutable),
    };
    ScalarUDF::from(udf).call(arguments)
}

/// Takes apart an expression that [`call`] made, and returns `None` for any other.
pub(crate) fn as_function_call(expr: &Expr) -> Option<FunctionCall<'_>> {
    let Expr::ScalarFunction(call) = expr else {
        return None;
    };
    let udf = call.func.inner().downcast_ref::<FunctionUdf>()?;
    Some(FunctionCall {
        function: &udf.function,
        arguments: &call.args,
    })
}

impl ScalarUDFImpl for FunctionUdf {
    fn name(&self) -> &str {
        self.function.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn display_name(&self, arguments: &[Expr]) -> Result<String> {
        Ok(distinct_name(self, arguments))
    }

    fn schema_name(&self, arguments: &[Expr]) -> Result<String> {
        Ok(distinct_name(self, arguments))
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.function.result.to_arrow())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        // The optimizer tries calls with untyped nulls, to learn whether they pass a null on.
        let has_right_types = call
            .args
            .iter()
            .zip(&self.function.parameters)
            .all(|(argument, parameter)| argument.data_type() == parameter.to_arrow());
        if !has_right_types {
            return exec_err!("an argument of {} has the wrong type", self.name());
        }
        if call.number_rows == 0 {
            return Ok(ColumnarValue::Array(new_empty_array(call.return_type())));
        }

        let is_constant = call
            .args
            .iter()
            .all(|argument| matches!(argument, ColumnarValue::Scalar(_)));
        let arrays: Vec<_> = call
            .args
            .into_iter()
            .map(|argument| argument.into_array(1))
            .collect::<Result<_>>()?;
        let row_count = if is_constant { 1 } else { call.number_rows };
        let results = self
            .function
            .invoke(&arrays, row_count)
            .map_err(to_datafusion_error)?;

        Ok(if is_constant {
            ScalarValue::try_from_array(&results, 0)?.into()
        } else {
            results.into()
        })
    }
}
