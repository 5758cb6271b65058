//! Trino's client protocol, under faults that the real one in tests/engines does not have.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::executor::block_on;
use icesonde_client::platform::{FetchMode, HttpMethod};
use icesonde_client::trino::{TrinoAuth, TrinoClient, TrinoConnection, TrinoSession};
use icesonde_core::{Cause, Problem, Result};
use serde_json::json;

use crate::fake_platform::{FakePlatform, header};

const NEXT: &str = "http://coordinator.internal:8080/v1/statement/executing/q_1/y0f/2";

fn connection(address: &str, auth: TrinoAuth) -> TrinoConnection {
    TrinoConnection {
        address: address.into(),
        user: "ana".into(),
        auth,
    }
}

fn going_on() -> (u16, String) {
    (
        200,
        json!({"id": "q_1", "nextUri": NEXT, "stats": {"state": "RUNNING"}}).to_string(),
    )
}

fn ended(members: &str) -> (u16, String) {
    (
        200,
        format!(r#"{{"id": "q_1", {members} "stats": {{"state": "FINISHED"}}}}"#),
    )
}

/// Gives these replies in turn, and no answer after the last.
fn serving(replies: Vec<(u16, String)>) -> Rc<FakePlatform> {
    let replies = RefCell::new(replies.into_iter());
    FakePlatform::new(move |_| replies.borrow_mut().next())
}

fn session(platform: &Rc<FakePlatform>) -> TrinoSession {
    let connection = connection("https://trino.example/gateway", TrinoAuth::Password);
    TrinoSession::new(TrinoClient::new(platform.clone(), &connection, "pä:ss").unwrap())
}

fn rows(platform: &Rc<FakePlatform>) -> Result<Vec<Vec<Option<String>>>> {
    block_on(session(platform).rows("SELECT 1", &|| false))
}

fn methods(platform: &FakePlatform) -> Vec<HttpMethod> {
    Vec::from_iter(
        platform
            .requests
            .borrow()
            .iter()
            .map(|request| request.method),
    )
}

#[test]
fn a_version_1_connection_is_read_and_a_later_one_is_not() {
    let frozen = include_str!("../frozen/trino-connection-1.json");
    let expected = connection("https://trino.example.com:8443", TrinoAuth::Password);
    assert_eq!(
        TrinoConnection::parse_stored(frozen),
        Some(expected.clone())
    );
    assert_eq!(
        TrinoConnection::parse_stored(&expected.stored_text()),
        Some(expected)
    );
    assert_eq!(
        TrinoConnection::parse_stored(&frozen.replace(":1,", ":2,")),
        None
    );
}

#[test]
fn an_address_is_taken_as_users_paste_it() {
    let label = |typed| {
        TrinoClient::new(serving(vec![]), &connection(typed, TrinoAuth::None), "")
            .map(|client| client.label().trim_end_matches(", as ana").to_owned())
    };
    for (typed, expected) in [
        (" \"trino.example:8443\"\n", "https://trino.example:8443"),
        ("localhost:8080/", "http://localhost:8080"),
        (
            "https://trino.example/ui/query.html?2026",
            "https://trino.example",
        ),
        (
            "https://trino.example/a/v1/statement",
            "https://trino.example/a",
        ),
        ("/trino", "https://site.example/trino"),
        ("./trino/", "https://site.example/app/trino"),
    ] {
        assert_eq!(label(typed).unwrap(), expected);
    }
    for typed in [
        "",
        "jdbc:trino://trino.example:443",
        "https://ana:secret@trino.example",
    ] {
        let problem = label(typed).unwrap_err();
        assert!(problem.cause == Cause::BadInput && !problem.to_string().contains("secret"));
    }
}

#[test]
fn a_secret_goes_only_over_https_or_to_this_computer() {
    for auth in [TrinoAuth::Password, TrinoAuth::Token] {
        let made = |address| TrinoClient::new(serving(vec![]), &connection(address, auth), "s");
        assert_eq!(
            made("http://trino.example").err().unwrap().cause,
            Cause::Refused
        );
        assert!(made("http://127.0.0.1:8080").is_ok());
    }
}

#[test]
fn the_login_goes_to_the_typed_address_whichever_host_a_reply_names() {
    let platform = serving(vec![going_on(), (503, String::new()), ended("")]);
    rows(&platform).unwrap();

    let next = "https://trino.example/gateway/v1/statement/executing/q_1/y0f/2";
    assert_eq!(
        *platform.urls.borrow(),
        ["https://trino.example/gateway/v1/statement", next, next]
    );
    for request in platform.requests.borrow().iter() {
        assert_eq!(header(request, "Authorization"), "Basic YW5hOnDkOnNz");
        assert!(request.mode == FetchMode::Private);
    }

    let (status, leaving) = going_on();
    let platform = serving(vec![(status, leaving.replace("executing", "../../other"))]);
    assert_eq!(rows(&platform).unwrap_err().cause, Cause::WrongService);
    assert_eq!(methods(&platform), [HttpMethod::Post]);
}

#[test]
fn values_keep_every_digit() {
    let platform = serving(vec![ended(
        r#""columns": [{"name": "a", "type": "bigint"}, {"name": "b", "type": "double"},
            {"name": "c", "type": "varbinary"}, {"name": "d", "type": "array(bigint)"},
            {"name": "e", "type": "varchar"}, {"name": "f", "type": "varchar"}],
        "data": [[9007199254740993, 2.2250738585072011E-308, "AP8=", [1,null], "null", null]],"#,
    )]);
    let texts = [
        "9007199254740993",
        "2.2250738585072011E-308",
        "0x00ff",
        "[1,null]",
        "null",
    ];
    let expected = Vec::from_iter(
        texts
            .map(|text| Some(text.to_owned()))
            .into_iter()
            .chain([None]),
    );
    assert_eq!(rows(&platform).unwrap(), [expected]);
}

