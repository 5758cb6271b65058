//! Gets from what the user typed to a table's bytes: settings, signing, retries, catalogs, bundles,
//! and why a connection fails.
//!
//! Start with [`open_location`], which turns an [`OpenRequest`] into a [`CatalogClient`], or into
//! a located table with the [`Connection`] that reads its files.
//!
//! This crate handles secrets, so its connections live only on the page, which they reach through
//! [`Platform`]. The writer holds no key: it words a [`write_request::WriteRequest`], and has the
//! page send it through [`catalog_io::CatalogIo`].

mod address;
mod azure;
pub mod bundle;
mod catalog;
pub mod catalog_io;
mod connection;
pub mod connection_check;
pub mod ecs;
mod endpoint;
mod google;
mod hive;
mod http;
mod http_client;
pub mod java_properties;
mod json;
mod launcher;
pub mod listing;
mod local;
mod locate;
mod location_content;
mod locator;
mod network_diagnosis;
mod open;
mod open_request;
mod outage;
pub mod platform;
pub mod response;
mod rest;
mod s3;
pub mod settings;
pub mod settings_snippets;
mod signer;
mod sigv4;
mod store_request;
mod time;
pub mod trino;
mod urls;
mod versions;
pub mod write_request;

pub use icesonde_core::name::{dotted_name, parse_table_name};

pub use crate::address::{Address, AddressScheme, read_only_store_refusal};
pub use crate::catalog::{
    CatalogClient, CatalogEntry, CatalogSearch, EntryKind, ViewDefinition, ViewSql,
};
pub use crate::connection::Connection;
pub use crate::launcher::{Launcher, LauncherTrino};
pub use crate::local::{LocalSource, local_sources, openable_local_locations};
pub use crate::locate::{locate, locate_for_query, may_be_bundle};
pub use crate::location_content::{LocationContent, MetadataChoice};
pub use crate::locator::{CurrentMetadata, Located, Locator};
pub use crate::open::{Opened, open_location};
pub use crate::open_request::OpenRequest;
pub use crate::outage::{OutageGate, StoreState};
pub use crate::platform::Platform;
pub use crate::response::is_absence;
pub use crate::settings::ConnectionSettings;
pub use crate::store_request::{ListDepth, ListPage};
pub use crate::urls::redacted_url;
