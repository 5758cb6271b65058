//! Azure Storage and Google Cloud Storage: their URLs, their listings, and where their secrets go.

use futures::executor::block_on;
use icesonde_client::{Address, ListDepth, OpenRequest};
use icesonde_core::Cause;
use serde_json::json;

use crate::fake_platform::{FakePlatform, NOW_MS, header, read, settings, table_connection};

const TABLE: &str = "abfss://c@a.dfs.core.windows.net/t";
const SAS: &str = "sv=2024-11-04&sp=rl&sig=a%2Bb%3D";

#[test]
fn a_sas_token_is_the_same_however_it_was_pasted() {
    let pasted = [
        SAS.to_owned(),
        format!(" \"?{SAS}\"\n"),
        format!("https://a.blob.core.windows.net/c?{SAS}"),
        format!("BlobEndpoint=https://a.blob.core.windows.net/;SharedAccessSignature={SAS}"),
    ];
    for token in pasted {
        for scheme_and_host in [
            "abfss://c@a.dfs.core.windows.net",
            "wasbs://c@a.blob.core.windows.net",
        ] {
            let platform = FakePlatform::new(|_| Some((200, String::new())));
            platform
                .read(
                    TABLE,
                    &settings(&[("adls.sas-token", &token)]),
                    &format!("{scheme_and_host}/h=1%3A0 é"),
                )
                .unwrap();
            assert_eq!(
                *platform.urls.borrow(),
                [format!(
                    "https://a.blob.core.windows.net/c/h%3D1%253A0%20%C3%A9?{SAS}"
                )]
            );
        }
    }

    let account_key = settings(&[("adls.sas-token", "Eby8vdM02xNOcqFlqUwJPLlm==")]);
    assert!(
        account_key
            .cleaned()
            .unwrap_err()
            .remedy
            .contains("account key")
    );
    assert!(Address::parse(&format!("{TABLE}?{SAS}")).is_err());
}

#[test]
fn a_tables_paths_lead_no_secret_to_another_account_or_host() {
    let platform = FakePlatform::new(|_| Some((200, String::new())));
    let connection = platform
        .connect(
            TABLE,
            &settings(&[("adls.sas-token", SAS), ("adls.token", "entra")]),
        )
        .unwrap();

    read(&connection, "abfss://c@other.dfs.core.windows.net/k").unwrap();
    let request = platform.last_request();
    assert_eq!(
        (&*request.url, request.headers.len()),
        ("https://other.blob.core.windows.net/c/k", 0)
    );

    let problem = read(&connection, "abfss://c@a.dfs.example.com/k").unwrap_err();
    assert_eq!(
        (problem.cause, platform.urls.borrow().len()),
        (Cause::OtherHost, 1)
    );
}

#[test]
fn a_location_keeps_only_the_secrets_of_the_store_that_it_is_read_from() {
    let all = [
        ("s3.access-key-id", "id"),
        ("s3.secret-access-key", "secret"),
        ("adls.sas-token", SAS),
        ("gcs.oauth2.token", "token"),
    ];
    let kept = |location, prefix_map| {
        let request = OpenRequest::new(location, settings(&all).with("prefix-map", prefix_map));
        let secrets = request.cleaned().unwrap().settings.secrets();
        Vec::from_iter(secrets.iter().map(|(name, _)| name)).join(" ")
    };
    assert_eq!(kept(TABLE, ""), "adls.sas-token");
    assert_eq!(kept("gs://b/t", ""), "gcs.oauth2.token");
    assert_eq!(
        kept("gs://b/t", "gs://b = s3://b"),
        "s3.access-key-id s3.secret-access-key"
    );
}

