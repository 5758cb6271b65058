//! The samples are frozen: every later release must read them as they stand.

use futures::executor::block_on;
use icesonde_client::bundle::{BundleTerms, ShareBundle};
use icesonde_client::platform::WantedBytes;
use icesonde_client::settings::saved::{
    AuthKind, SavedConnection, parse_site, parse_stored, to_text,
};
use icesonde_client::{ConnectionSettings, OpenRequest, Opened, open_location};
use icesonde_core::Cause;

use crate::fake_platform::{FakePlatform, settings};

const BUNDLE: &str = include_str!("../frozen/bundle-1.json");
const SITE: &str = include_str!("../frozen/icesonde-1.json");
const STORED: &str = include_str!("../frozen/connections-1.json");

fn saved(name: &str, location: &str, auth: AuthKind, pairs: &[(&str, &str)]) -> SavedConnection {
    SavedConnection {
        name: name.into(),
        location: location.into(),
        settings: settings(pairs),
        auth,
    }
}

#[test]
fn a_version_1_bundle_opens_what_it_covers() {
    let platform = FakePlatform::new(|_| Some((200, BUNDLE.into())));
    let request = OpenRequest::new(
        "https://files.example/orders.json",
        ConnectionSettings::default(),
    );
    let Ok(Opened::Data {
        located,
        catalog: None,
    }) = block_on(open_location(platform.clone(), &request, None))
    else {
        panic!()
    };
    assert_eq!(
        located.content.location(),
        "s3://lake/orders/metadata/v2.metadata.json"
    );
    let bundle = located.connection.bundle().unwrap();
    let snapshot = Some("9223372036854775807".into());
    assert_eq!(
        bundle.terms,
        BundleTerms {
            snapshot,
            has_data: true,
            expires_ms: 1_772_452_800_000,
            is_temporary: true,
            is_guessed: true
        }
    );
    assert_eq!(bundle.to_text(), BUNDLE);

    let read = |location| {
        block_on(located.connection.read(location, WantedBytes::Whole))
            .err()
            .map(|problem| problem.cause)
    };
    assert_eq!(read("s3://lake/orders/data/a b.parquet"), None);
    assert_eq!(
        platform.urls.borrow().last().unwrap(),
        "https://store.example/lake/orders/data/a%20b.parquet?X-Amz-Signature=1"
    );
    assert_eq!(
        read("s3://lake/orders/data/other.parquet"),
        Some(Cause::NotCovered)
    );
}

#[test]
fn a_bundle_reads_as_an_editor_saves_it_or_says_why_not() {
    let cause = |text: String| {
        ShareBundle::parse(text.as_bytes())
            .err()
            .map(|problem| problem.cause)
    };
    assert_eq!(
        cause(format!("\u{feff}{}", BUNDLE.replace('\n', "\r\n"))),
        None
    );
    assert_eq!(
        cause(BUNDLE.replace("\"version\": 1", "\"version\": 2")),
        Some(Cause::Unsupported)
    );
    assert_eq!(
        cause(BUNDLE[..BUNDLE.len() / 2].into()),
        Some(Cause::Corrupt)
    );
    assert_eq!(
        cause(BUNDLE.replace("\"9223372036854775807\"", "9223372036854776000")),
        Some(Cause::Corrupt)
    );
}

#[test]
fn a_version_1_site_file_presets_its_connections() {
    let store = [
        ("s3.endpoint", "https://store.example"),
        ("s3.path-style-access", "true"),
    ];
    let expected = [
        saved("Lake", "s3://lake/wh", AuthKind::Keys, &store),
        saved(
            "Reports",
            "s3://lake/reports",
            AuthKind::None,
            &[("signer", "https://site.example/app/sign")],
        ),
        saved(
            "Catalog",
            "",
            AuthKind::Token,
            &[
                ("uri", "https://site.example/catalog"),
                ("warehouse", "main"),
            ],
        ),
    ];
    assert_eq!(
        parse_site(SITE.as_bytes(), "https://site.example/app/")
            .unwrap()
            .connections,
        expected
    );
}

#[test]
fn a_site_file_with_a_mistake_names_it() {
    let cases = [
        (
            "\"warehouse\"",
            "\"warehuose\"",
            "in connection 3, \"warehuose\" is not a known setting",
        ),
        ("\"warehouse\"", "\"token\"", "token is a secret"),
        (
            "\"version\": 1",
            "\"version\": 2",
            "a later Icesonde release",
        ),
        ("\"keys\"", "\"key\"", "neither"),
        ("\"main\"", "\"main\",", "not valid JSON"),
    ];
    for (right, wrong, message) in cases {
        let message_shown = parse_site(
            SITE.replace(right, wrong).as_bytes(),
            "https://site.example/",
        )
        .unwrap_err()
        .to_string();
        assert!(
            message_shown.contains(message)
                && message_shown.contains("icesonde.json")
                && !message_shown.contains("main"),
            "{message_shown}"
        );
    }
}

#[test]
fn version_1_saved_connections_keep_their_secrets_if_they_had_them() {
    let keys = [
        ("s3.access-key-id", "id"),
        ("s3.secret-access-key", "secret"),
        ("prefix-map", "gs://a = s3://b"),
    ];
    let catalog = [
        ("uri", "https://catalog.example"),
        ("header.Polaris-Realm", "main"),
    ];
    let expected = [
        saved("Kept", "gs://a/t", AuthKind::Keys, &keys),
        saved("Orders", "db.orders", AuthKind::Token, &catalog),
    ];
    assert_eq!(parse_stored(STORED).unwrap(), expected);
    assert_eq!(parse_stored(&to_text(&expected)).unwrap(), expected);
}

#[test]
fn a_site_is_read_only_under_any_word_on_writing_but_true() {
    let is_read_only = |text: &str| {
        parse_site(text.as_bytes(), "https://site.example/")
            .unwrap()
            .is_read_only
    };
    assert!(!is_read_only(SITE));
    assert!(is_read_only(include_str!(
        "../frozen/icesonde-1-read-only.json"
    )));
    for (word, expected) in [
        ("true", false),
        ("false", true),
        ("\"false\"", true),
        ("0", true),
        ("\"off\"", true),
    ] {
        assert_eq!(
            is_read_only(&format!(
                r#"{{"version": 1, "writing": {word}, "connections": []}}"#
            )),
            expected
        );
    }
}
