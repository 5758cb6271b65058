//! Infers the types of columns of text.

pub(crate) mod evidence;
pub(crate) mod numbers;
pub(crate) mod readings;
pub(crate) mod times;
