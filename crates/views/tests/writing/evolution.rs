//! Schemas, partition specs and properties change as the Iceberg spec allows, and no further.

use serde_json::{Value as Json, json};

use crate::harness::{Refusal, Store};

const TABLE: &str = "sales.t";
const COLUMNS: &str = "id int not null, ts timestamptz, price decimal(9, 2), place struct<city: \
     string, zip: int not null>, tags map<string, list<float>>";

fn table(version: &str, partitioning: &str, properties: &str) -> Store {
    let store = Store::default();
    store.apply("", "create-namespace", &[("name", "sales")]);
    store.apply(
        "",
        "create-table",
        &[
            ("name", TABLE),
            ("columns", COLUMNS),
            ("format-version", version),
            ("partitioning", partitioning),
            ("properties", properties),
        ],
    );
    store
}

fn current_fields(metadata: &Json, list_key: &str, id: &str, current: &str) -> Json {
    metadata[list_key]
        .as_array()
        .unwrap()
        .iter()
        .find(|version| version[id] == metadata[current])
        .unwrap()["fields"]
        .clone()
}

fn fields(store: &Store) -> Json {
    current_fields(
        &store.metadata(TABLE),
        "schemas",
        "schema-id",
        "current-schema-id",
    )
}

fn spec(store: &Store) -> Vec<String> {
    let fields = current_fields(
        &store.metadata(TABLE),
        "partition-specs",
        "spec-id",
        "default-spec-id",
    );
    fields
        .as_array()
        .unwrap()
        .iter()
        .map(|field| {
            format!(
                "{} {} {}",
                field["field-id"], field["name"], field["transform"]
            )
            .replace('"', "")
        })
        .collect()
}

#[test]
fn columns_change_at_any_depth_and_no_id_is_used_twice() {
    for version in ["1", "2", "3"] {
        let store = table(version, "", "");
        store.apply(TABLE, "drop-column", &[("column", "place.city")]);
        store.apply(
            TABLE,
            "add-column",
            &[
                ("name", "PLACE.city"),
                ("type", "varchar"),
                ("doc", "it's new"),
            ],
        );
        store.apply(TABLE, "move-column", &[("column", "place.city")]);
        store.apply(
            TABLE,
            "rename-column",
            &[("column", "place.zip"), ("to", "`post.code`")],
        );
        store.apply(TABLE, "make-optional", &[("column", "place.`post.code`")]);
        store.apply(
            TABLE,
            "widen-column",
            &[
                ("column", "tags.value.element"),
                ("type", "double precision"),
            ],
        );
        store.apply(
            TABLE,
            "widen-column",
            &[("column", "price"), ("type", "DECIMAL(18,2)")],
        );
        store.apply(TABLE, "move-column", &[("column", "id"), ("after", "ts")]);
        let list = json!({
            "type": "list",
            "element-id": 10,
            "element": "double",
            "element-required": false,
        });
        assert_eq!(
            fields(&store),
            json!([
                {"id": 2, "name": "ts", "required": false, "type": "timestamptz"},
                {"id": 1, "name": "id", "required": true, "type": "int"},
                {"id": 3, "name": "price", "required": false, "type": "decimal(18, 2)"},
                {"id": 4, "name": "place", "required": false, "type": {"type": "struct", "fields": [
                    {
                        "id": 11,
                        "name": "city",
                        "required": false,
                        "type": "string",
                        "doc": "it's new",
                    },
                    {"id": 7, "name": "post.code", "required": false, "type": "int"},
                ]}},
                {
                    "id": 5,
                    "name": "tags",
                    "required": false,
                    "type": {
                        "type": "map",
                        "key-id": 8,
                        "key": "string",
                        "value-id": 9,
                        "value": list,
                        "value-required": false,
                    },
                },
            ])
        );
        let metadata = store.metadata(TABLE);
        assert_eq!(
            (&metadata["last-column-id"], &metadata["current-schema-id"]),
            (&json!(11), &json!(8))
        );
        assert_eq!(
            metadata["schema"]["fields"],
            if version == "1" {
                fields(&store)
            } else {
                Json::Null
            }
        );
    }
}

