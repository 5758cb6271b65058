//! Settings that are pasted in each tool's own spelling.

use icesonde_client::OpenRequest;
use icesonde_client::settings::paste::parse;
use icesonde_core::Cause;

use crate::fake_platform::settings;

/// Gives each catalog of a pasted text as it would be opened, with its secrets.
fn opened(text: &str) -> Vec<(String, Vec<(String, String)>)> {
    let catalogs = parse(text).unwrap_or_else(|problem| panic!("{problem}\n{text}"));
    catalogs
        .into_iter()
        .map(|catalog| {
            location_and_settings(&OpenRequest::new(&catalog.location, catalog.settings))
        })
        .collect()
}

fn location_and_settings(typed: &OpenRequest) -> (String, Vec<(String, String)>) {
    let OpenRequest {
        location, settings, ..
    } = typed.cleaned().unwrap();
    (
        location,
        settings
            .iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
    )
}

/// Each text must give the same, however it was saved or copied.
fn assert_all_give(texts: &[&str], location: &str, pairs: &[(&str, &str)]) {
    let expected = [location_and_settings(&OpenRequest::new(
        location,
        settings(pairs),
    ))];
    for text in texts {
        let forms = [
            text.to_string(),
            format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n")),
            format!("# ours\n\n{}", text.replace('\n', "  \n")),
            text.lines().map(|line| format!("    {line}\n")).collect(),
            text.replace(' ', "\u{a0}"),
            format!("```yaml\n{text}\n```"),
        ];
        for form in &forms {
            assert_eq!(opened(form), expected, "{form}");
        }
    }
}

#[test]
fn each_tools_spelling_of_a_rest_catalog_is_the_same() {
    let texts = [
        "catalog:\n  prod:\n    uri: https://c.example/api/\n    credential: \"id:a#b=c\"  # \
         rotated\n    warehouse: main\n    s3.region: eu",
        "catalog:\n  prod:\n    uri: c.example/api\n    credential: id:a#b=c\n    warehouse: \
         main\n    s3:\n      region: eu",
        "spark.sql.catalog.prod org.apache.iceberg.spark.SparkCatalog\n\
         spark.sql.catalog.prod.uri   https://c.example/api\n\
         spark.sql.catalog.prod.credential id:a#b=c\n\
         spark.sql.catalog.prod.warehouse = main\n\
         spark.sql.catalog.prod.client.region=eu",
        "spark-sql --conf spark.sql.catalog.prod.uri=https://c.example/api/v1 --conf \
         'spark.sql.catalog.prod.credential=id:a#b=c' \\\n  --conf \
         spark.sql.catalog.prod.warehouse=main \\\n  --conf \
         \"spark.sql.catalog.prod.client.region=eu\"",
        ".config(\"spark.sql.catalog.prod.uri\", \"https://c.example/api\") \\\n\
         .config('spark.sql.catalog.prod.credential', \
         'id:a#b=c').config('spark.sql.catalog.prod.warehouse', 'main')\n\
         .config(“spark.sql.catalog.prod.client.region”, “eu”)",
        "CREATE CATALOG prod WITH (\n  'type'='iceberg', 'catalog-type' = 'rest',\n  \
         'uri'='https://c.example/api',\n  'credential'='id:a#b=c',\n  'warehouse'='main', -- \
         'warehouse'='old',\n  /* 'uri'='http://old',\n  'warehouse'='old', */\n  \
         'client.region'='eu'\n\
         );",
        "catalogs:\n  - name: prod\n    type: iceberg\n    uri: https://c.example/api\n    \
         credential: id:a#b=c\n    warehouse: main\n    client.region: eu",
        "iceberg.catalog.type=rest\n\
         iceberg.rest-catalog.uri=https\\://c.example/api\n\
         iceberg.rest-catalog.oauth2.credential=id:a#b=c\n\
         iceberg.rest-catalog.warehouse=main\n\
         s3.region=eu",
        "export PYICEBERG_CATALOG__PROD__URI=https://c.example/api\n\
         export PYICEBERG_CATALOG__PROD__CREDENTIAL='id:a#b=c'\n\
         PYICEBERG_CATALOG__PROD__WAREHOUSE=main\n\
         export AWS_REGION= eu",
    ];
    let pairs = [
        ("uri", "https://c.example/api"),
        ("credential", "id:a#b=c"),
        ("warehouse", "main"),
        ("s3.region", "eu"),
    ];
    assert_all_give(&texts, "", &pairs);
}

