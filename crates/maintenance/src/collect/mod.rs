//! Reads what a snapshot's manifests do not tell: all of history, a listing, column bounds and footers.

pub mod bounds;
pub mod collected;
pub mod collector;
pub mod footers;
pub mod inventory;
pub mod owners;
pub mod path_matcher;
