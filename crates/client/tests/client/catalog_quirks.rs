//! Where real REST catalogs differ from the specification, each against a stand-in.

use std::cell::Cell;
use std::rc::Rc;

use futures::executor::block_on;
use icesonde_client::platform::HttpRequest;
use icesonde_client::write_request::WriteRequest;
use icesonde_core::Cause;
use icesonde_core::catalog::{CatalogKind, RestEndpoint};
use serde_json::{Value as Json, json};

use crate::fake_platform::{FakePlatform, header, read, table_connection};

const TABLE: &str = "/v1/{prefix}/namespaces/{namespace}/tables/{table}";

/// A catalog with this configuration. `answer` may take over any other request; else a table has
/// no config, and everything else is empty.
fn stand_in(
    config: Json,
    answer: impl Fn(&HttpRequest) -> Option<(u16, Json)> + 'static,
) -> Rc<FakePlatform> {
    FakePlatform::new(move |request| {
        let (status, json) = if request.url.contains("/v1/config") {
            (200, config.clone())
        } else {
            answer(request).unwrap_or((200, table(json!({}))))
        };
        Some((status, json.to_string()))
    })
}

fn table(mut members: Json) -> Json {
    members["metadata-location"] = "s3://b/t/metadata/1.metadata.json".into();
    members["metadata"] = json!({});
    members
}

fn keys(id: &str) -> Json {
    json!({ "s3.access-key-id": id, "s3.secret-access-key": "secret" })
}

#[test]
fn a_right_that_one_table_lacks_is_still_asked_for_the_next() {
    let platform = stand_in(json!({}), |request| {
        let asks = !header(request, "x-iceberg-access-delegation").is_empty();
        (asks && request.url.ends_with("/closed")).then(|| (403, json!({})))
    });
    let catalog = platform.catalog(&[("token", "token")]).unwrap();
    block_on(catalog.connection(Some(&["db".into(), "closed".into()]))).unwrap();
    table_connection(&catalog).unwrap();
    assert_eq!(
        header(&platform.last_request(), "x-iceberg-access-delegation"),
        "vended-credentials,remote-signing"
    );
}

#[test]
fn the_catalogs_region_is_used_with_own_keys_unless_one_is_entered() {
    for (entered, region) in [("", "eu-west-1"), ("us-west-2", "us-west-2")] {
        let platform = stand_in(json!({}), |_| {
            Some((
                200,
                table(json!({ "config": { "client.region": "eu-west-1" } })),
            ))
        });
        let settings = [
            ("s3.access-key-id", "id"),
            ("s3.secret-access-key", "secret"),
            ("s3.region", entered),
        ];
        read(
            &table_connection(&platform.catalog(&settings).unwrap()).unwrap(),
            "s3://b/k",
        )
        .unwrap();

        let url = platform.last_request().url;
        assert!(
            url.starts_with(&format!("https://b.s3.{region}.amazonaws.com/"))
                && url.contains(&format!("%2F{region}%2Fs3")),
            "{url}"
        );
    }
}

#[test]
fn keys_outside_the_vended_prefix_are_renewed_by_loading_the_table_again() {
    let loads = Cell::new(0);
    let config = json!({ "endpoints": [format!("GET {TABLE}/credentials")] });
    let platform = FakePlatform::new(move |request| {
        let credentials = json!([{ "prefix": "s3://b/t", "config": keys("inside") }]);
        let json = if request.url.contains("/v1/config") {
            config.clone()
        } else if request.url.ends_with("/credentials") {
            json!({ "storage-credentials": credentials })
        } else if request.url.contains("/tables/t") {
            loads.set(loads.get() + 1);
            let config = keys(&format!("load{}", loads.get()));
            table(json!({ "config": config, "storage-credentials": credentials }))
        } else if request.url.contains("Credential=load1") {
            return Some((400, "<Error><Code>ExpiredToken</Code></Error>".into()));
        } else {
            json!({})
        };
        Some((200, json.to_string()))
    });

    read(
        &table_connection(&platform.catalog(&[]).unwrap()).unwrap(),
        "s3://b/elsewhere/k",
    )
    .unwrap();
    assert!(platform.last_request().url.contains("Credential=load2"));
}

#[test]
fn headers_and_a_token_in_the_configuration_are_sent_from_then_on() {
    let config = json!({
        "defaults": { "header.X-Kept": "catalog's", "header.X-Default": "yes" },
        "overrides": { "header.X-Forced": "catalog's", "token": "narrower" },
    });
    let platform = stand_in(config, |_| None);
    platform
        .catalog(&[
            ("token", "first"),
            ("header.X-Kept", "user's"),
            ("header.X-Forced", "user's"),
        ])
        .unwrap();

    let request = platform.last_request();
    let sent =
        ["X-Kept", "X-Default", "X-Forced", "Authorization"].map(|name| header(&request, name));
    assert_eq!(sent, ["user's", "yes", "catalog's", "Bearer narrower"]);
}

