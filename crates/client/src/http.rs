//! The HTTP requests and responses that pass between this crate and the browser.

use std::any::Any;
use std::ops::Range;

use icesonde_core::{Cause, Problem};

use crate::response::ResponseHead;

/// The longest that a server may stay silent, besides the time that an upload takes.
pub const MAX_SILENCE_SECONDS: u32 = 30;

/// Which bytes of a file a request is for.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub enum WantedBytes {
    /// The whole file is wanted.
    #[default]
    Whole,
    /// The whole file is wanted, once no other request is waiting.
    Bulk,
    /// This range of the file's bytes is wanted.
    Range(Range<u64>),
    /// No bytes are wanted, but only the `Content-Length`.
    Length,
}

/// How the browser is to treat a request's redirects, cookies and CORS.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum FetchMode {
    /// The request uses CORS, sends no cookies, and follows redirects.
    #[default]
    Plain,
    /// The request carries a secret that a redirect would pass on, so none is followed.
    Private,
    /// The request is as `Private`, and carries the browser's cookies.
    WithCookies,
    /// The request is sent without CORS, so the reply shows only that there was one.
    Opaque,
}

/// The HTTP methods that this crate uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum HttpMethod {
    /// Reads an object, a listing or a catalog's resource.
    #[default]
    Get,
    /// Calls a catalog or a signer, or begins or completes a multipart upload.
    Post,
    /// Writes an object, or a part of one.
    Put,
    /// Deletes an object or a catalog's resource, or aborts a multipart upload.
    Delete,
}

impl HttpMethod {
    /// Gives the method's name as HTTP spells it, in upper case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Delete => "DELETE",
        }
    }
}

/// A request that is ready to send. It is not `Debug`, as any part may be a secret.
#[derive(Clone, Default)]
pub struct HttpRequest {
    /// The encoded URL, whose query may hold a signature.
    pub url: String,
    /// The name and the value of each header. The platform adds `Range` from `want`.
    pub headers: Vec<(String, String)>,
    /// The request's method, which is GET by default.
    pub method: HttpMethod,
    /// The bytes to send, or `None` for a request with no body.
    pub body: Option<Vec<u8>>,
    /// Which bytes of the file to ask for and keep.
    pub want: WantedBytes,
    /// How redirects, cookies and CORS are treated.
    pub mode: FetchMode,
    /// How long the server may stay silent before this try fails. `None` means the longest.
    pub silence_seconds: Option<u32>,
}

impl HttpRequest {
    /// Makes a plain GET of a whole file.
    pub(crate) fn get(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            ..Self::default()
        }
    }

    /// Makes a POST that follows no redirect.
    pub(crate) fn post(url: &str, content_type: &str, body: String) -> Self {
        let request = Self {
            method: HttpMethod::Post,
            body: Some(body.into()),
            mode: FetchMode::Private,
            ..Self::get(url)
        };
        request.with_header("Content-Type", content_type)
    }

    /// Sets a header, in place of any whose name is the same in any letter case.
    pub(crate) fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers
            .retain(|(existing, _)| !existing.eq_ignore_ascii_case(name));
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Adds a bearer token, and has no redirect followed. It refuses a token that no header can
    /// hold.
    pub(crate) fn with_bearer_token(self, token: &str) -> Result<Self, Problem> {
        if !is_valid_header("Authorization", token) {
            return Err(Problem::bad_input(
                "the token contains a character that HTTP does not allow",
            ));
        }
        let request = Self {
            mode: FetchMode::Private,
            ..self
        };
        Ok(request.with_header("Authorization", &format!("Bearer {token}")))
    }
}

/// Bytes that may lie outside WebAssembly's memory, on their way to a worker.
pub trait ResponseBody: Any {
    /// Copies the bytes into WebAssembly's memory.
    fn to_vec(&self) -> Vec<u8>;
}

impl ResponseBody for Vec<u8> {
    fn to_vec(&self) -> Vec<u8> {
        self.clone()
    }
}

/// A reply of any status.
pub struct HttpResponse {
    /// The status, and the headers that matter.
    pub head: ResponseHead,
    /// The bytes that were wanted, or the start of an error's text.
    pub body: Box<dyn ResponseBody>,
    /// The whole file's size in bytes, if the reply revealed it.
    pub file_size: Option<u64>,
}

impl HttpResponse {
    /// Makes a 200 response for bytes that came from no server, of a file that has `file_size`
    /// bytes in all.
    pub fn from_bytes(body: impl ResponseBody, file_size: u64) -> Self {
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

/// Why a request gave no response.
pub enum FetchError {
    /// No reply could be read. This is all that a browser says of CORS, DNS, TLS, mixed content and
    /// a closed port.
    NoAnswer,
    /// The server sent nothing for this many seconds.
    Stalled(u32),
    /// The platform knows what went wrong.
    Known(Problem),
}

impl From<Problem> for FetchError {
    fn from(problem: Problem) -> Self {
        Self::Known(problem)
    }
}

/// Words a request's failure after this many seconds of silence.
pub fn stall_problem(seconds: u32) -> Problem {
    let detail = format!("the server sent nothing for {seconds} seconds");
    Problem::new(Cause::Unreachable, detail)
        .with_remedy("Check the network and the endpoint, and try again.")
}

/// Whether a header can be sent: its name is letters, digits and `-_.`, and its value is printable
/// ASCII.
pub(crate) fn is_valid_header(name: &str, value: &str) -> bool {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let is_printable = |byte: u8| (b' '..=b'~').contains(&byte);
    !name.is_empty() && name.bytes().all(is_name_byte) && value.bytes().all(is_printable)
}
