//! Implements a function that holds an expression, and decides for which rows and how often to
//! evaluate it.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, ListArray, RecordBatch, RecordBatchOptions,
    UInt32Array, new_empty_array, new_null_array,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::{and_kleene, concat, or_kleene, take, take_arrays};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, DFSchema, exec_err};
use datafusion::config::ConfigOptions;
use datafusion::error::{DataFusionError, Result};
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
pub(crate) enum Evaluation {
    /// The operands are the parameters, and so are computed once however often the body names them.
    Let,
    /// A row for which the body fails gets a null.
    Try,
    /// It gives the operand `AND` the body, which does not see rows where the operand is false.
    And,
    /// It gives the operand `OR` the body, which does not see rows where the operand is true.
    Or,
    /// It gives the array of the body's results for the elements of the operand. Several parameters
    /// stand for an element's fields.
    Each,
    /// The operands are an array and a first state. The body gives the next state from a state and
    /// an element.
    Reduce,
}

/// A scalar function whose arguments are its operands, and then the columns that its body captures
/// from the rows around it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Closure {
    evaluation: Evaluation,
    operand_count: usize,
    /// The names that the body uses: those of its parameters, and then of the captured columns.
    columns: Vec<String>,
    parameter_count: usize,
    body: Expr,
    result_type: DataType,
    signature: Signature,
}

impl Closure {
    /// Makes a call of a new closure. The columns in `body` other than `parameters` become further
    /// arguments, where the optimizer can see them.
    pub(crate) fn call(
        evaluation: Evaluation,
        operands: Vec<Expr>,
        parameters: &[Column],
        body: Expr,
        result_type: DataType,
    ) -> Result<Expr> {
        let mut columns: Vec<_> = parameters
            .iter()
            .map(|parameter| parameter.name.clone())
            .collect();
        let mut captured = Vec::new();
        let capture = |expr: Expr| {
            if !is_free_column(&expr, parameters) {
                return Ok(Transformed::no(expr));
            }
            let index = match captured.iter().position(|known| *known == expr) {
                Some(index) => index,
                None => {
                    columns.push(format!("captured {}", captured.len()));
                    captured.push(expr);
                    captured.len() - 1
                }
            };
            let column = Column::new_unqualified(&columns[parameters.len() + index]);
            Ok(Transformed::yes(Expr::Column(column)))
        };
        let body = with_short_circuits(body)?.transform_up(capture).data()?;

        let volatility = if body.is_volatile() {
            Volatility::Volatile
        } else {
            Volatility::Immutable
        };
        let closure = Self {
            evaluation,
            operand_count: operands.len(),
            columns,
            parameter_count: parameters.len(),
            body,
            result_type,
            signature: any_arguments(operands.len() + captured.len(), volatility),
        };
        Ok(ScalarUDF::from(closure).call([operands, captured].concat()))
    }
}

/// Returns whether the expression is a column that is not one of the parameters.
fn is_free_column(expr: &Expr, parameters: &[Column]) -> bool {
    match expr {
        Expr::Column(column) | Expr::OuterReferenceColumn(_, column) => {
            !parameters.contains(column)
        }
        _ => false,
    }
}

/// Rewrites each `AND` and `OR`, so that a part that can fail comes last and sees only the rows
/// that are still undecided.
///
/// DataFusion computes both sides for all rows, and so `x <> 0 AND 1 / x > 0` would fail.
pub(crate) fn with_short_circuits(expr: Expr) -> Result<Expr> {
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
    let mut combined: Option<Expr> = None;
    for part in parts {
        combined = Some(match combined {
            None => with_short_circuits(part)?,
            Some(before) if can_fail(&part) => {
                Closure::call(evaluation, vec![before], &[], part, DataType::Boolean)?
            }
            Some(before) => binary_expr(before, op, part),
        });
    }
    Ok(combined.unwrap_or_default())
}

/// Returns whether some value may make the expression fail. Any function or cast of DataFusion's
/// is taken to be able to.
fn can_fail(expr: &Expr) -> bool {
    let node_can_fail = |node: &Expr| match as_function_call(node) {
        Some(call) => call.function.can_fail,
        None => matches!(node, Expr::ScalarFunction(_) | Expr::Cast(_)),
    };
    expr.exists(|node| Ok(node_can_fail(node))).unwrap_or(true)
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
        Ok(self.result_type.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let row_count = call.number_rows;
        if row_count == 0 {
            return Ok(new_empty_array(&self.result_type).into());
        }
        let arrays: Vec<_> = call
            .args
            .iter()
            .map(|argument| argument.to_array(row_count))
            .collect::<Result<_>>()?;
        // The optimizer tries calls with untyped nulls, to learn whether they pass a null on.
        if arrays.iter().any(|array| array.data_type().is_null()) {
            return exec_err!("an argument of {} has no type", self.name());
        }

        let (operands, captured) = arrays.split_at(self.operand_count);
        let options = &call.config_options;
        let results = match self.evaluation {
            Evaluation::Let => self
                .compile_body(&arrays, options)?
                .evaluate(arrays, row_count)?,
            Evaluation::Try => {
                let body = self.compile_body(&arrays, options)?;
                self.evaluate_try(&body, &arrays, 0, row_count)?
            }
            Evaluation::And | Evaluation::Or => {
                let body = self.compile_body(captured, options)?;
                self.evaluate_and_or(&body, operands[0].as_boolean(), captured)?
            }
            Evaluation::Each => self.evaluate_each(operands[0].as_list(), captured, options)?,
            Evaluation::Reduce => {
                self.evaluate_reduce(operands[0].as_list(), &operands[1], captured, options)?
            }
        };
        Ok(results.into())
    }
}

