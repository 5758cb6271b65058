//! Gives the ways of writing one expression the same form, so that a repeat can be recognized.

use std::ops::ControlFlow;

use sqlparser::ast;
use sqlparser::ast::{Ident, visit_expressions, visit_expressions_mut};

use super::scope::Scope;
use super::symbol::Symbol;
use super::syntax::name_parts;

/// Returns the form that [`canonical`] gives to any name of this column.
pub(super) fn canonical_column(symbol: &Symbol) -> ast::Expr {
    ast::Expr::Identifier(Ident::with_quote('[', symbol.column.quoted_flat_name()))
}

/// Returns the expression without brackets, with each column under its unique name, and with the
/// names of functions and fields in lower case. One that has a subquery stays as it is written.
pub(super) fn canonical(expr: &ast::Expr, scope: &Scope) -> ast::Expr {
    let mut expr = expr.clone();
    if has_subquery(&expr) {
        return expr;
    }
    let _: ControlFlow<()> = visit_expressions_mut(&mut expr, |node| {
        if let Some(access) = canonical_name(name_parts(node), scope) {
            *node = access;
        } else if let ast::Expr::Nested(inner) = node {
            *node = (**inner).clone();
        } else if let ast::Expr::Function(function) = node {
            function.name = vec![Ident::new(function.name.to_string().to_lowercase())].into();
        }
        ControlFlow::Continue(())
    });
    expr
}

/// Returns the form of a column and the fields after it, or `None` if the name is not one column's.
fn canonical_name(parts: &[Ident], scope: &Scope) -> Option<ast::Expr> {
    let resolved = scope.find(parts).ok()??;
    let column = canonical_column(&resolved.field.symbol);
    let access_chain: Vec<_> = parts[resolved.part_count..]
        .iter()
        .map(|name| Ident::new(name.value.to_lowercase()))
        .map(|name| ast::AccessExpr::Dot(ast::Expr::Identifier(name)))
        .collect();
    if access_chain.is_empty() {
        return Some(column);
    }
    Some(ast::Expr::CompoundFieldAccess {
        root: column.into(),
        access_chain,
    })
}

fn has_subquery(expr: &ast::Expr) -> bool {
    let stop_at_subquery = |node: &ast::Expr| match node {
        ast::Expr::Subquery(_) | ast::Expr::Exists { .. } | ast::Expr::InSubquery { .. } => {
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    };
    visit_expressions(expr, stop_at_subquery).is_break()
}
