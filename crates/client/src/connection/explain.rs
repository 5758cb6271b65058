//! Gives a failure the remedy that fits how its connection signs.

use icesonde_core::{Cause, Problem};

use super::access_method::AccessMethod;
use super::state::Connection;
use crate::address::{Address, AddressScheme};
use crate::bundle::ShareBundle;
use crate::rest::AccessDelegation;
use crate::s3::S3Client;

impl Connection {
    /// Rewords the failure of a request for `location`, and has it name that file unless it names
    /// another.
    pub(super) fn explain(&self, location: &str, problem: Problem) -> Problem {
        let problem = problem.or_in_file(location);
        match &self.access {
            AccessMethod::Keys(keys, delegation) => {
                let keys = keys.borrow();
                let has_own_secrets = !keys.settings.for_store().secrets().is_empty();
                let refusal = delegation.as_ref().and_then(AccessDelegation::refusal);
                match (refusal, keys.settings.store_of(location)) {
                    (Some(refusal), _) if !has_own_secrets => {
                        explain_refused_delegation(&refusal, problem)
                    }
                    (_, Some(AddressScheme::Azure)) => explain_for_azure(has_own_secrets, problem),
                    (_, Some(AddressScheme::Google)) => {
                        explain_for_google(has_own_secrets, problem)
                    }
                    _ => explain_for_keys(&keys.s3, delegation.as_ref(), problem),
                }
            }
            AccessMethod::Launcher(_) => explain_for_launcher(location, problem),
            AccessMethod::Signer(_) => explain_for_signer(problem),
            AccessMethod::Bundle(bundle) => explain_for_bundle(bundle, self.now_ms(), problem),
            AccessMethod::Web(opened) => explain_for_web(opened, location, problem),
            AccessMethod::Demo | AccessMethod::Local(_) => problem,
        }
    }

    /// Rewords the failure of a listing, where a refusal of known keys means that they may not
    /// list.
    pub(super) fn explain_listing(&self, folder: &str, problem: Problem) -> Problem {
        match (&self.access, problem.cause) {
            (AccessMethod::Keys(keys, _), Cause::Denied)
                if !keys.borrow().s3.is_anonymous()
                    && keys.borrow().settings.store_of(folder) == Some(AddressScheme::S3) =>
            {
                let detail = "the keys are valid, but have no permission to list this folder";
                Problem::new(Cause::NoListPermission, detail).in_file(folder)
            }
            _ => self.explain(folder, problem),
        }
    }
}

/// With no keys from the catalog, a request may go to the wrong store, and fail in any of these
/// ways.
fn explain_refused_delegation(refusal: &Problem, problem: Problem) -> Problem {
    match problem.cause {
        Cause::Denied | Cause::Cors | Cause::Unreachable | Cause::NoBucket | Cause::NotFound => {
            let detail = format!(
                "the catalog returned the table's metadata, but no access to its files: {}",
                refusal.detail
            );
            about_same_file(problem, Cause::Denied, &detail)
                .with_remedy("Enter your own keys under Storage.")
        }
        _ => problem,
    }
}

fn explain_for_azure(has_own_secrets: bool, problem: Problem) -> Problem {
    match problem.cause {
        Cause::Denied if has_own_secrets => problem.with_remedy(
            "Check that the SAS token is complete, is for this account and container, and has read \
             and list permissions.",
        ),
        Cause::Denied => problem
            .with_remedy("Enter a SAS token with read and list permissions on the container."),
        // Azure hides a private container from a request that has no secret.
        Cause::NotFound if problem.detail.contains("ResourceNotFound") => problem
            .with_remedy("Check the path. If the container is not public, enter a SAS token."),
        _ => problem,
    }
}

fn explain_for_google(has_own_secrets: bool, problem: Problem) -> Problem {
    match problem.cause {
        Cause::Denied if has_own_secrets => problem.with_remedy(
            "Check that the token's account has the Storage Object Viewer role on this bucket.",
        ),
        Cause::Denied => problem.with_remedy(
            "Enter an OAuth token that can read the bucket, such as the output of gcloud auth \
             print-access-token.",
        ),
        _ => problem,
    }
}

