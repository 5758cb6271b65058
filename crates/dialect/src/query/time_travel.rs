//! `FOR VERSION AS OF` and `FOR TIMESTAMP AS OF`, in Spark's and Trino's spellings.

use icesonde_core::sql_text::TextSpan;
use sqlparser::ast::{Expr, Value};
use sqlparser::tokenizer::TokenWithSpan;

use super::error::Result;
use super::tokens::QueryTokens;
use crate::syntax::is_keyword;

/// The state of a table that a time travel clause asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AsOf {
    /// A snapshot's id, or the name of a branch or a tag.
    Version(String),
    /// A time, as the text of its literal.
    Time(String),
    /// SQL that gives a time, such as `now() - INTERVAL '1' DAY`.
    TimeExpression(String),
}

/// One `AS OF` clause, which is matched with its table by their places in the text.
pub struct TimeTravelClause {
    /// The state that the clause asks for.
    pub as_of: AsOf,
    /// The offset at which the token before the clause ends.
    pub follows: u32,
    /// Where the clause stands in the text, with its `FOR`.
    pub place: TextSpan,
}

/// Removes the clauses from the tokens, as the parser does not know them. It fails if a clause's
/// expression does not parse.
pub(crate) fn take_clauses(tokens: &mut QueryTokens) -> Result<Vec<TimeTravelClause>> {
    let significant: Vec<_> = tokens.significant().cloned().collect();
    let mut clauses = Vec::new();
    for (index, window) in significant.windows(3).enumerate().skip(1) {
        let is_version = is_any_keyword(&window[0], &["version", "system_version"]);
        let is_time = is_any_keyword(&window[0], &["timestamp", "system_time"]);
        let precedes_as_of =
            is_any_keyword(&window[1], &["as"]) && is_any_keyword(&window[2], &["of"]);
        if !((is_version || is_time) && precedes_as_of) {
            continue;
        }

        let first = if index > 1 && is_any_keyword(&significant[index - 1], &["for"]) {
            index - 1
        } else {
            index
        };
        let mut parser = QueryTokens::parser(&significant[index + 3..]);
        let value = parser
            .parse_expr()
            .map_err(|error| tokens.syntax_error(error))?;
        let last = significant
            .get(index + 2 + parser.index())
            .unwrap_or(&window[2]);
        let as_of = match (is_version, &value) {
            (true, Expr::Identifier(name)) => AsOf::Version(name.value.clone()),
            (true, other) => {
                AsOf::Version(string_literal(other).unwrap_or_else(|| other.to_string()))
            }
            (false, Expr::Value(number)) if matches!(number.value, Value::Number(..)) => {
                AsOf::TimeExpression(format!("from_unixtime({number})"))
            }
            (false, other) => {
                let typed = tokens.place(
                    significant
                        .get(index + 3)
                        .unwrap_or(last)
                        .span
                        .union(&last.span),
                );
                string_literal(other)
                    .map_or_else(|| AsOf::TimeExpression(tokens.text_at(typed)), AsOf::Time)
            }
        };
        let place = tokens.place(significant[first].span.union(&last.span));
        clauses.push(TimeTravelClause {
            as_of,
            follows: tokens.place(significant[first - 1].span).end,
            place,
        });
    }

    let kept = tokens.all.iter().filter(|spanned| {
        clauses.iter().all(|clause| {
            !(clause.place.start..clause.place.end).contains(&tokens.place(spanned.span).start)
        })
    });
    tokens.all = kept.cloned().collect();
    Ok(clauses)
}

/// Gives the text of a string literal, with or without a type before it.
pub(crate) fn string_literal(literal: &Expr) -> Option<String> {
    match literal {
        Expr::Value(value) => value.clone().into_string(),
        Expr::TypedString(typed) => typed.value.clone().into_string(),
        _ => None,
    }
}

fn is_any_keyword(spanned: &TokenWithSpan, keywords: &[&str]) -> bool {
    keywords
        .iter()
        .any(|keyword| is_keyword(&spanned.token, keyword))
}
