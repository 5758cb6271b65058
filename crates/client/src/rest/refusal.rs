//! What a REST catalog's failed reply means.

use icesonde_core::{Cause, Problem};
use serde_json::Value as Json;

use crate::http::HttpResponse;
use crate::json::parse_json;
use crate::settings::{ConnectionSettings, SIGNING_NAME};

/// Reports a reply that no REST catalog would give.
pub(super) fn not_a_catalog() -> Problem {
    Problem::new(
        Cause::WrongService,
        "the response is not from a REST catalog",
    )
    .with_remedy("Check the catalog URI, which ends just before /v1.")
}

/// Gives the problem that a failed reply stands for. The server's own words are repeated without
/// the secrets in `settings`.
pub(super) fn refusal(reply: &HttpResponse, settings: &ConnectionSettings) -> Problem {
    let status = reply.head.status;
    let json = parse_json(&reply.body.to_vec()).unwrap_or_default();
    let message = settings.scrub(error_message(&json));
    let answer = if message.is_empty() {
        format!("HTTP {status}")
    } else {
        format!("HTTP {status}: {message}")
    };
    let problem = |cause, detail: &str, remedy| {
        Problem::new(cause, format!("{detail} ({answer})")).with_remedy(remedy)
    };
    let is_sigv4 = settings.has(SIGNING_NAME);
    let is_about = |words: &str| message.to_lowercase().contains(words);

    match status {
        200 => not_a_catalog(),
        0 => Problem::new(
            Cause::WrongService,
            "the server redirected the request, and secrets are not forwarded",
        )
        .with_remedy("Enter the address that the server redirects to."),
        401 | 403 if settings.secrets().is_empty() && !settings.names_launcher_catalog() => {
            problem(
                Cause::Denied,
                "the catalog requires authentication",
                "Enter a token, a client credential, or keys for SigV4.",
            )
        }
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
            "Check the keys and their permissions, the SigV4 service and the SigV4 region.",
        ),
        419 => problem(
            Cause::KeysExpired,
            "the token has expired",
            "Get a new token.",
        ),
        401 => problem(
            Cause::WrongKey,
            "the catalog did not accept the credentials",
            "Check the token or credential. A token may have expired.",
        ),
        403 => problem(
            Cause::Denied,
            "the catalog refused the request",
            "Ask the catalog's administrator for this permission.",
        ),
        404 => problem(
            Cause::NotFound,
            "the catalog did not find the requested resource",
            "Check the name, the warehouse and the prefix.",
        ),
        405 | 406 | 501 => problem(
            Cause::Unsupported,
            "the catalog does not support this request",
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

/// Gives the problem that a token server's reply stands for, when it holds no usable token.
pub(super) fn token_refusal(reply: &HttpResponse, settings: &ConnectionSettings) -> Problem {
    let problem = refusal(reply, settings);
    if matches!(reply.head.status, 400 | 401 | 403) {
        let wrong_key = Problem {
            cause: Cause::WrongKey,
            ..problem
        };
        // Okta and Entra ID refuse any such request that has an Origin header.
        let is_about_browser = ["PKCE", "Proof Key", "AADSTS9002326"]
            .iter()
            .any(|words| wrong_key.detail.contains(words));
        let check = "Check the credential, written as id:secret, and the scope.";
        let way_round = "Paste a bearer token, or open the catalog with the launcher.";
        wrong_key.with_remedy(if is_about_browser {
            format!("This token server accepts no client credential from a web page. {way_round}")
        } else if settings.foreign_token_server().is_some() {
            format!(
                "{check} Okta and Entra ID accept no client credential from a web page. {way_round}"
            )
        } else {
            format!("{check} Polaris needs the scope PRINCIPAL_ROLE:ALL.")
        })
    } else if problem.cause == Cause::Unavailable {
        problem
    } else {
        problem.with_remedy("Give the address of the catalog's token server, under More settings.")
    }
}

/// Finds the first line of an error's message, wherever Iceberg, OAuth2 or Amazon puts it.
fn error_message(json: &Json) -> &str {
    let candidates = [
        &json["error"]["message"],
        &json["error_description"],
        &json["message"],
        &json["Message"],
        &json["error"],
    ];
    let message = candidates.into_iter().find_map(Json::as_str);
    // Amazon goes on to quote the whole request.
    message
        .and_then(|text| text.lines().next())
        .unwrap_or_default()
}
