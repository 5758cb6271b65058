use icesonde_storage::{Cause, Problem, Result};
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use crate::tidy;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    S3,
    Web,
    /// The catalog that ships with the site.
    Demo,
    /// A dropped or picked folder.
    Local,
}

impl Scheme {
    /// The scheme of a location, and all that follows `://`.
    pub fn split(location: &str) -> Option<(Self, &str)> {
        let (name, rest) = location.split_once("://")?;
        let scheme = match name.to_ascii_lowercase().as_str() {
            "s3" | "s3a" | "s3n" | "ecs" => Self::S3,
            "http" | "https" => Self::Web,
            "demo" => Self::Demo,
            "local" => Self::Local,
            _ => return None,
        };
        Some((scheme, rest))
    }
}

/// What the Open box takes. Not `Debug`, as it may hold a signature.
#[derive(Clone, PartialEq, Eq)]
pub struct Address {
    pub scheme: Scheme,
    /// Literal, with no query and no trailing slash.
    pub location: String,
    /// The URL as given, for `location` alone. Its query may be a signature.
    pub(crate) url: Option<Url>,
}

impl Address {
    pub fn parse(typed: &str) -> Result<Self> {
        let typed = tidy(typed);
        let (scheme, rest) = Scheme::split(typed).ok_or_else(|| unknown_scheme(typed))?;
        if scheme == Scheme::Web {
            return Self::from_url(typed);
        }
        if rest.is_empty() || rest.starts_with('/') {
            return Err(bad_input("the location has no bucket", "Write it as s3://bucket/path/to/table."));
        }
        Ok(Self { scheme, location: typed.trim_end_matches('/').to_owned(), url: None })
    }

    fn from_url(typed: &str) -> Result<Self> {
        let mut url = Url::parse(typed)
            .map_err(|error| bad_input(format!("the URL is not valid ({error})"), "Paste the whole URL again."))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(bad_input("the URL holds a user name or password", "Use s3:// with keys, or a presigned URL."));
        }
        url.set_fragment(None);
        let path = percent_decode_str(url.path()).decode_utf8_lossy();
        let location = format!("{}{}", &url[..Position::BeforePath], path.trim_end_matches('/'));
        Ok(Self { scheme: Scheme::Web, location, url: Some(url) })
    }

    /// Whether it has a query, which is taken to be a signature for this one object.
    pub fn is_presigned(&self) -> bool {
        self.url.as_ref().is_some_and(|url| url.query().is_some_and(|query| !query.is_empty()))
    }

    /// What may be shown and linked to: it parses back to the same location, and has no query.
    pub fn public_text(&self) -> String {
        self.url.as_ref().map_or_else(|| self.location.clone(), |url| url[..Position::AfterPath].to_owned())
    }

    /// The text that parses to this literal location.
    pub fn text_for(location: &str) -> String {
        match Scheme::split(location) {
            Some((Scheme::Web, _)) => crate::connection::web_url(location),
            _ => location.to_owned(),
        }
    }
}

fn bad_input(detail: impl Into<String>, remedy: &str) -> Problem {
    Problem::new(Cause::BadInput, detail).remedy(remedy)
}

/// Repeats only the scheme of what was typed: the rest might be a secret in the wrong box.
fn unknown_scheme(typed: &str) -> Problem {
    let is_path = typed.starts_with(['/', '~', '.']) || typed.starts_with("file:") || typed.contains(":\\");
    match typed.split_once("://") {
        _ if typed.is_empty() => bad_input("no location was given", "Type an s3:// location or an https:// URL."),
        _ if is_path => bad_input("a page cannot open a path on this computer", "Drop the folder here, or choose it."),
        Some((scheme, _)) if scheme.len() <= 8 => {
            Problem::new(Cause::Unsupported, format!("{scheme}:// cannot be read from a browser"))
                .remedy("If the store has an S3-compatible endpoint, write the location as s3://bucket/path.")
        }
        _ => bad_input("the location has no scheme", "Start it with s3:// or https://."),
    }
}
