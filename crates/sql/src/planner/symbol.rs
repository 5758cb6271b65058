//! A column of a plan.

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, out_ref_col};
use icesonde_functions::SqlType;

use super::typed::TypedExpr;

/// A column of a plan. No other column of the query has its name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symbol {
    pub column: Column,
    pub data_type: SqlType,
}

impl Symbol {
    pub(crate) fn expr(&self) -> Expr {
        Expr::Column(self.column.clone())
    }

    pub(crate) fn typed(&self) -> TypedExpr {
        TypedExpr {
            expr: self.expr(),
            data_type: self.data_type.clone(),
        }
    }

    /// As a subquery names it.
    pub(crate) fn outer(&self) -> TypedExpr {
        TypedExpr {
            expr: out_ref_col(self.data_type.to_arrow(), self.column.clone()),
            data_type: self.data_type.clone(),
        }
    }

    /// The expression, under this column's name.
    pub(crate) fn defined_as(&self, expr: Expr) -> Expr {
        expr.alias_qualified(self.column.relation.clone(), &self.column.name)
    }
}
