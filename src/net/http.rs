//! One request. The browser's own error text is never kept, as it may quote a signed URL.

use std::ops::Range;
use std::pin::pin;

use futures::future::{Either, select};
use gloo_timers::future::TimeoutFuture;
use icesonde_client::platform::{FetchError, FetchMode, HttpRequest, HttpResponse, WantedBytes};
use icesonde_client::redacted;
use icesonde_client::response::ResponseHead;
use icesonde_core::{Cause, MAX_READ_BYTES, Problem};
use icesonde_ui_model::network::RequestOutcome;
use js_sys::Uint8Array;
use reqwasm::http;
use reqwasm::http::Response;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    AbortController, ReadableStreamDefaultReader, ReadableStreamReadResult, ReferrerPolicy,
    RequestCache, RequestCredentials, RequestMode, RequestRedirect,
};

use super::queue::Priority;
use super::{JsBytes, log, queue};

const SILENCE_SECONDS: u32 = 30;
const SLOWEST_UPLOAD_BYTES_A_SECOND: u32 = 50_000;
const ERROR_BODY_BYTES: u64 = 8192;

/// Stops the download when its future is dropped, or has all that it wants.
struct AbortOnDrop(Option<AbortController>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(AbortController::abort);
    }
}

pub async fn send(request: &HttpRequest) -> Result<HttpResponse, FetchError> {
    let _turn = queue::turn(if request.want == WantedBytes::Bulk {
        Priority::Bulk
    } else {
        Priority::Foreground
    })
    .await;
    let method = if request.mode == FetchMode::Opaque {
        "probe"
    } else {
        request.method.name()
    };
    let (mut line, mut received) = (
        log::PendingLogEntry::begin(method, redacted(&request.url), &request.want),
        0,
    );
    let result = exchange(request, &mut received).await;
    let outcome = match &result {
        Ok(reply) => RequestOutcome::Status(reply.head.status),
        Err(FetchError::NoAnswer) => RequestOutcome::NoAnswer,
        Err(FetchError::Known(problem)) => RequestOutcome::Failed(problem.detail.clone()),
    };
    line.end(outcome, received);
    result
}

async fn exchange(request: &HttpRequest, received: &mut u64) -> Result<HttpResponse, FetchError> {
    let mut abort = AbortOnDrop(AbortController::new().ok());
    let range = if let WantedBytes::Range(range) = &request.want {
        Some(range)
    } else {
        None
    };
    let sending = prepared(request, range)
        .abort_signal(abort.0.as_ref().map(AbortController::signal).as_ref());
    let upload_seconds = request
        .body
        .as_ref()
        .map_or(0, |body| body.len() as u32 / SLOWEST_UPLOAD_BYTES_A_SECOND);
    let response = with_timeout(sending.send(), SILENCE_SECONDS + upload_seconds)
        .await?
        .map_err(|_| FetchError::NoAnswer)?;
    let head = ResponseHead::new(response.status(), |name| {
        response.as_raw().headers().get(name).ok().flatten()
    });
    let (bytes, file_size) = if head.is_failure() {
        (
            read_body(&response, 0..ERROR_BODY_BYTES, received).await?,
            None,
        )
    } else if request.want == WantedBytes::Length {
        (JsBytes::default(), head.content_length)
    } else {
        let window = head.window(range)?;
        let bytes = read_body(&response, window.keep.clone(), received).await?;
        if bytes.size() > MAX_READ_BYTES {
            return Err(Problem::past_read_limit().into());
        } else if *received < window.keep.end && head.is_cut_at(*received) {
            return Err(broken().into());
        }
        // Aborting costs time even when the download has ended.
        abort.0.take_if(|_| *received <= window.keep.end);
        (bytes, window.file_size)
    };
    Ok(HttpResponse {
        head,
        body: Box::new(bytes),
        file_size,
    })
}

fn prepared(request: &HttpRequest, range: Option<&Range<u64>>) -> http::Request {
    let method = [
        http::Method::GET,
        http::Method::POST,
        http::Method::PUT,
        http::Method::DELETE,
    ][request.method as usize];
    let plain = http::Request::new(&request.url).method(method);
    let plain = request
        .body
        .iter()
        .fold(plain, |plain, body| plain.body(Uint8Array::from(&body[..])));
    // With any other cache mode, Chrome runs the ranges of one URL one at a time.
    let plain = plain
        .cache(RequestCache::NoStore)
        .credentials(RequestCredentials::Omit)
        .referrer_policy(ReferrerPolicy::NoReferrer);
    let prepared = match request.mode {
        FetchMode::Plain => plain,
        FetchMode::Private => plain.redirect(RequestRedirect::Manual),
        FetchMode::WithCookies => plain
            .redirect(RequestRedirect::Manual)
            .credentials(RequestCredentials::Include),
        FetchMode::Opaque => plain.mode(RequestMode::NoCors),
    };
    let range = range.map(|range| {
        (
            "Range".to_owned(),
            format!("bytes={}-{}", range.start, range.end - 1),
        )
    });
    request
        .headers
        .iter()
        .chain(&range)
        .fold(prepared, |prepared, (name, value)| {
            prepared.header(name, value)
        })
}

fn broken() -> Problem {
    Problem::new(
        Cause::Unavailable,
        "the connection broke during the download",
    )
}

/// The bytes at the positions `keep`. `position` counts all that came.
async fn read_body(
    response: &Response,
    keep: Range<u64>,
    position: &mut u64,
) -> Result<JsBytes, Problem> {
    let Some(body) = response.as_raw().body() else {
        return Ok(JsBytes::default());
    };
    let reader: ReadableStreamDefaultReader = body.get_reader().unchecked_into();
    let mut pieces = Vec::new();
    // Reading a wanted body to its end, one read past its last byte, keeps the connection for reuse.
    while *position <= keep.end {
        let read = with_timeout(JsFuture::from(reader.read()), SILENCE_SECONDS)
            .await?
            .map_err(|_| broken())?;
        let Ok(chunk) = read
            .unchecked_into::<ReadableStreamReadResult>()
            .get_value()
            .dyn_into::<Uint8Array>()
        else {
            break;
        };
        let length = u64::from(chunk.length());
        let inside = |at: u64| at.saturating_sub(*position).min(length) as u32;
        if inside(keep.start) < inside(keep.end) {
            pieces.push(chunk.subarray(inside(keep.start), inside(keep.end)));
        }
        *position += length;
    }
    Ok(JsBytes(pieces))
}

async fn with_timeout<T>(work: impl Future<Output = T>, seconds: u32) -> Result<T, Problem> {
    match select(pin!(work), TimeoutFuture::new(seconds * 1000)).await {
        Either::Left((done, _)) => Ok(done),
        Either::Right(_) => Err(Problem::new(
            Cause::Unreachable,
            format!("the server was silent for {seconds} seconds"),
        )
        .remedy("Check the network and the endpoint, and try again.")),
    }
}
