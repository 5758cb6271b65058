//! All that is done to a query before DataFusion plans it. It is apart from the SQL worker so that it is tested natively.

mod functions;
mod handoff;
mod refusals;
mod rewrite;
mod spelling;
mod table_functions;
mod tables;
mod time_travel;
mod tokens;
mod using;

use std::collections::HashMap;

pub use handoff::Foreign;
use icesonde_protocol::sql::{Place, SqlError};
use icesonde_storage::{Cause, Problem};
pub use spelling::Missing;
use sqlparser::ast::Statement;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan};
pub use table_functions::Between;
pub use tables::TableUse;
pub use time_travel::AsOf;

use crate::time_travel::Clause;
use crate::tokens::Tokens;

type Result<T> = std::result::Result<T, SqlError>;

pub struct Query {
    /// Without the time travel clauses, which the parser does not know.
    tokens: Tokens,
    clauses: Vec<Clause>,
    /// Each name in a FROM that is not a CTE's, in the text's order.
    pub tables: Vec<TableUse>,
    /// The aliases and the other names that the query itself gives.
    own_names: Vec<String>,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self> {
        let mut tokens = Tokens::new(text)?;
        let clauses = time_travel::take_clauses(&mut tokens)?;
        let mut statement = tokens.statement()?;
        let (tables, own_names) = tables::find_and_rename(&mut statement, &tokens, &clauses)?;
        if let Some(stray) =
            clauses.iter().find(|clause| tables.iter().all(|table| table.place.end != clause.place.end))
        {
            return Err(bad(
                "AS OF does not follow a table's name",
                "Write it as FROM t FOR VERSION AS OF 123 AS old.",
                Some(stray.place),
            ));
        }
        let query = Self { tokens, clauses, tables, own_names };
        match refusals::refusal(&statement) {
            Some((detail, remedy, word)) => Err(SqlError {
                problem: Problem::new(Cause::Unsupported, detail).remedy(remedy),
                place: query.place_of_word(word),
            }),
            None => Ok(query),
        }
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.tokens
            .all
            .iter()
            .any(|one| matches!(&one.token, Token::Word(word) if word.value.eq_ignore_ascii_case(name)))
    }

    /// The unquoted names in each USING, which must have one spelling in both tables.
    pub fn joining_names(&self) -> Vec<String> {
        let is_using = |one: &TokenWithSpan| matches!(&one.token, Token::Word(word) if word.keyword == Keyword::USING);
        let lists = self
            .tokens
            .all
            .split(is_using)
            .skip(1)
            .flat_map(|rest| rest.iter().take_while(|one| one.token != Token::RParen));
        let name = |one: &TokenWithSpan| match &one.token {
            Token::Word(word) if word.quote_style.is_none() => Some(word.value.to_lowercase()),
            _ => None,
        };
        lists.filter_map(name).collect()
    }

    /// Ready to plan, with each table under its [key](TableUse::key). `hidden` gives, by key, the columns that `*`
    /// must leave out.
    pub fn statement(&self, hidden: &HashMap<String, Vec<String>>) -> Result<Statement> {
        let mut statement = self.tokens.statement()?;
        tables::find_and_rename(&mut statement, &self.tokens, &self.clauses)?;
        rewrite::rewrite(&mut statement, hidden);
        Ok(statement)
    }

    pub fn place(&self, span: Span) -> Place {
        self.tokens.place(span)
    }

    pub fn place_of_word(&self, name: &str) -> Option<Place> {
        let found = self
            .tokens
            .all
            .iter()
            .find(|one| matches!(&one.token, Token::Word(word) if word.value.eq_ignore_ascii_case(name)))?;
        Some(self.tokens.place(found.span))
    }
}

/// Whether a time's text has more digits than microseconds hold.
pub fn has_nanos(time: &str) -> bool {
    time.split_once('.').is_some_and(|(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count() > 6)
}

fn bad(detail: &str, remedy: &str, place: Option<Place>) -> SqlError {
    SqlError { problem: Problem::new(Cause::BadInput, detail).remedy(remedy), place }
}
