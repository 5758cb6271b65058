use icesonde_storage::{Cause, Problem, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Position;

use crate::address::{Address, Scheme};
use crate::s3::{Depth, S3, S3Options};

/// What S3 leaves unescaped in a path. Any web server takes the same.
const PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

/// Turns locations into URLs on one store. A table cannot send it, or its signatures, to another host.
pub struct Connection(Kind);

enum Kind {
    S3(Box<S3>),
    Web(Address),
    Demo { site: String },
}

impl Connection {
    /// `site` is the URL of the page's own folder, ending in `/`. `None` for a local folder, which needs no URLs.
    pub fn new(address: &Address, options: &S3Options, site: &str) -> Result<Option<Self>> {
        Ok(Some(Self(match address.scheme {
            Scheme::S3 => Kind::S3(Box::new(S3::new(options)?)),
            Scheme::Web => Kind::Web(address.clone()),
            Scheme::Demo => Kind::Demo { site: site.to_owned() },
            Scheme::Local => return Ok(None),
        })))
    }

    /// A URL to GET. It may be a bearer secret: never show or log it.
    pub fn url(&self, location: &str, now_ms: i64) -> Result<String> {
        if location.split('/').any(|segment| segment == "." || segment == "..") {
            let detail = "a browser cannot fetch a path that has . or .. as a segment";
            return Err(Problem::new(Cause::Unsupported, detail).in_file(location));
        }
        let url = match (&self.0, Scheme::split(location)) {
            (Kind::S3(s3), Some((Scheme::S3, path))) => s3.object_url(path, now_ms),
            (Kind::Demo { site }, Some((Scheme::Demo, path))) => Ok(format!("{site}demo/{}", encode(path))),
            (Kind::Web(Address { url: Some(url), location: given, .. }), Some((Scheme::Web, _)))
                if location.starts_with(&format!("{}/", &url[..Position::BeforePath])) =>
            {
                Ok(if location == given { url.to_string() } else { web_url(location) })
            }
            _ => Err(Problem::new(Cause::Unsupported, "it is not on the store that the table was opened from")
                .remedy("Open the file by itself, with the settings for its store.")),
        };
        url.map_err(|problem| problem.in_file(location))
    }

    /// The URL of one page of a folder's listing; read the reply with [`crate::ListPage::parse`].
    pub fn list_url(&self, folder: &str, depth: Depth, token: Option<&str>, now_ms: i64) -> Result<String> {
        let url = match (&self.0, Scheme::split(folder)) {
            (Kind::S3(s3), Some((Scheme::S3, path))) => s3.list_url(path, depth, token, now_ms),
            _ => Err(Problem::new(Cause::NotListable, "a web server does not list its folders")),
        };
        url.map_err(|problem| problem.in_file(folder))
    }

    /// Gives a failure of `location` the remedy that fits how this connection signs.
    pub fn explain(&self, location: &str, problem: Problem) -> Problem {
        let problem = problem.in_file(location);
        match &self.0 {
            Kind::S3(s3) if problem.cause == Cause::NotFound && s3.has_endpoint_path() => problem.remedy(
                "The endpoint has a path. If that is the bucket's name, take it out: the location gives the bucket.",
            ),
            _ if problem.cause != Cause::Denied => problem,
            Kind::S3(s3) if s3.is_anonymous() => {
                problem.remedy("The bucket is not public. Enter keys that may read it.")
            }
            Kind::Web(given) if given.is_presigned() && given.location == location => {
                problem.remedy("Ask for a new presigned URL, and paste it whole.")
            }
            Kind::Web(given) if given.is_presigned() => {
                problem.remedy("A presigned URL opens one file only. For the rest, open the table as s3:// with keys.")
            }
            Kind::Web(_) => problem.remedy("The file is not public, or is missing. Open it as s3:// with keys."),
            _ => problem,
        }
    }
}

fn encode(path: &str) -> String {
    utf8_percent_encode(path, PATH).to_string()
}

pub(crate) fn web_url(location: &str) -> String {
    let path_start = location.match_indices('/').nth(2).map_or(location.len(), |(index, _)| index);
    let (origin, path) = location.split_at(path_start);
    format!("{origin}{}", encode(path))
}
