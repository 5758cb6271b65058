//! Tests of reading CSV, JSON Lines and folders that belong to no table.
#![cfg(test)]

mod csv;
mod files;
mod support;
