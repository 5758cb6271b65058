//! Implements the aggregate behind `max_by`, `min_by` and `arbitrary`.

use std::cmp::Ordering;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility,
};
use icesonde_functions::{SqlType, SqlValue, decode};

/// An aggregate that takes a value and a key, and gives the value of one row whose key is not null.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Pick {
    /// A row wins if its key is on this side of the best so far. With `None` the first row stays.
    wanted: Option<Ordering>,
    value_type: SqlType,
    key_type: SqlType,
    signature: Signature,
}

impl Pick {
    /// Makes the aggregate that picks the row with the least or the greatest key, as `wanted` says,
    /// or with `None` the first row.
    pub(crate) fn function(
        wanted: Option<Ordering>,
        value_type: SqlType,
        key_type: SqlType,
    ) -> Arc<AggregateUDF> {
        let pick = Self {
            wanted,
            value_type,
            key_type,
            signature: Signature::any(2, Volatility::Immutable),
        };
        Arc::new(pick.into())
    }
}

impl AggregateUDFImpl for Pick {
    fn name(&self) -> &str {
        match self.wanted {
            Some(Ordering::Less) => "min_by",
            Some(_) => "max_by",
            None => "arbitrary",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.value_type.to_arrow())
    }

    /// The state is the best row so far, and so states merge as rows do.
    fn state_fields(&self, state: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let field = |part: &str, data_type: &SqlType| {
            let name = format!("{}[{part}]", state.name);
            Field::new(name, data_type.to_arrow(), true).into()
        };
        Ok(vec![
            field("value", &self.value_type),
            field("key", &self.key_type),
        ])
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let null_value = ScalarValue::try_from(self.value_type.to_arrow())?;
        let null_key = ScalarValue::try_from(self.key_type.to_arrow())?;
        Ok(Box::new(PickAccumulator {
            wanted: self.wanted,
            key_type: self.key_type.clone(),
            best_key: SqlValue::Null,
            best_row: vec![null_value, null_key],
        }))
    }
}

#[derive(Debug)]
struct PickAccumulator {
    wanted: Option<Ordering>,
    key_type: SqlType,
    /// The key of `best_row`, decoded. It is null until a row has been picked.
    best_key: SqlValue,
    /// The value and the key of the best row so far.
    best_row: Vec<ScalarValue>,
}

impl Accumulator for PickAccumulator {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        if self.wanted.is_none() && !self.best_key.is_null() {
            return Ok(());
        }

        let mut best_index = None;
        for (row, key) in decode(&columns[1], &self.key_type).into_iter().enumerate() {
            if key.is_null() {
                continue;
            }
            let is_better = self.best_key.is_null()
                || (self.wanted.is_some() && key.compare(&self.best_key) == self.wanted);
            if is_better {
                self.best_key = key;
                best_index = Some(row);
            }
        }

        if let Some(row) = best_index {
            let scalars = columns
                .iter()
                .map(|column| ScalarValue::try_from_array(column, row).map(ScalarValue::compacted));
            self.best_row = scalars.collect::<Result<_>>()?;
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(self.best_row.clone())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.best_row[0].clone())
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.best_key.size_in_bytes() + ScalarValue::size_of_vec(&self.best_row)
    }
}
