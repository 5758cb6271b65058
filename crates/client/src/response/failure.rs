//! What a store's failed reply means.

use icesonde_core::{Cause, Problem};
use instant_xml::FromXml;

use super::head::ResponseHead;
use crate::http::HttpResponse;
use crate::time::{parse_http_date, parse_iso_time};
use crate::urls::is_plain_name;

#[derive(FromXml, Default)]
#[xml(rename = "Error", rename_all = "PascalCase")]
struct ErrorBody {
    code: String,
    message: Option<String>,
    region: Option<String>,
    server_time: Option<String>,
}

fn error_body(body: &[u8]) -> ErrorBody {
    instant_xml::from_str(&String::from_utf8_lossy(body)).unwrap_or_default()
}

/// Whether a reply is a web page, by both its type and its first bytes, as an object may have been
/// stored under a wrong type.
pub(crate) fn is_web_page(reply: &HttpResponse) -> bool {
    reply.head.is_html && reply.body.to_vec().trim_ascii_start().starts_with(b"<")
}

/// Gives the server's time in milliseconds since 1970, from the `Date` header or else from an S3
/// error's body.
pub(crate) fn server_time(head: &ResponseHead, body: &[u8]) -> Option<i64> {
    let in_head = head.date.as_deref().and_then(parse_http_date);
    in_head.or_else(|| parse_iso_time(&error_body(body).server_time?))
}

/// Gives the problem that a failed reply stands for. Only its code and region are repeated: the
/// rest may echo a key.
pub fn failure(head: &ResponseHead, body: &[u8]) -> Problem {
    let error = error_body(body);
    let status = head.status;
    let code = error.code.as_str();
    let answer = if is_safe_to_repeat(code) {
        format!("HTTP {status} {code}")
    } else {
        format!("HTTP {status}")
    };
    let problem = |cause, detail: &str| Problem::new(cause, format!("{detail} ({answer})"));
    let wrong_region = || match bucket_region(&error, head) {
        Some(region) => problem(Cause::WrongRegion, &format!("the bucket is in {region}"))
            .with_remedy(format!("Enter {region} as the region.")),
        None => problem(Cause::WrongRegion, "the bucket is in another region"),
    };

    let message = error.message.as_deref().unwrap_or_default().to_lowercase();
    let says = |words: &str| message.contains(words);
    let is_about_kms =
        code.starts_with("KMS.") || says("kms:") || says("kms key") || says("master key");
    let is_about_skew =
        code == "RequestTimeTooSkewed" || says("not valid yet") || says("not yet valid");

    match (status, code) {
        _ if head.is_transient() => {
            problem(Cause::Unavailable, "the object store is busy or failing")
        }
        (_, "ContainerNotFound") => problem(Cause::NoBucket, "the account has no such container")
            .with_remedy("Check the container's name."),
        (_, "UserProjectMissing") => problem(Cause::BadInput, "this is a requester-pays bucket")
            .with_remedy("Enter the billing project under More settings."),
        (_, "PublicAccessNotPermitted") => problem(Cause::Denied, "the object store denied access"),
        (_, "NoSuchBucket" | "InvalidBucketName") => {
            problem(Cause::NoBucket, "the object store has no such bucket")
        }
        (_, "InvalidAccessKeyId") => problem(
            Cause::WrongKey,
            "the object store does not recognise this access key",
        ),
        (_, "SignatureDoesNotMatch") => problem(Cause::WrongKey, "the signature is wrong")
            .with_remedy(
                "Check the secret key. A proxy in front of the object store must forward the host \
                 and the path unchanged.",
            ),
        (_, "ExpiredToken" | "TokenRefreshRequired" | "InvalidToken" | "InvalidTokenId") => {
            problem(
                Cause::KeysExpired,
                "the session token has expired, or is wrong",
            )
        }
        (301 | 307, _) | (_, "IllegalLocationConstraintException" | "InvalidRegion") => {
            wrong_region()
        }
        (_, "AuthorizationQueryParametersError" | "AuthorizationHeaderMalformed") => {
            if says("region") && !says("mal-formed") {
                wrong_region()
            } else {
                problem(
                    Cause::WrongKey,
                    "the access key id or the signature is malformed",
                )
            }
        }
        (_, "InvalidObjectState" | "BlobArchived") => {
            problem(Cause::Archived, "the object is in archive storage")
        }
        (400 | 403, _) if is_about_kms => problem(
            Cause::KmsDenied,
            "the object is encrypted with a KMS key that these credentials cannot use",
        ),
        (400, _) if says("server side encryption") => problem(
            Cause::KmsDenied,
            "the object is encrypted with a customer-provided key (SSE-C)",
        )
        .with_remedy("Read the file with an engine that has that key."),
        (400, _) if says("api port") => problem(
            Cause::WrongService,
            "this is the web console's port, not the S3 API's",
        ),
        (403, _) if is_about_skew => problem(
            Cause::ClockSkew,
            "the signature's time is too far from the object store's clock",
        ),
        (400 | 403, _) if says("expired") => problem(Cause::Expired, "the signed URL has expired"),
        (0, _) => Problem::new(
            Cause::WrongRegion,
            "the object store redirected the request, and a signature in headers is not forwarded",
        ),
        (401 | 403, _) => problem(Cause::Denied, "the object store denied access"),
        (404 | 410, _) => problem(Cause::NotFound, "there is no such file"),
        (400, "") if String::from_utf8_lossy(body).contains("HTTPS") => {
            problem(Cause::WrongService, "the object store requires HTTPS")
                .with_remedy("Start the endpoint with https://.")
        }
        _ => problem(Cause::BadInput, "the object store refused the request")
            .with_remedy("Check the endpoint and the location."),
    }
}

/// Finds the bucket's true region in the error's field, its message, or a header.
fn bucket_region<'a>(error: &'a ErrorBody, head: &'a ResponseHead) -> Option<&'a str> {
    let in_message = error.message.as_deref().and_then(|message| {
        let (_, rest) = message.split_once("expecting '")?;
        let (region, _) = rest.split_once('\'')?;
        Some(region)
    });
    let region = error
        .region
        .as_deref()
        .or(in_message)
        .or(head.bucket_region.as_deref())?;
    is_safe_to_repeat(region).then_some(region)
}

fn is_safe_to_repeat(text: &str) -> bool {
    text.len() < 64 && is_plain_name(text)
}

/// Whether a problem may only mean that the file is not there. Without list permission, S3 answers
/// 403 for a missing file.
pub fn is_absence(problem: &Problem) -> bool {
    matches!(
        problem.cause,
        Cause::NotFound
            | Cause::Denied
            | Cause::NotListable
            | Cause::NoListPermission
            | Cause::NotCovered
    )
}
