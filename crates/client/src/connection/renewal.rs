//! What a connection does when a signature is refused.

use icesonde_core::{Cause, Problem, Result};

use super::access_method::{AccessMethod, KeySigning};
use super::signing::{SignedBy, SignedRequest, s3_request_for};
use super::state::Connection;
use crate::http::HttpResponse;
use crate::response::{failure, server_time};
use crate::s3::ListRequest;
use crate::settings::S3_KEYS;

/// A request is signed again for a corrected clock, an expired URL or new keys. Keys that the user types do not count.
pub(crate) const MAX_RENEWALS: usize = 2;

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
}

impl Connection {
    /// Whether a new signature may fare better than `used`.
    pub(super) async fn renew(
        &self,
        location: &str,
        listing: Option<ListRequest<'_>>,
        used: &SignedRequest,
        problem: &Problem,
    ) -> Result<bool> {
        let is_about_time = matches!(problem.cause, Cause::Expired | Cause::ClockSkew);
        let is_stale =
            is_about_time || matches!(problem.cause, Cause::KeysExpired | Cause::WrongKey);
        Ok(match (&self.access, &used.by) {
            (AccessMethod::Keys(..), SignedBy::OwnKeys(_)) => is_about_time,
            (AccessMethod::Keys(_, Some(delegation)), SignedBy::Catalog(generation))
                if is_stale =>
            {
                delegation.refresh(*generation).await?;
                true
            }
            (AccessMethod::Signer(signer), SignedBy::Signer) if is_stale => {
                s3_request_for(location, listing)
                    .into_iter()
                    .for_each(|s3_request| signer.forget(s3_request));
                true
            }
            _ => false,
        })
    }

    /// Waits for new keys where those that `used` had have run out. Whether there are any.
    pub(super) async fn replace_keys(
        &self,
        used: &SignedRequest,
        problem: &Problem,
    ) -> Result<bool> {
        let (AccessMethod::Keys(keys, _), SignedBy::OwnKeys(generation)) = (&self.access, &used.by)
        else {
            return Ok(false);
        };
        let is_current = || keys.borrow().generation == *generation;
        let (stale, have_worked) = (keys.borrow().settings.clone(), keys.borrow().have_worked);
        // MinIO forgets temporary keys when they expire, and replacements may be mistyped.
        let may_be_gone = problem.cause == Cause::WrongKey
            && (keys.borrow().s3.is_temporary() || *generation > 0);
        if !have_worked || !(problem.cause == Cause::KeysExpired || may_be_gone) {
            return Ok(false);
        }
        if is_current() {
            let Some(fresh) = self.tab().new_secrets(&stale, problem).await else {
                return Ok(false);
            };
            let settings = stale
                .only(|name| !S3_KEYS.contains(&name))
                .merged(&fresh.secrets());
            if is_current() {
                keys.replace(KeySigning {
                    have_worked,
                    generation: generation + 1,
                    ..KeySigning::new(&settings, &self.tab().site())?
                });
            }
        }
        Ok(true)
    }
}
