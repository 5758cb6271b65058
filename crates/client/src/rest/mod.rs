//! The Iceberg REST catalog. Start with [`RestClient`].

mod auth;
mod client;
mod connections;
mod delegation;
mod refusal;
mod sigv4;
mod write_requests;

pub(crate) use self::client::{RestClient, RestCollection};
pub(crate) use self::delegation::{AccessDelegation, DelegatedAccess};
