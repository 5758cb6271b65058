//! Pairs an expression with its Trino type, and makes and reads constants.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::Schema;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::{Expr, lit};
use icesonde_functions::{Argument, Constant, SqlType, SqlValue, decode, encode};

use super::error::Result;
use crate::execution::compile;

/// An expression of DataFusion's, with the type that Trino gives it.
#[derive(Debug, Clone)]
pub(super) struct TypedExpr {
    /// The expression, with every cast that it needs already in it.
    pub expr: Expr,
    /// Its type in Trino's terms, which says more than its Arrow type does.
    pub data_type: SqlType,
}

impl TypedExpr {
    /// Makes a constant, and fails if Arrow cannot hold the value in that type.
    pub(super) fn literal(value: impl Into<SqlValue>, data_type: &SqlType) -> Result<Self> {
        let array = encode(vec![value.into()], data_type)?;
        Ok(Self {
            expr: lit(ScalarValue::try_from_array(&array, 0)?),
            data_type: data_type.clone(),
        })
    }

    /// Makes a constant from a literal that has been parsed.
    pub(super) fn from_constant(constant: Constant) -> Result<Self> {
        Self::literal(constant.value, &constant.data_type)
    }

    /// Makes the null of a type.
    pub(super) fn null(data_type: &SqlType) -> Result<Self> {
        Self::literal(SqlValue::Null, data_type)
    }

    /// Wraps an expression that the caller knows to give a boolean.
    pub(super) fn boolean(expr: Expr) -> Self {
        Self {
            expr,
            data_type: SqlType::Boolean,
        }
    }

    /// Makes a constant of the type bigint.
    pub(super) fn bigint(number: i64) -> Self {
        Self {
            expr: lit(number),
            data_type: SqlType::Bigint,
        }
    }

    /// Returns whether it is a literal, or has been folded to one.
    pub(super) fn is_constant(&self) -> bool {
        matches!(self.expr, Expr::Literal(..))
    }

    /// Returns its value, if that is known before any row is read.
    pub(super) fn constant(&self) -> Option<SqlValue> {
        let array = self.expr.as_literal()?.to_array().ok()?;
        decode(&array, &self.data_type).pop()
    }

    /// Returns its text, if it is a constant varchar that is not null.
    pub(super) fn constant_text(&self) -> Option<&str> {
        if self.data_type != SqlType::Varchar {
            return None;
        }
        self.expr.as_literal()?.try_as_str()?
    }

    /// Returns its value, if it is a constant of an integer type that is not null.
    pub(super) fn constant_integer(&self) -> Option<i128> {
        match self.constant()? {
            SqlValue::Integer(number) if self.data_type.is_integer() => Some(number),
            _ => None,
        }
    }

    /// Returns the type of its elements, or the unknown type if it is not an array.
    pub(super) fn element_type(&self) -> SqlType {
        match &self.data_type {
            SqlType::Array(element) => (**element).clone(),
            _ => SqlType::Unknown,
        }
    }

    /// Returns what a function's signature is chosen by: the type, and the value of a constant.
    pub(super) fn to_argument(&self) -> Argument {
        Argument {
            data_type: self.data_type.clone(),
            constant: self.constant(),
        }
    }

    /// Computes it now if its operands are constants. If that fails it stays as it is, as no row
    /// may ever need it.
    pub(super) fn fold_constants(mut self, options: &Arc<ConfigOptions>) -> Self {
        if is_foldable(&self.expr)
            && let Some(scalar) = evaluate_constant(&self.expr, options)
        {
            self.expr = lit(scalar);
        }
        self
    }
}

/// Returns whether the expression is not random, and has only literals as its operands.
fn is_foldable(expr: &Expr) -> bool {
    let mut has_variable = expr.is_volatile_node();
    let _ = expr.apply_children(|child| {
        has_variable |= !matches!(child, Expr::Literal(..));
        Ok(TreeNodeRecursion::Continue)
    });
    !has_variable
}

/// Evaluates the expression over one row with no columns, or returns `None` if that fails.
fn evaluate_constant(expr: &Expr, options: &Arc<ConfigOptions>) -> Option<ScalarValue> {
    let one_row = RecordBatchOptions::new().with_row_count(Some(1));
    let batch =
        RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &one_row).ok()?;
    let compiled = compile(expr, &DFSchema::empty(), options).ok()?;
    let result = compiled.evaluate(&batch).ok()?.into_array(1).ok()?;
    ScalarValue::try_from_array(&result, 0).ok()
}
