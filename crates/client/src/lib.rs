//! From what the user typed to a table's bytes. This crate handles secrets, so it runs only on the page, which it
//! reaches through [`Tab`]. [`enter`] is the way in.

mod address;
pub mod bundle;
mod catalog;
pub mod check;
mod client;
mod connection;
mod diagnosis;
mod ecs;
mod entrance;
mod local;
mod locate;
pub mod remedies;
pub mod reply;
mod rest;
mod s3;
pub mod settings;
mod signer;
pub mod tab;
mod versions;

pub use address::{Address, Scheme, redacted};
pub use catalog::{Catalog, Entry, EntryKind, Search, ViewSql};
pub use connection::Connection;
pub use entrance::{Arrival, Entrance, Located, Origin, enter};
pub use icesonde_core::Paths;
pub use icesonde_core::name::{dotted, levels};
pub use local::{local_entrances, local_sources};
pub use locate::{Found, Target, is_absence, locate, locate_for_query, may_be_bundle};
pub use s3::{Depth, ListPage};
pub use settings::Settings;
pub use tab::Tab;

use icesonde_core::name::tidy;
use icesonde_core::{Cause, Problem};
use serde_json::Value as Json;

fn bad_input(detail: impl Into<String>) -> Problem {
    Problem::new(Cause::BadInput, detail)
}

/// The error is a clause that quotes nothing of the text.
fn parse_json(text: &[u8]) -> Result<Json, String> {
    serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text))
        .map_err(|error| format!("it is not valid JSON in UTF-8 ({error})"))
}

fn items(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array().into_iter().flatten()
}

/// An object's strings, numbers and flags, as text.
fn members(json: &Json) -> impl Iterator<Item = (String, String)> {
    json.as_object().into_iter().flatten().filter_map(|(name, value)| match value {
        Json::String(text) => Some((name.clone(), text.clone())),
        Json::Bool(_) | Json::Number(_) => Some((name.clone(), value.to_string())),
        _ => None,
    })
}

/// In UTC. Empty if it is out of range.
fn format_time(ms: i64, format: &str) -> String {
    jiff::Timestamp::from_millisecond(ms).map(|time| time.strftime(format).to_string()).unwrap_or_default()
}
