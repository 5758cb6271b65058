//! One GET. The browser's own error text is never kept, as it may quote a signed URL.

use std::ops::Range;
use std::pin::pin;

use futures::future::{Either, select};
use gloo_timers::future::TimeoutFuture;
use icesonde_access::reply::{Head, failure};
use icesonde_storage::{Cause, MAX_READ_BYTES, Problem};
use js_sys::Uint8Array;
use reqwasm::http::{Request, Response};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    AbortController, ReadableStreamDefaultReader, ReadableStreamReadResult, ReferrerPolicy, RequestCache,
    RequestCredentials,
};

use crate::net::queue;

const SILENCE_SECONDS: u32 = 30;
const ERROR_BODY_BYTES: u64 = 8192;

pub enum Want {
    Whole,
    Range(Range<u64>),
    /// Only the `Content-Length`.
    Length,
}

pub struct Reply {
    pub bytes: Uint8Array,
    pub file_size: Option<u64>,
}

pub struct Failure {
    pub problem: Problem,
    /// Whether another try is worth its wait.
    pub may_pass: bool,
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self { may_pass: problem.cause == Cause::Unavailable, problem }
    }
}

/// Stops the download when its future is dropped, or has all that it wants.
struct AbortOnDrop(Option<AbortController>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(AbortController::abort);
    }
}

pub async fn get(url: &str, want: &Want) -> Result<Reply, Failure> {
    let abort = AbortOnDrop(AbortController::new().ok());
    let range = if let Want::Range(range) = want { Some(range) } else { None };
    // With any other cache mode, Chrome runs the ranges of one URL one at a time.
    let mut request = Request::get(url)
        .cache(RequestCache::NoStore)
        .credentials(RequestCredentials::Omit)
        .referrer_policy(ReferrerPolicy::NoReferrer)
        .abort_signal(abort.0.as_ref().map(AbortController::signal).as_ref());
    if let Some(range) = range {
        request = request.header("Range", &format!("bytes={}-{}", range.start, range.end - 1));
    }
    queue::count(1, 0);
    let response = patiently(request.send()).await?.map_err(|_| Failure {
        problem: Problem::new(Cause::Unreachable, "the store did not answer, or the browser blocked its answer"),
        may_pass: true,
    })?;

    let header = |name| response.as_raw().headers().get(name).ok().flatten();
    let head = Head {
        status: response.status(),
        content_length: header("content-length").and_then(|length| length.parse().ok()),
        content_range: header("content-range"),
    };
    if head.is_failure() {
        return Err(failure(head.status, &read_body(&response, 0..ERROR_BODY_BYTES).await?.to_vec()).into());
    }
    if let Want::Length = want {
        return Ok(Reply { bytes: Uint8Array::new_with_length(0), file_size: head.content_length });
    }
    let window = head.window(range)?;
    let bytes = read_body(&response, window.keep).await?;
    if u64::from(bytes.length()) > MAX_READ_BYTES {
        return Err(Problem::past_read_limit().into());
    }
    Ok(Reply { bytes, file_size: window.file_size })
}

/// The bytes at the positions `keep`, outside WebAssembly's memory and ready to transfer.
async fn read_body(response: &Response, keep: Range<u64>) -> Result<Uint8Array, Failure> {
    let Some(body) = response.as_raw().body() else { return Ok(Uint8Array::new_with_length(0)) };
    let reader: ReadableStreamDefaultReader = body.get_reader().unchecked_into();
    let (mut pieces, mut position) = (Vec::new(), 0);
    // Reading a wanted body to its end, one read past its last byte, keeps the connection for reuse.
    while position <= keep.end {
        let read = patiently(JsFuture::from(reader.read())).await?;
        let read = read.map_err(|_| Problem::new(Cause::Unavailable, "the connection broke during the download"))?;
        let Ok(chunk) = read.unchecked_into::<ReadableStreamReadResult>().get_value().dyn_into::<Uint8Array>() else {
            break;
        };
        let length = u64::from(chunk.length());
        let inside = |at: u64| at.saturating_sub(position).min(length) as u32;
        if inside(keep.start) < inside(keep.end) {
            pieces.push(chunk.subarray(inside(keep.start), inside(keep.end)));
        }
        position += length;
    }
    queue::count(0, position);

    let whole = Uint8Array::new_with_length(pieces.iter().map(Uint8Array::length).sum());
    pieces.iter().fold(0, |offset, piece| {
        whole.set(piece, offset);
        offset + piece.length()
    });
    Ok(whole)
}

async fn patiently<T>(work: impl Future<Output = T>) -> Result<T, Problem> {
    match select(pin!(work), TimeoutFuture::new(SILENCE_SECONDS * 1000)).await {
        Either::Left((done, _)) => Ok(done),
        Either::Right(_) => {
            Err(Problem::new(Cause::Unreachable, format!("the store was silent for {SILENCE_SECONDS} seconds"))
                .remedy("Check the network and the endpoint, and try again."))
        }
    }
}
