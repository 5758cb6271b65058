//! Sends one request. The browser's own error text is never kept, as it may quote a signed URL.

use std::ops::Range;
use std::pin::pin;

use futures::future::{Either, select};
use icesonde_client::platform::{
    FetchError, FetchMode, HttpRequest, HttpResponse, MAX_SILENCE_SECONDS, WantedBytes,
    stall_problem,
};
use icesonde_client::response::ResponseHead;
use icesonde_core::{Cause, MAX_READ_BYTES, Problem};
use icesonde_ui_model::network::RequestOutcome;
use js_sys::{Reflect, Uint8Array};
use leptos::prelude::window;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    AbortController, Headers, ReadableStreamDefaultReader, ReadableStreamReadResult,
    ReferrerPolicy, RequestCache, RequestCredentials, RequestInit, RequestMode, RequestRedirect,
    Response,
};

use super::log::PendingLogEntry;
use super::queue::{Priority, wait_for_turn};
use super::silence::SilenceWatch;
use super::{JsBytes, site};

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

/// Waits for its turn, sends the request, and logs how it ended.
pub async fn send(request: &HttpRequest) -> Result<HttpResponse, FetchError> {
    let priority = if request.want == WantedBytes::Bulk {
        Priority::Bulk
    } else {
        Priority::Foreground
    };
    let _permit = wait_for_turn(priority).await;

    let method = if request.mode == FetchMode::Opaque {
        "probe"
    } else {
        request.method.name()
    };
    let mut log_entry =
        PendingLogEntry::begin(method, site::shown_url(&request.url), &request.want);
    let mut received = 0;
    let watch = SilenceWatch::default();
    let seconds = silence_seconds(request);
    let result = {
        let response = pin!(exchange(request, &watch, &mut received));
        match select(response, pin!(watch.stalled(seconds))).await {
            Either::Left((result, _)) => result,
            Either::Right(_) => Err(FetchError::Stalled(seconds)),
        }
    };

    let outcome = match &result {
        Ok(response) => RequestOutcome::Status(response.head.status),
        Err(FetchError::NoAnswer) => RequestOutcome::NoAnswer,
        Err(FetchError::Stalled(seconds)) => RequestOutcome::Failed(stall_problem(*seconds).detail),
        Err(FetchError::Known(problem)) => RequestOutcome::Failed(problem.detail.clone()),
    };
    log_entry.end(outcome, received);
    result
}

fn silence_seconds(request: &HttpRequest) -> u32 {
    let upload_seconds = request.body.as_ref().map_or(0, |body| {
        body.len() as u32 / SLOWEST_UPLOAD_BYTES_PER_SECOND
    });
    request.silence_seconds.unwrap_or(MAX_SILENCE_SECONDS) + upload_seconds
}

/// Sends the request and reads its response. `received` counts the body's bytes, even on failure.
async fn exchange(
    request: &HttpRequest,
    watch: &SilenceWatch,
    received: &mut u64,
) -> Result<HttpResponse, FetchError> {
    let mut abort = AbortOnDrop(AbortController::new().ok());
    let range = match &request.want {
        WantedBytes::Range(range) => Some(range),
        _ => None,
    };
    let options = fetch_options(request, range).map_err(|_| FetchError::NoAnswer)?;
    options.set_signal(abort.0.as_ref().map(AbortController::signal).as_ref());
    let response: Response =
        JsFuture::from(window().fetch_with_str_and_init(&request.url, &options))
            .await
            .map_err(|_| FetchError::NoAnswer)?
            .unchecked_into();
    watch.note_arrival();

    let head = ResponseHead::new(response.status(), |name| {
        response.headers().get(name).ok().flatten()
    });
    let (bytes, file_size) = if head.is_failure() {
        let bytes = read_body(&response, 0..ERROR_BODY_BYTES, watch, received).await?;
        (bytes, None)
    } else if request.want == WantedBytes::Length {
        (JsBytes::default(), head.content_length)
    } else {
        let window = head.window(range)?;
        let bytes = read_body(&response, window.keep.clone(), watch, received).await?;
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

fn fetch_options(
    request: &HttpRequest,
    range: Option<&Range<u64>>,
) -> Result<RequestInit, JsValue> {
    let options = RequestInit::new();
    options.set_method(request.method.name());
    if let Some(body) = &request.body {
        options.set_body(&Uint8Array::from(&body[..]));
    }
    if request.want == WantedBytes::Bulk {
        // Of the requests that the browser holds back, the others then go first.
        Reflect::set(&options, &"priority".into(), &"low".into())?;
    }

    // With any other cache mode, Chrome runs the ranges of one URL one at a time.
    options.set_cache(RequestCache::NoStore);
    options.set_credentials(RequestCredentials::Omit);
    options.set_referrer_policy(ReferrerPolicy::NoReferrer);
    match request.mode {
        FetchMode::Plain => {}
        FetchMode::Private => options.set_redirect(RequestRedirect::Manual),
        FetchMode::WithCookies => {
            options.set_redirect(RequestRedirect::Manual);
            options.set_credentials(RequestCredentials::Include);
        }
        FetchMode::Opaque => options.set_mode(RequestMode::NoCors),
    }

    let headers = Headers::new()?;
    for (name, value) in &request.headers {
        headers.set(name, value)?;
    }
    if let Some(range) = range {
        headers.set("Range", &format!("bytes={}-{}", range.start, range.end - 1))?;
    }
    options.set_headers(&headers);
    Ok(options)
}

fn broken_connection() -> Problem {
    Problem::new(
        Cause::Unavailable,
        "the connection was lost during the download",
    )
}

/// Returns the body's bytes at the positions `keep`. `position` counts all the bytes that came.
async fn read_body(
    response: &Response,
    keep: Range<u64>,
    watch: &SilenceWatch,
    position: &mut u64,
) -> Result<JsBytes, Problem> {
    let Some(body) = response.body() else {
        return Ok(JsBytes::default());
    };
    let reader: ReadableStreamDefaultReader = body.get_reader().unchecked_into();

    let mut pieces = Vec::new();
    // Reading a wanted body to its end, one read past its last byte, keeps the connection for
    // reuse.
    while *position <= keep.end {
        let read: ReadableStreamReadResult = JsFuture::from(reader.read())
            .await
            .map_err(|_| broken_connection())?
            .unchecked_into();
        watch.note_arrival();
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