#[test]
fn the_catalogs_token_server_is_used_only_if_the_user_has_named_none() {
    let config = json!({
        "overrides": { "oauth2-server-uri": "https://theirs.example/token", "scope": "lake" }
    });
    for (entered, used) in [
        ("", "https://theirs.example/token"),
        ("https://mine.example/token", "https://mine.example/token"),
    ] {
        let platform = stand_in(config.clone(), |request| {
            request
                .body
                .is_some()
                .then(|| (200, json!({ "access_token": "token", "expires_in": 0 })))
        });
        platform
            .catalog(&[("credential", "id:secret"), ("oauth2-server-uri", entered)])
            .unwrap();

        let requests = platform.requests.borrow();
        let renewal = requests
            .iter()
            .rfind(|request| request.body.is_some())
            .unwrap();
        assert_eq!(renewal.url, used);
        assert!(renewal.body.as_ref().unwrap().ends_with(b"scope=lake"));
    }
}

#[test]
fn a_listing_follows_either_name_for_its_next_page() {
    for member in ["next-page-token", "nextPageToken"] {
        let platform = stand_in(json!({}), move |request| {
            Some(match request.url.ends_with("pageToken=more") {
                false => (200, json!({ "namespaces": [["a"]], member: "more" })),
                true => (200, json!({ "namespaces": [["b"]] })),
            })
        });
        assert_eq!(
            block_on(platform.catalog(&[]).unwrap().children(&[]))
                .unwrap()
                .len(),
            2,
            "{member}"
        );
    }
}

#[test]
fn announced_endpoints_say_which_changes_a_catalog_takes() {
    let missing = |endpoints: Json| {
        let catalog = stand_in(json!({ "endpoints": endpoints }), |_| None)
            .catalog(&[])
            .unwrap();
        let CatalogKind::Rest {
            missing_endpoints, ..
        } = catalog.kind()
        else {
            panic!("it is no REST catalog")
        };
        (missing_endpoints, catalog.writing_refusal().is_some())
    };
    assert_eq!(missing(Json::Null), (vec![], false));
    assert_eq!(
        missing(json!([format!("GET {TABLE}")])),
        (RestEndpoint::ALL.to_vec(), true)
    );

    let (lacking, is_read_only) = missing(json!(["POST /v1/namespaces/{ns}/tables/{name}"]));
    assert_eq!(
        (
            lacking.len(),
            lacking.contains(&RestEndpoint::UpdateTable),
            is_read_only
        ),
        (6, false, false)
    );
}

#[test]
fn a_catalog_behind_the_sites_proxy_is_never_left_for_the_addresses_that_it_names() {
    for named in ["http://inner:19120/iceberg", "https://site.example/iceberg"] {
        let signing = json!({
            "s3.remote-signing-enabled": "true",
            "s3.signer.uri": format!("{named}/"),
            "s3.signer.endpoint": "v1/main/s3sign/abc",
        });
        let platform = stand_in(json!({ "overrides": { "uri": named } }), move |request| {
            Some((
                200,
                table(json!({ "config": signing, "uri": "https://store.example/b/k" })),
            ))
            .filter(|_| request.url.contains("/catalog/"))
        });
        let catalog = platform
            .catalog(&[("uri", "https://site.example/catalog")])
            .unwrap();
        read(&table_connection(&catalog).unwrap(), "s3://b/k").unwrap();

        assert_eq!(
            platform.urls.borrow()[2..],
            [
                "https://site.example/catalog/v1/namespaces/db/tables/t",
                "https://site.example/catalog/v1/main/s3sign/abc",
                "https://store.example/b/k"
            ]
        );
    }
}

#[test]
fn a_catalog_proxy_path_changes_where_a_request_goes_and_not_its_signature() {
    let sent = |proxy_path| {
        let platform = stand_in(json!({}), |_| None);
        let uri = ("uri", "https://glue.eu-west-1.amazonaws.com/iceberg");
        platform
            .catalog(&[
                uri,
                ("s3.access-key-id", "id"),
                ("s3.secret-access-key", "secret"),
                ("catalog-proxy-path", proxy_path),
            ])
            .unwrap();
        platform.last_request()
    };
    let direct = sent("");
    let proxied = sent("/catalog");
    assert_eq!(
        proxied.url,
        "https://site.example/catalog/iceberg/v1/namespaces?pageToken="
    );
    assert_eq!(proxied.headers, direct.headers);
}

#[test]
fn the_launchers_catalog_is_refused_on_a_page_that_it_does_not_serve() {
    let platform = stand_in(json!({}), |_| None);
    let problem = platform
        .catalog(&[("uri", "launcher://prod")])
        .err()
        .unwrap();
    assert_eq!(
        (problem.cause, platform.urls.borrow().len()),
        (Cause::BadInput, 0)
    );
    assert!(problem.remedy.contains("icesonde --catalog"));
}

#[test]
fn a_staged_tables_files_are_written_with_the_keys_that_come_with_it() {
    let platform = stand_in(json!({}), |request| {
        let asks = !header(request, "x-iceberg-access-delegation").is_empty();
        asks.then(|| (200, table(json!({ "config": keys("staged") }))))
    });
    let catalog = platform.catalog(&[]).unwrap();
    catalog.set_writable(true);
    let store = block_on(catalog.connection(None)).unwrap();

    let stage = WriteRequest::Stage {
        table: vec!["db".into(), "t".into()],
        body: "{}".into(),
    };
    let staged = block_on(catalog.perform(&store, stage)).unwrap();
    assert_eq!(staged.body, b"{}");
    let put = WriteRequest::Put {
        location: "s3://b/t/data/x".into(),
        bytes: vec![1],
        condition: None,
        version_header: None,
    };
    block_on(catalog.perform(&store, put)).unwrap();
    assert!(platform.last_request().url.contains("Credential=staged"));
}
