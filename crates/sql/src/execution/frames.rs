//! Window functions that look at each row's frame afresh.
//!
//! DataFusion slides a frame by taking rows out of an aggregate again. Most aggregates cannot do that, and a sum of
//! floats never recovers from a large or an infinite value.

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
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum FrameComputation {
    /// Its last argument says which rows count.
    Aggregate {
        function: Arc<AggregateUDF>,
        is_distinct: bool,
    },
    /// The value of one row, after `skipped` others.
    Value {
        skipped: usize,
        is_from_end: bool,
        ignores_nulls: bool,
    },
}

impl FrameComputation {
    pub(crate) fn function(self, result: DataType) -> Arc<WindowUDF> {
        Arc::new(
            FrameFunction {
                kind: self,
                result,
                signature: Signature::variadic_any(Volatility::Immutable),
            }
            .into(),
        )
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct FrameFunction {
    kind: FrameComputation,
    result: DataType,
    signature: Signature,
}

impl WindowUDFImpl for FrameFunction {
    fn name(&self) -> &str {
        if let FrameComputation::Aggregate { function, .. } = &self.kind {
            function.name()
        } else {
            "nth_value"
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, field: WindowUDFFieldArgs) -> Result<FieldRef> {
        Ok(Field::new(field.name(), self.result.clone(), true).into())
    }

    fn partition_evaluator(
        &self,
        call: PartitionEvaluatorArgs,
    ) -> Result<Box<dyn PartitionEvaluator>> {
        let (function, is_distinct) = match &self.kind {
            FrameComputation::Aggregate {
                function,
                is_distinct,
            } => (function.clone(), *is_distinct),
            &FrameComputation::Value {
                skipped,
                is_from_end,
                ignores_nulls,
            } => {
                return Ok(Box::new(NthValue {
                    skipped,
                    is_from_end,
                    ignores_nulls,
                }));
            }
        };
        let fields = &call.input_fields()[..call.input_fields().len() - 1];
        let column = |(place, field): (usize, &FieldRef)| {
            Arc::new(Column::new(field.name(), place)) as Arc<dyn PhysicalExpr>
        };
        let aggregate =
            AggregateExprBuilder::new(function, fields.iter().enumerate().map(column).collect())
                .schema(Arc::new(Schema::new(fields.to_vec())))
                .alias(self.name())
                .with_distinct(is_distinct)
                .build()?;
        let mut accumulator = aggregate.create_accumulator()?;
        let result = accumulator.evaluate()?;
        Ok(Box::new(FrameAggregator {
            accumulator: aggregate.create_accumulator()?,
            aggregate,
            frame: 0..0,
            argument_count: fields.len(),
            result,
        }))
    }
}

#[derive(Debug)]
struct FrameAggregator {
    aggregate: AggregateFunctionExpr,
    argument_count: usize,
    /// The last frame. The next one is added to it if it only grows at its end.
    frame: Range<usize>,
    accumulator: Box<dyn Accumulator>,
    result: ScalarValue,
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
        let added = |column: &ArrayRef| {
            column.slice(
                self.frame.end.min(column.len()),
                frame.end.saturating_sub(self.frame.end),
            )
        };
        let counted = added(&columns[self.argument_count]);
        let arguments = columns[..self.argument_count]
            .iter()
            .map(|column| filter(&added(column), counted.as_boolean()));
        self.accumulator
            .update_batch(&arguments.collect::<std::result::Result<Vec<_>, _>>()?)?;
        self.frame = frame.clone();
        self.result = self.accumulator.evaluate()?;
        Ok(self.result.clone())
    }
}

#[derive(Debug)]
struct NthValue {
    skipped: usize,
    is_from_end: bool,
    ignores_nulls: bool,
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
        match if self.is_from_end {
            rows.nth_back(self.skipped)
        } else {
            rows.nth(self.skipped)
        } {
            Some(row) => ScalarValue::try_from_array(values, row),
            None => ScalarValue::try_from(values.data_type()),
        }
    }
}
