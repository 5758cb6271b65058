//! Names a column of a plan, and makes the expressions that refer to it.

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, out_ref_col};
use icesonde_functions::SqlType;

use super::typed::TypedExpr;

/// A column of a plan. No other column of the query has its name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Symbol {
    /// The name by which DataFusion knows the column.
    pub column: Column,
    /// The column's type in Trino's terms, which says more than its Arrow type does.
    pub data_type: SqlType,
}

impl Symbol {
    /// Returns a reference to the column.
    pub(super) fn expr(&self) -> Expr {
        Expr::Column(self.column.clone())
    }

    /// Returns a reference to the column, with its type.
    pub(super) fn typed(&self) -> TypedExpr {
        TypedExpr {
            expr: self.expr(),
            data_type: self.data_type.clone(),
        }
    }

    /// Returns a reference to the column from inside a subquery.
    pub(super) fn outer(&self) -> TypedExpr {
        TypedExpr {
            expr: out_ref_col(self.data_type.to_arrow(), self.column.clone()),
            data_type: self.data_type.clone(),
        }
    }

    /// Returns the expression under this column's name, for a projection or an aggregate.
    pub(super) fn defined_as(&self, expr: Expr) -> Expr {
        expr.alias_qualified(self.column.relation.clone(), &self.column.name)
    }
}
