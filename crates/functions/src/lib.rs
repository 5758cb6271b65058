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

use icesonde_core::{Cause, Problem};

pub use crate::arithmetic::Arithmetic;
pub use crate::cast::INTERVAL_AS_NUMBER;
pub use crate::columns::{conform, decode, encode};
pub use crate::comparison::ComparisonOperator;
pub use crate::function::{Argument, Function};
pub use crate::literal::Constant;
pub use crate::scalar::{defined_name, names, signatures};
pub use crate::temporal::{SqlTimeZone, UTC};
pub use crate::types::{RowField, SqlType};
pub use crate::value::SqlValue;

/// A value for which Trino also fails. `try` and `TRY_CAST` give a null in its place.
fn invalid(detail: impl Into<String>) -> Problem {
    Problem::new(Cause::BadInput, detail)
        .remedy("Correct it, or put try() around the expression to get a null there.")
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