#[test]
fn each_shells_spelling_of_keys_is_the_same() {
    let texts = [
        "export AWS_ACCESS_KEY_ID=0012\n\
         export AWS_SECRET_ACCESS_KEY=\"a/b+c=\"\n\
         export AWS_SESSION_TOKEN='t==';",
        "AWS_ACCESS_KEY_ID=0012 AWS_SECRET_ACCESS_KEY=a/b+c= AWS_SESSION_TOKEN=t== aws s3 ls",
        "SET AWS_ACCESS_KEY_ID=0012\nSET AWS_SECRET_ACCESS_KEY=a/b+c=\nset AWS_SESSION_TOKEN=t==",
        "$Env:AWS_ACCESS_KEY_ID=\"0012\"\n\
         $Env:AWS_SECRET_ACCESS_KEY = \"a/b+c=\"\n\
         $env:AWS_SESSION_TOKEN='t=='",
        "setx AWS_ACCESS_KEY_ID 0012\n\
         setx AWS_SECRET_ACCESS_KEY \"a/b+c=\"\n\
         setx AWS_SESSION_TOKEN \"t==\"\n\
         REM set AWS_SESSION_TOKEN=old",
        "[default]\n\
         aws_access_key_id = 0012\n\
         aws_secret_access_key = a/b+c=\n\
         aws_session_token = t==",
        "{\"Credentials\": {\n  \"AccessKeyId\": \"0012\",\n  \"SecretAccessKey\": \
         \"a\\/b+c=\",\n  \"SessionToken\": \"t==\"\n\
         }}",
    ];
    let texts = texts.map(|text| format!("{text}\nwarehouse=s3://b/wh"));
    let pairs = [
        ("s3.access-key-id", "0012"),
        ("s3.secret-access-key", "a/b+c="),
        ("s3.session-token", "t=="),
    ];
    assert_all_give(&texts.each_ref().map(String::as_str), "s3://b/wh", &pairs);
}

#[test]
fn several_catalogs_are_kept_apart_and_share_what_belongs_to_none() {
    let text = "spark.sql.catalog.a.warehouse=s3a://b/a\n\
                spark.sql.catalog.b.type=glue\n\
                spark.hadoop.fs.s3a.endpoint.region=eu";
    let glue = [
        ("uri", "https://glue.eu.amazonaws.com/iceberg"),
        ("s3.region", "eu"),
        ("rest.signing-name", "glue"),
    ];
    let expected = [
        OpenRequest::new("s3a://b/a", settings(&glue[1..2])),
        OpenRequest::new("", settings(&glue)),
    ];
    assert_eq!(opened(text), expected.each_ref().map(location_and_settings));
}

#[test]
fn several_profiles_are_never_mixed() {
    let text = "[default]\n\
                aws_access_key_id=A\n\
                aws_secret_access_key=a\n\
                [profile ci] # live\n\
                aws_access_key_id=B\n\
                aws_secret_access_key=b\n\
                [sso]\n\
                aws_session_token=t";
    let catalogs = parse(text).unwrap();
    let keys = |id, secret| settings(&[("s3.access-key-id", id), ("s3.secret-access-key", secret)]);
    assert_eq!(
        catalogs
            .iter()
            .map(|catalog| &*catalog.name)
            .collect::<Vec<_>>(),
        ["default", "ci", "sso"]
    );
    assert!(catalogs[0].settings == keys("A", "a") && catalogs[1].settings == keys("B", "b"));
}

#[test]
fn what_cannot_be_taken_over_is_said() {
    let hive = parse(
        "uri: thrift://metastore:9083\nwarehouse: s3://b/wh\ns3.secret-access-key: ${SECRET}",
    )
    .unwrap()
    .remove(0);
    let notes: Vec<_> = hive.notes.iter().map(|note| &*note.detail).collect();
    assert_eq!(
        notes,
        [
            "s3.secret-access-key refers to a variable",
            "a browser cannot use Hive Metastore's Thrift protocol"
        ]
    );
    assert!(hive.location == "s3://b/wh" && hive.settings.is_empty());

    let parameters = "previous_metadata_location\ts3://b/t/metadata/1-a.metadata.json\n\
                      metadata_location\ts3://b/t/metadata/2-a.metadata.json";
    assert_eq!(
        opened(parameters)[0].0,
        "s3://b/t/metadata/2-a.metadata.json"
    );
    assert!(
        parse("catalog:\n\tprod:\n  uri:x")
            .unwrap_err()
            .detail
            .contains("YAML is not valid")
    );
    assert!(!parse("SECRET").unwrap_err().to_string().contains("SECRET"));
    assert_eq!(
        parse(&"x".repeat(200_001)).unwrap_err().cause,
        Cause::TooLarge
    );
}

#[test]
fn code_that_computes_a_value_is_named_and_never_taken_in_part() {
    let text = r#".config("spark.sql.catalog.l.warehouse", f"s3a://{BUCKET}/wh")
        .config('fs.s3a.access.key', os.environ["KEY"]).config("fs.s3a.secret.key", secret_key)
        .config("fs.s3a.endpoint", "http://" + host)
        .config("fs.s3a.path.style.access", True)  # .config("fs.s3a.endpoint.region", "old")"#;
    let pasted = parse(text).unwrap().remove(0);
    assert_eq!((pasted.notes.len(), &*pasted.location), (4, ""));
    assert!(pasted.settings == settings(&[("s3.path-style-access", "true")]));
}

#[test]
fn hints_shape_the_settings_and_a_catalog_that_opens_comes_first() {
    let spark = "spark.sql.catalog.spark_catalog.type hive\n\
                 spark.sql.catalog.l.warehouse s3://b/wh\n\
                 fs.s3a.endpoint store.example:9000\n\
                 fs.s3a.connection.ssl.enabled false";
    let first = parse(spark).unwrap().remove(0);
    assert_eq!(
        (&*first.name, first.settings.get("s3.endpoint")),
        ("l", "http://store.example:9000")
    );
    let glue = parse("catalog:\n  g:\n    type: glue\n    glue.id: 012345678901")
        .unwrap()
        .remove(0);
    assert_eq!(glue.settings.get("warehouse"), "012345678901");
}
