//! This mocks the part of S3 that the page uses, on a folder that has a folder for each bucket. It
//! checks no signature.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use chrono::{DateTime, SecondsFormat, Utc};
use icesonde_client::platform::{HttpMethod, HttpRequest, WantedBytes};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;
use walkdir::WalkDir;

/// This is the store's whole HTTP response to one request.
pub struct Response {
    /// This is the HTTP status code.
    pub status: u16,
    /// The headers' names are in lower case.
    pub headers: HashMap<&'static str, String>,
    /// The body holds an object's bytes, a listing or an error.
    pub body: Vec<u8>,
}

impl Response {
    /// Returns a response with no headers.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: HashMap::new(),
            body: body.into(),
        }
    }

    /// Returns a response whose body is S3's XML for this error code.
    pub fn error(status: u16, code: &str) -> Self {
        Self::new(status, format!("<Error><Code>{code}</Code></Error>"))
    }

    /// Sets a header, whose name must be in lower case.
    pub fn with(mut self, name: &'static str, value: String) -> Self {
        self.headers.insert(name, value);
        self
    }
}

/// Returns a request's `bucket/key`, percent-decoded.
pub fn request_path(request: &HttpRequest) -> String {
    percent_decode_str(&Url::parse(&request.url).unwrap().path()[1..])
        .decode_utf8()
        .unwrap()
        .into_owned()
}

/// Returns the value of a request's header, whatever the case of its name.
pub fn header<'a>(request: &'a HttpRequest, name: &str) -> Option<&'a str> {
    request
        .headers
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case(name))
        .map(|(_, value)| &**value)
}

/// A store serves a folder as S3. Its methods take paths of the form `bucket/key`.
#[derive(Clone)]
pub struct Store {
    /// This folder has a folder for each bucket.
    pub root: PathBuf,
}

impl Store {
    /// Returns an object's bytes, or `None` if it cannot be read.
    pub fn get(&self, path: &str) -> Option<Vec<u8>> {
        fs::read(self.root.join(path)).ok()
    }

    /// Creates or replaces an object.
    pub fn put(&self, path: &str, body: impl AsRef<[u8]>) {
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, body).unwrap();
    }

    /// Deletes an object, if it exists.
    pub fn remove(&self, path: &str) {
        if self.root.join(path).is_file() {
            fs::remove_file(self.root.join(path)).unwrap();
        }
    }

    /// Returns the sorted paths of the objects that start with `prefix`.
    pub fn paths(&self, prefix: &str) -> Vec<String> {
        let folder = self
            .root
            .join(prefix.rsplit_once('/').map_or("", |(folder, _)| folder));
        let files = WalkDir::new(folder)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        let paths = files.map(|file| {
            file.path()
                .strip_prefix(&self.root)
                .unwrap()
                .to_str()
                .unwrap()
                .to_owned()
        });
        super::sorted(paths.filter(|path| path.starts_with(prefix)))
    }

    /// Answers a listing, a read, a write or a delete. It panics on a multipart upload.
    pub fn answer(&self, request: &HttpRequest) -> Response {
        let path = request_path(request);
        let query = HashMap::<_, _>::from_iter(
            Url::parse(&request.url).unwrap().query_pairs().into_owned(),
        );
        match request.method {
            HttpMethod::Get if query.contains_key("list-type") => self.list(
                path.trim_end_matches('/'),
                &query["prefix"],
                query.contains_key("delimiter"),
            ),
            HttpMethod::Get => self.read(&path, &request.want),
            HttpMethod::Put => self.write(&path, request),
            HttpMethod::Delete => {
                self.remove(&path);
                Response::new(204, "")
            }
            HttpMethod::Post => panic!("multipart uploads are tested on MinIO"),
        }
    }

    fn read(&self, path: &str, want: &WantedBytes) -> Response {
        let Some(body) = self.get(path) else {
            return Response::error(404, "NoSuchKey");
        };
        let size = body.len() as u64;
        let WantedBytes::Range(range) = want else {
            return Response::new(200, &body[..])
                .with("content-length", size.to_string())
                .with("etag", etag(&body));
        };
        let end = range.end.min(size);
        if range.start >= end {
            return Response::new(416, "").with("content-range", format!("bytes */{size}"));
        }
        Response::new(206, &body[range.start as usize..end as usize])
            .with(
                "content-range",
                format!("bytes {}-{}/{size}", range.start, end - 1),
            )
            .with("etag", etag(&body))
    }

    fn write(&self, path: &str, request: &HttpRequest) -> Response {
        let present = self.get(path).map(|body| etag(&body));
        let is_taken = header(request, "if-none-match").is_some() && present.is_some();
        let has_changed =
            header(request, "if-match").is_some_and(|wanted| present.as_deref() != Some(wanted));
        if is_taken || has_changed {
            return Response::error(412, "PreconditionFailed");
        }
        let body = request.body.as_deref().unwrap_or_default();
        self.put(path, body);
        Response::new(200, "").with("etag", etag(body))
    }

    /// Lists the keys that start with `prefix`, all on one page.
    fn list(&self, bucket: &str, prefix: &str, is_delimited: bool) -> Response {
        let encoded = |key: &str| utf8_percent_encode(key, NON_ALPHANUMERIC).to_string();
        let mut objects = String::new();
        let mut folders = BTreeSet::new();
        for path in self.paths(&format!("{bucket}/{prefix}")) {
            let key = &path[bucket.len() + 1..];
            if is_delimited && let Some(slash) = key[prefix.len()..].find('/') {
                let folder = encoded(&key[..=prefix.len() + slash]);
                folders.insert(format!(
                    "<CommonPrefixes><Prefix>{folder}</Prefix></CommonPrefixes>"
                ));
            } else {
                objects += &format!(
                    "<Contents><Key>{}</Key>{}</Contents>",
                    encoded(key),
                    size_and_time_xml(&self.root.join(&path))
                );
            }
        }
        let start = r#"<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">"#;
        let end =
            "<IsTruncated>false</IsTruncated><EncodingType>url</EncodingType></ListBucketResult>";
        Response::new(
            200,
            format!("{start}{objects}{}{end}", String::from_iter(folders)),
        )
    }
}

fn size_and_time_xml(file: &Path) -> String {
    let metadata = file.metadata().unwrap();
    let written = DateTime::<Utc>::from(metadata.modified().unwrap())
        .to_rfc3339_opts(SecondsFormat::Millis, true);
    format!(
        "<Size>{}</Size><LastModified>{written}</LastModified>",
        metadata.len()
    )
}

fn etag(body: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    body.hash(&mut hasher);
    format!("\"{:x}\"", hasher.finish())
}
