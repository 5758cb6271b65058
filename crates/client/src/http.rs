//! The HTTP requests and responses that pass between this crate and the browser.

use std::any::Any;
use std::ops::Range;

use icesonde_core::Problem;

use crate::response::ResponseHead;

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

pub(crate) fn is_valid_header(name: &str, value: &str) -> bool {
    let is_name = !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    is_name && value.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}
