//! Tests of the read-only views, which are asked through the protocol as the page asks them.

#![cfg(test)]

mod broken;
mod demo;
mod figures;
mod filters;
#[path = "../../../spec/tests/spec/fixtures.rs"]
mod fixtures;
mod footers;
mod harness;
mod history;
mod scans;
