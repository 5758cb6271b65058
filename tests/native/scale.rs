//! The requests, the bytes and the work stay in proportion to what is asked for.

use std::cell::Cell;
use std::collections::BTreeSet;

use futures::executor::block_on;
use icesonde_client::{CatalogSearch, EntryKind, OpenRequest, Opened, open_location};
use icesonde_core::Cause;
use icesonde_core::relation::TableVersionRef;
use icesonde_protocol::cell::Cell as GridCell;
use icesonde_protocol::diagnosis::{Finding, HealthReport, Topic};
use icesonde_protocol::grid::{GridQuery, TextFormat};
use icesonde_protocol::question::{
    ListFindings, LoadSnapshot, ResultExport, ResultRows, SimulateExpiry,
};

use crate::support::fixtures::{case, cases};
use crate::support::platform::{TestPlatform, store_settings};
use crate::support::session::SCANNER_COUNT;
use crate::support::sql::{self, QueryResult};
use crate::support::store::{Response, request_path};
use crate::support::table::Table;
use crate::support::{check_each, matches};

const MANIFEST: &str = r"/[0-9a-f]{32}\.avro$";

fn query(table: &Table, text: &str) -> QueryResult {
    let open = (table.session.clone(), TableVersionRef::Pinned(None));
    block_on(sql::query(open, None, text)).unwrap()
}

#[test]
fn every_scanner_shares_an_aggregate_and_each_file_counts_once() {
    // Each table's vectors are in one more file.
    for (name, files) in [("one large file", 2), ("several files", 5)] {
        let case = case("scale", name);
        let table = case.open();
        case.check(&table);
        let shared = query(&table, &case.checks[0].sql);
        assert_eq!(
            (shared.scanners, shared.filled.reads.files),
            (SCANNER_COUNT, files),
            "{name}"
        );
    }
}

#[test]
fn rows_with_no_order_come_from_one_scanner_as_the_files_have_them() {
    let table = case("scale", "one large file").open();
    assert_eq!(query(&table, "SELECT id FROM t").scanners, 1);
    let rows = table.sql("SELECT id FROM t");
    let ids = Vec::from_iter(
        rows.column("id")
            .map(|id| id.unwrap().parse::<u32>().unwrap()),
    );
    assert_eq!(ids, Vec::from_iter((0..11_000).filter(|id| id % 1000 != 7)));
}

#[test]
fn a_limit_fetches_only_the_start_of_a_row_group_with_no_page_index() {
    let case = case("scale", "one large row group");
    let answers = case.check(&case.open());
    let bytes = Vec::from_iter(answers.into_iter().map(|rows| rows.unwrap().reads.bytes));
    // The row group has 20 MB.
    assert!(bytes[0] < 3_000_000 && bytes[1] < 7_000_000, "{bytes:?}");
}

#[test]
fn order_by_with_limit_reads_the_files_in_the_order_of_their_bounds() {
    let case = case("scale", "files out of order");
    for (check, rows) in case.checks.iter().zip(case.check(&case.open())).take(2) {
        // The files that are opened ahead count too. In the order of the list, all would be read.
        let files = rows.unwrap().reads.files;
        assert!(files <= 15, "{} read {files} of 60 files", check.sql);
    }
}

#[test]
fn a_table_of_files_is_filtered_and_cut_off_to_the_same_rows() {
    let case = case("scale", "files of many sizes");
    case.check(&case.open());
}

#[test]
fn a_grid_gets_the_ends_of_a_long_cell_but_searches_and_exports_all_of_it() {
    let table = case("scale", "long cells").open();
    let query = GridQuery {
        search: "NEEDLE1".to_owned(),
        ..GridQuery::all(query(&table, "SELECT name FROM t").run)
    };
    let rows = ResultRows {
        query: query.clone(),
        offset: 0,
        limit: 10,
    };
    let shown = format!("start{}…{}end", "é".repeat(995), "é".repeat(996));
    assert_eq!(table.ask(rows).unwrap().rows, [[GridCell::Text(shown)]]);

    let format = TextFormat::Csv;
    let text = table.ask(ResultExport { query, format }).unwrap();
    assert!(text == format!("name\nstart{0}needle1{0}end\n", "é".repeat(500_000)));
}

