//! Reads what a snapshot's manifests do not tell: all of history, a listing, bounds and footers.
//!
//! A [`collector::Collector`] does the reading, and keeps the results as [`collected::Collected`].

pub mod bounds;
pub mod collected;
pub mod collector;
pub mod footers;
pub mod inventory;
pub(crate) mod owners;
pub(crate) mod path_matcher;
