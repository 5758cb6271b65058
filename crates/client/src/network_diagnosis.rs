//! Why a request got no answer. The probes go to the same host and port, and carry no signature.

use icesonde_core::{Cause, Problem};
use url::Url;

use crate::endpoint::{AddressSpace, address_space, is_amazon};
use crate::http::{FetchMode, HttpRequest, WantedBytes};
use crate::launcher;
use crate::platform::Platform;

/// The kind of server that a request is for, which decides the remedy if it is blocked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Service {
    S3,
    /// It is Azure Storage or Google Cloud Storage.
    OtherStore,
    Web,
    Catalog,
    TokenServer,
    Signer,
    Trino,
}

/// A request to which no reply could be read.
pub(crate) struct UnansweredRequest<'a> {
    pub url: &'a str,
    pub service: Service,
    /// Whether other replies from the same origin could be read.
    pub origin_has_answered: bool,
}

/// Probes the request's host, and gives the likeliest reason why no reply could be read.
pub(crate) async fn diagnose(platform: &dyn Platform, request: &UnansweredRequest<'_>) -> Problem {
    let (Ok(url), Ok(site)) = (Url::parse(request.url), Url::parse(&platform.site_url())) else {
        return Problem::new(Cause::Unreachable, "the address is not valid");
    };
    let origin = url.origin().ascii_serialization();

    if platform.launcher().is_some() && url.origin() == site.origin() {
        return launcher::has_stopped();
    }
    if answers(platform, format!("{origin}/"), FetchMode::Opaque).await {
        // To an S3 API, favicon.ico is a bucket's name. On Amazon's hosts it may be an object.
        let may_be_console =
            request.service == Service::S3 && !request.origin_has_answered && !is_amazon(&url);
        if may_be_console && platform.is_image(&format!("{origin}/favicon.ico")).await {
            let detail = format!("{origin} serves a web console, not the S3 API");
            return Problem::new(Cause::WrongService, detail);
        }
        return cors_problem(request, &url, &site);
    }

    // The browser's rules and the certificate have let earlier requests through.
    if request.origin_has_answered {
        return nothing_answers(&origin);
    }
    let space = address_space(&url);
    let is_more_private = (space as u8) < address_space(&site) as u8;
    if is_more_private && platform.lacks_permission(space).await {
        return local_network_problem(&url, &site);
    }
    if site.scheme() == "https" && url.scheme() == "http" && space != AddressSpace::Loopback {
        let detail = format!("this page is served over HTTPS, so it may not read {origin}");
        return Problem::new(Cause::MixedContent, detail);
    }
    if url.scheme() == "https" {
        diagnose_tls(platform, &url).await
    } else {
        nothing_answers(&origin)
    }
}

/// Whether a GET of the URL gets a reply of any status.
async fn answers(platform: &dyn Platform, url: String, mode: FetchMode) -> bool {
    let probe = HttpRequest {
        want: WantedBytes::Length,
        mode,
        ..HttpRequest::get(url)
    };
    platform.send(&probe).await.is_ok()
}

/// Tells a closed port from one on which TLS fails.
async fn diagnose_tls(platform: &dyn Platform, url: &Url) -> Problem {
    let origin = url.origin().ascii_serialization();
    // Most TLS servers answer plain HTTP with an error, which shows that the port is open. No
    // bucket has this name, so a store answers it with an error too, and not with a redirect to
    // its console.
    let plain_url = format!(
        "http://{}:{}/_",
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or(443)
    );

    if !answers(platform, plain_url.clone(), FetchMode::Opaque).await {
        let problem = nothing_answers(&origin);
        let remedy = format!(
            "{} An untrusted certificate can look the same: open the address in a new tab to \
             check.",
            problem.remedy
        );
        problem.with_remedy(remedy)
    } else if answers(platform, plain_url, FetchMode::Plain).await {
        let detail = format!("{origin} uses plain HTTP, not HTTPS");
        Problem::new(Cause::Certificate, detail).with_remedy("Start the address with http://.")
    } else {
        let detail = format!(
            "{origin} is up, but TLS failed; most likely the browser does not trust its certificate"
        );
        Problem::new(Cause::Certificate, detail)
    }
}

fn nothing_answers(origin: &str) -> Problem {
    Problem::new(Cause::Unreachable, format!("nothing answers at {origin}"))
}

fn local_network_problem(url: &Url, site: &Url) -> Problem {
    let origin = url.origin().ascii_serialization();
    let detail = format!(
        "{origin} is on a private network, which the browser has not allowed this page to reach"
    );
    let problem = Problem::new(Cause::LocalNetwork, detail);

    if site.scheme() != "https" {
        problem.with_remedy(
            "Browsers ask for this permission only on HTTPS pages. Serve this site over HTTPS, or \
             from inside that network.",
        )
    } else if url.scheme() == "http" && address_space(url) == AddressSpace::Local {
        let remedy = format!(
            "{} Even then, only Chrome lets an HTTPS page read plain HTTP; other browsers block it \
             as mixed content.",
            problem.remedy
        );
        problem.with_remedy(remedy)
    } else {
        problem
    }
}

fn cors_problem(request: &UnansweredRequest, url: &Url, site: &Url) -> Problem {
    let origin = url.origin().ascii_serialization();
    if request.origin_has_answered && request.service != Service::Trino {
        let detail = format!("{origin} answers other requests, but the browser blocked this one");
        return Problem::new(Cause::Cors, detail).with_remedy(
            "The server's error responses may be missing CORS headers, which hides a missing file, \
             denied access, expired keys or a wrong clock. Or the server does not allow a header \
             or method that this request needs.",
        );
    }

    let remedy = match request.service {
        Service::S3 if is_amazon(url) => {
            "Add a CORS rule for this origin to the bucket. On Amazon S3, a wrong region or bucket \
             name causes the same error."
        }
        Service::S3 => {
            "Add a CORS rule for this origin to the bucket. On MinIO, set \
             MINIO_API_CORS_ALLOW_ORIGIN instead."
        }
        Service::OtherStore => {
            "Add a CORS rule for this origin to the bucket, or on Azure to the storage account."
        }
        Service::TokenServer => {
            "Many token servers, such as Okta's and Entra ID's, accept no client credential from a \
             web page. Paste a bearer token instead."
        }
        Service::Web => {
            "Have the server send Access-Control-Allow-Origin for this origin; for a bucket, add a \
             CORS rule."
        }
        Service::Catalog => {
            "Turn on CORS in the catalog, or put a proxy in front of it, and allow the headers \
             Authorization, Content-Type and X-Iceberg-Access-Delegation."
        }
        Service::Trino => {
            "Trino has no CORS setting, so it needs a proxy that adds the headers, or that serves \
             Trino on this site. Or start the launcher with --trino."
        }
        Service::Signer => {
            "Have the signer allow this origin, with credentials. If the signer needs a login, \
             open it in a new tab first."
        }
    };
    let page = site.origin().ascii_serialization();
    let detail = format!("{origin} answers, but does not let {page} read the response");
    let alternative = match request.service {
        Service::Web | Service::Signer | Service::Trino => "",
        _ => " The launcher needs no CORS.",
    };
    Problem::new(Cause::Cors, detail).with_remedy(format!("{remedy}{alternative}"))
}
