//! The URL that each kind of connection requests for a location, and what it refuses to request.

use icesonde_client::settings::{
    ACCESS_KEY_ID, ENDPOINT, PATH_STYLE, PREFIX_MAP, PROXY_PATH, REGION, SECRET_ACCESS_KEY,
    SESSION_TOKEN,
};
use icesonde_client::{Address, ConnectionSettings, OpenRequest, redacted_url};
use icesonde_core::{Cause, Result};

use crate::fake_platform::{FakePlatform, settings};

fn url(opened: &str, store_settings: &ConnectionSettings, location: &str) -> Result<String> {
    let platform = FakePlatform::new(|_| Some((200, String::new())));
    let read = platform.read(opened, store_settings, location);
    assert_eq!(platform.urls.borrow().len(), usize::from(read.is_ok()));
    read.map(|()| platform.urls.take().remove(0))
}

fn endpoint_settings(endpoint: &str) -> ConnectionSettings {
    settings(&[(ENDPOINT, endpoint)])
}

fn s3_url(store_settings: &ConnectionSettings, location: &str) -> String {
    url("s3://b", store_settings, location).unwrap()
}

#[test]
fn a_literal_key_is_encoded_exactly_once() {
    let key = "a b+c%3A=:#?é!'()*/f";
    let encoded = "a%20b%2Bc%253A%3D%3A%23%3F%C3%A9%21%27%28%29%2A/f";
    for scheme in ["s3", "S3A", "s3n", "ecs"] {
        assert_eq!(
            s3_url(
                &endpoint_settings("http://h:9"),
                &format!("{scheme}://b/{key}")
            ),
            format!("http://h:9/b/{encoded}")
        );
    }
    let web = url(
        "https://h/t",
        &ConnectionSettings::default(),
        &format!("https://h/t/{key}"),
    );
    assert_eq!(web.unwrap(), format!("https://h/t/{encoded}"));
    assert_eq!(
        url(
            "demo://a/t",
            &ConnectionSettings::default(),
            "demo://a/t/x=1"
        )
        .unwrap(),
        "https://site.example/app/demo/a/t/x%3D1"
    );
}

#[test]
fn addressing_follows_the_endpoint_unless_chosen() {
    let amazon = settings(&[(REGION, " eu-west-1 ")]);
    assert_eq!(
        s3_url(&amazon, "s3://b/k"),
        "https://b.s3.eu-west-1.amazonaws.com/k"
    );
    assert_eq!(
        s3_url(&amazon, "s3://a.b/k"),
        "https://s3.eu-west-1.amazonaws.com/a.b/k"
    );
    assert_eq!(
        s3_url(&endpoint_settings("\"store.example/\" "), "s3://b/k"),
        "https://store.example/b/k"
    );
    assert_eq!(
        s3_url(&endpoint_settings("localhost:9000"), "s3://b/k"),
        "http://localhost:9000/b/k"
    );
    assert_eq!(
        s3_url(
            &endpoint_settings("store.example").with(PATH_STYLE, "false"),
            "s3://b/k"
        ),
        "https://b.store.example/k"
    );
}

#[test]
fn keys_sign_in_the_query_with_a_backdated_time() {
    let keys = endpoint_settings("h")
        .with(ACCESS_KEY_ID, "id")
        .with(SECRET_ACCESS_KEY, "SECRET")
        .with(SESSION_TOKEN, "a/b+");
    let url = s3_url(&keys, "s3://b/k");
    for part in [
        "X-Amz-Date=20260301T115930Z",
        "X-Amz-Security-Token=a%2Fb%2B",
        "X-Amz-SignedHeaders=host&",
        "id%2F20260301%2Fus-east-1",
    ] {
        assert!(url.contains(part), "{url} lacks {part}");
    }
    assert!(!url.contains("SECRET"));
    assert_eq!(redacted_url(&url), "https://h/b/k");
    let by_proxy = s3_url(&keys.with(PROXY_PATH, "/store/"), "s3://b/k");
    assert_eq!(
        by_proxy,
        url.replace("https://h", "https://site.example/store")
    );
}

