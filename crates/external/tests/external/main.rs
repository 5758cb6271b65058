#![cfg(test)]

mod csv;
mod files;
mod support;