#[test]
fn a_setting_reaches_the_next_statement_or_is_an_error() {
    let setting = || ended(r#""updateType": "SET SESSION","#);
    let platform = serving(vec![setting(), ended("")]);
    platform.head.borrow_mut().trino_set_session = Some("c.size=1%2C5, other=a+b".into());
    let mut trino = session(&platform);
    block_on(trino.rows("SET SESSION …", &|| false)).unwrap();
    block_on(trino.rows("SELECT 1", &|| false)).unwrap();
    assert_eq!(
        header(&platform.last_request(), "X-Trino-Session"),
        "c.size=1%2C5,other=a+b"
    );

    assert_eq!(
        rows(&serving(vec![setting()])).unwrap_err().cause,
        Cause::HiddenHeader
    );
}

#[test]
fn cancelling_tells_trino_once_and_reports_how_the_statement_really_ended() {
    let cancelled = ended(r#""error": {"errorName": "USER_CANCELED", "errorType": "USER_ERROR"},"#);
    for (last, expected) in [(cancelled, Err(Cause::Cancelled)), (ended(""), Ok(()))] {
        let platform = serving(vec![going_on(), (204, String::new()), going_on(), last]);
        let is_cancelled = Cell::new(false);
        let outcome = block_on(
            session(&platform).run("…", &|| is_cancelled.get(), async |_| {
                is_cancelled.set(true);
                Ok(())
            }),
        );
        assert_eq!(outcome.map_err(|problem| problem.cause), expected);
        use HttpMethod::{Delete, Get, Post};
        assert_eq!(methods(&platform), [Post, Delete, Get, Get]);
    }
}

#[test]
fn a_query_whose_rows_cannot_be_taken_is_stopped() {
    let platform = serving(vec![going_on(), (204, String::new())]);
    let too_large = async |_| Err(Problem::new(Cause::TooLarge, "too many rows"));
    let problem = block_on(session(&platform).run("…", &|| false, too_large)).unwrap_err();
    assert_eq!(problem.cause, Cause::TooLarge);
    assert_eq!(methods(&platform), [HttpMethod::Post, HttpMethod::Delete]);
}

#[test]
fn a_lost_connection_leaves_the_outcome_open() {
    for replies in [vec![going_on()], vec![going_on(), (404, String::new())]] {
        let problem = rows(&serving(replies)).unwrap_err();
        assert!(
            problem
                .remedy
                .contains("The query q_1 may still be running"),
            "{problem}"
        );
    }
}

#[test]
fn failures_name_their_cause_and_quote_no_secret() {
    for (status, body, cause, detail) in [
        (
            401,
            "Invalid credentials.",
            Cause::WrongKey,
            "Trino refused the login: Invalid credentials",
        ),
        (
            401,
            "wrong: pä:ss",
            Cause::WrongKey,
            "Trino refused the login",
        ),
        (
            403,
            "no: Basic YW5hOnDkOnNz",
            Cause::Denied,
            "Trino refused the request",
        ),
        (0, "", Cause::WrongService, "the address redirects"),
        (
            200,
            "<html>",
            Cause::WrongService,
            "the server's response is not from Trino",
        ),
    ] {
        let problem = rows(&serving(vec![(status, body.into())])).unwrap_err();
        assert_eq!((problem.cause, &*problem.detail), (cause, detail));
    }
}
