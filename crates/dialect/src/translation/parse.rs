//! Parses the SQL that is to be translated.

use sqlparser::ast::{Expr, Query};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::error::{Translation, Untranslatable, untranslatable};
use crate::syntax;
use crate::syntax::{Quotes, keyword};

/// A chain of operators is a tree as deep as it is long, which this keeps within the stack.
const MAX_OPERATORS: usize = 500;

/// Parses a text that is one expression. It fails if the text is too long, or has a form that the
/// parser does not know.
pub fn parse_expression(text: &str) -> Translation<Expr> {
    parse(text, |parser| parser.parse_expr())
}

/// Parses a text that is one query. It fails as [`parse_expression`] does.
pub fn parse_query(text: &str) -> Translation<Box<Query>> {
    parse(text, |parser| parser.parse_query())
}

fn parse<T>(text: &str, read: impl Fn(&mut Parser) -> Result<T, ParserError>) -> Translation<T> {
    let unread = || Untranslatable("the SQL has a clause that only Icesonde supports".to_owned());
    let tokens = syntax::tokenize(text, Quotes::Resolved).map_err(|_| unread())?;
    let is_exempt = |token: &Token| {
        matches!(token, Token::LParen | Token::RParen) || keyword(token) == Keyword::NULL
    };
    if syntax::count_operators(&tokens, is_exempt) > MAX_OPERATORS {
        return untranslatable(format!(
            "the SQL has more than {MAX_OPERATORS} operators and keywords"
        ));
    }
    let mut parser = syntax::parser(tokens);
    let parsed = read(&mut parser).map_err(|_| unread())?;
    parser.expect_token(&Token::EOF).map_err(|_| unread())?;
    Ok(parsed)
}
