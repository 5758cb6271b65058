//! What a connection does when a signature is refused.

use icesonde_core::{Cause, Problem, Result};

use super::access_method::{AccessMethod, KeySigning};
use super::signed_request::{SignedBy, SignedRequest};
use super::state::Connection;
use crate::address::AddressScheme;
use crate::http::HttpResponse;
use crate::launcher;
use crate::response::{failure, server_time};
use crate::s3::SignaturePlacement;
use crate::store_request::StoreRequest;
use crate::urls::origin_of;

/// How often a request is signed again for a corrected clock, an expired URL or new keys. Keys that
/// the user types do not count.
const MAX_RENEWALS: usize = 2;

/// What has been tried so far for one read or write.
#[derive(Default)]
pub(super) struct SigningAttempts {
    renewals: usize,
    /// The refusal of a presigned URL, after which a signature in headers is tried.
    pub presigned_refusal: Option<Problem>,
}

impl SigningAttempts {
    /// Gives where the next attempt puts its signature, unless the bucket's choice is known.
    pub(super) fn placement(&self) -> SignaturePlacement {
        match self.presigned_refusal {
            Some(_) => SignaturePlacement::Headers,
            None => SignaturePlacement::Query,
        }
    }
}

impl Connection {
    /// Records that the store has accepted a request.
    pub(super) fn note_success(&self, store_request: Option<StoreRequest>, signed: &SignedRequest) {
        if let AccessMethod::Keys(keys, _) = &self.access {
            keys.borrow_mut().have_worked = true;
        }
        if let Some((store_request, placement)) = store_request.zip(signed.chosen_placement) {
            let mut accepted = self.client.accepted_placements.borrow_mut();
            accepted
                .entry(store_request.bucket().to_owned())
                .or_insert(placement);
        }
    }

    /// Succeeds if a new signature may fare better than the one that got this failed reply.
    pub(super) async fn recover(
        &self,
        store_request: Option<StoreRequest<'_>>,
        signed: &SignedRequest,
        reply: &HttpResponse,
        attempts: &mut SigningAttempts,
    ) -> Result<()> {
        let problem = self.problem_in(store_request, signed, reply);
        // A policy that limits a signature's age only says that access is denied.
        let may_be_about_time = matches!(problem.cause, Cause::Expired | Cause::ClockSkew)
            || (problem.cause == Cause::Denied && signed.chosen_placement.is_some());
        let has_corrected_clock = may_be_about_time
            && self
                .client
                .sync_clock(server_time(&reply.head, &reply.body.to_vec()));

        let is_about_time =
            has_corrected_clock || matches!(problem.cause, Cause::Expired | Cause::ClockSkew);
        let is_stale =
            is_about_time || matches!(problem.cause, Cause::KeysExpired | Cause::WrongKey);
        if attempts.renewals < MAX_RENEWALS && is_stale {
            let may_fare_better = match signed.signed_by {
                SignedBy::OwnKeys { .. } => is_about_time,
                _ => self.renew(store_request, signed).await?,
            };
            if may_fare_better {
                attempts.renewals += 1;
                return Ok(());
            }
        }

        // A bucket's policy may forbid presigned URLs, and say no more than that access is denied.
        let accepted = store_request.and_then(|request| self.accepted_placement(request.bucket()));
        if problem.cause == Cause::Denied
            && signed.chosen_placement == Some(SignaturePlacement::Query)
            && accepted != Some(SignaturePlacement::Query)
        {
            attempts.presigned_refusal = Some(problem);
            return Ok(());
        }

        if self.replace_keys(signed, &problem).await? {
            return Ok(());
        }
        match attempts.presigned_refusal.take() {
            Some(refusal) if accepted.is_none() && problem.cause != Cause::NotFound => Err(refusal),
            _ => Err(problem),
        }
    }

