//! A function that holds an expression, and decides for which rows and how often to evaluate it.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, ListArray, RecordBatch, RecordBatchOptions,
    UInt32Array, new_empty_array, new_null_array,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::{and_kleene, concat, or_kleene, take, take_arrays};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, DFSchema};
use datafusion::error::Result;
use datafusion::logical_expr::utils::split_binary_owned;
use datafusion::logical_expr::{
    BinaryExpr, ColumnarValue, Expr, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility, binary_expr,
};
use datafusion::physical_expr::PhysicalExpr;
use icesonde_core::Cause;

use super::call::as_function_call;
use super::compile::compile;
use super::problems::find_problem;
use super::udf::{any_arguments, distinct_name};

/// What a closure does with its operands and its body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Evaluation {
    /// The operands are the parameters, and so are computed once however often the body names them.
    Let,
    /// A row for which the body fails gets a null.
    Try,
    /// The operand `AND` the body, which does not see rows where the operand is false.
    And,
    /// The operand `OR` the body, which does not see rows where the operand is true.
    Or,
    /// The array of the body's results for the elements of the operand. Several parameters are an element's fields.
    Each,
    /// The operands are an array and a first state. The body gives the next state from a state and an element.
    Reduce,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Closure {
    evaluation: Evaluation,
    operand_count: usize,
    /// The columns of the body: its parameters, and then those that it takes from the rows around it.
    columns: Vec<String>,
    parameter_count: usize,
    body: Expr,
    result: DataType,
    signature: Signature,
}

impl Closure {
    /// The columns that `body` takes from outside become further arguments, where the optimizer can see them.
    pub(crate) fn call(
        evaluation: Evaluation,
        operands: Vec<Expr>,
        parameters: &[Column],
        body: Expr,
        result: DataType,
    ) -> Result<Expr> {
        let mut columns: Vec<_> = parameters
            .iter()
            .map(|parameter| parameter.name.clone())
            .collect();
        let mut captured = Vec::new();
        let capture = |expr: Expr| {
            if !matches!(&expr, Expr::Column(column) | Expr::OuterReferenceColumn(_, column) if !parameters.contains(column))
            {
                return Ok(Transformed::no(expr));
            }
            let place = captured
                .iter()
                .position(|known| *known == expr)
                .unwrap_or_else(|| {
                    columns.push(format!("captured {}", captured.len()));
                    captured.push(expr);
                    captured.len() - 1
                });
            Ok(Transformed::yes(Expr::Column(Column::new_unqualified(
                &columns[parameters.len() + place],
            ))))
        };
        let body = with_short_circuits(body)?.transform_up(capture).data()?;
        let volatility = if body.is_volatile() {
            Volatility::Volatile
        } else {
            Volatility::Immutable
        };
        let signature = any_arguments(operands.len() + captured.len(), volatility);
        let closure = Self {
            evaluation,
            operand_count: operands.len(),
            columns,
            parameter_count: parameters.len(),
            body,
            result,
            signature,
        };
        Ok(ScalarUDF::from(closure).call([operands, captured].concat()))
    }
}

/// DataFusion computes both sides of `AND` and `OR` for all rows, and so `x <> 0 AND 1 / x > 0` would fail.
pub fn with_short_circuits(expr: Expr) -> Result<Expr> {
    let can_fail = |expr: &Expr| {
        let is_failing = |part: &Expr| {
            as_function_call(part).map_or(
                matches!(part, Expr::ScalarFunction(_) | Expr::Cast(_)),
                |(function, _)| function.can_fail,
            )
        };
        expr.exists(|part| Ok(is_failing(part))).unwrap_or(true)
    };
    let Expr::BinaryExpr(BinaryExpr {
        op: op @ (Operator::And | Operator::Or),
        ..
    }) = expr
    else {
        return expr
            .map_children(|child| with_short_circuits(child).map(Transformed::yes))
            .data();
    };
    let evaluation = if op == Operator::And {
        Evaluation::And
    } else {
        Evaluation::Or
    };
    let mut parts = split_binary_owned(expr, op);
    parts.sort_by_cached_key(can_fail);
    let mut whole: Option<Expr> = None;
    for part in parts {
        whole = Some(match whole {
            None => with_short_circuits(part)?,
            Some(before) if can_fail(&part) => {
                Closure::call(evaluation, vec![before], &[], part, DataType::Boolean)?
            }
            Some(before) => binary_expr(before, op, part),
        });
    }
    Ok(whole.unwrap_or_default())
}

