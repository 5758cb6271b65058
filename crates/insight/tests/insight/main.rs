#![cfg(test)]

mod broken;
mod demo;
mod figures;
mod filters;
#[path = "../../../format/tests/format/fixtures.rs"]
mod fixtures;
mod footers;
mod harness;
mod history;
mod scans;
