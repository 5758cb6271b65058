//! `CAST` and `TRY_CAST`.

mod function;
mod scalar;
mod value;

pub use self::function::INTERVAL_AS_NUMBER_REMEDY;
pub(crate) use self::scalar::{cast_scalar, to_text};
pub(crate) use self::value::cast;
