//! Implements the window functions that look at each row's frame afresh.
//!
//! DataFusion slides a frame by taking rows out of an aggregate again. Most aggregates cannot do
//! that, and a sum of floats never recovers from a large or an infinite value.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::compute::filter;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, PartitionEvaluator, Signature, Volatility, WindowUDF, WindowUDFImpl,
};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_expr::expressions::Column;

/// What is computed from the rows of a frame.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum FrameComputation {
    /// An aggregate. The call has one more argument, a boolean that says which rows count.
    Aggregate(FrameAggregate),
    /// The value of the call's one argument in one of the rows.
    Value(NthValue),
}

/// An aggregate over the rows of a frame.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct FrameAggregate {
    /// The function, which need not be able to take rows out again.
    pub function: Arc<AggregateUDF>,
    /// Whether the call has `DISTINCT`.
    pub is_distinct: bool,
}

/// Chooses one row of a frame. The value is null if the frame has too few rows.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct NthValue {
    /// The number of rows to pass over.
    pub skipped: usize,
    /// Whether rows are counted backwards from the frame's last.
    pub is_from_end: bool,
    /// Whether rows whose value is null are left out of the count.
    pub ignores_nulls: bool,
}

impl FrameComputation {
    /// Makes the window function that computes this, with values of `result_type`.
    pub(crate) fn function(self, result_type: DataType) -> Arc<WindowUDF> {
        let function = FrameFunction {
            computation: self,
            result_type,
            signature: Signature::variadic_any(Volatility::Immutable),
        };
        Arc::new(function.into())
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct FrameFunction {
    computation: FrameComputation,
    result_type: DataType,
    signature: Signature,
}

impl WindowUDFImpl for FrameFunction {
    fn name(&self) -> &str {
        match &self.computation {
            FrameComputation::Aggregate(aggregate) => aggregate.function.name(),
            FrameComputation::Value(_) => "nth_value",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, field: WindowUDFFieldArgs) -> Result<FieldRef> {
        Ok(Field::new(field.name(), self.result_type.clone(), true).into())
    }

    fn partition_evaluator(
        &self,
        call: PartitionEvaluatorArgs,
    ) -> Result<Box<dyn PartitionEvaluator>> {
        Ok(match &self.computation {
            FrameComputation::Aggregate(aggregate) => {
                Box::new(FrameAggregator::new(aggregate, call.input_fields())?)
            }
            FrameComputation::Value(nth_value) => Box::new(nth_value.clone()),
        })
    }
}

/// Computes an aggregate over the frames of one partition.
#[derive(Debug)]
struct FrameAggregator {
    aggregate: AggregateFunctionExpr,
    /// The number of the aggregate's own arguments. The next column says which rows count.
    argument_count: usize,
    /// The last frame. The next one is added to it if it only grows at its end.
    frame: Range<usize>,
    accumulator: Box<dyn Accumulator>,
    /// The aggregate's value over `frame`.
    result: ScalarValue,
}

impl FrameAggregator {
    fn new(definition: &FrameAggregate, input_fields: &[FieldRef]) -> Result<Self> {
        let argument_fields = &input_fields[..input_fields.len() - 1];
        let to_column = |(index, field): (usize, &FieldRef)| {
            Arc::new(Column::new(field.name(), index)) as Arc<dyn PhysicalExpr>
        };
        let arguments = argument_fields.iter().enumerate().map(to_column).collect();
        let aggregate = AggregateExprBuilder::new(definition.function.clone(), arguments)
            .schema(Arc::new(Schema::new(argument_fields.to_vec())))
            .alias(definition.function.name())
            .with_distinct(definition.is_distinct)
            .build()?;

        let result_for_no_rows = aggregate.create_accumulator()?.evaluate()?;
        Ok(Self {
            accumulator: aggregate.create_accumulator()?,
            aggregate,
            frame: 0..0,
            argument_count: argument_fields.len(),
            result: result_for_no_rows,
        })
    }
}

impl PartitionEvaluator for FrameAggregator {
    fn uses_window_frame(&self) -> bool {
        true
    }

    fn evaluate(&mut self, columns: &[ArrayRef], frame: &Range<usize>) -> Result<ScalarValue> {
        if *frame == self.frame {
            return Ok(self.result.clone());
        }
        if frame.start != self.frame.start || frame.end < self.frame.end || self.frame.is_empty() {
            self.accumulator = self.aggregate.create_accumulator()?;
            self.frame = frame.start..frame.start;
        }

        let added_rows = |column: &ArrayRef| {
            let start = self.frame.end.min(column.len());
            column.slice(start, frame.end.saturating_sub(self.frame.end))
        };
        let is_counted = added_rows(&columns[self.argument_count]);
        let arguments = columns[..self.argument_count]
            .iter()
            .map(|column| filter(&added_rows(column), is_counted.as_boolean()))
            .collect::<std::result::Result<Vec<_>, _>>()?;
        self.accumulator.update_batch(&arguments)?;

        self.frame = frame.clone();
        self.result = self.accumulator.evaluate()?;
        Ok(self.result.clone())
    }
}

impl PartitionEvaluator for NthValue {
    fn uses_window_frame(&self) -> bool {
        true
    }

    fn evaluate(&mut self, columns: &[ArrayRef], frame: &Range<usize>) -> Result<ScalarValue> {
        let values = &columns[0];
        let mut rows = frame
            .clone()
            .filter(|row| !self.ignores_nulls || values.is_valid(*row));
        let chosen_row = if self.is_from_end {
            rows.nth_back(self.skipped)
        } else {
            rows.nth(self.skipped)
        };
        match chosen_row {
            Some(row) => ScalarValue::try_from_array(values, row),
            None => ScalarValue::try_from(values.data_type()),
        }
    }
}
