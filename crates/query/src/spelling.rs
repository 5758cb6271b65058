//! Unquoted names match in any letter case, which DataFusion does not do.

use crate::{Query, Result, bad};
use icesonde_protocol::sql::{Place, SqlError};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token};
use std::collections::{BTreeSet, HashMap};

/// A column that planning did not find.
pub struct Missing<'a> {
    pub qualifier: Option<&'a str>,
    pub name: &'a str,
    pub at: Option<Span>,
    /// The names that it could have had.
    pub in_scope: Vec<&'a str>,
}

impl Query {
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
