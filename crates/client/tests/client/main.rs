#![cfg(test)]

mod faults;
mod formats;
mod locate;
mod paste;
mod replies;
mod tab;
mod urls;
mod writes;