#[test]
fn a_change_that_would_harm_readers_is_refused_with_its_cause() {
    let store = table("2", "day(ts), place.zip", "");
    store.apply(TABLE, "set-partitioning", &[("fields", "day(ts)")]);
    store.edit(TABLE, |metadata| {
        metadata["schemas"][0]["identifier-field-ids"] = json!([1]);
        metadata["sort-orders"][0]["fields"] = json!([
            {
                "source-id": 3,
                "transform": "identity",
                "direction": "asc",
                "null-order": "nulls-first",
            },
        ]);
    });
    let cases: [Refusal; _] = [
        (
            "add-column",
            &[("name", "ID"), ("type", "int")],
            "a column called id already exists",
        ),
        (
            "add-column",
            &[("name", "ts_day"), ("type", "int")],
            "a partition field is already called ts_day",
        ),
        (
            "add-column",
            &[("name", "x"), ("type", "int not null")],
            "a required column cannot be added",
        ),
        (
            "add-column",
            &[("name", "x"), ("type", "variant")],
            "needs format version 3",
        ),
        (
            "add-column",
            &[("name", "x"), ("type", "decimal(39,2)")],
            "precision of 1 to 38",
        ),
        (
            "add-column",
            &[("name", "x"), ("type", "int(11)")],
            "not an Iceberg type",
        ),
        (
            "add-column",
            &[("name", "x"), ("type", "list<int")],
            "\">\" was expected, not the end",
        ),
        (
            "add-column",
            &[("name", "id.x"), ("type", "int")],
            "id is not a struct",
        ),
        (
            "add-column",
            &[("name", "x"), ("kind", "int")],
            "has no field \"kind\"",
        ),
        (
            "rename-column",
            &[("column", "price"), ("to", "Tags")],
            "a column called tags already exists",
        ),
        (
            "rename-column",
            &[("column", "tags.value"), ("to", "v")],
            "cannot be renamed, moved or dropped",
        ),
        (
            "widen-column",
            &[("column", "price"), ("type", "decimal(12, 3)")],
            "cannot be promoted to",
        ),
        (
            "widen-column",
            &[("column", "id"), ("type", "double")],
            "int cannot be promoted to double",
        ),
        (
            "widen-column",
            &[("column", "tags.key"), ("type", "long")],
            "key cannot be changed",
        ),
        ("make-optional", &[("column", "id")], "identifier fields"),
        (
            "move-column",
            &[("column", "id"), ("after", "place.zip")],
            "same struct",
        ),
        ("drop-column", &[("column", "id")], "identifier fields"),
        (
            "drop-column",
            &[("column", "price")],
            "sort order uses price",
        ),
        (
            "drop-column",
            &[("column", "place")],
            "partition spec 0 uses place",
        ),
        (
            "set-partitioning",
            &[("fields", "hour(price)")],
            "the column has the type decimal(9, 2)",
        ),
        (
            "set-partitioning",
            &[("fields", "day(ts), hours(ts)")],
            "is redundant with another partition field",
        ),
        (
            "set-partitioning",
            &[("fields", "bucket(0, id)")],
            "not a transform",
        ),
        (
            "set-partitioning",
            &[("fields", "tags.value.element")],
            "inside a list or a map",
        ),
        (
            "set-properties",
            &[("set", "format-version=3")],
            "is reserved, and",
        ),
        (
            "set-properties",
            &[("set", "write.target-file-size-bytes=128MB")],
            "in digits alone",
        ),
        (
            "set-properties",
            &[("set", "'a'='1', 'b'='2'")],
            "more than one property",
        ),
        (
            "set-properties",
            &[("set", "a=1, b.c=2")],
            "more than one property",
        ),
        (
            "expire-snapshots",
            &[("count", "all")],
            "\"Min snapshots per branch\" cannot be \"all\"",
        ),
    ];
    for (action, values, words) in cases {
        store.assert_refused(TABLE, action, values, words);
    }
    store.assert_refused(
        TABLE,
        "add-column",
        &[("name", "x"), ("type", &"list<".repeat(5000))],
        "past the limit of 16 levels",
    );
}

#[test]
fn a_partition_field_keeps_its_id_from_version_2_and_its_place_in_version_1() {
    let specs = |version| {
        let store = table(version, "day(ts), bucket(8, id)", "");
        [
            "bucket(id, 8), truncate[2](place.city)",
            "none",
            "days(ts), bucket(8, id)",
        ]
        .map(|fields| {
            store.apply(TABLE, "set-partitioning", &[("fields", fields)]);
            (
                store.metadata(TABLE)["default-spec-id"].as_i64().unwrap(),
                spec(&store).join(", "),
            )
        })
    };
    let later = [
        (
            1,
            "1001 id_bucket_8 bucket[8], 1002 place.city_trunc_2 truncate[2]",
        ),
        (2, ""),
        (0, "1000 ts_day day, 1001 id_bucket_8 bucket[8]"),
    ];
    assert_eq!(specs("2"), later.map(|(id, text)| (id, text.to_owned())));
    let first = [
        (
            1,
            "1000 ts_day void, 1001 id_bucket_8 bucket[8], 1002 place.city_trunc_2 truncate[2]",
        ),
        (
            2,
            "1000 ts_day void, 1001 id_bucket_8 void, 1002 place.city_trunc_2 void",
        ),
        (
            3,
            "1000 ts_day_1000 void, 1001 id_bucket_8_1001 void, 1002 place.city_trunc_2 \
             void, 1003 ts_day day, 1004 id_bucket_8 bucket[8]",
        ),
    ];
    assert_eq!(specs("1"), first.map(|(id, text)| (id, text.to_owned())));
}

