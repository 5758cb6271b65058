//! Reads, lists and writes one store. A table cannot send its signatures to another host.
//!
//! `state` defines [`Connection`]. A request starts in `reads` or `write_requests`, and is signed
//! in `signing`. If it is refused, `renewal` may have it signed again, or else `explain` says why.

mod access_method;
mod explain;
mod key_signing;
mod key_spelling;
mod presigning;
mod reads;
mod renewal;
mod signed_request;
mod signing;
mod state;
mod storage;
mod write_requests;

pub(crate) use self::state::CatalogMetadata;
pub use self::state::Connection;
