//! The comparisons that Arrow's kernels do not make as SQL does: of nested values, and of times in
//! different units.

use std::cmp::Ordering;

use icesonde_core::Result;

use crate::function::{Function, RowArguments, RowFunction};
use crate::problems::invalid;
use crate::types::SqlType;
use crate::value::SqlValue;

/// An operator that compares two values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ComparisonOperator {
    /// The operator `=`.
    Equal,
    /// The operator `<>`.
    NotEqual,
    /// The operator `<`.
    Less,
    /// The operator `<=`.
    LessOrEqual,
    /// The operator `>`.
    Greater,
    /// The operator `>=`.
    GreaterOrEqual,
    /// `IS DISTINCT FROM`, to which a null is a value like any other.
    Distinct,
    /// `IS NOT DISTINCT FROM`, which is true of two nulls.
    NotDistinct,
}

impl ComparisonOperator {
    /// Whether its operands must have an order.
    pub fn needs_order(self) -> bool {
        matches!(
            self,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual
        )
    }

    /// The comparison that is true where this one is false.
    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Greater => Self::LessOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Distinct => Self::NotDistinct,
            Self::NotDistinct => Self::Distinct,
        }
    }

    /// Gives the comparison of two types that are the same, or that are both timestamps.
    pub fn function(self, left: &SqlType, right: &SqlType) -> Function {
        let (name, body): (_, RowFunction) = match self {
            Self::Equal => ("=", |call| Ok(call.value(0).equals(call.value(1)).into())),
            Self::NotEqual => ("<>", |call| {
                let equal = call.value(0).equals(call.value(1));
                Ok(equal.map(|equal| !equal).into())
            }),
            Self::Less => ("<", |call| Ok(order(call)?.is_lt().into())),
            Self::LessOrEqual => ("<=", |call| Ok(order(call)?.is_le().into())),
            Self::Greater => (">", |call| Ok(order(call)?.is_gt().into())),
            Self::GreaterOrEqual => (">=", |call| Ok(order(call)?.is_ge().into())),
            Self::Distinct => ("IS DISTINCT FROM", |call| {
                Ok((call.value(0) != call.value(1)).into())
            }),
            Self::NotDistinct => ("IS NOT DISTINCT FROM", |call| {
                Ok((call.value(0) == call.value(1)).into())
            }),
        };
        let takes_nulls = matches!(self, Self::Distinct | Self::NotDistinct);
        let parameters = vec![left.clone(), right.clone()];
        Function {
            takes_nulls,
            ..Function::new(name, parameters, SqlType::Boolean, body)
        }
    }
}

fn order(call: &RowArguments) -> Result<Ordering> {
    checked_order(call.value(0), call.value(1))
}

/// Compares two values that are not null. It fails for maps, and if the answer depends on a null
/// inside them.
pub(crate) fn checked_order(left: &SqlValue, right: &SqlValue) -> Result<Ordering> {
    left.compare(right)
        .ok_or_else(|| invalid("maps, and arrays or rows with a null in them, have no order"))
}