impl ScalarUDFImpl for Closure {
    fn name(&self) -> &str {
        match self.evaluation {
            Evaluation::Let => "let",
            Evaluation::Try => "try",
            Evaluation::And => "and",
            Evaluation::Or => "or",
            Evaluation::Each => "transform",
            Evaluation::Reduce => "reduce",
        }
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
        Ok(self.result.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let rows = call.number_rows;
        if rows == 0 {
            return Ok(new_empty_array(&self.result).into());
        }
        let arrays: Vec<_> = call
            .args
            .iter()
            .map(|argument| argument.to_array(rows))
            .collect::<Result<_>>()?;
        // The optimizer tries calls with untyped nulls, to learn whether they pass a null on.
        if arrays.iter().any(|array| array.data_type().is_null()) {
            return datafusion::common::exec_err!("an argument of {} has no type", self.name());
        }
        let (operands, captured) = arrays.split_at(self.operand_count);
        let body = |columns: &[ArrayRef]| {
            let fields = self
                .columns
                .iter()
                .zip(columns)
                .map(|(name, column)| Field::new(name, column.data_type().clone(), true));
            let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
            let expr = compile(
                &self.body,
                &DFSchema::try_from(schema.clone())?,
                &call.config_options,
            )?;
            Ok(ClosureBody { expr, schema })
        };
        let results = match self.evaluation {
            Evaluation::Let => body(&arrays)?.evaluate(arrays, rows)?,
            Evaluation::Try => self.evaluate_try(&body(&arrays)?, &arrays, 0, rows)?,
            Evaluation::And | Evaluation::Or => {
                self.evaluate_and_or(&body(captured)?, operands[0].as_boolean(), captured)?
            }
            Evaluation::Each => self.evaluate_each(&body, operands[0].as_list(), captured)?,
            Evaluation::Reduce => {
                evaluate_reduce(&body, operands[0].as_list(), &operands[1], captured)?
            }
        };
        Ok(results.into())
    }
}

/// The body, ready for columns of certain types.
struct ClosureBody {
    expr: Arc<dyn PhysicalExpr>,
    schema: SchemaRef,
}

type BodyCompiler<'a> = &'a dyn Fn(&[ArrayRef]) -> Result<ClosureBody>;

impl ClosureBody {
    fn batch(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(
            self.schema.clone(),
            columns,
            &options,
        )?)
    }

    fn evaluate(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
        self.expr
            .evaluate(&self.batch(columns, rows)?)?
            .into_array(rows)
    }
}

impl Closure {
    /// Halves the rows until those that fail stand alone.
    fn evaluate_try(
        &self,
        body: &ClosureBody,
        columns: &[ArrayRef],
        start: usize,
        rows: usize,
    ) -> Result<ArrayRef> {
        match body.evaluate(
            columns
                .iter()
                .map(|column| column.slice(start, rows))
                .collect(),
            rows,
        ) {
            Err(error)
                if find_problem(&error).is_some_and(|problem| problem.cause == Cause::BadInput) =>
            {
                if rows == 1 {
                    return Ok(new_null_array(&self.result, 1));
                }
                let first = self.evaluate_try(body, columns, start, rows / 2)?;
                let second = self.evaluate_try(body, columns, start + rows / 2, rows - rows / 2)?;
                Ok(concat(&[&first, &second])?)
            }
            result => result,
        }
    }

    fn evaluate_and_or(
        &self,
        body: &ClosureBody,
        left: &BooleanArray,
        captured: &[ArrayRef],
    ) -> Result<ArrayRef> {
        let decisive = Some(self.evaluation == Evaluation::Or);
        let undecided: BooleanArray = left.iter().map(|truth| Some(truth != decisive)).collect();
        if undecided.true_count() == 0 {
            return Ok(Arc::new(left.clone()));
        }
        let right = body
            .expr
            .evaluate_selection(&body.batch(captured.to_vec(), left.len())?, &undecided)?;
        let combine = if self.evaluation == Evaluation::Or {
            or_kleene
        } else {
            and_kleene
        };
        Ok(Arc::new(combine(
            left,
            right.into_array(left.len())?.as_boolean(),
        )?))
    }

    fn evaluate_each(
        &self,
        body: BodyCompiler,
        arrays: &ListArray,
        captured: &[ArrayRef],
    ) -> Result<ArrayRef> {
        let places = |row: usize| {
            let offsets = arrays.value_offsets();
            if arrays.is_null(row) {
                0..0
            } else {
                offsets[row] as u32..offsets[row + 1] as u32
            }
        };
        let rows = 0..arrays.len();
        let elements = take(
            arrays.values(),
            &UInt32Array::from_iter_values(rows.clone().flat_map(places)),
            None,
        )?;
        let owners = UInt32Array::from_iter_values(
            rows.clone()
                .flat_map(|row| places(row).map(move |_| row as u32)),
        );
        let mut columns = if self.parameter_count > 1 {
            elements.as_struct().columns().to_vec()
        } else {
            vec![elements]
        };
        columns.extend(take_arrays(captured, &owners, None)?);
        let results = body(&columns)?.evaluate(columns, owners.len())?;
        let field = Arc::new(Field::new_list_field(results.data_type().clone(), true));
        let offsets = OffsetBuffer::from_lengths(rows.map(|row| places(row).len()));
        Ok(Arc::new(ListArray::try_new(
            field,
            offsets,
            results,
            arrays.nulls().cloned(),
        )?))
    }
}

fn evaluate_reduce(
    body: BodyCompiler,
    arrays: &ListArray,
    first: &ArrayRef,
    captured: &[ArrayRef],
) -> Result<ArrayRef> {
    let body = body(&[&[first.clone(), arrays.values().clone()], captured].concat())?;
    let mut states = Vec::new();
    for (row, elements) in arrays.iter().enumerate() {
        let mut state = first.slice(row, 1);
        for element in elements
            .iter()
            .flat_map(|all| (0..all.len()).map(|place| all.slice(place, 1)))
        {
            let columns = [state, element]
                .into_iter()
                .chain(captured.iter().map(|column| column.slice(row, 1)));
            state = body.evaluate(columns.collect(), 1)?;
        }
        states.push(state);
    }
    Ok(concat(&Vec::from_iter(states.iter().map(Arc::as_ref)))?)
}
