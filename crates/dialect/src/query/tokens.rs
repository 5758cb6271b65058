//! A query's tokens, their places in its text, and the one statement that they make.

use icesonde_core::sql_text::{SqlError, TextSpan};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan};

use super::error::{Result, bad};
use crate::syntax;
use crate::syntax::{Quotes, keyword};

const MAX_CHARACTERS: usize = 200_000;
/// A chain of operators is a tree as deep as it is long, which this keeps within the stack.
const MAX_OPERATORS: usize = 2_000;

pub struct QueryTokens {
    pub text: Vec<char>,
    line_starts: Vec<usize>,
    pub all: Vec<TokenWithSpan>,
}

impl QueryTokens {
    pub(crate) fn new(text: &str) -> Result<Self> {
        let too_long = || {
            let limits = format!(
                "a query is limited to {MAX_CHARACTERS} characters, and {MAX_OPERATORS} operators and keywords"
            );
            bad(
                &limits,
                "Shorten it, for example with IN in place of many ORs, or by joining a CSV file.",
                None,
            )
        };
        let text: Vec<_> = text
            .chars()
            .take(MAX_CHARACTERS + 1)
            .map(|one| if one == '\u{feff}' { ' ' } else { one })
            .collect();
        if text.len() > MAX_CHARACTERS {
            return Err(too_long());
        }
        let breaks = text
            .iter()
            .enumerate()
            .filter(|(_, one)| **one == '\n')
            .map(|(index, _)| index + 1);
        let mut tokens = Self {
            line_starts: std::iter::once(0).chain(breaks).collect(),
            text,
            all: Vec::new(),
        };
        let all = syntax::tokenize(&String::from_iter(&tokens.text), Quotes::Resolved);
        tokens.all = all.map_err(|error| tokens.syntax_error(error.into()))?;

        let is_exempt = |token: &Token| {
            matches!(token, Token::LParen | Token::RParen | Token::Period)
                || keyword(token) == Keyword::AS
        };
        if syntax::count_operators(&tokens.all, is_exempt) > MAX_OPERATORS {
            return Err(too_long());
        }
        match tokens
            .all
            .iter()
            .find(|one| syntax::is_curly_quote(&one.token))
        {
            Some(curly) => Err(bad(
                "it has a curly quote, as word processors make",
                "Type a straight one: ' for text, \" for a name.",
                Some(tokens.place(curly.span)),
            )),
            None => Ok(tokens),
        }
    }

    fn offset(&self, location: Location) -> u32 {
        let line = self
            .line_starts
            .get((location.line as usize).saturating_sub(1))
            .copied()
            .unwrap_or(0);
        (line + (location.column as usize).saturating_sub(1)).min(self.text.len()) as u32
    }

    pub(crate) fn place(&self, span: Span) -> TextSpan {
        TextSpan {
            start: self.offset(span.start),
            end: self.offset(span.end),
        }
    }

    pub(crate) fn text_at(&self, place: TextSpan) -> String {
        self.text
            .iter()
            .take(place.end as usize)
            .skip(place.start as usize)
            .collect()
    }

    pub(crate) fn parser(tokens: &[TokenWithSpan]) -> Parser<'static> {
        syntax::parser(tokens.to_vec())
    }

    /// The parser gives the place only as the end of its message.
    pub(crate) fn syntax_error(&self, error: ParserError) -> SqlError {
        let message = syntax::reason(error);
        let located = message.rsplit_once(" at Line: ").and_then(|(reason, at)| {
            let (line, column) = at.split_once(", Column: ")?;
            Some((
                reason,
                Location::new(line.parse().ok()?, column.parse().ok()?),
            ))
        });
        let place = match located {
            Some((_, start)) => match self.all.iter().find(|one| one.span.start == start) {
                Some(token) => Some(self.place(token.span)),
                None => Some(TextSpan {
                    start: self.offset(start),
                    end: self.text.len() as u32,
                }),
            },
            None => self
                .all
                .iter()
                .rfind(|one| !matches!(one.token, Token::Whitespace(_)))
                .map(|last| self.place(last.span)),
        };
        let reason = located.map_or(&*message, |(reason, _)| reason);
        let reason = if reason.starts_with("No infix parser") {
            "this operator is not known"
        } else {
            reason
        };
        let reason = reason
            .replace("Expected: ", "expected ")
            .replace(", found: ", ", but found ")
            .replace("Unterminated", "there is an unterminated");
        let reason = reason
            .strip_suffix(" found EOF")
            .map_or(reason.clone(), |start| format!("{start} found the end"));
        bad(&reason, "Correct the query at the marked place.", place)
    }
}
