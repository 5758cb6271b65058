//! Expired files and orphans are deleted only when that is safe.

use std::collections::BTreeMap;

use chrono::DateTime;
use icesonde_client::Platform;
use icesonde_core::amount::Amount;
use icesonde_protocol::change::ChangeState;
use icesonde_protocol::question::SimulateExpiry;
use serde_json::{Value as Json, json};

use crate::support::catalog::{TestCatalog, assert_stage};
use crate::support::platform::http_date;
use crate::support::{assert_matches, check_each};

const TABLE: Option<&str> = Some("db.t");
const FOLDER: &str = "wh/db/t/";
const DAY_MS: i64 = 86_400_000;

#[test]
fn expiry_deletes_exactly_what_the_simulator_predicted_and_only_on_the_typed_name() {
    let catalog = TestCatalog::new();
    catalog.make_table("db.t", 2);
    catalog.apply(
        TABLE,
        "create-tag",
        &[("name", "kept"), ("at", &catalog.snapshots("db.t")[0])],
    );
    assert!(
        !catalog
            .preview(TABLE, "drop-partitions", &[("before", "2026-03-03")])
            .stage()
            .text
            .contains("empties")
    );
    let emptying = catalog.preview(TABLE, "drop-partitions", &[("before", "2026-03-04")]);
    assert_matches(emptying.stage().text, "this change empties the table");
    assert_stage(&emptying.commit(), ChangeState::Committed, "");
    let now_ms = catalog.platform.now_ms();
    let older_than = DateTime::from_timestamp_millis(now_ms)
        .unwrap()
        .to_rfc3339();
    let predicted = catalog
        .open("db.t")
        .ask(SimulateExpiry {
            older_than,
            retain_last: 1,
            now_ms,
        })
        .unwrap();

    let expiry = catalog.preview(TABLE, "expire-snapshots", &[("age", "0s"), ("count", "1")]);
    assert_matches(expiry.stage().text, "Snapshots to expire: 2 ");
    assert_matches(
        expiry.delete_files("db.t").unwrap_err(),
        "only after the commit is known to have succeeded",
    );
    assert_stage(&expiry.commit(), ChangeState::Committed, "");
    let sizes = BTreeMap::from_iter(
        catalog
            .keys(FOLDER)
            .into_iter()
            .map(|key| (key.clone(), catalog.get(&key).len() as u64)),
    );
    for name in ["t", "db.T", ""] {
        assert_stage(
            &expiry.delete_files(name).unwrap(),
            ChangeState::Committed,
            "not the table's name",
        );
    }
    assert_eq!(catalog.keys(FOLDER).len(), sizes.len());

    let listed = expiry.unneeded_keys();
    assert_stage(
        &expiry.delete_files(" db.t ").unwrap(),
        ChangeState::Deleted,
        &format!("Deleted {} files", listed.len()),
    );
    let left = catalog.keys(FOLDER);
    assert_eq!(
        Vec::from_iter(sizes.keys().filter(|key| !left.contains(key)).cloned()),
        listed
    );
    let gone = |folder| {
        Amount::from_iter(
            listed
                .iter()
                .filter(|key| key.contains(folder))
                .map(|key| sizes[key]),
        )
    };
    assert_eq!(
        [gone("/data/"), gone("/metadata/")],
        [predicted.data, predicted.metadata]
    );
    assert_eq!(predicted.data.files, 2);
    let history = catalog.read_by_pyiceberg("db.t").history;
    assert_eq!(Vec::from_iter(history.values().cloned()), [6, 0]);
    assert!(
        predicted
            .snapshots
            .iter()
            .all(|id| !history.contains_key(&id.to_string()))
    );
}

fn edit_metadata(catalog: &TestCatalog, edit: impl Fn(&mut Json)) {
    let mut metadata = catalog.metadata("db.t");
    edit(&mut metadata);
    catalog.put(&catalog.location("db.t"), metadata.to_string());
}

fn write_pointer(catalog: &TestCatalog, pointer: &str, location: &str) {
    catalog.put(pointer, format!("iceberg_metadata_location={location}"));
}