#[test]
fn a_prefix_map_takes_the_longest_match_of_whole_segments() {
    let map = endpoint_settings("h").with(
        PREFIX_MAP,
        "hdfs://n/wh/ = s3://b/all\r\n\n 'hdfs://n/wh/a=1' -> s3://c\n/wh s3://d",
    );
    assert_eq!(s3_url(&map, "hdfs://n/wh/t/f"), "https://h/b/all/t/f");
    assert_eq!(s3_url(&map, "hdfs://n/wh/a=1/f"), "https://h/c/f");
    assert_eq!(s3_url(&map, "/wh/f"), "https://h/d/f");
    assert!(
        url("s3://b", &map, "hdfs://n/wh2/f")
            .unwrap_err()
            .remedy
            .contains("prefix map")
    );
    assert!(
        endpoint_settings("h")
            .with(PREFIX_MAP, "\ngs://a = gs://b")
            .cleaned()
            .unwrap_err()
            .detail
            .contains("gs://a = gs://b")
    );
}

#[test]
fn a_signature_stays_with_its_one_file() {
    let typed = " 'https://h/a%20b/v1.metadata.json?X-Amz-Signature=SECRET' ";
    let address = Address::parse(typed).unwrap();
    assert_eq!(address.location, "https://h/a b/v1.metadata.json");
    assert_eq!(address.public_text(), "https://h/a%20b/v1.metadata.json");
    assert!(
        url(typed, &ConnectionSettings::default(), &address.location)
            .unwrap()
            .ends_with("=SECRET")
    );
    assert_eq!(
        url(
            typed,
            &ConnectionSettings::default(),
            "https://h/a b/m.avro"
        )
        .unwrap(),
        "https://h/a%20b/m.avro"
    );
    assert_eq!(
        endpoint_settings("https://h/?token=SECRET")
            .cleaned()
            .unwrap()
            .get(ENDPOINT),
        "https://h"
    );
}

#[test]
fn a_table_cannot_lead_to_another_host() {
    let virtual_host = endpoint_settings("store.example").with(PATH_STYLE, "false");
    let cases = [
        ("https://h/t", "https://h.other.example/t/f"),
        ("https://h/t", "s3://b/f"),
        ("s3://b/t", "https://other.example/f"),
        ("s3://b/t", "s3://other.example#/f"),
        ("s3://b/t", "s3://b/t/../f"),
    ];
    for (opened, recorded) in cases {
        assert_eq!(
            url(opened, &virtual_host, recorded)
                .unwrap_err()
                .file
                .as_deref(),
            Some(recorded)
        );
    }
}

#[test]
fn bad_input_is_named_and_never_repeated() {
    let locations = [
        ("", "no location"),
        ("SECRET", "no scheme"),
        ("/SECRET", "this computer"),
        ("hdfs://SECRET", "hdfs://"),
        ("s3:///SECRET", "no bucket"),
        ("https://u:SECRET@h/", "password"),
        ("s3a://KEY:SECRET/x@bucket/t", "password"),
    ];
    for (typed, cause) in locations {
        let message = OpenRequest::new(typed, ConnectionSettings::default())
            .cleaned()
            .err()
            .unwrap()
            .to_string();
        assert!(
            message.contains(cause) && !message.contains("SECRET"),
            "{message}"
        );
    }
    let half_a_key = endpoint_settings("h").with(SECRET_ACCESS_KEY, "SECRET");
    for store_settings in [
        half_a_key,
        endpoint_settings("ftp://SECRET"),
        endpoint_settings("u:SECRET@h"),
        endpoint_settings("127.0.0.1").with(PATH_STYLE, "false"),
    ] {
        let problem = store_settings.cleaned().unwrap_err();
        assert!(problem.cause == Cause::BadInput && !problem.to_string().contains("SECRET"));
    }
}
