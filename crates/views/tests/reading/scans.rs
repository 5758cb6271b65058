//! These tests preview the demo's rows, as the Data view asks for them.

use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::relation::{Relation, ScanFilter, ScanPlan, TableVersionRef};
use icesonde_core::selection::{FileSelection, PartitionCondition, PartitionSelection};
use icesonde_core::{Cause, MemoryStorage, Result};
use icesonde_protocol::grid::{GridQuery, GridSort, GridSource, TableGrid, TextFormat};
use icesonde_protocol::grid_questions::GridExport;
use icesonde_protocol::question::{Describe, EndRun, PlanScan, PreviewRows};

use crate::demo::open;
use crate::harness::Harness;

const RESULT: GridSource = GridSource::Result { run: 1 };

fn filtered(sql: &str) -> ScanFilter {
    ScanFilter::Page {
        filter: Some(sql.into()),
        selection: FileSelection::default(),
        file: None,
    }
}

fn current() -> Relation {
    Relation::Table {
        version: TableVersionRef::Pinned(None),
        metadata_table: None,
    }
}

fn plan(
    harness: &Harness,
    relation: Relation,
    columns: Option<Vec<u32>>,
    narrowing: ScanFilter,
    limit: Option<u64>,
) -> Result<ScanPlan> {
    harness.ask(EndRun {
        run: 1,
        keeps_result: false,
    })?;
    let relation = harness.ask(Describe { run: 1, relation })?.relation;
    harness.ask(PlanScan {
        run: 1,
        relation,
        columns,
        filter: narrowing,
        limit,
        options: Default::default(),
    })
}

/// Runs a plan. Returns the number of rows, and the location of each request for a data or delete
/// file.
fn read(harness: &Harness, plan: &ScanPlan) -> Result<(u64, Vec<String>)> {
    harness.storage.take_reads();
    loop {
        let progress = harness.ask(PreviewRows {
            run: 1,
            plan: plan.id,
        })?;
        if progress.is_done {
            return Ok((
                progress.rows,
                harness
                    .storage
                    .take_reads()
                    .into_iter()
                    .map(|read| read.location)
                    .collect(),
            ));
        }
    }
}

fn preview(harness: &Harness, narrowing: ScanFilter) -> Vec<BTreeMap<String, String>> {
    read(
        harness,
        &plan(harness, current(), None, narrowing, None).unwrap(),
    )
    .unwrap();
    harness.rows(RESULT)
}

#[test]
fn a_count_without_deletes_plans_and_reads_nothing() {
    let harness = open("sales/customers");
    let plan = plan(
        &harness,
        current(),
        Some(Vec::new()),
        ScanFilter::Hints(Vec::new()),
        None,
    )
    .unwrap();
    assert_eq!(
        (plan.reads.bytes, plan.rows, plan.is_exact),
        (0, Some(2000), true)
    );
    assert_eq!(read(&harness, &plan).unwrap(), (2000, Vec::new()));
}

#[test]
fn a_limit_plans_and_reads_only_the_first_file() {
    let harness = open("sales/customers");
    let plan = plan(&harness, current(), None, filtered(""), Some(10)).unwrap();
    let (rows, files) = read(&harness, &plan).unwrap();
    assert_eq!(
        (rows, plan.reads.files, BTreeSet::from_iter(files).len()),
        (10, 1, 1)
    );
}

