//! What a REST catalog's failed reply means.

use icesonde_core::{Cause, Problem};

use crate::http::HttpResponse;
use crate::json::parse_json;
use crate::settings::{ConnectionSettings, SIGNING_NAME};

pub(crate) fn not_a_catalog() -> Problem {
    Problem::new(Cause::WrongService, "the reply is not a REST catalog's")
        .remedy("Check the URI, which ends just before /v1.")
}

/// The server's own words are repeated without the secrets in `settings`.
pub(crate) fn refusal(reply: &HttpResponse, settings: &ConnectionSettings) -> Problem {
    let (status, json) = (
        reply.head.status,
        parse_json(&reply.body.to_vec()).unwrap_or_default(),
    );
    let words = [
        &json["error"]["message"],
        &json["error_description"],
        &json["message"],
        &json["Message"],
        &json["error"],
    ];
    let words = words
        .iter()
        .find_map(|words| words.as_str())
        .unwrap_or_default();
    // Amazon goes on to quote the whole request.
    let words = settings.scrub(words.lines().next().unwrap_or_default());
    let answer = if words.is_empty() {
        format!("HTTP {status}")
    } else {
        format!("HTTP {status}: {words}")
    };
    let problem = |cause, detail: &str, remedy| {
        Problem::new(cause, format!("{detail} ({answer})")).remedy(remedy)
    };
    let (is_sigv4, is_about) = (settings.has(SIGNING_NAME), |word| {
        words.to_lowercase().contains(word)
    });
    match status {
        200 => not_a_catalog(),
        0 => Problem::new(
            Cause::WrongService,
            "the server redirects, and secrets are not sent on",
        )
        .remedy("Enter the address that it redirects to."),
        401 | 403 if settings.secrets().is_empty() => problem(
            Cause::Denied,
            "the catalog wants a login",
            "Enter a token, a client credential, or keys for SigV4.",
        ),
        403 if is_sigv4 && (is_about("signature expired") || is_about("not yet current")) => {
            problem(
                Cause::ClockSkew,
                "the catalog refused the signature's time",
                "Set this computer's clock.",
            )
        }
        403 if is_sigv4 && is_about("expired") => problem(
            Cause::KeysExpired,
            "the catalog refused the keys",
            "Get new temporary keys.",
        ),
        403 if is_sigv4 => problem(
            Cause::Denied,
            "the catalog refused the request",
            "Check the keys and their rights, the signing name and the signing region.",
        ),
        419 => problem(
            Cause::KeysExpired,
            "the token has expired",
            "Get a new one.",
        ),
        401 => problem(
            Cause::WrongKey,
            "the catalog did not accept the login",
            "Check the token or credential. A token may have expired.",
        ),
        403 => problem(
            Cause::Denied,
            "the catalog refused the request",
            "Ask for the right to this from whoever runs the catalog.",
        ),
        404 => problem(
            Cause::NotFound,
            "the catalog has no such thing",
            "Check the name, the warehouse and the prefix.",
        ),
        405 | 406 | 501 => problem(
            Cause::Unsupported,
            "the catalog does not offer this",
            "Check the catalog's URI.",
        ),
        _ if reply.head.is_transient() => problem(
            Cause::Unavailable,
            "the catalog is busy or failing",
            "Try again in a moment.",
        ),
        _ => problem(
            Cause::BadInput,
            "the catalog refused the request",
            "Check the name, the warehouse and the prefix.",
        ),
    }
}
