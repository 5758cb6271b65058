//! The one tokenizer and the one parser set-up, through which every query, filter, type and
//! statement is read.

use sqlparser::ast::ObjectName;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, TokenizerError};

use crate::grammar::TrinoDialect;

/// What [`tokenize`] does with a doubled quote inside a string or a name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quotes {
    /// It becomes one, so that a token holds its value.
    Resolved,
    /// It stays, so that the tokens print as they were typed.
    AsTyped,
}

/// Splits a text into tokens, white space and comments included.
pub(crate) fn tokenize(text: &str, quotes: Quotes) -> Result<Vec<TokenWithSpan>, TokenizerError> {
    Tokenizer::new(&TrinoDialect, text)
        .with_unescape(quotes == Quotes::Resolved)
        .tokenize_with_location()
}

/// Makes a parser of Trino's grammar over these tokens.
pub(crate) fn parser(tokens: Vec<TokenWithSpan>) -> Parser<'static> {
    Parser::new(&TrinoDialect).with_tokens_with_locations(tokens)
}

/// Counts the signs and the keywords, less those that `is_exempt`. A chain of operators is a tree
/// as deep as it is long, so callers limit this count to stay within the stack.
pub(crate) fn count_operators(
    tokens: &[TokenWithSpan],
    is_exempt: impl Fn(&Token) -> bool,
) -> usize {
    let is_operator = |token: &Token| match token {
        Token::Word(word) => word.keyword != Keyword::NoKeyword,
        Token::Whitespace(_) | Token::Comma | Token::Number(..) | Token::SingleQuotedString(_) => {
            false
        }
        _ => true,
    };
    tokens
        .iter()
        .filter(|spanned| is_operator(&spanned.token) && !is_exempt(&spanned.token))
        .count()
}

/// Gives the keyword that a token is, or `NoKeyword`.
pub(crate) fn keyword(token: &Token) -> Keyword {
    if let Token::Word(word) = token {
        word.keyword
    } else {
        Keyword::NoKeyword
    }
}

/// Gives 1 for a bracket that opens, -1 for one that closes, and 0 for any other token.
pub(crate) fn nesting(token: &Token) -> i32 {
    match token {
        Token::LParen | Token::LBracket | Token::LBrace => 1,
        Token::RParen | Token::RBracket | Token::RBrace => -1,
        _ => 0,
    }
}

/// Whether it is a quote that a word processor has made.
pub(crate) fn is_curly_quote(token: &Token) -> bool {
    matches!(token, Token::Char('‘' | '’' | '“' | '”'))
}

/// Gives the parser's own words for an error.
pub(crate) fn reason(error: ParserError) -> String {
    match error {
        ParserError::TokenizerError(reason) | ParserError::ParserError(reason) => reason,
        ParserError::RecursionLimitExceeded => "the SQL is nested too deeply".to_owned(),
    }
}

/// Whether a token is this word, in any letter case and without quotes.
pub(crate) fn is_keyword(token: &Token, keyword: &str) -> bool {
    let Token::Word(word) = token else {
        return false;
    };
    word.quote_style.is_none() && word.value.eq_ignore_ascii_case(keyword)
}

/// Gives the name in a token that was read with [`Quotes::AsTyped`], where a quote inside it is
/// still doubled.
pub(crate) fn unescape_name(typed: &str, quote: Option<char>) -> String {
    match quote {
        Some(quote) => typed.replace(&String::from_iter([quote; 2]), &quote.to_string()),
        None => typed.to_owned(),
    }
}

/// Gives the parts of a dotted name, without their quotes.
pub(crate) fn name_levels(name: &ObjectName) -> Vec<String> {
    name.0
        .iter()
        .filter_map(|part| Some(part.as_ident()?.value.clone()))
        .collect()
}
