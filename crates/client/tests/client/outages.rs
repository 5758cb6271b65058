//! A request that stalls, and a store that keeps failing.

use std::cell::Cell;
use std::rc::Rc;

use futures::executor::block_on;
use icesonde_client::Connection;
use icesonde_client::platform::WantedBytes;
use icesonde_client::settings::{ACCESS_KEY_ID, ENDPOINT, SECRET_ACCESS_KEY};
use icesonde_core::{Cause, Result};

use crate::fake_platform::{FakePlatform, STALL, read, settings};

/// The status by which a server has a request get no answer.
const CLOSED: u16 = 0;

/// Connects, and reads one file. After that, `status` answers each request by its number and URL.
fn connect(status: impl Fn(usize, &str) -> u16 + 'static) -> (Rc<FakePlatform>, Rc<Connection>) {
    let count = Cell::new(0_usize);
    let platform = FakePlatform::new(move |request| {
        let number = count.replace(count.get() + 1).checked_sub(1);
        let status = number.map_or(200, |number| status(number, &request.url));
        (status != CLOSED).then_some((status, String::new()))
    });
    platform.has_user.set(true);
    let keys = settings(&[
        (ENDPOINT, "store.example"),
        (ACCESS_KEY_ID, "id"),
        (SECRET_ACCESS_KEY, "secret"),
    ]);
    let connection = platform.connect("s3://b", &keys).unwrap();
    read(&connection, "s3://b/first").unwrap();
    platform.requests.take();
    (platform, connection)
}

fn read_patiently(connection: &Connection) -> Result<()> {
    let read = async || connection.read("s3://b/second", WantedBytes::Whole).await;
    block_on(connection.outlasting_outages(read)).map(drop)
}

#[test]
fn a_stalled_read_is_tried_again_with_more_patience() {
    let silences = |platform: &FakePlatform| {
        Vec::from_iter(
            platform
                .requests
                .take()
                .iter()
                .flat_map(|request| request.silence_seconds),
        )
    };
    let (platform, connection) = connect(|number, _| if number == 0 { STALL } else { 200 });
    read(&connection, "s3://b/second").unwrap();
    assert_eq!(silences(&platform), [7, 15]);

    let (platform, connection) = connect(|_, _| STALL);
    let problem = read(&connection, "s3://b/second").unwrap_err();
    assert_eq!(problem.detail, "the server sent nothing for 30 seconds");
    assert_eq!(silences(&platform), [7, 15, 30]);
    assert_eq!(
        platform.outages.take(),
        [(0, "https://store.example does not answer".to_owned())]
    );
}

#[test]
fn an_outage_is_reported_within_seconds_and_outlasted() {
    // However long it lasts, and whichever request is the first to succeed.
    for failures in 7..60 {
        let (platform, connection) =
            connect(move |number, _| if number < failures { 503 } else { 200 });
        read_patiently(&connection).unwrap();
        let reported = platform.outages.take().remove(0);
        assert_eq!(
            reported,
            (
                1550,
                "https://store.example answers with HTTP 503".to_owned()
            )
        );
    }
}

#[test]
fn a_port_that_reopens_is_not_taken_for_cors_or_a_certificate() {
    for failures in 1..60 {
        let (_, connection) =
            connect(move |number, _| if number < failures { CLOSED } else { 200 });
        assert_eq!(
            read_patiently(&connection),
            Ok(()),
            "after {failures} failures"
        );
    }
}

#[test]
fn a_file_that_alone_keeps_failing_is_given_up() {
    let (platform, connection) = connect(|_, url| if url.contains("/second") { 503 } else { 200 });
    assert_eq!(
        read_patiently(&connection).unwrap_err().cause,
        Cause::Unavailable
    );
    assert_eq!(platform.requests.take().len(), 2 * (8 + 1));
}

#[test]
fn nothing_waits_for_a_refusal_or_without_a_user() {
    let (_, connection) = connect(|_, _| 404);
    assert_eq!(
        read_patiently(&connection).unwrap_err().cause,
        Cause::NotFound
    );

    let (platform, connection) = connect(|_, _| 503);
    platform.has_user.set(false);
    assert_eq!(
        read_patiently(&connection).unwrap_err().cause,
        Cause::Unavailable
    );
    assert_eq!(platform.requests.take().len(), 8);
}
