//! Settings for a store, ready to copy.

use icesonde_core::{Cause, Problem};
use serde_json::json;

use crate::address::AddressScheme;
use crate::azure::AzureContainer;
use crate::urls::origin_of;

/// A rule or a policy to give to a bucket.
pub struct SettingsSnippet {
    /// The heading that says what the text is for.
    pub title: &'static str,
    /// The JSON or the command to copy.
    pub text: String,
}

/// The headers of a read that is signed in headers, or by a catalog. R2 takes no wildcard.
const READ_HEADERS: [&str; 6] = [
    "authorization",
    "range",
    "x-amz-content-sha256",
    "x-amz-date",
    "x-amz-request-payer",
    "x-amz-security-token",
];
/// The further headers of a write.
const WRITE_HEADERS: [&str; 6] = [
    "if-match",
    "if-none-match",
    "x-amz-meta-ecs-object-property-version",
    "x-amz-meta-iceberg_properties_version",
    "x-amz-server-side-encryption",
    "x-amz-server-side-encryption-aws-kms-key-id",
];
/// The headers of a reply that the page reads, and that a browser hides unless they are named.
const EXPOSED_HEADERS: [&str; 4] = ["Content-Range", "ETag", "Date", "Retry-After"];

/// Gives what would mend `problem` for a page at `site`, if a bucket's settings can.
pub fn snippet(problem: &Problem, site: &str) -> Option<SettingsSnippet> {
    let (scheme, path) = AddressScheme::split(problem.file.as_deref()?)?;
    let origin = origin_of(site);
    let cors_rule = |text| {
        Some(SettingsSnippet {
            title: "A CORS rule for this page",
            text,
        })
    };
    match (problem.cause, scheme) {
        (Cause::Cors, AddressScheme::S3) if problem.remedy.contains("PUT") => {
            Some(SettingsSnippet {
                title: "A CORS rule for writing",
                text: s3_cors_rule(
                    &origin,
                    &["GET", "PUT", "POST", "DELETE"],
                    &[READ_HEADERS, WRITE_HEADERS].concat(),
                ),
            })
        }
        (Cause::Cors | Cause::HiddenHeader, AddressScheme::Azure) => {
            let container = AzureContainer::parse(path.split('/').next()?).ok()?;
            cors_rule(azure_cors_command(&origin, container.account))
        }
        (Cause::Cors | Cause::HiddenHeader, AddressScheme::Google) => {
            cors_rule(google_cors_rule(&origin))
        }
        (Cause::Cors | Cause::HiddenHeader, _)
            if scheme == AddressScheme::S3 || problem.remedy.contains("CORS rule") =>
        {
            cors_rule(s3_cors_rule(&origin, &["GET"], &READ_HEADERS))
        }
        (Cause::NoListPermission, AddressScheme::S3) => Some(SettingsSnippet {
            title: "A read-only policy",
            text: read_only_policy(path.trim_end_matches("/metadata")),
        }),
        _ => None,
    }
}

/// Writes the items of a JSON array, each of which needs no escape.
fn quoted(items: &[&str]) -> String {
    format!("\"{}\"", items.join("\", \""))
}

fn s3_cors_rule(origin: &str, methods: &[&str], headers: &[&str]) -> String {
    let header_lines: Vec<_> = headers.chunks(2).map(quoted).collect();
    format!(
        r#"[{{
  "AllowedOrigins": [{}],
  "AllowedMethods": [{}],
  "AllowedHeaders": [
    {}
  ],
  "ExposeHeaders": [{}]
}}]"#,
        json!(origin),
        quoted(methods),
        header_lines.join(",\n    "),
        quoted(&EXPOSED_HEADERS),
    )
}

/// Google has one list for the headers of a request and for those of a reply.
fn google_cors_rule(origin: &str) -> String {
    format!(
        r#"[{{
  "origin": [{}],
  "method": ["GET"],
  "responseHeader": [
    "Authorization", "Range", "x-goog-user-project",
    {}
  ]
}}]"#,
        json!(origin),
        quoted(&EXPOSED_HEADERS),
    )
}

fn azure_cors_command(origin: &str, account: &str) -> String {
    format!(
        "az storage cors add --account-name {account} --services b \\\n  --methods GET --origins \
         '{origin}' \\\n  --allowed-headers '*' --exposed-headers '*'"
    )
}

/// Writes a policy that lets keys read and list `path`, which is `bucket` or `bucket/folder`.
fn read_only_policy(path: &str) -> String {
    let (bucket, folder) = match path.split_once('/') {
        Some((bucket, key)) => (bucket, format!("{key}/")),
        None => (path, String::new()),
    };
    format!(
        r#"{{
  "Version": "2012-10-17",
  "Statement": [
    {{ "Effect": "Allow", "Action": "s3:GetObject", "Resource": {} }},
    {{ "Effect": "Allow", "Action": "s3:ListBucket", "Resource": {},
      "Condition": {{ "StringLike": {{ "s3:prefix": {} }} }} }}
  ]
}}"#,
        json!(format!("arn:aws:s3:::{bucket}/{folder}*")),
        json!(format!("arn:aws:s3:::{bucket}")),
        json!(format!("{folder}*")),
    )
}
