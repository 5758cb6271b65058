//! Parses a query's tokens as one statement that only reads.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Statement, Visit, Visitor};
use sqlparser::tokenizer::Token;

use super::error::{Result, bad};
use super::repairs::{bracket_values, shorten_trims};
use super::tokens::QueryTokens;

/// Planning needs far more stack for each level than the parser does.
const MAX_DEPTH: usize = 300;

struct DepthCheck(usize);

impl Visitor for DepthCheck {
    type Break = ();

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.0 += 1;
        if self.0 > MAX_DEPTH + 1 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.0 -= 1;
        ControlFlow::Continue(())
    }
}

impl QueryTokens {
    pub(crate) fn statement(&self) -> Result<Statement> {
        let mut solid = Vec::from_iter(
            self.all
                .iter()
                .filter(|one| !matches!(one.token, Token::Whitespace(_)))
                .cloned(),
        );
        bracket_values(&mut solid);
        shorten_trims(&mut solid);
        let mut parser = Self::parser(&solid);
        let first = Some(self.place(parser.peek_token().span));
        if parser.peek_token().token == Token::EOF {
            return Err(bad(
                "there is no query",
                "Write one, such as SELECT * FROM t LIMIT 100.",
                None,
            ));
        }
        let statement = parser
            .parse_statement()
            .map_err(|error| self.syntax_error(error))?;
        let has_ended =
            std::iter::from_fn(|| parser.consume_token(&Token::SemiColon).then_some(())).count()
                > 0;
        let next = parser.peek_token();
        match (&next.token, has_ended) {
            (Token::EOF, _) => {}
            (_, true) => {
                return Err(bad(
                    "there is more than one statement",
                    "Run one at a time.",
                    Some(self.place(next.span)),
                ));
            }
            (other, _) => {
                return Err(bad(
                    &format!("{other} was not expected here"),
                    "Check for a missing comma, operator or keyword before it.",
                    Some(self.place(next.span)),
                ));
            }
        }
        let inner = if let Statement::Explain { statement, .. } = &statement {
            statement
        } else {
            &statement
        };
        match inner {
            Statement::Query(_) if statement.visit(&mut DepthCheck(0)).is_break() => Err(bad(
                &format!("an expression is limited to a chain of {MAX_DEPTH} operators"),
                "Use IN in place of many ORs, or group the parts in parentheses.",
                None,
            )),
            Statement::Query(_) => Ok(statement),
            _ => Err(bad(
                "only queries run here, and nothing is written",
                "Start with SELECT, WITH, VALUES, EXPLAIN, DESCRIBE or SHOW. CREATE TABLE, INSERT, UPDATE and DELETE need writing turned on, under Change.",
                first,
            )),
        }
    }
}
