//! Tests of every change to a table or a catalog, from its preview to its commit.

#![cfg(test)]

mod evolution;
mod harness;
mod importing;
mod long_text;
mod lossless;
mod manifests;
mod names;
mod optimizing;
mod protocol;
mod races;
mod rows;
mod safety;
mod statements;
mod tables;

#[allow(dead_code, reason = "the format crate's tests use the rest")]
#[path = "../../../spec/tests/spec/fixtures.rs"]
mod fixtures;
