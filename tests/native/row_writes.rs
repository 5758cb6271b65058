//! Rows are imported, added in place, changed and optimised, with PyIceberg as the other reader.

use icesonde_protocol::change::ChangeState;
use serde_json::json;

use crate::support::catalog::{TestCatalog, assert_stage};
use crate::support::table::Row;
use crate::support::{assert_matches, sorted};

const TABLE: Option<&str> = Some("db.t");

#[test]
fn pyiceberg_gets_back_every_type_that_it_gave_and_its_filters_prune_by_our_partitions_and_bounds()
{
    let catalog = TestCatalog::new();
    let columns = catalog.peer(json!(["make_typed", "in/typed.parquet"]));
    for version in ["1", "2", "3"] {
        let name = &format!("v{version}")[..];
        let values = [
            ("name", name),
            ("source", "s3://lake/in/typed.parquet"),
            ("columns", columns.as_str().unwrap()),
            (
                "partitioning",
                "bucket(4, s), truncate(100, l), month(d), hour(tz), truncate(2, s), \
                 dec9, b, day(ts)",
            ),
            ("format-version", version),
        ];
        catalog.apply(None, "import-table", &values);
        catalog.apply(Some(name), "append", &[("query", "SELECT * FROM t")]);
        catalog.apply(
            Some(name),
            "optimize",
            &[("kind", "sort"), ("by", "u desc, r.a")],
        );
        catalog.apply(Some(name), "rewrite-manifests", &[("target", "4 KB")]);
        assert_eq!(
            catalog.peer(json!(["check_typed", catalog.location(name), 2])),
            json!({"codecs": ["ZSTD"], "faults": []})
        );
    }
}

#[test]
fn each_way_of_deleting_updating_and_upserting_reads_the_same_in_pyiceberg_in_each_version() {
    let upsert = "SELECT id + 1 AS id, 'was ' || note AS note, day FROM t WHERE id > 3";
    let update = "note = upper(note) || '!', day = day + INTERVAL '1' DAY";
    let changes = [
        (
            "delete",
            &[("where", "id = 0")][..],
            "1:n1 2:n2 3:n3 4:n4 5:n5 6:n6 8:n8",
        ),
        (
            "delete",
            &[("where", "length(note) + id = 3 OR day = '2026-03-03'")],
            "2:n2 3:n3 4:n4 5:n5",
        ),
        (
            "update",
            &[("set", update), ("where", "id BETWEEN 2 AND 3")],
            "2:N2! 3:N3! 4:n4 5:n5",
        ),
        (
            "upsert",
            &[("key", "id"), ("query", upsert)],
            "2:N2! 3:N3! 4:n4 5:was n4 6:was n5",
        ),
    ];
    let modes = [
        (1, "copy-on-write", &[][..]),
        (12, "merge-on-read", &["parquet"]),
        (3, "merge-on-read", &["puffin"]),
        (3, "copy-on-write", &[]),
    ];
    let catalog = TestCatalog::new();
    for (version, mode, delete_formats) in modes {
        let short_name = format!("v{version}{}", &mode[..1]);
        let name = &format!("db.{short_name}")[..];
        catalog.make_table(name, version);
        for (action, values, expected) in changes {
            catalog.apply(Some(name), action, &[values, &[("mode", mode)]].concat());
            let note =
                |row: &Row| format!("{}:{}", row[0].as_ref().unwrap(), row[2].as_ref().unwrap());
            assert_eq!(
                Vec::from_iter(catalog.read_by_both(name).rows.iter().map(note)).join(" "),
                expected,
                "{name}"
            );
        }
        let keys = catalog.keys(&format!("wh/db/{short_name}/data/"));
        let mut formats = sorted(
            keys.iter()
                .filter(|key| key.contains("-delete"))
                .filter_map(|key| key.rsplit('.').next()),
        );
        formats.dedup();
        assert_eq!(formats, delete_formats);
        if version != 3 {
            catalog.append(name, &[9]);
            assert_eq!(catalog.read_by_pyiceberg(name).rows.len(), 6);
        }
    }
}

#[test]
fn pyiceberg_which_reads_no_equality_delete_reads_a_table_after_each_kind_of_optimising() {
    let catalog = TestCatalog::new();
    let live = catalog.peer(json!(["make_upserted", "wh/db/t"]));
    let ours = || catalog.open("db.t").sql("SELECT * FROM t").rows;
    let ids = |rows: &[Row]| sorted(rows.iter().map(|row| row[0].clone()));
    let before = ours();
    assert_eq!(before.len(), live);
    assert_matches(
        catalog
            .try_peer(json!(["read", catalog.location("db.t")]))
            .unwrap_err(),
        "equality deletes",
    );

    assert_matches(
        catalog
            .apply(TABLE, "drop-dangling-deletes", &[])
            .stage()
            .text,
        "4 of 79 delete files",
    );
    let minor = catalog.apply(TABLE, "optimize", &[("kind", "minor"), ("target", "4 KB")]);
    assert_matches(minor.stage().text, r"Data files \| 40 \| ≈ 40 \| 40");
    catalog.apply(
        TABLE,
        "expire-snapshots",
        &[("age", "0s"), ("checkpoints", "expire")],
    );
    assert_eq!(ours(), before);
    assert_eq!(ids(&catalog.read_by_pyiceberg("db.t").rows), ids(&before));
    for values in [
        &[("kind", "major")][..],
        &[("kind", "bin-pack"), ("options", "rewrite-all=true")],
    ] {
        assert_matches(
            catalog.apply(TABLE, "optimize", values).stage().text,
            r"Data files \| \d+ \| ≈ 4 \| 4\b",
        );
        assert_eq!(sorted(&ours()), sorted(&before));
        assert_eq!(ids(&catalog.read_by_pyiceberg("db.t").rows), ids(&before));
    }
}

#[test]
fn hive_folders_of_parquet_and_of_orc_are_adopted_where_they_lie() {
    let catalog = TestCatalog::new();
    for format in ["parquet", "orc"] {
        let folder = format!("hive/{format}");
        let expected: Vec<Row> =
            serde_json::from_value(catalog.peer(json!(["make_hive", folder, format]))).unwrap();
        let before = catalog.keys(&format!("{folder}/"));
        let values = [("name", format), ("source", &format!("s3://lake/{folder}"))];
        let too_large = catalog
            .propose(
                None,
                "adopt-folder",
                &[&values[..], &[("limit", "1 KB")]].concat(),
            )
            .unwrap();
        assert_stage(
            &too_large.stage(),
            ChangeState::Refused,
            &format!(r"add_files.*{format}\."),
        );
        assert_matches(
            catalog.apply(None, "adopt-folder", &values).stage().text,
            "12 rows and the checksums of 5 columns",
        );

        let table = catalog.read_by_both(format);
        assert_eq!(sorted(table.rows), sorted(expected));
        assert_eq!(table.spec, ["identity(day)", "identity(city)"]);
        assert_eq!(table.properties["gc.enabled"], "false");
        let filters = [
            "id = 11",
            "city IS NULL",
            "day = '2026-03-02'",
            "note > 'z'",
        ];
        assert_eq!(
            catalog.peer(json!(["planned", catalog.location(format), filters])),
            json!([1, 2, 3, 0])
        );

        catalog.apply(
            None,
            "sql",
            &[("statement", &format!("DELETE FROM {format} WHERE id = 3"))],
        );
        assert_eq!(catalog.read_by_both(format).rows.len(), 11);
        assert_eq!(catalog.keys(&format!("{folder}/")), before);
    }
}
