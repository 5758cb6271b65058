//! Which failures are tried again, and how a request with no answer is diagnosed.

use std::cell::Cell;

use icesonde_client::platform::FetchMode;
use icesonde_client::settings::{ACCESS_KEY_ID, ENDPOINT, SECRET_ACCESS_KEY};
use icesonde_core::Cause;

use crate::fake_platform::{FakePlatform, settings};

fn endpoint_settings(endpoint: &str) -> icesonde_client::ConnectionSettings {
    settings(&[
        (ENDPOINT, endpoint),
        (ACCESS_KEY_ID, "id"),
        (SECRET_ACCESS_KEY, "secret"),
    ])
}

#[test]
fn only_what_may_pass_is_tried_again() {
    // A refused presigned URL is tried once more, with its signature in headers.
    for (status, tries, paused_ms) in [(503, 8, 6350), (429, 8, 6350), (403, 2, 0), (404, 1, 0)] {
        let platform = FakePlatform::new(move |_| Some((status, String::new())));
        assert!(
            platform
                .read("s3://b", &endpoint_settings("store.example"), "s3://b/k")
                .is_err()
        );
        assert_eq!(
            (platform.urls.borrow().len(), platform.paused_ms.get()),
            (tries, paused_ms),
            "{status}"
        );
    }
}

#[test]
fn silence_is_told_apart_by_unsigned_probes_of_the_same_host() {
    // Each endpoint, with the one URL that answers a request without CORS.
    let cases = [
        (
            "https://store.example",
            "https://store.example/",
            Cause::Cors,
        ),
        (
            "https://store.example",
            "http://store.example:443/_",
            Cause::Certificate,
        ),
        ("https://store.example", "", Cause::Unreachable),
        ("http://store.example", "", Cause::MixedContent),
        ("http://localhost:9000", "", Cause::Unreachable),
        ("https://store.corp", "", Cause::LocalNetwork),
    ];
    for (endpoint, answering, cause) in cases {
        let platform = FakePlatform::new(move |request| {
            let is_answered = request.mode == FetchMode::Opaque && request.url == answering;
            is_answered.then(Default::default)
        });
        assert_eq!(
            platform
                .read("s3://b", &endpoint_settings(endpoint), "s3://b/k")
                .unwrap_err()
                .cause,
            cause,
            "{endpoint}"
        );
        let urls = platform.urls.borrow();
        let (_, host) = endpoint.split_once("//").unwrap();
        assert!(
            urls[5..]
                .iter()
                .all(|url| url.contains(host) && !url.contains('?'))
                && urls.len() > 5,
            "{urls:?}"
        );
    }
}

#[test]
fn a_refused_time_is_signed_again_by_the_stores_clock() {
    let is_first = Cell::new(true);
    let skewed = "<Error><Code>RequestTimeTooSkewed</Code>\
                  <ServerTime>2026-03-01T15:00:00Z</ServerTime></Error>";
    let platform = FakePlatform::new(move |_| {
        Some(if is_first.take() {
            (403, skewed.into())
        } else {
            (200, String::new())
        })
    });
    platform
        .read("s3://b", &endpoint_settings("store.example"), "s3://b/k")
        .unwrap();
    assert!(platform.urls.borrow()[1].contains("X-Amz-Date=20260301T145930Z"));
}