const LATER_METADATA: &str = "s3://lake/wh/db/t/metadata/00099-a.metadata.json";

/// A hazard changes the table between its expiry and the deletion. It is given the keys that the
/// table still needs.
type Hazard = fn(&TestCatalog, &[String]);

/// Each hazard has a name, and a pattern for the reason that the refusal must give.
const HAZARDS: [(&str, &str, Hazard); 11] = [
    ("gc.enabled is false", r"gc\.enabled=false", |catalog, _| {
        edit_metadata(catalog, |metadata| {
            metadata["properties"]["gc.enabled"] = json!("FALSE")
        });
    }),
    (
        "a retained manifest is unreadable",
        "retained snapshot cannot be read in full",
        |catalog, kept| {
            catalog.put(
                kept.iter().find(|key| key.ends_with("-m0.avro")).unwrap(),
                "junk",
            );
        },
    ),
    (
        "a file is outside the location",
        "is outside the table's location",
        |catalog, _| {
            edit_metadata(catalog, |metadata| {
                metadata["location"] = json!("s3://lake/wh/db/t/metadata")
            });
        },
    ),
    (
        "another table lies under the prefix",
        "another table is stored under",
        |catalog, _| {
            catalog.put("wh/db/t/inner/metadata/v1.metadata.json", "{}");
        },
    ),
    (
        "another catalog lies under the prefix",
        "another table is stored under",
        |catalog, _| {
            write_pointer(
                catalog,
                "wh/db/t/x.table",
                "s3://lake/far/metadata/a.metadata.json",
            );
        },
    ),
    (
        "another table shares the folder",
        "another table is stored under",
        |catalog, _| {
            let metadata = r#"{"format-version": 2, "table-uuid" : "other"}"#;
            catalog.peer(json!([
                "put",
                "wh/db/t/metadata/00001-a.metadata.json",
                metadata,
                9
            ]));
        },
    ),
    (
        "another pointer resolves there",
        "the table loose.twin resolves to this location",
        |catalog, _| {
            write_pointer(
                catalog,
                "wh/loose/twin.table",
                &catalog.location("db.t").replace("s3:", r"ecs\:"),
            );
        },
    ),
    (
        "a later version is another pointer's",
        "the table loose.twin resolves to this location",
        |catalog, _| {
            catalog.put(LATER_METADATA, catalog.get(&catalog.location("db.t")));
            write_pointer(catalog, "wh/loose/twin.table", LATER_METADATA);
        },
    ),
    (
        "the location holds newer metadata",
        "newer metadata file that is not in the table's metadata log",
        |catalog, _| {
            catalog.put(LATER_METADATA, catalog.get(&catalog.location("db.t")));
        },
    ),
    (
        "a reachable file is missing from the listing",
        "not in the storage listing",
        |catalog, kept| {
            catalog.remove(kept.iter().find(|key| key.contains("/data/")).unwrap());
        },
    ),
    (
        "the pointer has gone back",
        "no longer shows the table as this change left it",
        |catalog, _| {
            let metadata = catalog.metadata("db.t");
            let previous = metadata["metadata-log"].as_array().unwrap().last().unwrap();
            write_pointer(
                catalog,
                "wh/db/t.table",
                previous["metadata-file"].as_str().unwrap(),
            );
        },
    ),
];

#[test]
fn nothing_is_deleted_where_there_is_a_hazard() {
    let catalog = TestCatalog::new();
    catalog.make_table("db.t", 2);
    let restore = catalog.save_state();
    check_each(
        HAZARDS,
        |(name, ..)| name.to_string(),
        |(_, reason, introduce_hazard)| {
            restore();
            let expiry = catalog.apply(TABLE, "expire-snapshots", &[("age", "0s")]);
            let listed = expiry.unneeded_keys();
            introduce_hazard(
                &catalog,
                &Vec::from_iter(
                    catalog
                        .keys(FOLDER)
                        .into_iter()
                        .filter(|key| !listed.contains(key)),
                ),
            );
            let before = catalog.keys("wh/");
            assert_stage(
                &expiry.delete_files("db.t").unwrap(),
                ChangeState::Committed,
                reason,
            );
            assert_eq!(
                (catalog.keys("wh/"), expiry.unneeded_keys()),
                (before, listed)
            );
        },
    );
}

