//! Where real S3 stores differ from the plain API, each against a stand-in with that store's host.

use futures::executor::block_on;
use icesonde_client::write_request::{MultipartStep, WriteRequest};
use icesonde_client::{ConnectionSettings, ListPage};
use icesonde_core::Cause;

use crate::fake_platform::{FakePlatform, header, read, settings};

const KEYS: [(&str, &str); 2] = [
    ("s3.access-key-id", "id"),
    ("s3.secret-access-key", "secret"),
];

fn keys_and(pairs: &[(&str, &str)]) -> ConnectionSettings {
    settings(&KEYS).merged(&settings(pairs))
}

fn error(status: u16, code: &str) -> Option<(u16, String)> {
    Some((status, format!("<Error><Code>{code}</Code></Error>")))
}

#[test]
fn each_store_is_addressed_as_it_wants() {
    let cases = [
        (
            vec![("s3.region", "cn-north-1")],
            "https://b.s3.cn-north-1.amazonaws.com.cn/k?",
        ),
        (
            vec![("s3.endpoint", "oss-cn-hangzhou.aliyuncs.com")],
            "https://b.oss-cn-hangzhou.aliyuncs.com/k?",
        ),
        (
            vec![("s3.endpoint", "store.example")],
            "https://store.example/b/k?",
        ),
    ];
    for (pairs, start) in cases {
        let platform = FakePlatform::new(|_| Some((200, String::new())));
        platform
            .read("s3://b", &keys_and(&pairs), "s3://b/k")
            .unwrap();
        let url = platform.last_request().url;
        assert!(url.starts_with(start), "{url}");
    }

    let china = settings(&[("uri", "https://glue.cn-north-1.amazonaws.com.cn/iceberg")])
        .cleaned()
        .unwrap();
    assert_eq!(
        [
            china.get("rest.signing-name"),
            china.get("rest.signing-region")
        ],
        ["glue", "cn-north-1"]
    );
}

#[test]
fn a_slow_clock_is_corrected_where_a_policy_limits_a_signatures_age() {
    let platform = FakePlatform::new(|request| {
        if request.url.contains("X-Amz-Date=20260301T1219") {
            Some((200, String::new()))
        } else {
            error(403, "AccessDenied")
        }
    });
    platform.head.borrow_mut().date = Some("Sun, 01 Mar 2026 12:20:00 GMT".into());
    platform.read("s3://b", &keys_and(&[]), "s3://b/k").unwrap();
    assert_eq!(platform.urls.borrow().len(), 2);
}

#[test]
fn a_table_bucket_is_never_sent_a_presigned_url() {
    let platform = FakePlatform::new(|_| Some((200, String::new())));
    platform
        .read("s3://x--table-s3", &keys_and(&[]), "s3://x--table-s3/a b")
        .unwrap();

    let request = platform.last_request();
    assert_eq!(
        *platform.urls.borrow(),
        ["https://x--table-s3.s3.us-east-1.amazonaws.com/a%20b"]
    );
    assert_eq!(header(&request, "x-amz-content-sha256"), "UNSIGNED-PAYLOAD");
    assert!(header(&request, "authorization").contains("/us-east-1/s3/aws4_request"));
}

#[test]
fn headers_are_tried_only_until_a_bucket_has_taken_a_signature() {
    let platform = FakePlatform::new(|request| {
        if request.url.contains("/there") {
            Some((200, String::new()))
        } else {
            error(403, "AccessDenied")
        }
    });
    let connection = platform.connect("s3://b", &keys_and(&[])).unwrap();
    let requests_for = |location| {
        let _ = read(&connection, location);
        platform.urls.take().len()
    };
    assert_eq!(
        ["s3://b/gone", "s3://b/there", "s3://b/gone"].map(requests_for),
        [2, 1, 1]
    );
}

