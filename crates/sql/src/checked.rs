//! Integer arithmetic that fails on overflow, where DataFusion's own wraps around.

use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::internal_datafusion_err;
use datafusion::error::Result;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::physical_expr_common::datum::apply;

/// A whole chain such as `a + b - c`, from left to right. Planning nested calls takes time cubic in their depth.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Checked {
    operators: Vec<Operator>,
    signature: Signature,
}

pub fn can_overflow(operator: Operator) -> bool {
    matches!(operator, Operator::Plus | Operator::Minus | Operator::Multiply)
}

/// Both sides have the same integer type.
pub fn checked(left: Expr, operator: Operator, right: Expr) -> Expr {
    let chain = |call: &ScalarFunction| Some(call.func.inner().downcast_ref::<Checked>()?.operators.clone());
    let (mut operators, mut operands) = match left {
        Expr::ScalarFunction(call) if let Some(operators) = chain(&call) => (operators, call.args),
        other => (Vec::new(), vec![other]),
    };
    operators.push(operator);
    operands.push(right);
    ScalarUDF::from(Checked { operators, signature: Signature::variadic_any(Volatility::Immutable) }).call(operands)
}

impl ScalarUDFImpl for Checked {
    fn name(&self) -> &str {
        "checked"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Two expressions of the same name are taken for the same one.
    fn schema_name(&self, operands: &[Expr]) -> Result<String> {
        let rest = self
            .operators
            .iter()
            .zip(operands.iter().skip(1))
            .map(|(operator, operand)| format!(" {operator} {})", operand.schema_name()));
        let first = operands.first().map(|operand| operand.schema_name().to_string());
        Ok("(".repeat(self.operators.len()) + &first.into_iter().chain(rest).collect::<String>())
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        types.first().cloned().ok_or_else(|| internal_datafusion_err!("arithmetic has no operands"))
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (first, rest) =
            arguments.args.split_first().ok_or_else(|| internal_datafusion_err!("arithmetic has no operands"))?;
        self.operators.iter().zip(rest).try_fold(first.clone(), |left, (operator, right)| match operator {
            Operator::Plus => apply(&left, right, numeric::add),
            Operator::Minus => apply(&left, right, numeric::sub),
            _ => apply(&left, right, numeric::mul),
        })
    }
}