/// A closure's body, compiled for columns of certain types.
struct ClosureBody {
    expr: Arc<dyn PhysicalExpr>,
    schema: SchemaRef,
}

impl ClosureBody {
    fn batch(&self, columns: Vec<ArrayRef>, row_count: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(row_count));
        Ok(RecordBatch::try_new_with_options(
            self.schema.clone(),
            columns,
            &options,
        )?)
    }

    fn evaluate(&self, columns: Vec<ArrayRef>, row_count: usize) -> Result<ArrayRef> {
        let batch = self.batch(columns, row_count)?;
        self.expr.evaluate(&batch)?.into_array(row_count)
    }
}

impl Closure {
    /// Compiles the body for the types of `columns`, which has an array for each name that it uses.
    fn compile_body(
        &self,
        columns: &[ArrayRef],
        options: &Arc<ConfigOptions>,
    ) -> Result<ClosureBody> {
        let fields: Vec<_> = self
            .columns
            .iter()
            .zip(columns)
            .map(|(name, column)| Field::new(name, column.data_type().clone(), true))
            .collect();
        let schema = Arc::new(Schema::new(fields));
        let expr = compile(&self.body, &DFSchema::try_from(schema.clone())?, options)?;
        Ok(ClosureBody { expr, schema })
    }

    /// Evaluates `row_count` rows from `start`, and halves them until those that fail stand alone.
    fn evaluate_try(
        &self,
        body: &ClosureBody,
        columns: &[ArrayRef],
        start: usize,
        row_count: usize,
    ) -> Result<ArrayRef> {
        let slices = columns.iter().map(|column| column.slice(start, row_count));
        match body.evaluate(slices.collect(), row_count) {
            Err(error) if is_bad_input(&error) => {
                if row_count == 1 {
                    return Ok(new_null_array(&self.result_type, 1));
                }
                let half = row_count / 2;
                let first = self.evaluate_try(body, columns, start, half)?;
                let second = self.evaluate_try(body, columns, start + half, row_count - half)?;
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
        let is_or = self.evaluation == Evaluation::Or;
        let decisive = Some(is_or);
        let undecided: BooleanArray = left.iter().map(|truth| Some(truth != decisive)).collect();
        if undecided.true_count() == 0 {
            return Ok(Arc::new(left.clone()));
        }

        let batch = body.batch(captured.to_vec(), left.len())?;
        let right = body
            .expr
            .evaluate_selection(&batch, &undecided)?
            .into_array(left.len())?;
        let combine = if is_or { or_kleene } else { and_kleene };
        Ok(Arc::new(combine(left, right.as_boolean())?))
    }

    /// Evaluates the body once, over a batch that has a row for each element of each list.
    fn evaluate_each(
        &self,
        lists: &ListArray,
        captured: &[ArrayRef],
        options: &Arc<ConfigOptions>,
    ) -> Result<ArrayRef> {
        let element_range = |row: usize| {
            let offsets = lists.value_offsets();
            if lists.is_null(row) {
                0..0
            } else {
                offsets[row] as u32..offsets[row + 1] as u32
            }
        };
        let rows = 0..lists.len();
        let element_indices = UInt32Array::from_iter_values(rows.clone().flat_map(element_range));
        let elements = take(lists.values(), &element_indices, None)?;
        let parent_rows = UInt32Array::from_iter_values(
            rows.clone()
                .flat_map(|row| element_range(row).map(move |_| row as u32)),
        );

        let mut columns = if self.parameter_count > 1 {
            elements.as_struct().columns().to_vec()
        } else {
            vec![elements]
        };
        columns.extend(take_arrays(captured, &parent_rows, None)?);
        let body = self.compile_body(&columns, options)?;
        let results = body.evaluate(columns, parent_rows.len())?;

        let field = Arc::new(Field::new_list_field(results.data_type().clone(), true));
        let offsets = OffsetBuffer::from_lengths(rows.map(|row| element_range(row).len()));
        let result_lists = ListArray::try_new(field, offsets, results, lists.nulls().cloned())?;
        Ok(Arc::new(result_lists))
    }

    /// Evaluates the body for one element at a time. A null list leaves its first state.
    fn evaluate_reduce(
        &self,
        lists: &ListArray,
        first_states: &ArrayRef,
        captured: &[ArrayRef],
        options: &Arc<ConfigOptions>,
    ) -> Result<ArrayRef> {
        let parameters = [first_states.clone(), lists.values().clone()];
        let body = self.compile_body(&[&parameters, captured].concat(), options)?;

        let mut last_states = Vec::new();
        for (row, list) in lists.iter().enumerate() {
            let mut state = first_states.slice(row, 1);
            if let Some(elements) = list {
                for index in 0..elements.len() {
                    let columns = [state, elements.slice(index, 1)]
                        .into_iter()
                        .chain(captured.iter().map(|column| column.slice(row, 1)));
                    state = body.evaluate(columns.collect(), 1)?;
                }
            }
            last_states.push(state);
        }
        Ok(concat(&Vec::from_iter(
            last_states.iter().map(Arc::as_ref),
        ))?)
    }
}

/// Returns whether a value caused the error, which is the only kind that `try` hides.
fn is_bad_input(error: &DataFusionError) -> bool {
    find_problem(error).is_some_and(|problem| problem.cause == Cause::BadInput)
}