#[test]
fn a_refusal_is_still_named_if_cors_blocks_the_signature_in_headers() {
    let platform =
        FakePlatform::new(|request| request.headers.is_empty().then(|| (403, String::new())));
    let problem = platform
        .read("s3://b", &keys_and(&[]), "s3://b/k")
        .unwrap_err();
    assert_eq!(
        (problem.cause, platform.paused_ms.get()),
        (Cause::Denied, 0)
    );
    assert!(problem.remedy.contains("requester-pays"), "{problem}");
}

#[test]
fn r2_gets_no_presigned_post() {
    let platform = FakePlatform::new(|_| Some((200, "{}".into())));
    let catalog = platform
        .catalog(&[
            KEYS[0],
            KEYS[1],
            ("s3.endpoint", "a.r2.cloudflarestorage.com"),
        ])
        .unwrap();
    catalog.set_writable(true);
    let store = block_on(catalog.connection(None)).unwrap();
    let is_presigned = |step| {
        let location = "s3://b/k".to_owned();
        block_on(catalog.perform(&store, WriteRequest::Upload { location, step })).unwrap();
        let request = platform.last_request();
        assert_ne!(
            request.url.contains("X-Amz-Signature"),
            header(&request, "authorization").contains("Signature")
        );
        request.url.contains("X-Amz-Signature")
    };

    let steps = [
        MultipartStep::Begin,
        MultipartStep::Part {
            id: "u".into(),
            number: 1,
            bytes: vec![1],
        },
        MultipartStep::Complete {
            id: "u".into(),
            etags: vec!["e".into()],
        },
    ];
    assert_eq!(steps.map(is_presigned), [false, true, false]);
}

#[test]
fn kinds_of_bucket_that_need_other_signing_are_refused_by_name() {
    let cases = [
        ("s3://b--use1-az4--x-s3/k", "S3 Express"),
        ("s3://mfzwi23gnjvgw.mrap/k", "Multi-Region Access Point"),
        (
            "s3://arn:aws:s3:us-east-1:123456789012:accesspoint/a/k",
            "access point's ARN",
        ),
    ];
    for (location, name) in cases {
        let platform = FakePlatform::new(|_| Some((200, String::new())));
        let problem = platform
            .read(location, &keys_and(&[]), location)
            .unwrap_err();
        assert!(
            problem.detail.contains(name) && platform.urls.borrow().is_empty(),
            "{problem}"
        );
    }
}

#[test]
fn retry_after_is_obeyed_up_to_a_limit_on_the_whole_wait() {
    for (seconds, tries, paused_ms) in [(30, 3, 60_000), (3600, 1, 0)] {
        let platform = FakePlatform::new(|_| error(503, "SlowDown"));
        platform.head.borrow_mut().retry_after_seconds = Some(seconds);
        let problem = platform
            .read("s3://b", &keys_and(&[]), "s3://b/k")
            .unwrap_err();
        assert_eq!(
            (
                problem.cause,
                platform.urls.borrow().len(),
                platform.paused_ms.get()
            ),
            (Cause::Unavailable, tries, paused_ms)
        );
    }
}

#[test]
fn a_listing_reads_the_same_in_any_xml_namespace() {
    for namespace in [
        r#" xmlns="http://s3.amazonaws.com/doc/2006-03-01/""#,
        " xmlns='http://doc.s3.amazonaws.com/2006-03-01'",
        "",
    ] {
        let reply = |truncation: &str| {
            let text = format!(
                "<?xml version='1.0' encoding='UTF-8'?><ListBucketResult{namespace}>{truncation}\
                 <Contents><Key>t/a</Key><Generation>1</Generation>\
                 <Size>3</Size></Contents></ListBucketResult>"
            );
            ListPage::parse(text.as_bytes(), "b/t/")
        };
        assert_eq!(
            reply("<IsTruncated>false</IsTruncated>").unwrap().files[0].name,
            "a"
        );
        assert_eq!(
            reply("<IsTruncated>true</IsTruncated>").unwrap_err().cause,
            Cause::NotListable
        );
    }
}
