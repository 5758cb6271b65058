//! The Iceberg REST catalog. Start with [`RestClient`].

mod auth;
mod client;
mod connections;
mod delegation;
mod delegation_asked;
mod endpoints;
mod grant;
mod load_table;
mod refusal;
mod remote_signing;
mod route;
mod signing;
mod write_requests;

pub(crate) use self::client::{RestClient, RestCollection};
pub(crate) use self::delegation::{AccessDelegation, DelegatedAccess};
