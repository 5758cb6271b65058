//! The page's side of the launcher, a local program that serves the site and signs for it.
//!
//! The launcher takes each store's own requests, unsigned, below `store/`, a REST catalog's below
//! `catalog/`, and Trino's below `trino/`. The site's URL holds the launch's token, so none is shown.

use icesonde_core::{Cause, Problem, Result};
use serde_json::Value as Json;

use crate::address::AddressScheme;
use crate::azure::blob_url;
use crate::endpoint::parse_endpoint;
use crate::http::{FetchMode, HttpRequest, HttpResponse};
use crate::json::parse_json;
use crate::s3::S3Client;
use crate::store_request::StoreRequest;
use crate::urls::encode_segment;

/// The property by which the launcher names the access that it holds for a table.
pub(crate) const GRANT_PROPERTY: &str = "launcher.grant";
/// The property by which the launcher says that a table records paths below a working directory.
pub(crate) const RELATIVE_PATHS_PROPERTY: &str = "launcher.has-relative-paths";
const GRANT_HEADER: &str = "Icesonde-Grant";

/// What the launcher that serves this page says of itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launcher {
    /// Whether it was started on a location or a catalog, and not on the demo alone.
    pub has_upstreams: bool,
    /// Why it forwards no write, or `None` if it does.
    pub write_refusal: Option<Problem>,
    /// The Trino that it forwards statements to, if it was started with `--trino`.
    pub trino: Option<LauncherTrino>,
}

/// What the launcher says of its Trino.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LauncherTrino {
    /// The coordinator's address and the user, as they may be shown.
    pub label: String,
    /// Why it forwards only queries, or `None` if it forwards any statement.
    pub write_refusal: Option<Problem>,
}

impl Launcher {
    /// Reads the JSON that the launcher puts into the page.
    pub fn parse(text: &str) -> Option<Self> {
        let json = parse_json(text.as_bytes()).ok()?;
        Some(Self {
            has_upstreams: json["has-upstreams"].as_bool()?,
            write_refusal: parse_problem(&json["write-refusal"]),
            trino: json["trino"]["label"].as_str().map(|label| LauncherTrino {
                label: label.to_owned(),
                write_refusal: parse_problem(&json["trino"]["write-refusal"]),
            }),
        })
    }
}

/// Makes the request that the launcher at `site` is to sign and forward. `grant` names the access
/// that a catalog has given it for the table.
pub(crate) fn store_request(
    site: &str,
    request: StoreRequest,
    grant: Option<&str>,
) -> Result<HttpRequest> {
    let s3_style_url = |route: &str, request| {
        let endpoint = parse_endpoint(&format!("{site}{route}"), "site")?;
        Ok::<String, Problem>(
            S3Client::unsigned_at(endpoint)
                .unsigned_url(request)?
                .into(),
        )
    };
    // The file system passes for one bucket, whose keys are whole paths.
    let file_path = format!("root{}", request.path);
    let url = match request.scheme {
        AddressScheme::Azure => {
            let container = encode_segment(request.bucket());
            blob_url(&format!("{site}store/azure/{container}"), request)
        }
        AddressScheme::File => s3_style_url(
            "store/file",
            StoreRequest {
                path: &file_path,
                ..request
            },
        )?,
        AddressScheme::Google => s3_style_url("store/gs", request)?,
        _ => s3_style_url("store/s3", request)?,
    };

    let forwarded = HttpRequest {
        mode: FetchMode::Private,
        ..HttpRequest::get(url)
    };
    Ok(match grant {
        Some(grant) => forwarded.with_header(GRANT_HEADER, &encode_segment(grant)),
        None => forwarded,
    })
}

/// Spells a recorded path of the file system as `file:///path`. Any other location stays as it is.
pub(crate) fn with_file_scheme(location: &str) -> String {
    let path = location.strip_prefix("file:").unwrap_or(location);
    if path.starts_with('/') {
        format!("file:///{}", path.trim_start_matches('/'))
    } else {
        location.to_owned()
    }
}

/// Gives the problem in a reply that the launcher has worded itself, and `None` for one that it
/// has only passed on.
pub(crate) fn own_failure(reply: &HttpResponse) -> Option<Problem> {
    parse_problem(&parse_json(&reply.body.to_vec()).ok()?["launcher-error"])
}

/// Reports that the launcher does not answer.
pub(crate) fn has_stopped() -> Problem {
    Problem::new(Cause::Unreachable, "the launcher has stopped")
        .with_remedy("Start the launcher again, and open the address that it prints.")
}

fn parse_problem(json: &Json) -> Option<Problem> {
    let cause = match json["kind"].as_str()? {
        "login" => Cause::KeysExpired,
        "not-found" => Cause::NotFound,
        "denied" => Cause::Denied,
        "unreachable" => Cause::Unreachable,
        "unusable" => Cause::BadInput,
        _ => Cause::Refused,
    };
    Some(Problem::new(cause, json["detail"].as_str()?).with_remedy(json["remedy"].as_str()?))
}