#[test]
fn the_oldest_form_of_version_1_gains_its_lists() {
    let store = table("1", "id", "");
    let later = [
        "schemas",
        "current-schema-id",
        "partition-specs",
        "default-spec-id",
        "last-partition-id",
        "refs",
        "properties",
    ];
    store.edit(TABLE, |metadata| {
        metadata
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !later.contains(&&**key))
    });
    store.apply(TABLE, "add-column", &[("name", "x"), ("type", "date")]);
    store.apply(TABLE, "set-partitioning", &[("fields", "id, year(x)")]);
    let metadata = store.metadata(TABLE);
    assert_eq!(
        ["schemas", "partition-specs"].map(|key| metadata[key].as_array().unwrap().len()),
        [2, 2]
    );
    assert_eq!(spec(&store), ["1000 id identity", "1001 x_year year"]);
    assert_eq!(
        (&metadata["partition-spec"], &metadata["last-partition-id"]),
        (&metadata["partition-specs"][1]["fields"], &json!(1001))
    );
}

#[test]
fn properties_and_the_name_mapping_follow_a_column() {
    let mapping = concat!(
        r#"schema.name-mapping.default=[{"field-id":2,"names":["ts"]},"#,
        r#"{"field-id":3,"names":["price"]}]"#
    );
    let store = table(
        "2",
        "",
        &format!(
            "{mapping}\nwrite.metadata.metrics.column.ts=full\n\
             write.metadata.metrics.column.price=none"
        ),
    );
    let stages = [
        store.apply(TABLE, "rename-column", &[("column", "ts"), ("to", "at")]),
        store.apply(TABLE, "drop-column", &[("column", "price")]),
        store.apply(TABLE, "add-column", &[("name", "price"), ("type", "long")]),
        store.apply(
            TABLE,
            "add-column",
            &[("name", "'note'"), ("type", "string")],
        ),
        store.apply(TABLE, "rename-column", &[("column", "note"), ("to", "ts")]),
    ];
    assert_eq!(
        stages.map(|stage| stage.text.contains("for an older column")),
        [false, false, true, false, true]
    );
    let mapping = concat!(
        r#"[{"field-id":2,"names":["ts","at"]},{"field-id":3,"names":["price"]},"#,
        r#"{"field-id":12,"names":["note"]}]"#
    );
    assert_eq!(
        store.metadata(TABLE)["properties"],
        json!({"schema.name-mapping.default": mapping, "write.metadata.metrics.column.at": "full"})
    );
}

#[test]
fn a_table_typed_as_for_spark_or_trino_is_the_same_table() {
    let clean = table("2", "day(ts)", "a=1\nb=x y");
    let spark = "\u{feff}`id` INTEGER NOT NULL,\r\n  ts TIMESTAMP_LTZ, -- when\r\n  price \
         DECIMAL(9,2),\r\n  place STRUCT<city STRING,\r\n zip INT NOT NULL>,\r\n  tags \
         MAP<STRING, ARRAY<FLOAT>>,\r\n";
    let trino = "\"id\" int not null\nts timestamp(6) with time zone\nprice numeric(9, 2)\nplace \
         row(city varchar, zip integer not null)\ntags map(varchar, array(real))";
    let enclosed = format!(
        "(\n{});\n",
        COLUMNS.replace("city: string", "city VARCHAR(255)")
    );
    for (name, columns, partitioning) in [
        ("sales.a", spark, "DAYS( TS ),"),
        (" \"sales.b\" ", trino, "day(ts)"),
        ("sales.c", &enclosed, "(day(ts))"),
    ] {
        let properties = "\u{feff}# pasted\r\n  'a' = '1',\r\n\r\n\"b\"=\"x y\"\r\n";
        clean.apply(
            "",
            "create-table",
            &[
                ("name", name),
                ("columns", columns),
                ("partitioning", partitioning),
                ("properties", properties),
            ],
        );
        let actual = clean.metadata(name.trim_matches([' ', '"']));
        let expected = clean.metadata(TABLE);
        for key in ["schemas", "partition-specs", "properties"] {
            assert_eq!(actual[key], expected[key]);
        }
    }
}
