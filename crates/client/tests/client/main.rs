#![cfg(test)]

mod fake_platform;
mod faults;
mod formats;
mod locate;
mod paste;
mod replies;
mod urls;
mod writes;
