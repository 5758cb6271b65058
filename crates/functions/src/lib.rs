//! Trino's types, casts, operators and scalar functions, over Arrow arrays. The crate knows nothing
//! of SQL text or of plans.
//!
//! Start at [`Function`], which is a function or an operator with its argument types settled. The
//! definitions are in `scalar/`, each with its signature as Trino's manual writes it.

mod arithmetic;
mod arrow_types;
mod cast;
mod coercion;
mod columns;
mod comparison;
mod decimal;
mod float_text;
mod function;
mod json;
mod literal;
mod numbers;
mod problems;
mod rows;
mod scalar;
mod signature;
mod temporal;
mod type_names;
mod types;
mod value;

pub use crate::arithmetic::ArithmeticOperator;
pub use crate::cast::INTERVAL_AS_NUMBER_REMEDY;
pub use crate::columns::{conform, decode, encode};
pub use crate::comparison::ComparisonOperator;
pub use crate::function::{Argument, Function};
pub use crate::literal::Constant;
pub use crate::scalar::{canonical_name, function_names, parameter_lists};
pub use crate::temporal::{SqlTimeZone, UTC};
pub use crate::types::{DecimalShape, RowField, SqlType};
pub use crate::value::SqlValue;
