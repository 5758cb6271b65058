//! A filter prunes manifests and files, and reads no more than it needs.

use std::collections::BTreeSet;

use icesonde_core::SnapshotId;
use icesonde_core::selection::{FileKind, FileScope, FilterText};
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::{GetSnapshotFigures, LoadSnapshot, PinSnapshot, PlanFiles};
use serde_json::json;

use crate::demo::orders;
use crate::fixtures::Entry;
use crate::harness::{Harness, METADATA, in_region, loaded, manifest_path, scope, table};

fn pin_filter(table: &Harness, sql: &str) -> (Option<SnapshotId>, FilterText) {
    let pinned = table
        .ask(PinSnapshot {
            at: None,
            filter: Some(sql.into()),
        })
        .unwrap();
    (pinned.snapshot, pinned.filter.unwrap())
}

fn planned_file_count(table: &Harness, sql: &str) -> u64 {
    let (snapshot, filter) = pin_filter(table, sql);
    table
        .ask(PlanFiles { snapshot, filter })
        .unwrap()
        .data_files
}

#[test]
fn each_manifest_is_pruned_under_its_own_spec() {
    let by_day = |day: i32| Entry::added("f", 1, vec![day.into(), "eu".into()]);
    let empty = Entry {
        record_count: 0,
        ..in_region("eu", 2)
    };
    let table = loaded(
        &[
            (0, vec![in_region("eu", 1), in_region("us", 1), empty]),
            (1, vec![by_day(20513), by_day(20514)]),
        ],
        json!({}),
    );
    assert_eq!(
        [
            "region = 'eu'",
            "ts < '2026-03-02'",
            "region = 'us' OR ts IS NULL",
            "false"
        ]
        .map(|sql| planned_file_count(&table, sql)),
        [3, 3, 2, 0]
    );
}

#[test]
fn a_plan_reads_only_the_manifests_that_can_match_and_keeps_their_bounds() {
    let table = orders();
    let manifests_read = || {
        table
            .storage
            .take_reads()
            .iter()
            .filter(|read| read.location.ends_with("-m0.avro"))
            .count()
    };
    assert_eq!(planned_file_count(&table, "ordered_at >= '2026-04-01'"), 0);
    assert_eq!(manifests_read(), 0);
    assert_eq!(
        planned_file_count(&table, "amount < 0"),
        1,
        "the demo's one bad file"
    );
    assert!(manifests_read() > 0);
    assert!(planned_file_count(&table, "order_id = 100001") > 0 && manifests_read() > 0);
    assert_eq!(
        (
            planned_file_count(&table, "amount < 0 AND order_id > 0"),
            manifests_read()
        ),
        (1, 0)
    );
}

#[test]
fn views_are_partial_until_the_filters_bounds_are_read_and_then_agree_with_the_plan() {
    let table = orders();
    let (snapshot, filter) = pin_filter(&table, "amount < 0");
    table.load(snapshot.unwrap());
    let scope = FileScope {
        filter: Some(filter.clone()),
        ..scope(snapshot.unwrap())
    };
    assert!(
        !table
            .ask(GetSnapshotFigures {
                scope: scope.clone()
            })
            .unwrap()
            .coverage
            .is_complete()
    );

    table
        .ask(LoadSnapshot {
            snapshot,
            filter: Some(filter),
            allows_sample: false,
        })
        .unwrap();
    let figures = table
        .ask(GetSnapshotFigures {
            scope: scope.clone(),
        })
        .unwrap();
    assert_eq!(
        (
            figures.coverage.is_complete(),
            figures.selected.unwrap().data_files
        ),
        (true, 1)
    );
    let partitions: BTreeSet<_> = table
        .column(
            GridSource::Table(TableGrid::Files {
                scope,
                kind: FileKind::Data,
            }),
            "Partition",
        )
        .into_iter()
        .collect();
    assert_eq!(
        partitions,
        ["ordered_day=2026-03-21 / region=us".to_owned()].into()
    );
}

#[test]
fn a_plan_fails_on_an_unreadable_manifest_and_a_bad_filter_leaves_the_pin() {
    let storage = table(&[(0, vec![in_region("eu", 1)])], json!({}));
    storage.remove(&manifest_path(0));
    let table = Harness::open(storage, METADATA);
    let (snapshot, filter) = pin_filter(&table, "region = 'eu'");
    assert_eq!(
        table.ask(PlanFiles { snapshot, filter }).unwrap_err().file,
        Some(manifest_path(0))
    );

    let pinned = table
        .ask(PinSnapshot {
            at: None,
            filter: Some("nope = 1".into()),
        })
        .unwrap();
    assert_eq!(
        (
            pinned.snapshot,
            pinned.filter,
            pinned.filter_problem.unwrap().detail
        ),
        (Some(1), None, "there is no column nope".into())
    );
}
