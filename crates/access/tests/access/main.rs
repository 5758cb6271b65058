#![cfg(test)]

mod locate;
mod replies;
mod urls;
