//! Tables, namespaces and tags are created, renamed and dropped in an ECS catalog.

use icesonde_client::java_properties;
use icesonde_protocol::change::ChangeState;

use crate::harness::{Refusal, Store};

#[test]
fn any_text_survives_the_properties_format() {
    let pairs = [
        ("a b=c:d", " \\lead #!\t\r\n\u{c}é日本😀\u{2028}trail "),
        ("#k", ""),
        ("k", "ecs://b/h=10%3A00"),
    ];
    let pairs = Vec::from(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())));
    assert_eq!(
        java_properties::parse(&java_properties::write("comment", &pairs)),
        pairs
    );
}

#[test]
fn a_new_table_takes_the_catalogs_dialect_and_a_folder_of_its_own() {
    let store = Store::demo();
    store.apply("sales.orders", "rename-table", &[("to", "old")]);
    store.apply(
        "",
        "create-table",
        &[("name", "sales.orders"), ("columns", "id long")],
    );
    assert!(
        store
            .text("s3://demo/sales/orders.table")
            .contains("\niceberg_metadata_location=s3\\://demo/sales/orders-")
    );

    let store = Store::default();
    store.files.put("s3://demo/.namespace", "");
    store.apply("", "create-table", &[("name", "t"), ("columns", "id long")]);
    store.apply("t", "add-column", &[("name", "x"), ("type", "int")]);
    assert!(
        store
            .text("s3://demo/t.table")
            .contains("\nicebergMetadataLocation=demo/t/metadata/00001-")
    );
    assert_eq!(store.metadata("t")["location"], "demo/t");
}

#[test]
fn a_namespace_is_renamed_with_all_that_it_holds() {
    let store = Store::demo();
    store.files.put("s3://demo/sales.namespace", "owner=me");
    store.apply("", "create-namespace", &[("name", "sales.eu")]);
    store.apply(
        "",
        "rename-table",
        &[("name", "sales.customers"), ("to", "sales.eu.customers")],
    );
    let orders = store.location("sales.orders");
    store.apply("", "rename-namespace", &[("name", "sales"), ("to", "shop")]);
    let objects = Vec::from_iter(
        store
            .names("s3://demo")
            .into_iter()
            .filter(|name| name.ends_with(".table") || name.ends_with(".namespace")),
    );
    assert_eq!(
        objects,
        [
            "shop.namespace",
            "shop/eu.namespace",
            "shop/eu/customers.table",
            "shop/orders.table"
        ]
    );
    assert_eq!(store.location("shop.orders"), orders);
    assert!(
        store
            .text("s3://demo/shop.namespace")
            .ends_with("\nowner=me\n")
    );
}

#[test]
fn names_that_would_clash_or_escape_are_refused() {
    let store = Store::demo();
    let cases: [Refusal; _] = [
        (
            "create-namespace",
            &[("name", "sales")],
            "a namespace called sales already exists",
        ),
        (
            "create-namespace",
            &[("name", "sales.orders")],
            "a table called sales.orders already exists",
        ),
        (
            "create-namespace",
            &[("name", "a.b")],
            "there is no namespace a",
        ),
        (
            "create-namespace",
            &[("name", "a b")],
            "only letters, digits",
        ),
        ("create-namespace", &[("name", "`a/b`")], "no slash"),
        ("drop-namespace", &[("name", "sales")], "contains 2 items"),
        ("drop-table", &[("name", "`..`.x")], "is only dots"),
        (
            "rename-table",
            &[("name", "sales.orders"), ("to", "customers")],
            "a table called sales.customers already exists",
        ),
        (
            "rename-namespace",
            &[("name", "sales"), ("to", "sales.old")],
            "inside the other",
        ),
        (
            "register-table",
            &[("name", "x"), ("metadata", "s3://demo/logs/clicks")],
            "can only be guessed",
        ),
    ];
    for (action, values, words) in cases {
        store.assert_refused("", action, values, words);
    }
}

#[test]
fn a_moved_table_is_neither_registered_nor_changed() {
    let store = Store::demo();
    let copy = "s3://demo/copy/metadata/00001-a.metadata.json";
    store
        .files
        .put(copy, store.read(&store.location("sales.orders")).unwrap());
    store.assert_refused(
        "",
        "register-table",
        &[("name", "x"), ("metadata", copy)],
        "read from a copy",
    );
    store.files.put(
        "s3://demo/copy.table",
        format!("iceberg_metadata_location={copy}"),
    );
    let (_, stage) = store
        .propose(
            "copy",
            "add-column",
            &[("name", "a b"), ("type", "list<long>")],
        )
        .unwrap();
    assert_eq!(stage.state, ChangeState::Refused);
    assert!(
        stage
            .text
            .contains("Trino: ALTER TABLE \"copy\" ADD COLUMN \"a b\" array(bigint);"),
        "{}",
        stage.text
    );
}

#[test]
fn a_second_name_for_a_folder_is_pointed_out() {
    let store = Store::demo();
    let file = store.location("sales.orders");
    let values = [("name", "sales.twin"), ("metadata", &file)];
    let warns = || {
        store
            .propose("", "register-table", &values)
            .unwrap()
            .1
            .text
            .contains("has the table sales.orders in that folder")
    };
    assert!(warns());
    store.apply("sales.orders", "drop-table", &[]);
    assert!(!warns());
}

#[test]
fn a_tag_that_is_named_like_a_date_is_not_taken_for_one_in_silence() {
    let store = Store::demo();
    let preview = |action, values: &[_]| {
        store
            .propose("sales.orders", action, values)
            .unwrap()
            .1
            .text
    };
    store.apply(
        "sales.orders",
        "create-tag",
        &[("name", "2099-03-01"), ("max-ref-age", "For ever")],
    );
    assert_eq!(
        store.metadata("sales.orders")["refs"]["2099-03-01"]["max-ref-age-ms"],
        i64::MAX
    );
    assert!(preview("roll-back", &[("to", "2099-03-01")]).contains("is read as the tag"));
    let dated = preview(
        "create-tag",
        &[
            ("name", "x"),
            ("at", "2099-03-01 00:00 +00:00"),
            ("max-ref-age", "1y"),
        ],
    );
    assert!(
        dated.contains("is 365.25 days old") && !dated.contains("is read as the tag"),
        "{dated}"
    );
}

#[test]
fn a_line_with_only_a_key_is_a_property_with_no_value() {
    let expected = [
        ("flag".to_owned(), String::new()),
        ("a".to_owned(), "b".to_owned()),
    ];
    assert_eq!(java_properties::parse("flag\n\na=b\n"), expected);
}
