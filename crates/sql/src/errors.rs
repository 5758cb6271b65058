//! DataFusion's errors, as the user should read them.

use std::error::Error;

use datafusion::arrow::error::ArrowError;
use datafusion::common::{SchemaError, Span};
use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::tokenizer::{self, Location};
use icesonde_protocol::sql::SqlError;
use icesonde_query::{Missing, Query};
use icesonde_storage::{Cause, Problem};

use crate::context::MEMORY_LIMIT_BYTES;

fn in_text(span: Span) -> tokenizer::Span {
    tokenizer::Span::new(
        Location::new(span.start.line, span.start.column),
        Location::new(span.end.line, span.end.column),
    )
}

pub fn missing_column(error: &DataFusionError) -> Option<Missing<'_>> {
    let DataFusionError::SchemaError(inner, _) = error.find_root() else { return None };
    let SchemaError::FieldNotFound { field, valid_fields } = &**inner else { return None };
    let qualifier = field.relation.as_ref().map(|relation| relation.table());
    let in_scope = valid_fields.iter().filter(|one| qualifier.is_none() || one.relation == field.relation);
    Some(Missing {
        qualifier,
        name: &field.name,
        at: field.spans().first().map(in_text),
        in_scope: in_scope.map(|one| &*one.name).collect(),
    })
}

pub fn explain(query: &Query, error: DataFusionError) -> SqlError {
    let mut sources = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    if let Some(problem) = sources.find_map(|source| source.downcast_ref::<Problem>()) {
        return problem.clone().into();
    }
    let root = error.find_root();
    let message = reason(&root.message());
    let problem = match root {
        _ if let Some(Missing { name, .. }) = missing_column(root) => {
            Problem::new(Cause::BadInput, format!("there is no column {name}"))
                .remedy("Write its name exactly, in double quotes.")
        }
        DataFusionError::ResourcesExhausted(_) => Problem::new(
            Cause::TooLarge,
            format!("the query needs more than the memory limit of {} GiB", MEMORY_LIMIT_BYTES >> 30),
        )
        .remedy("Filter it, sort or group fewer rows, or run it in Spark or Trino."),
        DataFusionError::SchemaError(inner, _) if matches!(**inner, SchemaError::AmbiguousReference { .. }) => {
            Problem::new(Cause::BadInput, message).remedy("Put its table's name or alias before it, with a dot.")
        }
        DataFusionError::NotImplemented(_) => {
            Problem::new(Cause::Unsupported, message).remedy("Write it in another way: the SQL here is DataFusion's.")
        }
        DataFusionError::ArrowError(inner, _) => match &**inner {
            ArrowError::ArithmeticOverflow(_) => Problem::new(Cause::BadInput, message)
                .remedy("Cast to a wider type first, such as BIGINT or DECIMAL(38, 0)."),
            ArrowError::DivideByZero => Problem::new(Cause::BadInput, "it divides by zero")
                .remedy("Divide by nullif(x, 0) to get a null there."),
            _ => Problem::new(Cause::BadInput, message),
        },
        _ => Problem::new(Cause::BadInput, message),
    };
    let named =
        || problem.detail.split('\'').skip(1).step_by(2).find_map(|name| query.place_of_word(name.split('(').next()?));
    let place =
        error.diagnostic().and_then(|diagnostic| diagnostic.span).map(|span| query.place(in_text(span))).or_else(named);
    SqlError { problem, place }
}

/// Without the names of the layers that it came through, nor the plans and syntax trees that some messages print.
fn reason(message: &str) -> String {
    const SHOWN: usize = 300;
    let tails = ["\nThis issue was likely", "\tCandidate functions", "\nDid you mean", " { ", "(Function {"];
    // What stands in single quotes is the user's.
    let is_ours = |message: &str, at: usize| message[..at].matches('\'').count().is_multiple_of(2);
    let message = tails.iter().fold(message, |message, tail| {
        let mut places = message.match_indices(tail).map(|(at, _)| at);
        &message[..places.find(|at| tail.starts_with(['\n', '\t']) || is_ours(message, *at)).unwrap_or(message.len())]
    });
    let layers = message.rmatch_indices("error: ").find(|(at, _)| is_ours(message, *at));
    let message = &message[layers.map_or(0, |(at, word)| at + word.len())..];
    let message = message
        .replace("ast node in sqltorel", "SQL")
        .replace("Physical plan does not support logical expression", "this place cannot hold");
    let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut characters = message.trim_end_matches(['.', '?']).chars();
    let is_acronym = message.chars().nth(1).is_some_and(char::is_uppercase);
    let first = characters.next().map(|first| if is_acronym { first } else { first.to_ascii_lowercase() });
    first.into_iter().chain(characters.by_ref().take(SHOWN)).collect::<String>()
        + if characters.next().is_some() { "…" } else { "" }
}
