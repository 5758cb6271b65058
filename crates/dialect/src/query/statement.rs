//! Parses a query's tokens as one statement that only reads.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Statement, Visit, Visitor};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::error::{Result, bad_input};
use super::repairs::{bracket_values, shorten_trims};
use super::tokens::QueryTokens;

/// Planning needs far more stack for each level than the parser does.
const MAX_DEPTH: usize = 300;

/// Stops the visit of a tree whose expressions nest too deeply. It holds the present depth.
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
    /// Parses the tokens. It fails unless they are exactly one query, or the `EXPLAIN` of one.
    pub(crate) fn statement(&self) -> Result<Statement> {
        let mut significant = Vec::from_iter(self.significant().cloned());
        bracket_values(&mut significant);
        shorten_trims(&mut significant);
        let mut parser = Self::parser(&significant);
        let first = Some(self.place(parser.peek_token().span));
        if parser.peek_token().token == Token::EOF {
            return Err(bad_input(
                "there is no query",
                "Write one, such as SELECT * FROM t LIMIT 100.",
                None,
            ));
        }

        let statement = parser
            .parse_statement()
            .map_err(|error| self.syntax_error(error))?;
        self.expect_end(&mut parser)?;

        let inner = if let Statement::Explain { statement, .. } = &statement {
            statement
        } else {
            &statement
        };
        match inner {
            Statement::Query(_) if statement.visit(&mut DepthCheck(0)).is_break() => {
                Err(bad_input(
                    &format!("an expression is limited to a chain of {MAX_DEPTH} operators"),
                    "Use IN instead of many ORs, or group the parts in parentheses.",
                    None,
                ))
            }
            Statement::Query(_) => Ok(statement),
            _ => Err(bad_input(
                "only queries run here, and nothing is written",
                "Start with SELECT, WITH, VALUES, EXPLAIN, DESCRIBE or SHOW. CREATE TABLE, \
                 INSERT, UPDATE and DELETE need writing turned on, under Change.",
                first,
            )),
        }
    }

    /// Fails if anything but semicolons follows the statement.
    fn expect_end(&self, parser: &mut Parser) -> Result<()> {
        let mut has_ended = false;
        while parser.consume_token(&Token::SemiColon) {
            has_ended = true;
        }
        let next = parser.peek_token();
        let place = Some(self.place(next.span));
        match &next.token {
            Token::EOF => Ok(()),
            _ if has_ended => Err(bad_input(
                "there is more than one statement",
                "Run one statement at a time.",
                place,
            )),
            other => Err(bad_input(
                &format!("{other} was not expected here"),
                "Check for a missing comma, operator or keyword before it.",
                place,
            )),
        }
    }
}
