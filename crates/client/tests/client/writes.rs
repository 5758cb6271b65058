//! The requests that writes send under a REST catalog, and the checks before them.

use std::cell::RefCell;
use std::rc::Rc;

use futures::executor::block_on;
use icesonde_client::platform::HttpRequest;
use icesonde_client::settings::paste::parse;
use icesonde_client::write_request::{MultipartStep, RestResource, WriteRequest};
use icesonde_client::{
    Address, CatalogClient, Connection, ConnectionSettings, ListDepth, OpenRequest, Opened,
    open_location,
};
use icesonde_core::{Cause, Result};
use serde_json::{Value as Json, json};

use crate::fake_platform::{FakePlatform, settings};

type Sent = Rc<RefCell<Vec<HttpRequest>>>;

/// Opens a REST catalog with these overrides, whose one table has this config, and turns writing
/// on.
fn rest_catalog(
    overrides: Json,
    config: Json,
    user_settings: &[(&str, &str)],
) -> Result<(Rc<CatalogClient>, Sent)> {
    let sent = Sent::default();
    let recorded = sent.clone();
    let platform = FakePlatform::new(move |request| {
        recorded.borrow_mut().push(request.clone());
        let body = if request.url.contains("/v1/config") {
            json!({ "overrides": overrides })
        } else {
            json!({
                "metadata-location": "s3://b/t/metadata/1.metadata.json",
                "metadata": {},
                "config": config,
            })
        };
        Some((200, body.to_string()))
    });
    let request = OpenRequest::new("", settings(user_settings).with("uri", "https://c.example"));
    let Opened::Catalog { catalog, .. } = block_on(open_location(platform, &request, None))? else {
        panic!("it is no catalog")
    };
    catalog.set_writable(true);
    Ok((catalog, sent))
}

/// Carries out a request about the catalog's table, and gives the last HTTP request that went out.
fn sent_request(mut config: Json, request: WriteRequest) -> Result<HttpRequest> {
    config["s3.access-key-id"] = "id".into();
    config["s3.secret-access-key"] = "secret".into();
    let (catalog, sent) = rest_catalog(json!({}), config, &[])?;
    let store = block_on(catalog.connection(Some(&["db".into(), "t".into()])))?;
    block_on(catalog.perform(&store, request))?;
    Ok(sent.take().pop().unwrap())
}

fn put() -> WriteRequest {
    WriteRequest::Put {
        location: "s3://b/t/data/x".into(),
        bytes: vec![1],
        condition: None,
        version_header: None,
    }
}

#[test]
fn a_drop_tells_the_catalog_not_to_purge() {
    let drop_table = WriteRequest::Call {
        resource: RestResource::Table(vec!["db".into(), "t".into()]),
        body: None,
    };
    assert_eq!(
        sent_request(json!({}), drop_table).unwrap().url,
        "https://c.example/v1/namespaces/db/tables/t?purgeRequested=false"
    );
}

#[test]
fn new_files_are_encrypted_as_the_catalog_asks_or_are_not_written() {
    for request in [
        put(),
        WriteRequest::Upload {
            location: "s3://b/t/data/x".into(),
            step: MultipartStep::Begin,
        },
    ] {
        let request =
            sent_request(json!({ "s3.sse.type": "kms", "s3.sse.key": "k" }), request).unwrap();
        let headers = Vec::from_iter(
            request
                .headers
                .iter()
                .map(|(name, value)| format!("{name}: {value}")),
        );
        assert_eq!(
            headers,
            [
                "x-amz-server-side-encryption: aws:kms",
                "x-amz-server-side-encryption-aws-kms-key-id: k"
            ]
        );
        assert!(
            request
                .url
                .contains("SignedHeaders=host%3Bx-amz-server-side-encryption%3B"),
            "{}",
            request.url
        );
    }
    let refusal = sent_request(
        json!({ "s3.sse.type": "custom", "s3.sse.key": "SECRET" }),
        put(),
    )
    .err()
    .unwrap();
    assert!(
        refusal.detail.starts_with("s3.sse.type is custom"),
        "{refusal}"
    );
    let delete = WriteRequest::Delete {
        folder: "s3://b/t/data".into(),
        name: "x".into(),
    };
    assert_eq!(
        sent_request(json!({ "s3.delete-enabled": "false" }), delete)
            .err()
            .unwrap()
            .cause,
        Cause::Refused
    );
}

#[test]
fn pasted_encryption_is_taken_over_but_for_a_customers_own_key() {
    let pasted = |kind| {
        let text = format!(
            "spark.hadoop.fs.s3a.encryption.algorithm={kind}\nspark.hadoop.fs.s3a.encryption.key=k"
        );
        let settings = parse(&text).unwrap().remove(0).settings;
        ["s3.sse.type", "s3.sse.key"].map(|name| settings.get(name).to_owned())
    };
    assert_eq!(
        ["SSE-KMS", "SSE-C", "AES256"].map(pasted),
        [["kms", "k"], ["custom", ""], ["s3", ""]]
    );
}

#[test]
fn nessie_is_known_by_its_config() {
    let is_nessie = |overrides| {
        rest_catalog(overrides, json!({}), &[])
            .unwrap()
            .0
            .is_nessie()
    };
    assert_eq!(
        [json!({ "nessie.is-nessie-catalog": "true" }), json!({})].map(is_nessie),
        [true, false]
    );
}

#[test]
fn a_prefix_cannot_lead_the_token_to_another_path() {
    let is_taken = |prefix| rest_catalog(json!({}), json!({}), &[("prefix", prefix)]).is_ok();
    assert_eq!(
        [
            "../..",
            "a/%2e%2E/b",
            "a\\..",
            "a?x=",
            "main%7Cwh",
            "v1.2/a"
        ]
        .map(is_taken),
        [false, false, false, false, true, true]
    );
}

#[test]
fn a_listing_that_is_cut_short_with_no_token_fails() {
    let listing = |is_truncated| {
        let body = format!(
            "<ListBucketResult xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">\
             <IsTruncated>{is_truncated}</IsTruncated></ListBucketResult>"
        );
        let platform = FakePlatform::new(move |_| Some((200, body.clone())));
        let connection = block_on(Connection::new(
            platform,
            &Address::parse("s3://b").unwrap(),
            &ConnectionSettings::default(),
        ))
        .unwrap();
        block_on(connection.list("s3://b/t/metadata", ListDepth::Direct))
            .map(|files| files.len())
            .map_err(|problem| problem.cause)
    };
    assert_eq!([false, true].map(listing), [Ok(0), Err(Cause::NotListable)]);
}

#[test]
fn pyicebergs_names_for_encryption_are_obeyed_too() {
    let config = json!({ "s3.server-side-encryption": "aws:kms", "s3.sse-kms-key-id": "k" });
    let request = sent_request(config, put()).unwrap();
    let values = Vec::from_iter(request.headers.iter().map(|(_, value)| value.as_str()));
    assert_eq!(values, ["aws:kms", "k"]);
}