#[test]
fn an_orphan_is_three_days_old_by_the_stores_clock_and_never_under_one() {
    let catalog = TestCatalog::new();
    catalog.make_table("db.t", 2);
    let stray_files = [
        ("wh/db/t/data/h=10%3A00/é+.parquet", 9.0),
        ("wh/db/t/data/old.parquet", 4.0),
        ("wh/db/t/data/young.parquet", 2.0),
        ("wh/db/t/data/new.parquet", 0.5),
        ("wh/db/t/_hidden", 9.0),
    ];
    for (key, days) in stray_files {
        catalog.peer(json!(["put", key, "litter", days]));
    }
    let keys = stray_files.map(|(key, _)| key);
    let orphans = |values: &[_]| {
        let change = catalog.propose(TABLE, "remove-orphans", values).unwrap();
        assert_stage(&change.stage(), ChangeState::Listed, "");
        change
    };
    assert_matches(
        catalog.refusal(TABLE, "remove-orphans", &[("guard", "23h")]),
        "less than a day",
    );
    assert_eq!(orphans(&[("guard", "1d")]).unneeded_keys(), keys[..3]);

    let with_date = |date: String| {
        catalog.platform.with_proxy(
            move |request, store| store.answer(request).with("date", date.clone()),
            || orphans(&[]),
        )
    };
    assert_eq!(
        with_date(http_date(catalog.platform.now_ms() - 2 * DAY_MS)).unneeded_keys(),
        keys[..1]
    );
    assert_matches(
        with_date(String::new()).stage().text,
        "(?s)Orphan files: 2 .*cannot read the object store's clock",
    );

    let stale = orphans(&[]);
    assert_eq!(stale.unneeded_keys(), keys[..2]);
    catalog.put(keys[1], "written again");
    assert_stage(
        &stale.delete_files("db.t").unwrap(),
        ChangeState::Listed,
        "has been written again",
    );
    let before = catalog.keys(FOLDER);
    let fresh = orphans(&[]);
    assert_eq!(fresh.unneeded_keys(), keys[..1]);
    assert_stage(
        &fresh.delete_files("db.t").unwrap(),
        ChangeState::Deleted,
        "Deleted 1 file, 6 B",
    );
    assert_eq!(
        catalog.keys(FOLDER),
        Vec::from_iter(before.into_iter().filter(|key| key != keys[0]))
    );

    catalog.apply(TABLE, "set-properties", &[("set", "gc.enabled=false")]);
    let forbidden = orphans(&[("guard", "1d")]);
    assert_matches(forbidden.stage().text, r"gc\.enabled=false");
    assert_stage(
        &forbidden.delete_files("db.t").unwrap(),
        ChangeState::Listed,
        r"gc\.enabled=false",
    );
    assert_matches(
        catalog.refusal(TABLE, "expire-snapshots", &[("age", "0s")]),
        r"gc\.enabled=false",
    );
}

#[test]
fn keys_that_dells_writer_has_decoded_are_matched_so_the_live_one_stays_and_the_expired_one_goes() {
    let catalog = TestCatalog::new();
    catalog.peer(json!(["make_with_escapes", "wh/db/t"]));
    assert_eq!(
        catalog.keys("wh/db/t/data/"),
        [
            "wh/db/t/data/h=10:00/new.parquet",
            "wh/db/t/data/h=10:00/old.parquet"
        ]
    );
    assert_stage(
        &catalog
            .propose(TABLE, "remove-orphans", &[])
            .unwrap()
            .stage(),
        ChangeState::Listed,
        "Orphan files: 0 ",
    );
    let expiry = catalog.apply(TABLE, "expire-snapshots", &[("age", "0s")]);
    assert_stage(
        &expiry.delete_files("db.t").unwrap(),
        ChangeState::Deleted,
        r"Deleted 3 files, [^.]*(\.\d+ KiB)?\.$",
    );
    assert_eq!(
        catalog.keys("wh/db/t/data/"),
        ["wh/db/t/data/h=10:00/new.parquet"]
    );
}
