//! Tests of the spec crate's readers and writers, in one binary.

#![cfg(test)]

mod fixtures;
mod manifests;
mod metadata;
mod numerals;
mod values;
#[cfg(feature = "writing")]
mod writing;
