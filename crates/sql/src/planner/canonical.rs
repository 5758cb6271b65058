//! One form for the ways of writing an expression.

use std::ops::ControlFlow;

use sqlparser::ast;
use sqlparser::ast::{Ident, visit_expressions, visit_expressions_mut};

use super::scope::Scope;
use super::symbol::Symbol;

pub(crate) fn canonical_column(symbol: &Symbol) -> ast::Expr {
    ast::Expr::Identifier(Ident::with_quote('[', symbol.column.quoted_flat_name()))
}

/// The same for two ways of writing one expression: without brackets, and with each column under its unique name.
pub(crate) fn canonical(expr: &ast::Expr, scope: &Scope) -> ast::Expr {
    let has_own_scope = |part: &ast::Expr| {
        use ast::Expr::{Exists, InSubquery, Subquery};
        if matches!(part, Subquery(_) | Exists { .. } | InSubquery { .. }) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let mut expr = expr.clone();
    if visit_expressions(&expr, has_own_scope).is_break() {
        return expr;
    }
    let _: ControlFlow<()> = visit_expressions_mut(&mut expr, |part| {
        let parts = match part {
            ast::Expr::Identifier(name) => std::slice::from_ref(name),
            ast::Expr::CompoundIdentifier(parts) => &parts[..],
            _ => &[],
        };
        if let Ok(Some(found)) = scope.find(parts) {
            let fields = parts[found.parts..].iter().map(|name| {
                ast::AccessExpr::Dot(ast::Expr::Identifier(Ident::new(name.value.to_lowercase())))
            });
            let access_chain: Vec<_> = fields.collect();
            let column = canonical_column(&found.field.symbol);
            *part = if access_chain.is_empty() {
                column
            } else {
                ast::Expr::CompoundFieldAccess {
                    root: column.into(),
                    access_chain,
                }
            };
        } else if let ast::Expr::Nested(inner) = part {
            *part = (**inner).clone();
        } else if let ast::Expr::Function(function) = part {
            function.name = vec![Ident::new(function.name.to_string().to_lowercase())].into();
        }
        ControlFlow::Continue(())
    });
    expr
}
