//! What the library needs of the browser.

use std::any::Any;
use std::ops::Range;
use std::rc::Rc;

use async_trait::async_trait;
use icesonde_core::{Listed, Problem, Result};

use crate::reply::Head;
use crate::{Depth, Settings};

#[async_trait(?Send)]
pub trait Tab {
    /// The URL of the page's own folder, ending in `/`.
    fn site(&self) -> String;

    fn now_ms(&self) -> i64;

    /// For at least this long, and up to half as long again, so that retries spread out.
    async fn pause(&self, ms: u32);

    /// One try. A failure's body is cut to a few kilobytes, and any other to its [`Head::window`].
    async fn send(&self, request: &Request) -> std::result::Result<Reply, Fault>;

    async fn is_image(&self, url: &str) -> bool;

    /// Whether the browser has a permission for this, and has not granted it.
    async fn lacks_permission(&self, space: AddressSpace) -> bool;

    /// Secrets to replace those of `stale`, which may take a while if the user must type them.
    async fn new_secrets(&self, stale: &Settings, why: &Problem) -> Option<Settings>;

    /// Whether the user agrees to unsigned requests to this origin.
    async fn may_fetch_from(&self, origin: &str) -> bool;

    /// Whether the site's settings name this signer.
    async fn is_site_signer(&self, url: &str) -> bool;

    /// The dropped or picked files among which `location` lies.
    fn folder(&self, location: &str) -> Result<Rc<dyn Folder>>;
}

#[async_trait(?Send)]
pub trait Folder {
    async fn read(&self, location: &str, want: &Want) -> Result<Reply>;
    fn list(&self, folder: &str, depth: Depth) -> Vec<Listed>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddressSpace {
    Loopback,
    Local,
    Public,
}

#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub enum Want {
    #[default]
    Whole,
    /// The whole file, once nothing else is waiting.
    Bulk,
    Range(Range<u64>),
    /// Only the `Content-Length`.
    Length,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Mode {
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
pub enum Method {
    #[default]
    Get,
    Post,
    Put,
    Delete,
}

impl Method {
    pub fn name(self) -> &'static str {
        ["GET", "POST", "PUT", "DELETE"][self as usize]
    }
}

/// Not `Debug`, as any part may be a secret.
#[derive(Clone, Default)]
pub struct Request {
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub method: Method,
    pub body: Option<Vec<u8>>,
    pub want: Want,
    pub mode: Mode,
}

impl Request {
    pub fn get(url: impl Into<String>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }

    pub(crate) fn post(url: &str, content_type: &str, body: String) -> Self {
        let request = Self { method: Method::Post, body: Some(body.into()), mode: Mode::Private, ..Self::get(url) };
        request.with("Content-Type", content_type)
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

/// Bytes that may lie outside WebAssembly's memory, on their way to a worker.
pub trait Body: Any {
    fn to_vec(&self) -> Vec<u8>;
}

impl Body for Vec<u8> {
    fn to_vec(&self) -> Vec<u8> {
        self.clone()
    }
}

pub struct Reply {
    pub head: Head,
    pub body: Box<dyn Body>,
    pub file_size: Option<u64>,
}

impl Reply {
    pub fn of(body: impl Body, file_size: u64) -> Self {
        Self { head: Head { status: 200, ..Head::default() }, body: Box::new(body), file_size: Some(file_size) }
    }
}

pub enum Fault {
    /// All that a browser says of CORS, DNS, TLS, mixed content and a closed port.
    NoAnswer,
    Known(Problem),
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self::Known(problem)
    }
}
