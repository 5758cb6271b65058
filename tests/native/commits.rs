//! PyIceberg reads what we commit to an ECS catalog.

use std::cell::RefCell;

use icesonde_client::platform::HttpMethod;
use icesonde_protocol::change::ChangeState;
use serde_json::json;

use crate::support::catalog::{TestCatalog, assert_stage};
use crate::support::store::{header, request_path};
use crate::support::{assert_matches, owned};

const TABLE: Option<&str> = Some("db.t");

fn after_each_action_pyiceberg_reads_what_we_read(version: u8) {
    let catalog = TestCatalog::new();
    catalog.make_table("db.t", version);
    let first = &catalog.snapshots("db.t")[0];
    let mut last = None;
    for (index, step) in catalog.tour_actions("db.t").iter().enumerate() {
        last = Some(catalog.apply(TABLE, &step.action, &step.values()));
        catalog.peer(json!([
            "check_tour",
            index,
            catalog.read_by_both("db.t"),
            first,
            version
        ]));
    }
    assert_stage(
        &last.unwrap().delete_files("db.t").unwrap(),
        ChangeState::Deleted,
        "",
    );
    catalog.read_by_both("db.t");
}

#[test]
fn every_action_in_version_1() {
    after_each_action_pyiceberg_reads_what_we_read(1);
}

#[test]
fn every_action_in_version_2() {
    after_each_action_pyiceberg_reads_what_we_read(2);
}

#[test]
fn every_action_in_version_1_upgraded_to_2() {
    after_each_action_pyiceberg_reads_what_we_read(12);
}

#[test]
fn every_action_in_version_3() {
    after_each_action_pyiceberg_reads_what_we_read(3);
}

#[test]
fn pyiceberg_writes_to_a_table_that_we_made_which_is_then_renamed_dropped_and_registered() {
    let catalog = TestCatalog::new();
    catalog.apply(None, "create-namespace", &[("name", "db")]);
    for version in ["1", "2", "3"] {
        let name = format!("db.v{version}");
        let properties = if version == "1" {
            "write.metadata.compression-codec=gzip"
        } else {
            ""
        };
        let columns = ("columns", "id int not null, day date, note string");
        let values = [
            ("name", &*name),
            columns,
            ("partitioning", "day"),
            ("format-version", version),
            ("properties", properties),
        ];
        catalog.apply(None, "create-table", &values);
        let requests = catalog.platform.requests.take();
        let pointer = requests.iter().rfind(|request| {
            request.method == HttpMethod::Put
                && request_path(request).ends_with(&format!("v{version}.table"))
        });
        assert_eq!(
            header(pointer.unwrap(), "x-amz-meta-iceberg_properties_version"),
            Some("0")
        );
        let file = if version == "1" {
            r"/00000-.*\.gz\.metadata\.json$"
        } else {
            r"/00000-[^.]*\.metadata\.json$"
        };
        assert_matches(catalog.location(&name), file);
        if version != "3" {
            catalog.append(&name, &[1, 5]);
        }
        assert_eq!(
            catalog.read_by_both(&name).rows.len(),
            if version == "3" { 0 } else { 2 }
        );
    }
    catalog.apply(Some("db.v2"), "rename-table", &[("to", "orders")]);
    catalog.apply(None, "rename-namespace", &[("name", "db"), ("to", "shop")]);
    let location = catalog.location("shop.orders");
    let files = catalog.keys("wh/db/");
    let dropped = catalog.apply(None, "drop-table", &[("name", "shop.orders")]);
    assert_matches(
        dropped.stage().text,
        &format!("restore the table: {location}"),
    );
    assert_eq!(
        catalog.keys("wh/shop"),
        ["wh/shop.namespace", "wh/shop/v1.table", "wh/shop/v3.table"]
    );
    assert_eq!(catalog.keys("wh/db"), files);

    let registered = catalog.apply(
        None,
        "register-table",
        &[("name", "back"), ("metadata", &location)],
    );
    assert_matches(
        registered.stage().text,
        "Stop writing to this table through any other catalog",
    );
    let back = catalog.read_by_both("back");
    assert_eq!(
        (back.rows.len(), Vec::from_iter(back.properties)),
        (2, owned(&[("gc.enabled", "false")]))
    );
    for name in ["shop.v1", "shop.v3"] {
        catalog.apply(Some(name), "drop-table", &[]);
    }
    catalog.apply(None, "drop-namespace", &[("name", "shop")]);
    assert_eq!(
        Vec::from_iter(
            catalog
                .keys("wh/")
                .into_iter()
                .filter(|key| !key.starts_with("wh/db/"))
        ),
        ["wh/back.table"]
    );
}

#[test]
fn dropped_partitions_take_their_deletes_along_and_the_rest_keep_theirs_and_their_row_ids() {
    let catalog = TestCatalog::new();
    catalog.peer(json!(["make_with_deletes", "wh/db/t"]));
    let rows = || {
        catalog
            .open("db.t")
            .sql("SELECT id, _row_id, _last_updated_sequence_number FROM t ORDER BY id")
            .text()
    };
    assert_eq!(rows(), "1,1,1 2,2,1 5,5,1 6,6,1");
    let dropped = catalog.apply(TABLE, "drop-partitions", &[("before", "2026-03-02")]);
    assert_matches(dropped.stage().text, r"Delete files dropped: .*\(2 files\)");
    let expired = catalog.apply(TABLE, "expire-snapshots", &[("age", "0s")]);
    assert_stage(
        &expired.delete_files("db.t").unwrap(),
        ChangeState::Deleted,
        "",
    );
    assert_eq!(rows(), "5,5,1 6,6,1");
    assert_eq!(
        catalog.extensions("wh/db/t/data/"),
        ["parquet", "parquet", "puffin"]
    );
}

#[test]
fn dropping_partitions_outlasts_an_append_to_another_day_and_fails_on_one_to_its_own() {
    let catalog = TestCatalog::new();
    catalog.make_table("db.t", 2);
    let race = |before, id| {
        let change = catalog.preview(TABLE, "drop-partitions", &[("before", before)]);
        let rival = RefCell::new(Some(catalog.clone()));
        catalog.platform.with_proxy(
            move |request, store| {
                let is_swap = request.method == HttpMethod::Put
                    && request_path(request).ends_with("/t.table");
                if is_swap && let Some(catalog) = rival.take() {
                    catalog.append("db.t", &[id]);
                }
                store.answer(request)
            },
            || change.commit(),
        )
    };
    assert_stage(
        &race("2026-03-02", 9),
        ChangeState::Committed,
        "1 commit conflict",
    );
    assert_stage(
        &race("2026-03-03", 104),
        ChangeState::Failed,
        "changed these partitions",
    );
    assert_eq!(
        catalog
            .open("db.t")
            .sql("SELECT id FROM t ORDER BY id")
            .text(),
        "3 4 5 6 8 9 104"
    );
    catalog.read_by_both("db.t");
    assert_stage(
        &catalog
            .propose(TABLE, "remove-orphans", &[])
            .unwrap()
            .stage(),
        ChangeState::Listed,
        "",
    );
    assert_eq!(
        catalog.keys("wh/db/t/metadata/snap-").len(),
        catalog.snapshots("db.t").len()
    );
}
