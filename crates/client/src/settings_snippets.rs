//! Settings for a store, ready to copy.

use icesonde_core::{Cause, Problem};
use serde_json::json;

use crate::address::AddressScheme;
use crate::urls::origin_of;

/// A rule or a policy to give to a bucket.
pub struct SettingsSnippet {
    /// The heading that says what the text is for.
    pub title: &'static str,
    /// The JSON to copy.
    pub text: String,
}

/// Gives what would mend `problem` for a page at `site`, if a bucket's settings can.
pub fn snippet(problem: &Problem, site: &str) -> Option<SettingsSnippet> {
    let (scheme, path) = AddressScheme::split(problem.file.as_deref()?)?;
    match problem.cause {
        Cause::Cors if scheme == AddressScheme::S3 && problem.remedy.contains("PUT") => {
            Some(SettingsSnippet {
                title: "A CORS rule for writing",
                text: cors_rule(&origin_of(site), r#""GET", "PUT", "POST", "DELETE""#),
            })
        }
        Cause::Cors | Cause::HiddenHeader
            if scheme == AddressScheme::S3 || problem.remedy.contains("CORS rule") =>
        {
            Some(SettingsSnippet {
                title: "A CORS rule for this page",
                text: cors_rule(&origin_of(site), r#""GET""#),
            })
        }
        Cause::NoListPermission if scheme == AddressScheme::S3 => Some(SettingsSnippet {
            title: "A read-only policy",
            text: read_only_policy(path.trim_end_matches("/metadata")),
        }),
        _ => None,
    }
}

fn cors_rule(origin: &str, methods: &str) -> String {
    format!(
        r#"[{{
  "AllowedOrigins": [{}],
  "AllowedMethods": [{methods}],
  "AllowedHeaders": ["*"],
  "ExposeHeaders": ["Content-Range", "ETag", "Date"]
}}]"#,
        json!(origin)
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