#[test]
fn a_filter_a_partition_and_a_file_each_give_their_part_of_the_rows() {
    let harness = open("sales/orders");
    let all = preview(&harness, filtered(""));
    let ids = |rows: &[BTreeMap<String, String>]| {
        BTreeSet::from_iter(rows.iter().map(|row| row["order_id"].clone()))
    };
    assert_eq!(
        ids(&all).len(),
        all.len(),
        "an upsert leaves one row for each order"
    );
    assert!(all.len() < harness.totals(harness.current()).unwrap().record_count as usize);

    let wanted: Vec<_> = all
        .iter()
        .filter(|row| row["status"].ends_with("ed") && row["quantity"] != "1")
        .cloned()
        .collect();
    assert!(!wanted.is_empty() && wanted.len() < all.len());
    assert_eq!(
        preview(&harness, filtered("STATUS LIKE '%ed' AND NOT quantity = 1")),
        wanted
    );

    let terms = vec![(
        "region".to_owned(),
        PartitionCondition::Is(all[0]["region"].clone()),
    )];
    let selection = FileSelection {
        size: None,
        partition: Some(PartitionSelection { spec_id: 1, terms }),
    };
    let of_partition = preview(
        &harness,
        ScanFilter::Page {
            filter: None,
            selection,
            file: None,
        },
    );
    assert!(
        !of_partition.is_empty()
            && of_partition
                .iter()
                .all(|row| row["region"] == all[0]["region"])
    );

    let (_, files) = read(
        &harness,
        &plan(&harness, current(), None, filtered(""), Some(1)).unwrap(),
    )
    .unwrap();
    let name = files
        .iter()
        .find(|file| !file.contains("deletes"))
        .unwrap()
        .rsplit('/')
        .next()
        .unwrap();
    let path = harness
        .column(
            GridSource::Table(TableGrid::Files {
                scope: crate::harness::scope(harness.current().unwrap()),
                kind: Default::default(),
            }),
            "File",
        )
        .into_iter()
        .find(|path| path.ends_with(name));
    let of_file = preview(
        &harness,
        ScanFilter::Page {
            filter: None,
            selection: FileSelection::default(),
            file: path.clone(),
        },
    );
    assert!(!of_file.is_empty() && of_file == all[..of_file.len()]);
    assert_eq!(
        preview(&harness, filtered(&format!("_file = '{}'", path.unwrap()))),
        of_file
    );
}

#[test]
fn a_part_of_the_filter_that_is_not_applied_is_named() {
    let plan = plan(
        &open("sales/orders"),
        current(),
        None,
        filtered("quantity > 1 AND length(status) = 4"),
        None,
    )
    .unwrap();
    assert_eq!(plan.unapplied_filters, ["length(status) = 4"]);
}

#[test]
fn a_missing_delete_file_fails_the_scan_and_its_rows_are_not_exported() {
    let harness = open("sales/orders");
    let (_, files) = read(
        &harness,
        &plan(&harness, current(), None, filtered(""), None).unwrap(),
    )
    .unwrap();
    let deletes: Vec<_> = files
        .iter()
        .filter(|file| file.contains("deletes"))
        .collect();
    assert_eq!(BTreeSet::from_iter(&deletes).len(), deletes.len());

    let gone = deletes.last().unwrap();
    harness.storage.remove(gone);
    let problem = read(
        &harness,
        &plan(&harness, current(), None, filtered(""), None).unwrap(),
    )
    .unwrap_err();
    assert_eq!(
        (problem.cause, problem.file.as_ref()),
        (Cause::NotFound, Some(*gone))
    );
    let query = GridQuery {
        source: RESULT,
        sort: None,
        search: String::new(),
    };
    assert_eq!(
        harness
            .ask(GridExport {
                query,
                format: TextFormat::Csv
            })
            .unwrap_err()
            .cause,
        Cause::Truncated
    );
}

#[test]
fn a_hive_folder_is_pruned_by_its_keys_and_its_rows_sort_by_value_and_export_inertly() {
    let storage = MemoryStorage::default();
    storage.put("s3://b/f/day=2026-03-01/a.csv", "n,=cmd\n10,=1+1\n-9,@x\n");
    storage.put(
        "s3://b/f/day=2026-03-02/a.csv",
        "=cmd,n\n,9007199254740993\n",
    );
    storage.put("s3://b/f/day=2025-01-01/a.csv", "n\n0\n");
    let harness = Harness::new(storage);
    let files = Relation::Files {
        location: "s3://b/f".into(),
    };
    let plan = plan(&harness, files, None, filtered("day > '2026-01-01'"), None).unwrap();
    assert_eq!(plan.reads.files, 2);
    read(&harness, &plan).unwrap();

    let query = GridQuery {
        source: RESULT,
        sort: Some(GridSort {
            column: 0,
            descending: true,
        }),
        search: String::new(),
    };
    let export = |format| {
        harness
            .ask(GridExport {
                query: query.clone(),
                format,
            })
            .unwrap()
    };
    assert_eq!(
        export(TextFormat::Csv),
        "n,'=cmd,day\n9007199254740993,,2026-03-02\n10,'=1+1,2026-03-01\n-9,'@x,2026-03-01\n"
    );
    assert!(export(TextFormat::JsonLines).starts_with(
        "{\"n\":9007199254740993,\"=cmd\":null,\"day\":\"2026-03-02\"}\n{\"n\":10,\"=cmd\":\"=1+1\""
    ));
}
