//! From what the user typed to URLs that can be fetched, and from replies back to results.
//! This crate handles secrets, so it runs only on the page.

mod address;
mod connection;
mod locate;
pub mod reply;
mod s3;

pub use address::{Address, Scheme};
pub use connection::Connection;
pub use locate::{Found, Target, is_absence, local_entrances, local_sources, locate, locate_for_query};
pub use s3::{Depth, ListPage, S3Options};

/// Without the spaces and quotes that come along when a value is pasted.
fn tidy(pasted: &str) -> &str {
    let text = pasted.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}');
    let quotes = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”')];
    quotes.iter().find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close)).map_or(text, str::trim)
}
