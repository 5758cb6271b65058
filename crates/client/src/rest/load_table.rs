//! Loads or stages a table, with as much access to its files as the catalog will give.

use std::collections::BTreeMap;

use icesonde_core::{Cause, Problem, Result};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::auth::RestCall;
use super::client::RestClient;
use super::delegation_asked::DelegationAsked;
use crate::http::HttpRequest;
use crate::json::parse_json;
use crate::settings::{ACCESS_KEY_ID, SIGNING_NAME};
use crate::write_request::{WriteResponse, WriteStatus};

/// A catalog's reply to a request that asked for access to a table's files.
pub(super) struct DelegatedResponse {
    pub response: WriteResponse,
    /// Why the catalog gave no access, if it refused to.
    pub refusal: Option<Problem>,
}

/// A catalog's reply for a table.
pub(super) struct LoadTableResponse {
    /// The metadata is left as text, as a snapshot id does not survive every JSON reader.
    pub metadata: Vec<u8>,
    /// Every member of the reply but `metadata`.
    pub other_members: Json,
    /// Why the catalog gave no access to the table's files, if it refused to.
    pub delegation_refusal: Option<Problem>,
}

impl LoadTableResponse {
    /// Takes the metadata out of a successful reply, which `url` gave.
    pub(super) fn parse(reply: &DelegatedResponse, url: &str) -> Result<Self> {
        let not_a_table = || {
            Problem::new(
                Cause::Corrupt,
                "the catalog's response contains no table metadata",
            )
            .in_file(url)
            .with_remedy("Check the catalog's URI.")
        };
        let mut raw_members: BTreeMap<String, &RawValue> =
            serde_json::from_slice(&reply.response.body)
                .map_err(|error| not_a_table().caused_by(error))?;
        let metadata = raw_members.remove("metadata").ok_or_else(not_a_table)?;
        let other_members = raw_members
            .into_iter()
            .map(|(name, raw)| (name, parse_json(raw.get().as_bytes()).unwrap_or_default()));
        Ok(Self {
            metadata: metadata.get().into(),
            other_members: Json::Object(other_members.collect()),
            delegation_refusal: reply.refusal.clone(),
        })
    }
}

impl RestClient {
    /// Whether to ask the catalog for access to a table's files. Keys that were entered for the
    /// store are used as they are, but those that sign for the catalog may not reach the store.
    pub(super) fn wants_delegation(&self) -> bool {
        let settings = self.auth.settings();
        !settings.has(ACCESS_KEY_ID) || settings.has(SIGNING_NAME)
    }

    /// Has a request ask for the kind of access that the catalog is known to give, if any is
    /// wanted.
    pub(super) fn with_delegation(&self, request: HttpRequest) -> HttpRequest {
        if self.wants_delegation() {
            self.delegation_asked.borrow().add_to(request)
        } else {
            request
        }
    }

    /// Sends a request for a table, and asks for less access each time that the catalog refuses.
    pub(super) async fn send_with_delegation(
        &self,
        request: HttpRequest,
        call: RestCall,
    ) -> Result<DelegatedResponse> {
        if !self.wants_delegation() {
            let response = self.auth.send(request, None, call).await?;
            return Ok(DelegatedResponse {
                response,
                refusal: None,
            });
        }

        let mut asked = self.delegation_asked.borrow().clone();
        let response = loop {
            match self
                .auth
                .send(asked.add_to(request.clone()), None, call)
                .await
            {
                Ok(response) => break response,
                Err(problem) => asked = asked.after(&problem).ok_or(problem)?,
            }
        };

        let refusal = match &asked {
            DelegationAsked::Nothing(refusal) => Some(refusal.clone()),
            _ => None,
        };
        // A right that the user lacks for this table may be theirs for the next.
        let holds_for_every_table = refusal
            .as_ref()
            .is_none_or(|refusal| refusal.cause != Cause::Denied);
        if response.status == WriteStatus::Done && holds_for_every_table {
            self.delegation_asked.replace(asked);
        }
        Ok(DelegatedResponse { response, refusal })
    }

    /// Loads the table at `url`, with any access that the catalog grants to its files.
    pub(super) async fn load_table(&self, url: String) -> Result<LoadTableResponse> {
        let reply = self
            .send_with_delegation(HttpRequest::get(&url), RestCall::Read)
            .await?;
        match &reply.response.status {
            WriteStatus::Done => LoadTableResponse::parse(&reply, &url),
            WriteStatus::Absent(problem)
            | WriteStatus::Conflict(problem)
            | WriteStatus::Unknown(problem) => Err(problem.clone()),
        }
    }
}
