//! From what the user typed to a table's bytes. This crate handles secrets, so it runs only on the page, which it
//! reaches through [`Platform`]. [`enter`] is the way in.

mod address;
pub mod bundle;
mod catalog;
pub mod catalog_io;
mod connection;
pub mod connection_check;
pub mod ecs;
mod http_client;
pub mod java_properties;
pub mod listing;
mod local;
mod locate;
mod network_diagnosis;
mod open;
pub mod platform;
pub mod response;
mod rest;
mod s3;
pub mod settings;
pub mod settings_snippets;
mod signer;
mod time;
mod versions;
pub mod write_request;

pub use icesonde_core::PathResolution;
use icesonde_core::name::tidy;
pub use icesonde_core::name::{dotted, levels};
use icesonde_core::{Cause, Problem};
use serde_json::Value as Json;

pub use crate::address::{Address, AddressScheme, redacted};
pub use crate::catalog::{CatalogClient, CatalogEntry, CatalogSearch, EntryKind, ViewSql};
pub use crate::connection::Connection;
pub use crate::local::{local_entrances, local_sources};
pub use crate::locate::{
    LocationContent, MetadataChoice, is_absence, locate, locate_for_query, may_be_bundle,
};
pub use crate::open::{Located, Locator, OpenRequest, Opened, enter};
pub use crate::platform::Platform;
pub use crate::s3::{ListDepth, ListPage};
pub use crate::settings::ConnectionSettings;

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
    json.as_object()
        .into_iter()
        .flatten()
        .filter_map(|(name, value)| match value {
            Json::String(text) => Some((name.clone(), text.clone())),
            Json::Bool(_) | Json::Number(_) => Some((name.clone(), value.to_string())),
            _ => None,
        })
}
