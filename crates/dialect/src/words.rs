//! SQL as tokens, so that it is split and handed on exactly as it was typed.

use icesonde_core::{Problem, Result};
use sqlparser::tokenizer::{Token, Whitespace};

use crate::syntax;
use crate::syntax::{Quotes, nesting};

/// Without comments and a last semicolon. Its brackets are balanced, so it can be put in a pair of them.
pub(crate) fn tokens(text: &str) -> Result<Vec<Token>> {
    let read = syntax::tokenize(text.trim_start_matches('\u{feff}'), Quotes::AsTyped);
    let read =
        read.map_err(|error| Problem::bad_input(error.message.to_lowercase()).caused_by(error))?;
    let mut all: Vec<_> = read.into_iter().map(|spanned| spanned.token).collect();
    for token in all.iter_mut().filter(|token| {
        matches!(
            token,
            Token::Whitespace(
                Whitespace::SingleLineComment { .. } | Whitespace::MultiLineComment(_)
            )
        )
    }) {
        *token = Token::Whitespace(Whitespace::Space);
    }
    while all
        .pop_if(|last| matches!(last, Token::Whitespace(_) | Token::SemiColon))
        .is_some()
    {}
    if all.contains(&Token::SemiColon) {
        Err(Problem::bad_input("there is more than one statement").remedy("Run one at a time."))
    } else if all.iter().any(syntax::is_curly_quote) {
        Err(
            Problem::bad_input("it has a curly quote, as word processors make")
                .remedy("Type a straight one: ' for text, \" for a name."),
        )
    } else if all.iter().try_fold(0_u32, |depth, token| {
        depth.checked_add_signed(nesting(token))
    }) != Some(0)
    {
        Err(Problem::bad_input("its brackets do not pair up"))
    } else {
        Ok(all)
    }
}

fn is_keyword(token: &Token, keyword: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(keyword))
}

/// The methods that take something leave the rest, and take nothing if they fail.
#[derive(Clone, Copy)]
pub struct TokenCursor<'a>(pub &'a [Token]);

impl<'a> TokenCursor<'a> {
    pub(crate) fn text(self) -> String {
        String::from_iter(self.0.iter().map(Token::to_string))
            .trim()
            .to_owned()
    }

    pub(crate) fn solid(self) -> impl Iterator<Item = &'a Token> {
        self.0
            .iter()
            .filter(|token| !matches!(token, Token::Whitespace(_)))
    }

    pub(crate) fn is_empty(self) -> bool {
        self.solid().next().is_none()
    }

    pub(crate) fn has(self, keyword: &str) -> bool {
        self.0.iter().any(|token| is_keyword(token, keyword))
    }

    pub(crate) fn take_if(&mut self, wanted: impl Fn(&Token) -> bool) -> Option<&'a Token> {
        let place = self
            .0
            .iter()
            .position(|token| !matches!(token, Token::Whitespace(_)))
            .filter(|place| wanted(&self.0[*place]))?;
        let (taken, rest) = self.0.split_at(place + 1);
        self.0 = rest;
        taken.last()
    }

    /// `keywords` has spaces between them.
    pub(crate) fn take(&mut self, keywords: &str) -> bool {
        let mut rest = *self;
        let holds = keywords
            .split(' ')
            .all(|keyword| rest.take_if(|token| is_keyword(token, keyword)).is_some());
        *self = if holds { rest } else { *self };
        holds
    }

    pub(crate) fn take_word(&mut self) -> Option<String> {
        let Token::Word(word) = self.take_if(|token| matches!(token, Token::Word(_)))? else {
            return None;
        };
        Some(word.quote_style.map_or(word.value.clone(), |quote| {
            word.value
                .replace(&String::from_iter([quote; 2]), &quote.to_string())
        }))
    }

    /// Words with dots between them.
    pub(crate) fn take_name(&mut self) -> Option<Vec<String>> {
        let (mut rest, mut levels) = (*self, Vec::new());
        while levels.is_empty() || rest.take_if(|token| *token == Token::Period).is_some() {
            levels.push(rest.take_word()?);
        }
        *self = rest;
        Some(levels)
    }

    pub(crate) fn take_string(&mut self) -> Option<String> {
        match self.take_if(|token| matches!(token, Token::SingleQuotedString(_)))? {
            Token::SingleQuotedString(text) => Some(text.replace("''", "'")),
            _ => None,
        }
    }

    /// What is inside a pair of parentheses.
    pub(crate) fn take_group(&mut self) -> Option<Self> {
        let mut rest = *self;
        rest.take_if(|token| *token == Token::LParen)?;
        let (inner, rest) = rest.split_once(|token| *token == Token::RParen)?;
        *self = rest;
        Some(inner)
    }

    /// At the first such token outside all brackets.
    pub(crate) fn split_once(self, wanted: impl Fn(&Token) -> bool) -> Option<(Self, Self)> {
        let mut depth = 0;
        let place = self.0.iter().position(|token| {
            let is_outside = depth == 0;
            depth += nesting(token);
            is_outside && wanted(token)
        })?;
        Some((Self(&self.0[..place]), Self(&self.0[place + 1..])))
    }

    pub(crate) fn split_at_keyword(self, keyword: &str) -> Option<(Self, Self)> {
        self.split_once(|token| is_keyword(token, keyword))
    }

    /// Between commas, without the empty ones.
    pub(crate) fn items(mut self) -> Vec<Self> {
        let mut items = Vec::new();
        while let Some((item, rest)) = self.split_once(|token| *token == Token::Comma) {
            items.push(item);
            self = rest;
        }
        items
            .into_iter()
            .chain([self])
            .filter(|item| !item.is_empty())
            .collect()
    }

    /// Without `name.` wherever that begins a column's name.
    pub(crate) fn unqualified(self, name: &str) -> Vec<Token> {
        let (mut kept, mut rest) = (Vec::new(), self.0);
        while let [first, others @ ..] = rest {
            rest = match (first, others) {
                (Token::Word(word), [Token::Period, after @ ..])
                    if word.value.eq_ignore_ascii_case(name)
                        && kept.last() != Some(&Token::Period) =>
                {
                    after
                }
                _ => {
                    kept.push(first.clone());
                    others
                }
            };
        }
        kept
    }
}
