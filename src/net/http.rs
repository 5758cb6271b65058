//! Sends one request. The browser's own error text is never kept, as it may quote a signed URL.

use std::ops::Range;
use std::pin::pin;

use futures::future::{Either, select};
use gloo_timers::future::TimeoutFuture;
use icesonde_client::platform::{FetchError, FetchMode, HttpRequest, HttpResponse, WantedBytes};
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

use super::log::PendingLogEntry;
use super::queue::{Priority, acquire_connection};
use super::{JsBytes, site};

const SILENCE_SECONDS: u32 = 30;
const SLOWEST_UPLOAD_BYTES_PER_SECOND: u32 = 50_000;
const ERROR_BODY_BYTES: u64 = 8192;

/// Stops the download when its future is dropped, or has all that it wants.
struct AbortOnDrop(Option<AbortController>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        if let Some(controller) = &self.0 {
            controller.abort();
        }
    }
}

/// Waits for a free connection, sends the request, and logs how it ended.
pub async fn send(request: &HttpRequest) -> Result<HttpResponse, FetchError> {
    let priority = if request.want == WantedBytes::Bulk {
        Priority::Bulk
    } else {
        Priority::Foreground
    };
    let _permit = acquire_connection(priority).await;

    let method = if request.mode == FetchMode::Opaque {
        "probe"
    } else {
        request.method.name()
    };
    let mut log_entry =
        PendingLogEntry::begin(method, site::shown_url(&request.url), &request.want);
    let mut received = 0;
    let result = exchange(request, &mut received).await;

    let outcome = match &result {
        Ok(response) => RequestOutcome::Status(response.head.status),
        Err(FetchError::NoAnswer) => RequestOutcome::NoAnswer,
        Err(FetchError::Known(problem)) => RequestOutcome::Failed(problem.detail.clone()),
    };
    log_entry.end(outcome, received);
    result
}

/// Sends the request and reads its response. `received` counts the body's bytes, even on failure.
async fn exchange(request: &HttpRequest, received: &mut u64) -> Result<HttpResponse, FetchError> {
    let mut abort = AbortOnDrop(AbortController::new().ok());
    let range = match &request.want {
        WantedBytes::Range(range) => Some(range),
        _ => None,
    };
    let fetch = browser_request(request, range)
        .abort_signal(abort.0.as_ref().map(AbortController::signal).as_ref());
    let upload_seconds = request.body.as_ref().map_or(0, |body| {
        body.len() as u32 / SLOWEST_UPLOAD_BYTES_PER_SECOND
    });
    let response = with_timeout(fetch.send(), SILENCE_SECONDS + upload_seconds)
        .await?
        .map_err(|_| FetchError::NoAnswer)?;

    let head = ResponseHead::new(response.status(), |name| {
        response.as_raw().headers().get(name).ok().flatten()
    });
    let (bytes, file_size) = if head.is_failure() {
        let bytes = read_body(&response, 0..ERROR_BODY_BYTES, received).await?;
        (bytes, None)
    } else if request.want == WantedBytes::Length {
        (JsBytes::default(), head.content_length)
    } else {
        let window = head.window(range)?;
        let bytes = read_body(&response, window.keep.clone(), received).await?;
        if bytes.size() > MAX_READ_BYTES {
            return Err(Problem::past_read_limit().into());
        }
        if *received < window.keep.end && head.is_truncated_at(*received) {
            return Err(broken_connection().into());
        }
        // Aborting costs time even when the download has ended.
        if *received <= window.keep.end {
            abort.0 = None;
        }
        (bytes, window.file_size)
    };
    Ok(HttpResponse {
        head,
        body: Box::new(bytes),
        file_size,
    })
}

fn browser_request(request: &HttpRequest, range: Option<&Range<u64>>) -> http::Request {
    let method = [
        http::Method::GET,
        http::Method::POST,
        http::Method::PUT,
        http::Method::DELETE,
    ][request.method as usize];
    let mut fetch = http::Request::new(&request.url).method(method);
    if let Some(body) = &request.body {
        fetch = fetch.body(Uint8Array::from(&body[..]));
    }

    // With any other cache mode, Chrome runs the ranges of one URL one at a time.
    fetch = fetch
        .cache(RequestCache::NoStore)
        .credentials(RequestCredentials::Omit)
        .referrer_policy(ReferrerPolicy::NoReferrer);
    fetch = match request.mode {
        FetchMode::Plain => fetch,
        FetchMode::Private => fetch.redirect(RequestRedirect::Manual),
        FetchMode::WithCookies => fetch
            .redirect(RequestRedirect::Manual)
            .credentials(RequestCredentials::Include),
        FetchMode::Opaque => fetch.mode(RequestMode::NoCors),
    };

    for (name, value) in &request.headers {
        fetch = fetch.header(name, value);
    }
    if let Some(range) = range {
        fetch = fetch.header("Range", &format!("bytes={}-{}", range.start, range.end - 1));
    }
    fetch
}

fn broken_connection() -> Problem {
    Problem::new(
        Cause::Unavailable,
        "the connection broke during the download",
    )
}

/// Returns the body's bytes at the positions `keep`. `position` counts all the bytes that came.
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
    // Reading a wanted body to its end, one read past its last byte, keeps the connection for
    // reuse.
    while *position <= keep.end {
        let read: ReadableStreamReadResult =
            with_timeout(JsFuture::from(reader.read()), SILENCE_SECONDS)
                .await?
                .map_err(|_| broken_connection())?
                .unchecked_into();
        let Ok(chunk) = read.get_value().dyn_into::<Uint8Array>() else {
            break;
        };

        let length = u64::from(chunk.length());
        let start = keep.start.saturating_sub(*position).min(length) as u32;
        let end = keep.end.saturating_sub(*position).min(length) as u32;
        if start < end {
            pieces.push(chunk.subarray(start, end));
        }
        *position += length;
    }
    Ok(JsBytes(pieces))
}

async fn with_timeout<T>(work: impl Future<Output = T>, seconds: u32) -> Result<T, Problem> {
    match select(pin!(work), TimeoutFuture::new(seconds * 1000)).await {
        Either::Left((output, _)) => Ok(output),
        Either::Right(_) => {
            let detail = format!("the server was silent for {seconds} seconds");
            Err(Problem::new(Cause::Unreachable, detail)
                .with_remedy("Check the network and the endpoint, and try again."))
        }
    }
}
