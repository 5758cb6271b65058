//! Infers the one type that all the cells of a column of text have.
//!
//! A reading is the values that cells have under one convention, such as a decimal comma or a date
//! with the day first. `readings` finds those that fit one chunk, and `evidence` keeps those that
//! fit every chunk. Where two of them give different values, the column stays text.

mod codes;
pub(crate) mod evidence;
mod notes;
pub(crate) mod numbers;
pub(crate) mod readings;
pub(crate) mod times;
pub(crate) mod typed_column;
pub(crate) mod widening;
