//! What a connection does when a signature is refused.

use icesonde_core::{Cause, Problem, Result};

use super::access_method::{AccessMethod, KeySigning};
use super::signing::{SignedBy, SignedRequest, s3_request_for};
use super::state::Connection;
use crate::http::HttpResponse;
use crate::response::{failure, server_time};
use crate::s3::ListRequest;
use crate::settings::S3_KEYS;

/// How often a request is signed again for a corrected clock, an expired URL or new keys. Keys that
/// the user types do not count.
const MAX_RENEWALS: usize = 2;

impl Connection {
    /// Succeeds if a new signature may fare better than the one that got this failed reply.
    pub(super) async fn recover(
        &self,
        location: &str,
        listing: Option<ListRequest<'_>>,
        signed: &SignedRequest,
        reply: &HttpResponse,
        renewals: &mut usize,
    ) -> Result<()> {
        let body = reply.body.to_vec();
        let problem = failure(&reply.head, &body);
        if matches!(problem.cause, Cause::Expired | Cause::ClockSkew) {
            self.client.sync_clock(server_time(&reply.head, &body));
        }

        if *renewals < MAX_RENEWALS && self.renew(location, listing, signed, &problem).await? {
            *renewals += 1;
        } else if !self.replace_keys(signed, &problem).await? {
            return Err(problem);
        }
        Ok(())
    }

    /// Renews what was stale in a refused request, and says whether a new signature may fare
    /// better.
    async fn renew(
        &self,
        location: &str,
        listing: Option<ListRequest<'_>>,
        refused: &SignedRequest,
        problem: &Problem,
    ) -> Result<bool> {
        let is_about_time = matches!(problem.cause, Cause::Expired | Cause::ClockSkew);
        let is_stale =
            is_about_time || matches!(problem.cause, Cause::KeysExpired | Cause::WrongKey);
        if !is_stale {
            return Ok(false);
        }

        match (&self.access, &refused.signed_by) {
            (AccessMethod::Keys(..), SignedBy::OwnKeys { .. }) => Ok(is_about_time),
            (AccessMethod::Keys(_, Some(delegation)), SignedBy::Catalog { generation }) => {
                delegation.refresh(*generation).await?;
                Ok(true)
            }
            (AccessMethod::Signer(signer), SignedBy::Signer) => {
                if let Some(s3_request) = s3_request_for(location, listing) {
                    signer.forget(s3_request);
                }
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
            let settings = stale
                .only(|name| !S3_KEYS.contains(&name))
                .merged(&fresh.secrets());
            keys.replace(KeySigning {
                have_worked: true,
                generation: generation + 1,
                ..KeySigning::new(&settings, &self.platform().site_url())?
            });
        }
        Ok(true)
    }
}
