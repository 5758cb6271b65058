//! What the library needs of the browser.

use std::any::Any;
use std::ops::Range;
use std::rc::Rc;

use async_trait::async_trait;
use icesonde_core::{ListedFile, Problem, Result};

use crate::response::ResponseHead;
use crate::{ConnectionSettings, ListDepth};

#[async_trait(?Send)]
pub trait Platform {
    /// The URL of the page's own folder, ending in `/`.
    fn site(&self) -> String;

    fn now_ms(&self) -> i64;

    /// For at least this long, and up to half as long again, so that retries spread out.
    async fn pause(&self, ms: u32);

    /// One try. A failure's body is cut to a few kilobytes, and any other to its [`ResponseHead::window`].
    async fn send(&self, request: &HttpRequest) -> std::result::Result<HttpResponse, FetchError>;

    async fn is_image(&self, url: &str) -> bool;

    /// Whether the browser has a permission for this, and has not granted it.
    async fn lacks_permission(&self, space: AddressSpace) -> bool;

    /// Secrets to replace those of `stale`, which may take a while if the user must type them.
    async fn new_secrets(
        &self,
        stale: &ConnectionSettings,
        why: &Problem,
    ) -> Option<ConnectionSettings>;

    /// Whether the user agrees to unsigned requests to this origin.
    async fn may_fetch_from(&self, origin: &str) -> bool;

    /// Whether the site's settings name this signer.
    async fn is_site_signer(&self, url: &str) -> bool;

    /// The dropped or picked files among which `location` lies.
    fn folder(&self, location: &str) -> Result<Rc<dyn LocalFiles>>;
}

#[async_trait(?Send)]
pub trait LocalFiles {
    async fn read(&self, location: &str, want: &WantedBytes) -> Result<HttpResponse>;
    fn list(&self, folder: &str, depth: ListDepth) -> Vec<ListedFile>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddressSpace {
    Loopback,
    Local,
    Public,
}

#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub enum WantedBytes {
    #[default]
    Whole,
    /// The whole file, once nothing else is waiting.
    Bulk,
    Range(Range<u64>),
    /// Only the `Content-Length`.
    Length,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum FetchMode {
    #[default]
    Plain,
    /// It carries a secret that a redirect would pass on, so none is followed.
    Private,
    /// As `Private`, with the browser's cookies.
    WithCookies,
    /// Without CORS: the reply shows only that there was one.
    Opaque,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum HttpMethod {
    #[default]
    Get,
    Post,
    Put,
    Delete,
}

impl HttpMethod {
    pub fn name(self) -> &'static str {
        ["GET", "POST", "PUT", "DELETE"][self as usize]
    }
}

/// Not `Debug`, as any part may be a secret.
#[derive(Clone, Default)]
pub struct HttpRequest {
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub method: HttpMethod,
    pub body: Option<Vec<u8>>,
    pub want: WantedBytes,
    pub mode: FetchMode,
}

impl HttpRequest {
    pub(crate) fn get(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            ..Self::default()
        }
    }

    pub(crate) fn post(url: &str, content_type: &str, body: String) -> Self {
        let request = Self {
            method: HttpMethod::Post,
            body: Some(body.into()),
            mode: FetchMode::Private,
            ..Self::get(url)
        };
        request.with("Content-Type", content_type)
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.headers
            .retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

/// Bytes that may lie outside WebAssembly's memory, on their way to a worker.
pub trait ResponseBody: Any {
    fn to_vec(&self) -> Vec<u8>;
}

impl ResponseBody for Vec<u8> {
    fn to_vec(&self) -> Vec<u8> {
        self.clone()
    }
}

pub struct HttpResponse {
    pub head: ResponseHead,
    pub body: Box<dyn ResponseBody>,
    pub file_size: Option<u64>,
}

impl HttpResponse {
    pub fn of(body: impl ResponseBody, file_size: u64) -> Self {
        Self {
            head: ResponseHead {
                status: 200,
                ..ResponseHead::default()
            },
            body: Box::new(body),
            file_size: Some(file_size),
        }
    }
}

pub enum FetchError {
    /// All that a browser says of CORS, DNS, TLS, mixed content and a closed port.
    NoAnswer,
    Known(Problem),
}

impl From<Problem> for FetchError {
    fn from(problem: Problem) -> Self {
        Self::Known(problem)
    }
}
