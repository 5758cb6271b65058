//! Tells whether a view's SQL means here what it means in the engine that wrote it.

use icesonde_core::sql_text::SqlError;
use icesonde_core::{Cause, Problem};
use sqlparser::tokenizer::Token;

use super::error::Result;
use super::tokens::QueryTokens;

/// The words that may come before `(` in Spark's SQL: clauses and operators, and the functions
/// whose results are the same in Spark and Trino.
const SAME_BEFORE_PARENTHESIS: [&str; 33] = [
    "abs",
    "all",
    "and",
    "as",
    "between",
    "by",
    "case",
    "coalesce",
    "count",
    "distinct",
    "else",
    "except",
    "exists",
    "from",
    "having",
    "in",
    "intersect",
    "join",
    "length",
    "max",
    "min",
    "month",
    "not",
    "nullif",
    "on",
    "or",
    "select",
    "sum",
    "then",
    "union",
    "using",
    "when",
    "where",
];
/// Spark sorts nulls first, and its times without a zone, its casts and its intervals differ.
const DIFFERENT_WORDS: [&str; 5] = [
    "order",
    "interval",
    "timestamp",
    "current_timestamp",
    "lateral",
];

/// Fails unless the view is in Trino's SQL, or in the part of Spark's that Trino reads alike.
pub(super) fn check_dialect(tokens: &QueryTokens, dialect: &str) -> Result<()> {
    let refusal = |detail: String| -> SqlError {
        let remedy = "Query the view in the engine that created it, or copy its SQL from the \
                      catalog's tree and adapt it to Trino's dialect.";
        Problem::new(Cause::Unsupported, detail)
            .with_remedy(remedy)
            .into()
    };
    if dialect.eq_ignore_ascii_case("trino") {
        return Ok(());
    }
    if !dialect.eq_ignore_ascii_case("spark") {
        return Err(refusal(format!(
            "the SQL is in the {dialect} dialect, which does not run here"
        )));
    }

    let all = tokens.all.iter().map(|spanned| &spanned.token);
    let words = Vec::from_iter(all.filter(|token| !matches!(token, Token::Whitespace(_))));
    for (index, token) in words.iter().enumerate() {
        if differs_in_spark(token, words.get(index + 1).copied()) {
            return Err(refusal(format!(
                "the SQL is in Spark's dialect, where {token} may not mean what it does in Trino's"
            )));
        }
    }
    Ok(())
}

fn differs_in_spark(token: &Token, next: Option<&Token>) -> bool {
    match token {
        Token::Word(word) if word.quote_style == Some('"') => true,
        Token::Word(word) => {
            let name = word.value.to_lowercase();
            let is_call = next == Some(&Token::LParen);
            (word.quote_style.is_none() && DIFFERENT_WORDS.contains(&&*name))
                || (is_call && !SAME_BEFORE_PARENTHESIS.contains(&&*name))
        }
        // Spark has escapes in a string, and joins two strings that a doubled quote would make.
        Token::SingleQuotedString(text) => text.contains(['\\', '\'']),
        // Spark's `1L` and `1D` would be read as a number with an alias.
        Token::Number(..) => matches!(next, Some(Token::Word(word)) if word.value.len() <= 2
            && ["l", "s", "y", "d", "f", "bd"].contains(&&*word.value.to_lowercase())),
        Token::Comma
        | Token::Period
        | Token::LParen
        | Token::RParen
        | Token::Eq
        | Token::Neq
        | Token::Lt
        | Token::Gt
        | Token::LtEq
        | Token::GtEq
        | Token::Plus
        | Token::Minus
        | Token::Mul
        | Token::SemiColon
        | Token::EOF => false,
        _ => true,
    }
}
