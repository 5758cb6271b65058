//! Why a request got no answer. The probes go to the same host and port, and carry no signature.

use icesonde_core::{Cause, Problem};
use url::Url;

use crate::endpoint::{AddressSpace, address_space, is_amazon};
use crate::http::{FetchMode, HttpRequest, WantedBytes};
use crate::platform::Platform;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Service {
    S3,
    Web,
    Catalog,
    Signer,
}

/// `has_answered` says that other replies from this origin could be read.
pub(crate) async fn diagnose(
    platform: &dyn Platform,
    url: &str,
    service: Service,
    has_answered: bool,
) -> Problem {
    let (Ok(url), Ok(site)) = (Url::parse(url), Url::parse(&platform.site())) else {
        return Problem::new(Cause::Unreachable, "the address is not valid");
    };
    let (origin, page) = (
        url.origin().ascii_serialization(),
        site.origin().ascii_serialization(),
    );
    let answers = async |url: String, mode| {
        platform
            .send(&HttpRequest {
                want: WantedBytes::Length,
                mode,
                ..HttpRequest::get(url)
            })
            .await
            .is_ok()
    };
    if answers(format!("{origin}/"), FetchMode::Opaque).await {
        // To an S3 API this is a bucket's name. On Amazon's hosts it may be an object.
        let may_be_console = service == Service::S3 && !has_answered && !is_amazon(&url);
        if may_be_console && platform.is_image(&format!("{origin}/favicon.ico")).await {
            return Problem::new(
                Cause::WrongService,
                format!("{origin} serves a web console, not the S3 API"),
            );
        }
        return cors_problem(&url, &page, service, has_answered);
    }

    let (space, is_secure_page) = (address_space(&url), site.scheme() == "https");
    let is_more_private = (space as u8) < address_space(&site) as u8;
    let lacks_permission = is_more_private && platform.lacks_permission(space).await;
    if is_secure_page
        && url.scheme() == "http"
        && space != AddressSpace::Loopback
        && !lacks_permission
    {
        return Problem::new(
            Cause::MixedContent,
            format!("this page is served over HTTPS, so it may not read {origin}"),
        );
    }
    if lacks_permission {
        let detail = format!(
            "{origin} is on a private network, which the browser has not let this page reach"
        );
        let problem = Problem::new(Cause::LocalNetwork, detail);
        return match (is_secure_page, url.scheme()) {
            (false, _) => problem.remedy(
                "A browser asks only for a page served over HTTPS. Serve this site so, or from inside that network.",
            ),
            (true, "http") if space == AddressSpace::Local => {
                let remedy = format!(
                    "{} Only Chrome then lets an HTTPS page read plain HTTP; to others it is mixed content.",
                    problem.remedy
                );
                problem.remedy(remedy)
            }
            _ => problem,
        };
    }
    if url.scheme() != "https" {
        return Problem::new(Cause::Unreachable, format!("nothing answers at {origin}"));
    }
    // Most TLS servers answer plain HTTP with an error, which shows that the port is open. No bucket has this name, so
    // a store answers it with an error too, and not with a redirect to its console.
    let plain = format!(
        "http://{}:{}/_",
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or(443)
    );
    if answers(plain.clone(), FetchMode::Opaque).await {
        return match answers(plain, FetchMode::Plain).await {
            true => Problem::new(
                Cause::Certificate,
                format!("{origin} speaks plain HTTP, not HTTPS"),
            )
            .remedy("Start the address with http://."),
            false => Problem::new(
                Cause::Certificate,
                format!(
                    "{origin} is up, but TLS failed; most likely the browser does not trust its certificate"
                ),
            ),
        };
    }
    let problem = Problem::new(Cause::Unreachable, format!("nothing answers at {origin}"));
    let remedy = format!(
        "{} A page cannot always tell this from an untrusted certificate: open the address in a new tab to see.",
        problem.remedy
    );
    problem.remedy(remedy)
}

fn cors_problem(url: &Url, page: &str, service: Service, has_answered: bool) -> Problem {
    let origin = url.origin().ascii_serialization();
    if has_answered {
        return Problem::new(Cause::Cors, format!("{origin} answers other requests, but the browser blocked this one"))
            .remedy("Its error replies may lack CORS headers, which hides a missing file or a refusal; or it does not allow a header or method that this request needs.");
    }
    let remedy = match service {
        Service::S3 if is_amazon(url) => {
            "Give the bucket a CORS rule for it. Amazon S3 answers a wrong region or bucket name in the same way."
        }
        Service::S3 => {
            "Give the bucket a CORS rule for it. MinIO takes origins from MINIO_API_CORS_ALLOW_ORIGIN instead."
        }
        Service::Web => {
            "Have the server send Access-Control-Allow-Origin for it; for a bucket, add a CORS rule."
        }
        Service::Catalog => {
            "Turn on CORS in the catalog, or put a proxy before it, and allow the headers Authorization, Content-Type and X-Iceberg-Access-Delegation."
        }
        Service::Signer => {
            "Have the signer allow that origin, with credentials. If it needs a login, open it in a new tab first."
        }
    };
    Problem::new(
        Cause::Cors,
        format!("{origin} answers, but does not let {page} read the answer"),
    )
    .remedy(remedy)
}