fn explain_for_keys(
    s3: &S3Client,
    delegation: Option<&AccessDelegation>,
    problem: Problem,
) -> Problem {
    match problem.cause {
        Cause::NotFound if s3.endpoint_has_path() => problem.with_remedy(
            "The endpoint includes a path. If that path is the bucket's name, remove it: the \
             location already names the bucket.",
        ),
        Cause::Denied if s3.is_anonymous() && delegation.is_none() => {
            problem.with_remedy("The bucket is not public. Enter keys with read access to it.")
        }
        Cause::Denied if s3.is_anonymous() => problem.with_remedy(
            "The catalog vended no credentials that can read this file. Enter your own keys under \
             Storage.",
        ),
        Cause::Denied if s3.may_want_payment() => {
            let remedy = format!(
                "{} For a requester-pays bucket, choose Requester pays under More settings.",
                problem.remedy
            );
            problem.with_remedy(remedy)
        }
        Cause::KeysExpired if delegation.is_none() && !s3.is_temporary() => {
            let detail = "these are temporary keys, and their session token is missing";
            about_same_file(problem, Cause::WrongKey, detail)
                .with_remedy("Enter the session token that came with the keys.")
        }
        // The URL was signed a moment ago.
        Cause::Expired => {
            let detail = "the object store rejected a new signature as expired, so this computer's \
                clock is behind";
            about_same_file(problem, Cause::ClockSkew, detail)
        }
        _ => problem,
    }
}

fn explain_for_launcher(location: &str, problem: Problem) -> Problem {
    const REMEDY: &str = "Start the launcher with credentials that can read this location.";
    let scheme = AddressScheme::split(location).map(|(scheme, _)| scheme);
    match (problem.cause, scheme) {
        (Cause::Denied, Some(AddressScheme::S3)) => problem.with_remedy(format!(
            "{REMEDY} For a requester-pays bucket, add --requester-pays."
        )),
        (Cause::Denied, Some(AddressScheme::Azure | AddressScheme::Google)) => {
            problem.with_remedy(REMEDY)
        }
        _ => problem,
    }
}

fn explain_for_signer(problem: Problem) -> Problem {
    match problem.cause {
        Cause::Expired | Cause::ClockSkew | Cause::WrongKey | Cause::KeysExpired => problem
            .with_remedy("The signer's keys or clock are wrong. Tell whoever runs this site."),
        _ => problem,
    }
}

fn explain_for_bundle(bundle: &ShareBundle, now_ms: i64, problem: Problem) -> Problem {
    match problem.cause {
        Cause::Expired => bundle.expired(),
        Cause::Cors | Cause::Denied if bundle.terms.expires_ms < now_ms => bundle.expired(),
        Cause::Denied | Cause::WrongKey | Cause::KeysExpired => problem.with_remedy(
            "The keys that signed the bundle have expired or lost their permissions. Ask for a new \
             bundle.",
        ),
        _ => problem,
    }
}

fn explain_for_web(opened: &Address, location: &str, problem: Problem) -> Problem {
    let is_presigned_file = opened.is_presigned() && opened.location == location;
    match problem.cause {
        Cause::Expired if is_presigned_file => problem.with_remedy("Ask for a new presigned URL."),
        Cause::Denied | Cause::WrongKey | Cause::KeysExpired if is_presigned_file => {
            problem.with_remedy("Ask for a new presigned URL, and paste it in full and unchanged.")
        }
        _ if is_presigned_file => problem,
        Cause::Denied | Cause::Cors if opened.is_presigned() => {
            let detail = "a presigned URL opens one file only, and this is a different file";
            about_same_file(problem, Cause::NotCovered, detail).with_remedy(
                "History, schemas and snapshot summaries are in the metadata file. To see files, \
                 partitions and rows, you need keys, a share bundle, or a site with a signer.",
            )
        }
        Cause::Denied => problem
            .with_remedy("The file is not public, or is missing. Open it as s3:// with keys."),
        _ => problem,
    }
}

/// Makes a new problem that keeps only the file of `problem`.
fn about_same_file(problem: Problem, cause: Cause, detail: &str) -> Problem {
    Problem {
        file: problem.file,
        ..Problem::new(cause, detail)
    }
}
