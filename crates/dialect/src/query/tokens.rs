//! A query's tokens, and their places in its text.

use icesonde_core::sql_text::{SqlError, TextSpan};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan};

use super::error::{Result, bad_input};
use crate::syntax;
use crate::syntax::{Quotes, keyword};

const MAX_CHARACTERS: usize = 200_000;
/// A chain of operators is a tree as deep as it is long, which this keeps within the stack.
const MAX_OPERATORS: usize = 2_000;

/// A query's text with its tokens. Offsets into the text count characters, and not bytes.
pub struct QueryTokens {
    /// The query as it was typed, with a space for each byte order mark.
    pub text: Vec<char>,
    /// The offset at which each line begins.
    line_starts: Vec<usize>,
    /// The tokens, white space included. Later steps mend and remove some.
    pub all: Vec<TokenWithSpan>,
}

impl QueryTokens {
    /// Tokenizes a query. It fails if the query is too long, does not tokenize, or has a curly
    /// quote.
    pub(crate) fn new(text: &str) -> Result<Self> {
        let too_long = || {
            let limits = format!(
                "a query is limited to {MAX_CHARACTERS} characters, and {MAX_OPERATORS} \
                 operators and keywords"
            );
            bad_input(
                &limits,
                "Shorten the query, for example with IN instead of many ORs, or by joining a CSV \
                 file.",
                None,
            )
        };
        let text: Vec<_> = text
            .chars()
            .take(MAX_CHARACTERS + 1)
            .map(|character| {
                if character == '\u{feff}' {
                    ' '
                } else {
                    character
                }
            })
            .collect();
        if text.len() > MAX_CHARACTERS {
            return Err(too_long());
        }
        let breaks = text
            .iter()
            .enumerate()
            .filter(|(_, character)| **character == '\n')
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
            .find(|spanned| syntax::is_curly_quote(&spanned.token))
        {
            Some(curly) => Err(bad_input(
                "the query has a curly quote, such as word processors insert",
                "Type a straight quote: ' for text, \" for a name.",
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

    /// Converts the parser's lines and columns to offsets in the text.
    pub(crate) fn place(&self, span: Span) -> TextSpan {
        TextSpan {
            start: self.offset(span.start),
            end: self.offset(span.end),
        }
    }

    /// Gives a part of the text. The span may reach past the end.
    pub(crate) fn text_at(&self, place: TextSpan) -> String {
        self.text
            .iter()
            .take(place.end as usize)
            .skip(place.start as usize)
            .collect()
    }

    /// Makes a parser over a copy of these tokens.
    pub(crate) fn parser(tokens: &[TokenWithSpan]) -> Parser<'static> {
        syntax::parser(tokens.to_vec())
    }

    /// Rewords the parser's error and marks its place, which the parser gives only as the end of
    /// its message.
    pub(crate) fn syntax_error(&self, error: ParserError) -> SqlError {
        let message = syntax::reason(error);
        let (reason, place) = match LocatedReason::parse(&message) {
            Some(LocatedReason { reason, start }) => (reason, Some(self.place_from(start))),
            None => (
                &*message,
                self.significant()
                    .next_back()
                    .map(|last| self.place(last.span)),
            ),
        };
        bad_input(
            &reword(reason),
            "Correct the query at the marked place.",
            place,
        )
    }

    /// Gives the place of the token that begins at `start`, or else all the text from there.
    fn place_from(&self, start: Location) -> TextSpan {
        match self.all.iter().find(|spanned| spanned.span.start == start) {
            Some(token) => self.place(token.span),
            None => TextSpan {
                start: self.offset(start),
                end: self.text.len() as u32,
            },
        }
    }

    /// Lists the tokens that are not white space or comments.
    pub(crate) fn significant(&self) -> impl DoubleEndedIterator<Item = &TokenWithSpan> {
        self.all
            .iter()
            .filter(|spanned| !matches!(spanned.token, Token::Whitespace(_)))
    }
}

/// A message of the parser's that ends with a line and a column.
struct LocatedReason<'a> {
    reason: &'a str,
    start: Location,
}

impl<'a> LocatedReason<'a> {
    fn parse(message: &'a str) -> Option<Self> {
        let (reason, location) = message.rsplit_once(" at Line: ")?;
        let (line, column) = location.split_once(", Column: ")?;
        Some(Self {
            reason,
            start: Location::new(line.parse().ok()?, column.parse().ok()?),
        })
    }
}

/// Turns the parser's wording into a clause of a sentence.
fn reword(reason: &str) -> String {
    if reason.starts_with("No infix parser") {
        return "this operator is not known".to_owned();
    }
    let reason = reason
        .replace("Expected: ", "expected ")
        .replace(", found: ", ", but found ")
        .replace("Unterminated", "there is an unterminated");
    match reason.strip_suffix(" found EOF") {
        Some(start) => format!("{start} found the end"),
        None => reason,
    }
}
