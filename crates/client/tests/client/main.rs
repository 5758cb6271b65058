//! Tests of the client crate, through a fake browser whose server is a closure.

#![cfg(test)]

mod catalog_quirks;
mod clouds;
mod fake_platform;
mod faults;
mod formats;
mod locate;
mod outages;
mod paste;
mod replies;
mod store_quirks;
mod trino;
mod urls;
mod writes;
