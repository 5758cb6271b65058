//! SQL as tokens, so that it is split and handed on exactly as it was typed.

use icesonde_core::{Problem, Result};
use sqlparser::tokenizer::{Token, Whitespace};

use crate::syntax;
use crate::syntax::{Quotes, is_keyword, nesting};

/// Splits a text into tokens, without comments and a last semicolon. It fails unless the text is
/// one statement with balanced brackets, so that it can be put in a pair of them.
pub(crate) fn tokens(text: &str) -> Result<Vec<Token>> {
    let spanned = syntax::tokenize(text.trim_start_matches('\u{feff}'), Quotes::AsTyped)
        .map_err(|error| Problem::bad_input(error.message.to_lowercase()).caused_by(error))?;
    let mut all: Vec<_> = spanned.into_iter().map(|spanned| spanned.token).collect();
    for token in &mut all {
        if is_comment(token) {
            *token = Token::Whitespace(Whitespace::Space);
        }
    }
    while matches!(all.last(), Some(Token::Whitespace(_) | Token::SemiColon)) {
        all.pop();
    }

    if all.contains(&Token::SemiColon) {
        return Err(Problem::bad_input("there is more than one statement")
            .with_remedy("Run one statement at a time."));
    }
    if all.iter().any(syntax::is_curly_quote) {
        return Err(Problem::bad_input(
            "the SQL has a curly quote, such as word processors insert",
        )
        .with_remedy("Type a straight quote: ' for text, \" for a name."));
    }
    let final_depth = all.iter().try_fold(0_u32, |depth, token| {
        depth.checked_add_signed(nesting(token))
    });
    if final_depth != Some(0) {
        return Err(Problem::bad_input("the brackets are not balanced"));
    }
    Ok(all)
}

fn is_comment(token: &Token) -> bool {
    matches!(
        token,
        Token::Whitespace(Whitespace::SingleLineComment { .. } | Whitespace::MultiLineComment(_))
    )
}

/// The tokens that are yet to be read. A method that takes something leaves the rest, and takes
/// nothing if it fails.
#[derive(Clone, Copy)]
pub struct TokenCursor<'a>(pub &'a [Token]);

impl<'a> TokenCursor<'a> {
    /// Gives the tokens as they were typed, without white space at either end.
    pub(crate) fn text(self) -> String {
        String::from_iter(self.0.iter().map(Token::to_string))
            .trim()
            .to_owned()
    }

    /// Lists the tokens that are not white space.
    pub(crate) fn significant(self) -> impl Iterator<Item = &'a Token> {
        self.0
            .iter()
            .filter(|token| !matches!(token, Token::Whitespace(_)))
    }

    /// Whether nothing but white space is left.
    pub(crate) fn is_empty(self) -> bool {
        self.significant().next().is_none()
    }

    /// Whether the keyword occurs anywhere, even inside brackets.
    pub(crate) fn has_keyword(self, keyword: &str) -> bool {
        self.0.iter().any(|token| is_keyword(token, keyword))
    }

    /// Takes the next token that is not white space, if it is a wanted one.
    pub(crate) fn take_if(&mut self, wanted: impl Fn(&Token) -> bool) -> Option<&'a Token> {
        let index = self
            .0
            .iter()
            .position(|token| !matches!(token, Token::Whitespace(_)))
            .filter(|index| wanted(&self.0[*index]))?;
        let (taken, rest) = self.0.split_at(index + 1);
        self.0 = rest;
        taken.last()
    }

    /// Takes all of `keywords`, which has spaces between them, and says whether they came next.
    pub(crate) fn take(&mut self, keywords: &str) -> bool {
        let mut rest = *self;
        let is_next = keywords
            .split(' ')
            .all(|keyword| rest.take_if(|token| is_keyword(token, keyword)).is_some());
        if is_next {
            *self = rest;
        }
        is_next
    }

    /// Takes a word or a quoted name, and gives it without its quotes.
    pub(crate) fn take_word(&mut self) -> Option<String> {
        let Token::Word(word) = self.take_if(|token| matches!(token, Token::Word(_)))? else {
            return None;
        };
        Some(syntax::unescape_name(&word.value, word.quote_style))
    }

    /// Takes words with dots between them.
    pub(crate) fn take_name(&mut self) -> Option<Vec<String>> {
        let mut rest = *self;
        let mut levels = Vec::new();
        while levels.is_empty() || rest.take_if(|token| *token == Token::Period).is_some() {
            levels.push(rest.take_word()?);
        }
        *self = rest;
        Some(levels)
    }

    /// Takes a string in single quotes, and gives its value.
    pub(crate) fn take_string(&mut self) -> Option<String> {
        match self.take_if(|token| matches!(token, Token::SingleQuotedString(_)))? {
            Token::SingleQuotedString(text) => Some(text.replace("''", "'")),
            _ => None,
        }
    }

    /// Takes a pair of parentheses, and gives what is inside.
    pub(crate) fn take_group(&mut self) -> Option<Self> {
        let mut rest = *self;
        rest.take_if(|token| *token == Token::LParen)?;
        let (inner, rest) = rest.split_once(|token| *token == Token::RParen)?;
        *self = rest;
        Some(inner)
    }

    /// Gives the tokens before and after the first wanted one that is outside all brackets.
    pub(crate) fn split_once(self, wanted: impl Fn(&Token) -> bool) -> Option<(Self, Self)> {
        let mut depth = 0;
        let index = self.0.iter().position(|token| {
            let is_outside = depth == 0;
            depth += nesting(token);
            is_outside && wanted(token)
        })?;
        Some((Self(&self.0[..index]), Self(&self.0[index + 1..])))
    }

    /// Gives the tokens before and after the keyword's first occurrence outside all brackets.
    pub(crate) fn split_at_keyword(self, keyword: &str) -> Option<(Self, Self)> {
        self.split_once(|token| is_keyword(token, keyword))
    }

    /// Splits at the commas outside all brackets, and leaves out the empty items.
    pub(crate) fn items(mut self) -> Vec<Self> {
        let mut items = Vec::new();
        while let Some((item, rest)) = self.split_once(|token| *token == Token::Comma) {
            items.push(item);
            self = rest;
        }
        items.push(self);
        items.retain(|item| !item.is_empty());
        items
    }

    /// Gives the tokens without `name.` wherever that begins a column's name.
    pub(crate) fn unqualified(self, name: &str) -> Vec<Token> {
        let mut kept = Vec::new();
        let mut rest = self.0;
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
