//! Trino's types, casts, operators and scalar functions, over Arrow arrays. It knows nothing of SQL text or of plans.
//!
//! Start at [`Function`], which is a function or an operator with its argument types settled. The definitions are in
//! `scalar/`, each with its signature as Trino's manual writes it.

mod arithmetic;
mod cast;
mod coercion;
mod columns;
mod comparison;
mod decimal;
mod function;
mod json;
mod literal;
mod numbers;
mod scalar;
mod signature;
mod temporal;
mod type_names;
mod types;
mod value;

pub use arithmetic::Arithmetic;
pub use cast::INTERVAL_AS_NUMBER;
pub use columns::{conform, decode, encode};
pub use comparison::Comparison;
pub use function::{Argument, Function};
use icesonde_core::{Cause, Problem};
pub use literal::Constant;
pub use scalar::{defined_name, names, signatures};
pub use temporal::{UTC, Zone};
pub use types::{RowField, Type};
pub use value::Value;

/// A value for which Trino also fails. `try` and `TRY_CAST` give a null in its place.
fn invalid(detail: impl Into<String>) -> Problem {
    Problem::new(Cause::BadInput, detail).remedy("Correct it, or put try() around the expression to get a null there.")
}

/// A value for which Trino has an answer that is not computed here. `try` does not hide it.
fn unsupported(detail: impl Into<String>, remedy: &str) -> Problem {
    Problem::new(Cause::Unsupported, detail).remedy(remedy)
}

/// A user's text as it stands in a message.
fn quoted(text: &str) -> String {
    const SHOWN: usize = 80;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("'{}…'", &text[..end]),
        None => format!("'{text}'"),
    }
}