#[test]
fn a_load_gives_up_on_a_failing_store_and_later_reads_only_the_rest() {
    let table = case("scale", "files out of order").open();
    let load = LoadSnapshot {
        snapshot: table.snapshot(None),
        filter: None,
        allows_sample: false,
    };
    let served = Cell::new(0);
    let failed = table.platform.with_proxy(
        move |request, store| {
            if matches(request_path(request), MANIFEST) && served.replace(served.get() + 1) >= 10 {
                return Response::error(503, "SlowDown");
            }
            store.answer(request)
        },
        || table.ask(load.clone()),
    );
    assert_eq!(failed.unwrap_err().cause, Cause::Unavailable);
    let tried = BTreeSet::from_iter(table.platform.requested_paths(MANIFEST)).len();
    assert!(tried <= 10 + 24, "{tried} of 60 manifests were tried");

    table.platform.requests.take();
    assert!(table.ask(load).unwrap().coverage.is_complete());
    assert_eq!(table.platform.requested_paths(MANIFEST).len(), 50);
}

#[test]
fn an_interrupted_read_of_history_goes_on_from_where_it_was() {
    let expiry = SimulateExpiry {
        older_than: "2030-01-01T00:00:00Z".to_owned(),
        retain_last: 1,
        now_ms: 2_000_000_000_000,
    };
    let case = case("scale", "files out of order");
    let uninterrupted = case.open().ask(expiry.clone()).unwrap();
    // It is stopped among the 60 lists, and then among the 60 manifests.
    for served in [25, 85] {
        let table = case.open();
        let seen = Cell::new(0);
        let failed = table.platform.with_proxy(
            move |request, store| match seen.replace(seen.get() + 1) < served {
                true => store.answer(request),
                false => Response::error(503, "SlowDown"),
            },
            || table.ask(expiry.clone()),
        );
        assert_eq!(failed.unwrap_err().cause, Cause::Unavailable);

        table.platform.requests.take();
        assert_eq!(table.ask(expiry.clone()).unwrap(), uninterrupted);
        assert_eq!(
            table.platform.requested_paths(r"\.avro$").len(),
            120 - served
        );
    }
}

#[test]
fn the_findings_of_the_overview_are_those_of_health_without_their_statements() {
    check_each(
        cases("health"),
        |case| case.name.clone(),
        |case| {
            let table = case.open_on_s3();
            let diagnosis = table.diagnose(Topic::Health, &[]);
            let without_statements = |report: HealthReport| {
                let bare = |finding| Finding {
                    statements: None,
                    ..finding
                };
                (
                    Vec::from_iter(report.findings.into_iter().map(bare)),
                    report.passed,
                    report.unchecked,
                )
            };
            let request = diagnosis.request.clone();
            assert_eq!(
                without_statements(table.ask(ListFindings { request }).unwrap()),
                without_statements(diagnosis.health_report())
            );
        },
    );
}

#[test]
fn all_tables_of_a_namespace_are_found_as_it_is_now() {
    let folder = tempfile::tempdir().unwrap();
    let platform = TestPlatform::new(folder.path());
    let create = |number: usize| {
        platform.store.put(
            &format!("lake/db/t{number:03}/metadata/v1.metadata.json"),
            "{}",
        );
    };
    (0..520).for_each(create);
    let request = OpenRequest::new("s3://lake", store_settings());
    let Opened::Catalog { catalog, .. } =
        block_on(open_location(platform.clone(), &request, None)).unwrap()
    else {
        panic!("it is no warehouse")
    };
    let tables = |search: CatalogSearch| {
        let found = search
            .found
            .iter()
            .filter(|entry| entry.kind == EntryKind::Table);
        (found.count(), search.skipped)
    };
    assert_eq!(tables(block_on(catalog.search("", &|_| ()))), (500, 20));

    create(520);
    assert_eq!(tables(block_on(catalog.all_tables())), (521, 0));
}
