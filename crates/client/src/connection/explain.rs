//! Gives a failure the remedy that fits how its connection signs.

use icesonde_core::{Cause, Problem};

use super::access_method::AccessMethod;
use super::state::Connection;

impl Connection {
    pub(super) fn explain(&self, location: &str, problem: Problem) -> Problem {
        let problem = problem.or_in_file(location);
        let is_refusal = matches!(
            problem.cause,
            Cause::Denied | Cause::WrongKey | Cause::KeysExpired
        );
        match (&self.access, problem.cause) {
            (AccessMethod::Keys(keys, _), Cause::NotFound) if keys.borrow().s3.endpoint_has_path() => problem.remedy(
                "The endpoint has a path. If that is the bucket's name, take it out: the location gives the bucket.",
            ),
            (AccessMethod::Keys(keys, None), Cause::Denied) if keys.borrow().s3.is_anonymous() => {
                problem.remedy("The bucket is not public. Enter keys that may read it.")
            }
            (AccessMethod::Keys(keys, Some(_)), Cause::Denied) if keys.borrow().s3.is_anonymous() => {
                problem.remedy("The catalog gave no keys that may read it. Enter keys of your own under Storage.")
            }
            (AccessMethod::Keys(keys, None), Cause::KeysExpired) if !keys.borrow().s3.is_temporary() => Problem {
                file: problem.file,
                ..Problem::new(Cause::WrongKey, "these are temporary keys, and their session token is missing")
                    .remedy("Enter the session token that came with them.")
            },
            // The URL was signed a moment ago.
            (AccessMethod::Keys(..), Cause::Expired) => Problem {
                file: problem.file,
                ..Problem::new(Cause::ClockSkew, "the store takes a new signature for expired, so this computer's clock is behind")
            },
            (AccessMethod::Signer(_), Cause::Expired | Cause::ClockSkew | Cause::WrongKey | Cause::KeysExpired) => {
                problem.remedy("The signer's keys or clock are wrong. Tell whoever runs this site.")
            }
            (AccessMethod::Bundle(bundle), cause) => match cause {
                Cause::Expired => bundle.expired(),
                Cause::Cors | Cause::Denied if bundle.terms.expires_ms < self.now_ms() => bundle.expired(),
                _ if is_refusal => problem.remedy("The keys that signed the bundle have run out or lost their rights. Ask for a new bundle."),
                _ => problem,
            },
            (AccessMethod::Web(given), cause) if given.is_presigned() && given.location == location => match cause {
                Cause::Expired => problem.remedy("Ask for a new presigned URL."),
                _ if is_refusal => problem.remedy("Ask for a new presigned URL, and paste it whole and unchanged."),
                _ => problem,
            },
            (AccessMethod::Web(given), Cause::Denied | Cause::Cors) if given.is_presigned() => Problem {
                file: problem.file,
                ..Problem::new(Cause::NotCovered, "a presigned URL opens one file only, and this is another").remedy(
                    "History, schemas and each commit's summary are in that file. For files, partitions and rows you need keys, a share bundle, or a site with a signer.",
                )
            },
            (AccessMethod::Web(_), Cause::Denied) => problem.remedy("The file is not public, or is missing. Open it as s3:// with keys."),
            _ => problem,
        }
    }

    pub(super) fn explain_listing(&self, folder: &str, problem: Problem) -> Problem {
        match (&self.access, problem.cause) {
            (AccessMethod::Keys(keys, _), Cause::Denied) if !keys.borrow().s3.is_anonymous() => {
                Problem::new(
                    Cause::NoListPermission,
                    "the store knows these keys, but they may not list this folder",
                )
                .in_file(folder)
            }
            _ => self.explain(folder, problem),
        }
    }
}
