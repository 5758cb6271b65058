//! A parsed query, and the steps from its text to it.

use icesonde_core::sql_text::TextSpan;
use sqlparser::ast::Statement;
use sqlparser::tokenizer::Span;

use super::error::{Result, bad_input};
use super::requests::{StatementKind, StatementRequest};
use super::tables::TableUse;
use super::tokens::QueryTokens;
use super::{repairs, requests, tables, time_travel, views};

/// One statement that only reads.
pub struct ParsedQuery {
    /// The tokens without the time travel clauses, which the parser does not know.
    pub(super) tokens: QueryTokens,
    /// Whether it asks for rows, or for a description or a listing.
    pub kind: StatementKind,
    /// What follows `LIKE` in a `SHOW`.
    pub like_pattern: Option<String>,
    /// A query or its `EXPLAIN`, with each table under its [key](TableUse::key).
    pub statement: Statement,
    /// Each name in a FROM that is not a CTE's, in the text's order.
    pub tables: Vec<TableUse>,
}

impl ParsedQuery {
    /// Reads the text, and refuses any statement that would write.
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_tokens(QueryTokens::new(text)?, "")
    }

    /// Reads the query of the view `name`, if SQL in its dialect runs here. Its tables get keys
    /// that no other query's have.
    pub fn parse_view(text: &str, dialect: &str, name: &str) -> Result<Self> {
        let tokens = QueryTokens::new(text)?;
        views::check_dialect(&tokens, dialect)?;
        Self::from_tokens(tokens, &format!("\0{name}\0"))
    }

    fn from_tokens(mut tokens: QueryTokens, key_prefix: &str) -> Result<Self> {
        repairs::mend_numbers(&mut tokens)?;
        let StatementRequest {
            kind: request,
            pattern,
        } = requests::take_request(&mut tokens)?;
        let clauses = time_travel::take_clauses(&mut tokens)?;
        let mut statement = tokens.statement()?;
        let tables = tables::find_and_rename(&mut statement, &tokens, &clauses, key_prefix)?;

        let stray_clause = clauses.iter().find(|clause| {
            tables
                .iter()
                .all(|table| table.span.end != clause.place.end)
        });
        if let Some(stray) = stray_clause {
            return Err(bad_input(
                "AS OF does not follow a table's name",
                "Write it as FROM t FOR VERSION AS OF 123 AS old.",
                Some(stray.place),
            ));
        }
        Ok(Self {
            tokens,
            kind: request,
            like_pattern: pattern,
            statement,
            tables,
        })
    }

    /// Gives where a part of [`Self::statement`] stands in the text.
    pub fn text_span(&self, span: Span) -> TextSpan {
        self.tokens.place(span)
    }
}