#[test]
fn a_data_lake_listing_has_its_files_and_not_its_folders() {
    let blob = |name: &str, more: &str| {
        format!(
            "<Blob>{name}<Properties><Last-Modified>Sun, 01 Mar 2026 12:00:00 GMT</Last-Modified>\
             <Content-Length>0</Content-Length><Content-Encoding />{more}</Blob>"
        )
    };
    let platform = FakePlatform::new(move |request| {
        let (blobs, marker) = if request.url.contains("marker=2%2F") {
            (
                blob(
                    r#"<Name Encoded="true">t/data/b%EF%BF%BF</Name>"#,
                    "</Properties><OrMetadata />",
                ),
                "<NextMarker />",
            )
        } else {
            let blobs = [
                blob(
                    "<Name>t/data</Name>",
                    "<ResourceType>directory</ResourceType></Properties>",
                ),
                blob("<Name>t/data/a&amp;%41</Name>", "</Properties><Metadata />"),
                blob(
                    "<Name>t/metadata</Name>",
                    "</Properties><Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>",
                ),
            ];
            (blobs.concat(), "<NextMarker>2/</NextMarker>")
        };
        let start = "\u{feff}<?xml version=\"1.0\" encoding=\"utf-8\"?>\
            <EnumerationResults ContainerName=\"c\"><Prefix>t/</Prefix>";
        Some((
            200,
            format!("{start}<Blobs>{blobs}</Blobs>{marker}</EnumerationResults>"),
        ))
    });

    let connection = platform.connect(TABLE, &settings(&[])).unwrap();
    let files = block_on(connection.list(TABLE, ListDepth::All)).unwrap();
    let found = Vec::from_iter(
        files
            .iter()
            .map(|file| (&*file.name, file.size, file.modified_ms)),
    );
    assert_eq!(
        found,
        [
            ("data/a&%41", Some(0), Some(NOW_MS)),
            ("data/b\u{ffff}", Some(0), Some(NOW_MS))
        ]
    );
}

#[test]
fn azures_refusals_are_told_apart() {
    let cases = [
        (
            403,
            "AuthenticationFailed",
            "se=2026-03-01T11%3A59%3A00Z",
            Cause::KeysExpired,
        ),
        (
            403,
            "AuthenticationFailed",
            "se=2026-03-01T11:59Z",
            Cause::KeysExpired,
        ),
        (
            403,
            "AuthenticationFailed",
            "se=2026-03-01",
            Cause::KeysExpired,
        ),
        (
            403,
            "AuthenticationFailed",
            "se=2026-03-01T12:01:00.0000000Z",
            Cause::Denied,
        ),
        (404, "ContainerNotFound", "", Cause::NoBucket),
        (404, "BlobNotFound", "", Cause::NotFound),
        (409, "BlobArchived", "", Cause::Archived),
    ];
    for (status, code, expiry, cause) in cases {
        let body = format!(
            "\u{feff}<?xml version=\"1.0\"?>\
             <Error><Code>{code}</Code><Message>sig=a</Message></Error>"
        );
        let platform = FakePlatform::new(move |_| Some((status, body.clone())));
        let with_token = settings(&[("adls.sas-token", &format!("{expiry}&{SAS}"))]);
        let problem = platform.read(TABLE, &with_token, TABLE).unwrap_err();
        assert_eq!(problem.cause, cause, "{expiry}: {problem}");
    }
}

#[test]
fn vended_tokens_are_used_and_the_users_own_never_go_to_the_catalogs_address() {
    let platform = FakePlatform::new(|_| {
        let credentials = json!([
            { "prefix": "gs", "config": { "gcs.oauth2.token": "vended" } },
            { "prefix": TABLE, "config": { "adls.sas-token.a.dfs.core.windows.net": SAS } },
        ]);
        let config = json!({ "gcs.service.host": "https://theirs.example" });
        Some((
            200,
            json!({ "metadata": {}, "config": config, "storage-credentials": credentials })
                .to_string(),
        ))
    });
    let sent = |entered: &[(&str, &str)], location: &str| {
        read(
            &table_connection(&platform.catalog(entered).unwrap()).unwrap(),
            location,
        )
        .unwrap();
        let request = platform.last_request();
        format!("{} {}", request.url, header(&request, "authorization"))
    };

    assert_eq!(
        sent(&[], "gs://b/k"),
        "https://theirs.example/b/k Bearer vended"
    );
    assert_eq!(
        sent(&[("gcs.oauth2.token", "mine")], "gs://b/k"),
        "https://storage.googleapis.com/b/k Bearer mine"
    );
    assert_eq!(
        sent(&[], &format!("{TABLE}/k")),
        format!("https://a.blob.core.windows.net/c/t/k?{SAS} ")
    );
}
