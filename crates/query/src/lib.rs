//! All that is done to a query before DataFusion plans it. It is apart from the SQL worker so that it is tested natively.

mod functions;
mod handoff;
mod refusals;
mod rewrite;
mod tables;
mod time_travel;
mod tokens;
mod using;

use std::collections::{BTreeSet, HashMap};

pub use handoff::Foreign;
use icesonde_protocol::sql::{Place, SqlError};
use icesonde_storage::{Cause, Problem};
use sqlparser::ast::Statement;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan};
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

/// A column that planning did not find.
pub struct Missing<'a> {
    pub qualifier: Option<&'a str>,
    pub name: &'a str,
    pub at: Option<Span>,
    /// The names that it could have had.
    pub in_scope: Vec<&'a str>,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self> {
        let mut tokens = Tokens::new(text)?;
        let clauses = time_travel::take_clauses(&mut tokens)?;
        let mut statement = tokens.statement()?;
        let (tables, own_names) = tables::find_and_rename(&mut statement, &tokens, &clauses);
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

    /// Gives each unquoted name the spelling of the only column or alias that it fits in any letter case.
    pub fn match_case(&mut self, columns: impl IntoIterator<Item = String>) {
        let mut spellings = HashMap::<String, BTreeSet<String>>::new();
        for name in columns.into_iter().chain(self.own_names.iter().cloned()) {
            spellings.entry(name.to_lowercase()).or_default().insert(name);
        }
        let starts: Vec<_> = self.tokens.all.iter().map(|token| self.tokens.place(token.span).start).collect();
        for (token, start) in self.tokens.all.iter_mut().zip(starts) {
            if let Token::Word(word) = &mut token.token
                && self.tables.iter().all(|table| !(table.place.start..table.place.end).contains(&start))
                && word.quote_style.is_none()
                && let Some(only) =
                    spellings.get(&word.value.to_lowercase()).filter(|all| all.len() == 1).and_then(BTreeSet::first)
            {
                word.value.clone_from(only);
            }
        }
    }

    /// For a name that planning did not find, which its scope may have in another letter case. `Ok` if the query has
    /// been corrected and can be planned again.
    pub fn respell(&mut self, Missing { qualifier, name, at, in_scope }: Missing) -> Result<()> {
        let in_scope = &in_scope[..];
        let place = at.map(|span| self.tokens.place(span)).or_else(|| self.place_of_word(name));
        let fitting: BTreeSet<_> =
            in_scope.iter().filter(|one| one.to_lowercase() == name.to_lowercase() && **one != name).collect();
        let quoted = |names: &mut dyn Iterator<Item = &&str>| {
            names.map(|one| format!("\"{one}\"")).collect::<Vec<_>>().join(" or ")
        };
        let Some(only) = fitting.first().filter(|_| fitting.len() == 1) else {
            return Err(match fitting.is_empty() {
                true if in_scope.is_empty()
                    && let Some(qualifier) = qualifier =>
                {
                    bad(
                        &format!("there is no table or struct {qualifier} here"),
                        "Use a name or an alias from FROM.",
                        place,
                    )
                }
                true => no_column(name, in_scope, place),
                false => bad(
                    &format!("{name} fits several columns that differ only in letter case"),
                    &format!("Write {}.", quoted(&mut fitting.into_iter())),
                    place,
                ),
            });
        };
        let (mut is_changed, mut before) = (false, [Token::EOF, Token::EOF]);
        for token in self.tokens.all.iter_mut().filter(|one| !matches!(one.token, Token::Whitespace(_))) {
            let is_there = match (at, &before) {
                (Some(span), _) => span.end == token.span.end,
                (_, [Token::Word(word), Token::Period]) => Some(&*word.value) == qualifier,
                (_, [_, Token::Word(word)]) if word.keyword == Keyword::AS => false,
                _ => qualifier.is_none(),
            };
            before = [before[1].clone(), token.token.clone()];
            if let Token::Word(word) = &mut token.token
                && is_there
                && word.quote_style.is_none()
                && word.value == name
            {
                (word.value, is_changed) = ((**only).to_owned(), true);
            }
        }
        if is_changed {
            Ok(())
        } else {
            Err(bad(
                &format!("there is no column \"{name}\""),
                &format!("A name in quotes must match exactly: \"{only}\"."),
                place,
            ))
        }
    }

    /// Ready to plan, with each table under its [key](TableUse::key). `hidden` gives, by key, the columns that `*`
    /// must leave out.
    pub fn statement(&self, hidden: &HashMap<String, Vec<String>>) -> Result<Statement> {
        let mut statement = self.tokens.statement()?;
        tables::find_and_rename(&mut statement, &self.tokens, &self.clauses);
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

fn no_column(name: &str, in_scope: &[&str], place: Option<Place>) -> SqlError {
    const LISTED: usize = 12;
    let mut names = Vec::new();
    in_scope.iter().for_each(|one| names.extend((!names.contains(one)).then_some(*one)));
    let more = if names.len() > LISTED { format!(" and {} more", names.len() - LISTED) } else { String::new() };
    let known = if names.is_empty() {
        String::new()
    } else {
        format!(" The columns here are {}{more}.", names[..names.len().min(LISTED)].join(", "))
    };
    bad(&format!("there is no column {name}"), &format!("Text goes in single quotes.{known}"), place)
}

fn bad(detail: &str, remedy: &str, place: Option<Place>) -> SqlError {
    SqlError { problem: Problem::new(Cause::BadInput, detail).remedy(remedy), place }
}
