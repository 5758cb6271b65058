use icesonde_access::{Address, Connection, S3Options};
use icesonde_storage::{Cause, Result};

/// 2026-03-01 12:00 UTC.
const NOW_MS: i64 = 1_772_366_400_000;

fn url(opened: &str, options: &S3Options, location: &str) -> Result<String> {
    Connection::new(&Address::parse(opened)?, options, "https://site/app/")?.unwrap().url(location, NOW_MS)
}

fn at(endpoint: &str) -> S3Options {
    S3Options { endpoint: endpoint.into(), ..S3Options::default() }
}

fn s3_url(options: &S3Options, location: &str) -> String {
    url("s3://b", options, location).unwrap()
}

#[test]
fn a_literal_key_is_encoded_exactly_once() {
    let (key, encoded) = ("a b+c%3A=:#?é!'()*/f", "a%20b%2Bc%253A%3D%3A%23%3F%C3%A9%21%27%28%29%2A/f");
    for scheme in ["s3", "S3A", "s3n", "ecs"] {
        assert_eq!(s3_url(&at("http://h:9"), &format!("{scheme}://b/{key}")), format!("http://h:9/b/{encoded}"));
    }
    let web = url("https://h/t", &S3Options::default(), &format!("https://h/t/{key}"));
    assert_eq!(web.unwrap(), format!("https://h/t/{encoded}"));
    assert_eq!(url("demo://a/t", &S3Options::default(), "demo://a/t/x=1").unwrap(), "https://site/app/demo/a/t/x%3D1");
}

#[test]
fn addressing_follows_the_endpoint_unless_chosen() {
    let amazon = S3Options { region: " eu-west-1 ".into(), ..S3Options::default() };
    assert_eq!(s3_url(&amazon, "s3://b/k"), "https://b.s3.eu-west-1.amazonaws.com/k");
    assert_eq!(s3_url(&amazon, "s3://a.b/k"), "https://s3.eu-west-1.amazonaws.com/a.b/k");
    assert_eq!(s3_url(&at("\"store.example/\" "), "s3://b/k"), "https://store.example/b/k");
    assert_eq!(s3_url(&at("localhost:9000"), "s3://b/k"), "http://localhost:9000/b/k");
    assert_eq!(
        s3_url(&S3Options { path_style: Some(false), ..at("store.example") }, "s3://b/k"),
        "https://b.store.example/k"
    );
}

#[test]
fn keys_sign_in_the_query_with_a_backdated_time() {
    let keys = S3Options {
        access_key_id: "id".into(),
        secret_access_key: "SECRET".into(),
        session_token: "a/b+".into(),
        ..at("h")
    };
    let url = s3_url(&keys, "s3://b/k");
    for part in [
        "X-Amz-Date=20260301T114500Z",
        "X-Amz-Security-Token=a%2Fb%2B",
        "X-Amz-SignedHeaders=host&",
        "id%2F20260301%2Fus-east-1",
    ] {
        assert!(url.contains(part), "{url} lacks {part}");
    }
    assert!(!url.contains("SECRET"));
}

#[test]
fn a_signature_stays_with_its_one_file() {
    let typed = " 'https://h/a%20b/v1.metadata.json?X-Amz-Signature=SECRET' ";
    let address = Address::parse(typed).unwrap();
    assert_eq!(address.location, "https://h/a b/v1.metadata.json");
    assert_eq!(address.public_text(), "https://h/a%20b/v1.metadata.json");
    assert!(url(typed, &S3Options::default(), &address.location).unwrap().ends_with("=SECRET"));
    assert_eq!(url(typed, &S3Options::default(), "https://h/a b/m.avro").unwrap(), "https://h/a%20b/m.avro");
    assert_eq!(at("https://h/?token=SECRET").public_settings().unwrap().0, "https://h");
}

#[test]
fn a_table_cannot_lead_to_another_host() {
    let virtual_host = S3Options { path_style: Some(false), ..at("store.example") };
    let cases = [
        ("https://h/t", "https://h.other.example/t/f"),
        ("https://h/t", "s3://b/f"),
        ("s3://b/t", "https://other.example/f"),
        ("s3://b/t", "s3://other.example#/f"),
        ("s3://b/t", "s3://b/t/../f"),
    ];
    for (opened, recorded) in cases {
        assert_eq!(url(opened, &virtual_host, recorded).unwrap_err().file.as_deref(), Some(recorded));
    }
}

#[test]
fn bad_input_is_named_and_never_repeated() {
    let locations = [
        ("", "no location"),
        ("SECRET", "no scheme"),
        ("/SECRET", "this computer"),
        ("gs://SECRET", "gs://"),
        ("s3:///SECRET", "no bucket"),
        ("https://u:SECRET@h/", "password"),
    ];
    for (typed, cause) in locations {
        let message = Address::parse(typed).err().unwrap().to_string();
        assert!(message.contains(cause) && !message.contains("SECRET"), "{message}");
    }
    let half_a_key = S3Options { secret_access_key: "SECRET".into(), ..at("h") };
    for options in
        [half_a_key, at("ftp://SECRET"), at("u:SECRET@h"), S3Options { path_style: Some(false), ..at("127.0.0.1") }]
    {
        let problem = options.public_settings().unwrap_err();
        assert!(problem.cause == Cause::BadInput && !problem.to_string().contains("SECRET"));
    }
}
