//! What the page asks a catalog for besides a table's metadata, and what it asks after a refusal.

use icesonde_core::{Cause, Problem};

use crate::http::HttpRequest;

const DELEGATION_HEADER: &str = "X-Iceberg-Access-Delegation";

/// What the page asks a catalog for, besides a table's metadata. Each is tried after the one
/// before.
#[derive(Clone, Default)]
pub(super) enum DelegationAsked {
    /// It asks for vended credentials or remote signing, as the specification allows.
    #[default]
    EitherKind,
    /// It asks for vended credentials alone, as Gravitino takes only one word.
    VendedCredentials,
    /// It asks for no access, after this refusal.
    Nothing(Problem),
}

impl DelegationAsked {
    /// Adds the header that asks for this.
    pub(super) fn add_to(&self, request: HttpRequest) -> HttpRequest {
        match self {
            Self::EitherKind => {
                request.with_header(DELEGATION_HEADER, "vended-credentials,remote-signing")
            }
            Self::VendedCredentials => request.with_header(DELEGATION_HEADER, "vended-credentials"),
            Self::Nothing(_) => request,
        }
    }

    /// Gives what to ask for after this failure, or `None` if asking for less cannot help.
    pub(super) fn after(&self, problem: &Problem) -> Option<Self> {
        let is_refusal = matches!(
            problem.cause,
            Cause::BadInput | Cause::Denied | Cause::Unsupported
        );
        match self {
            Self::Nothing(_) => None,
            Self::EitherKind if is_refusal => Some(Self::VendedCredentials),
            // The catalog's CORS rule may not allow the header, whatever its value.
            _ if is_refusal || problem.cause == Cause::Cors => Some(Self::Nothing(problem.clone())),
            _ => None,
        }
    }
}
