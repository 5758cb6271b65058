//! An expression with its Trino type, and the ways to build one from others.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::Schema;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::{Expr, lit};
use icesonde_functions::{Argument, Constant, SqlType, SqlValue, decode, encode};

use super::error::Result;
use crate::execution::compile;

#[derive(Debug, Clone)]
pub struct TypedExpr {
    pub expr: Expr,
    pub data_type: SqlType,
}

impl TypedExpr {
    pub(crate) fn literal(value: impl Into<SqlValue>, data_type: &SqlType) -> Result<Self> {
        let scalar = ScalarValue::try_from_array(&encode(vec![value.into()], data_type)?, 0)?;
        Ok(Self {
            expr: lit(scalar),
            data_type: data_type.clone(),
        })
    }

    pub(crate) fn from_constant(constant: Constant) -> Result<Self> {
        Self::literal(constant.value, &constant.data_type)
    }

    pub(crate) fn null(data_type: &SqlType) -> Result<Self> {
        Self::literal(SqlValue::Null, data_type)
    }

    pub(crate) fn boolean(expr: Expr) -> Self {
        Self {
            expr,
            data_type: SqlType::Boolean,
        }
    }

    pub(crate) fn bigint(number: i64) -> Self {
        Self {
            expr: lit(number),
            data_type: SqlType::Bigint,
        }
    }

    pub(crate) fn is_constant(&self) -> bool {
        matches!(self.expr, Expr::Literal(..))
    }

    /// Its value, if it is known before any row is read.
    pub(crate) fn constant(&self) -> Option<SqlValue> {
        decode(&self.expr.as_literal()?.to_array().ok()?, &self.data_type).pop()
    }

    /// Its text, if it is a constant varchar.
    pub(crate) fn constant_text(&self) -> Option<&str> {
        self.expr
            .as_literal()
            .filter(|_| self.data_type == SqlType::Varchar)?
            .try_as_str()?
    }

    pub(crate) fn to_argument(&self) -> Argument {
        Argument {
            data_type: self.data_type.clone(),
            constant: self.constant(),
        }
    }

    /// Computes it now if its operands are constants. One that fails is left, as no row may ever need it.
    pub(crate) fn fold_constants(self, options: &Arc<ConfigOptions>) -> Self {
        let mut has_variable = self.expr.is_volatile_node();
        let _ = self.expr.apply_children(|child| {
            has_variable |= !matches!(child, Expr::Literal(..));
            Ok(datafusion::common::tree_node::TreeNodeRecursion::Continue)
        });
        let evaluate = || {
            let one_row = RecordBatchOptions::new().with_row_count(Some(1));
            let batch =
                RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &one_row)
                    .ok()?;
            let result = compile(&self.expr, &DFSchema::empty(), options)
                .ok()?
                .evaluate(&batch)
                .ok()?;
            ScalarValue::try_from_array(&result.into_array(1).ok()?, 0).ok()
        };
        match (!has_variable).then(evaluate).flatten() {
            Some(scalar) => Self {
                expr: lit(scalar),
                ..self
            },
            None => self,
        }
    }
}