    /// Succeeds if a new signature may fare better than one whose reply the browser has hidden. R2
    /// sends no CORS headers with its refusal of an expired one.
    pub(super) async fn recover_from_hidden_reply(
        &self,
        store_request: Option<StoreRequest<'_>>,
        signed: &SignedRequest,
        problem: Problem,
        attempts: &mut SigningAttempts,
    ) -> Result<()> {
        let may_hide_expiry = problem.cause == Cause::Cors
            && attempts.renewals == 0
            && self.client.has_answered(&origin_of(&signed.request.url));
        if may_hide_expiry && self.renew(store_request, signed).await? {
            attempts.renewals += 1;
            return Ok(());
        }
        Err(problem)
    }

    /// Gives the problem that a failed reply stands for. Azure and Google have no code for an
    /// expired secret.
    fn problem_in(
        &self,
        store_request: Option<StoreRequest>,
        signed: &SignedRequest,
        reply: &HttpResponse,
    ) -> Problem {
        if matches!(self.access, AccessMethod::Launcher(_))
            && let Some(problem) = launcher::own_failure(reply)
        {
            return problem;
        }

        let problem = failure(&reply.head, &reply.body.to_vec());
        let takes_tokens = store_request.is_some_and(|request| {
            matches!(request.scheme, AddressScheme::Azure | AddressScheme::Google)
        });
        let has_bearer_token = signed
            .request
            .headers
            .iter()
            .any(|(name, _)| name == "Authorization");
        let now_ms = server_time(&reply.head, &[]).unwrap_or(self.now_ms());
        match reply.head.status {
            401 if takes_tokens && has_bearer_token => Problem::new(
                Cause::KeysExpired,
                "the token has expired, or is wrong (HTTP 401)",
            )
            .with_remedy("Get a new token."),
            403 if signed
                .expires_ms
                .is_some_and(|expires_ms| expires_ms <= now_ms) =>
            {
                Problem::new(Cause::KeysExpired, "the SAS token has expired")
                    .with_remedy("Get a new SAS token.")
            }
            _ => problem,
        }
    }

    /// Has a catalog or a signer renew what it gave for a refused request, and says whether one
    /// did.
    async fn renew(
        &self,
        store_request: Option<StoreRequest<'_>>,
        refused: &SignedRequest,
    ) -> Result<bool> {
        match (&self.access, refused.signed_by, store_request) {
            (
                AccessMethod::Keys(_, Some(delegation)),
                SignedBy::Catalog { generation },
                Some(store_request),
            ) => delegation.refresh(generation, store_request).await,
            (AccessMethod::Signer(signer), SignedBy::Signer, Some(store_request)) => {
                signer.forget(store_request);
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// Waits for new keys if the user's own, which signed a refused request, have run out. It says
    /// whether there are new ones.
    async fn replace_keys(&self, refused: &SignedRequest, problem: &Problem) -> Result<bool> {
        let AccessMethod::Keys(keys, _) = &self.access else {
            return Ok(false);
        };
        let SignedBy::OwnKeys { generation } = &refused.signed_by else {
            return Ok(false);
        };

        // MinIO forgets temporary keys when they expire, and replacements may be mistyped.
        let may_be_forgotten = problem.cause == Cause::WrongKey
            && (keys.borrow().s3.is_temporary() || *generation > 0);
        let have_run_out = problem.cause == Cause::KeysExpired || may_be_forgotten;
        if !keys.borrow().have_worked || !have_run_out {
            return Ok(false);
        }

        // Another request may replace the keys first, either before the wait or during it.
        let is_replaced = || keys.borrow().generation != *generation;
        if is_replaced() {
            return Ok(true);
        }
        let stale = keys.borrow().settings.clone();
        let Some(fresh) = self.platform().new_secrets(&stale, problem).await else {
            return Ok(false);
        };
        if !is_replaced() {
            let settings = stale.public().merged(&fresh.secrets());
            let azure_account = keys.borrow().azure_account.clone();
            keys.replace(KeySigning {
                azure_account,
                have_worked: true,
                generation: generation + 1,
                ..KeySigning::new(&settings, &self.platform().site_url())?
            });
        }
        Ok(true)
    }
}
