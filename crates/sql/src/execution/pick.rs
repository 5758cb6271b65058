//! The aggregate behind `max_by`, `min_by` and `arbitrary`.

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

/// Takes a value and a key, and gives the value of one row whose key is not null.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Pick {
    /// A row wins if its key is on this side of the best so far. With `None` the first row stays.
    wanted: Option<Ordering>,
    value_type: SqlType,
    key_type: SqlType,
    signature: Signature,
}

impl Pick {
    pub(crate) fn function(
        wanted: Option<Ordering>,
        value_type: SqlType,
        key_type: SqlType,
    ) -> Arc<AggregateUDF> {
        Arc::new(
            Self {
                wanted,
                value_type,
                key_type,
                signature: Signature::any(2, Volatility::Immutable),
            }
            .into(),
        )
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
            Field::new(
                format!("{}[{part}]", state.name),
                data_type.to_arrow(),
                true,
            )
            .into()
        };
        Ok(vec![
            field("value", &self.value_type),
            field("key", &self.key_type),
        ])
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let row = [&self.value_type, &self.key_type]
            .map(|data_type| ScalarValue::try_from(data_type.to_arrow()));
        let row = row.into_iter().collect::<Result<_>>()?;
        Ok(Box::new(PickAccumulator {
            wanted: self.wanted,
            key_type: self.key_type.clone(),
            key: SqlValue::Null,
            row,
        }))
    }
}

#[derive(Debug)]
struct PickAccumulator {
    wanted: Option<Ordering>,
    key_type: SqlType,
    key: SqlValue,
    row: Vec<ScalarValue>,
}

impl Accumulator for PickAccumulator {
    fn update_batch(&mut self, columns: &[ArrayRef]) -> Result<()> {
        if self.wanted.is_none() && !self.key.is_null() {
            return Ok(());
        }
        let mut winner = None;
        for (row, key) in decode(&columns[1], &self.key_type)
            .into_iter()
            .enumerate()
            .filter(|(_, key)| !key.is_null())
        {
            if self.key.is_null() || (self.wanted.is_some() && key.order(&self.key) == self.wanted)
            {
                self.key = key;
                winner = Some(row);
            }
        }
        if let Some(row) = winner {
            let scalars = columns
                .iter()
                .map(|column| ScalarValue::try_from_array(column, row).map(ScalarValue::compacted));
            self.row = scalars.collect::<Result<_>>()?;
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(self.row.clone())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.row[0].clone())
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.key.size() + ScalarValue::size_of_vec(&self.row)
    }
}
