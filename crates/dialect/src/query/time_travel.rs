//! `FOR VERSION AS OF` and `FOR TIMESTAMP AS OF`, in Spark's and Trino's spellings.

use icesonde_core::sql_text::TextSpan;
use sqlparser::ast::{Expr, Value};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::error::Result;
use super::tokens::QueryTokens;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AsOf {
    /// An id or a ref.
    Version(String),
    Time(String),
    /// SQL that gives a time, such as `now() - INTERVAL '1' DAY`.
    TimeOf(String),
}

pub struct TimeTravelClause {
    pub as_of: AsOf,
    /// Where the token before it ends.
    pub follows: u32,
    pub place: TextSpan,
}

/// Removes the clauses from the tokens.
pub(crate) fn take_clauses(tokens: &mut QueryTokens) -> Result<Vec<TimeTravelClause>> {
    let is = |token: &TokenWithSpan, words: &[&str]| matches!(&token.token, Token::Word(word) if word.quote_style.is_none() && words.iter().any(|one| word.value.eq_ignore_ascii_case(one)));
    let solid: Vec<_> = tokens
        .all
        .iter()
        .filter(|one| !matches!(one.token, Token::Whitespace(_)))
        .cloned()
        .collect();
    let mut clauses = Vec::new();
    for (index, window) in solid.windows(3).enumerate().skip(1) {
        let is_version = is(&window[0], &["version", "system_version"]);
        if !((is_version || is(&window[0], &["timestamp", "system_time"]))
            && is(&window[1], &["as"])
            && is(&window[2], &["of"]))
        {
            continue;
        }
        let first = if index > 1 && is(&solid[index - 1], &["for"]) {
            index - 1
        } else {
            index
        };
        let mut parser = QueryTokens::parser(&solid[index + 3..]);
        let value = parser
            .parse_expr()
            .map_err(|error| tokens.syntax_error(error))?;
        let last = solid.get(index + 2 + parser.index()).unwrap_or(&window[2]);
        let as_of = match (is_version, &value) {
            (true, Expr::Identifier(name)) => AsOf::Version(name.value.clone()),
            (true, other) => AsOf::Version(string(other).unwrap_or_else(|| other.to_string())),
            (false, Expr::Value(number)) if matches!(number.value, Value::Number(..)) => {
                AsOf::TimeOf(format!("from_unixtime({number})"))
            }
            (false, other) => {
                let typed =
                    tokens.place(solid.get(index + 3).unwrap_or(last).span.union(&last.span));
                string(other).map_or_else(|| AsOf::TimeOf(tokens.text_at(typed)), AsOf::Time)
            }
        };
        let place = tokens.place(solid[first].span.union(&last.span));
        clauses.push(TimeTravelClause {
            as_of,
            follows: tokens.place(solid[first - 1].span).end,
            place,
        });
    }
    let kept = tokens.all.iter().filter(|one| {
        clauses.iter().all(|clause| {
            !(clause.place.start..clause.place.end).contains(&tokens.place(one.span).start)
        })
    });
    tokens.all = kept.cloned().collect();
    Ok(clauses)
}

pub(crate) fn string(literal: &Expr) -> Option<String> {
    match literal {
        Expr::Value(value) => value.clone().into_string(),
        Expr::TypedString(typed) => typed.value.clone().into_string(),
        _ => None,
    }
}
