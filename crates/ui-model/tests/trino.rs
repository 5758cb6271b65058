//! The rules for running on Trino: which statements may run, on which table, and in which order.

#![cfg(test)]

use std::cell::RefCell;
use std::rc::Rc;

use async_trait::async_trait;
use futures::executor::block_on;
use icesonde_client::platform::{AddressSpace, FetchError, HttpRequest, HttpResponse, LocalFiles};
use icesonde_client::trino::{TrinoClient, TrinoConnection};
use icesonde_client::{CatalogEntry, ConnectionSettings, EntryKind, Platform};
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{
    Block, EngineStatement, Finding, HealthReport, Severity, StatementSubject, Statements, Topic,
};
use icesonde_protocol::prediction::{Certainty, Prediction, TableMeasure};
use icesonde_ui_model::ranking::RankedTable;
use icesonde_ui_model::route::{OpenTarget, StatementTarget};
use icesonde_ui_model::statement_names::{StatementName, default_table_name};
use icesonde_ui_model::trino::change::TrinoChange;
use icesonde_ui_model::trino::outcome::{ChangeOutcome, TableAfter, TableCounts};
use icesonde_ui_model::trino::query::query_statement;
use icesonde_ui_model::trino::queue::{CompactedSnapshots, plan_round};
use icesonde_ui_model::trino::run::{ChangeObserver, RunStep};
use icesonde_ui_model::trino::table_check::{PageTable, TableVersion};

const OPTIMIZE: &str = "ALTER TABLE c.db.t EXECUTE optimize(file_size_threshold => '1MB')";
const EXPIRE: &str = "ALTER TABLE c.db.t EXECUTE expire_snapshots(retention_threshold => '7d')";
const DELETE: &str = "DELETE FROM c.db.t WHERE id = 1";

fn names(dotted: &str) -> Vec<String> {
    dotted.split('.').map(str::to_owned).collect()
}

/// Statements that were written at the snapshot 1.
fn change(sql: &[&str]) -> TrinoChange {
    TrinoChange {
        statement: EngineStatement {
            sql: sql.iter().map(|&sql| sql.to_owned()).collect(),
            ..EngineStatement::default()
        },
        subject: Some(StatementSubject {
            catalog: "c".into(),
            name: names("db.t"),
            snapshot: Some(1),
        }),
    }
}

/// A table as Trino and the page see it. Its snapshots count from 1, and a statement commits one.
#[derive(Default)]
struct Lake {
    trinos_snapshot: RefCell<SnapshotId>,
    /// The page's current snapshot, and then what it finds each time that it looks again.
    pages_snapshots: RefCell<Vec<SnapshotId>>,
    statements: RefCell<Vec<String>>,
}

impl Lake {
    fn new(trinos_snapshot: SnapshotId, pages_snapshots: &[SnapshotId]) -> Rc<Self> {
        Rc::new(Self {
            trinos_snapshot: trinos_snapshot.into(),
            pages_snapshots: pages_snapshots.to_vec().into(),
            ..Self::default()
        })
    }

    fn run(self: &Rc<Self>, change: &TrinoChange) -> ChangeOutcome {
        let connection = TrinoConnection {
            address: "https://trino.example".into(),
            user: "ana".into(),
            ..TrinoConnection::default()
        };
        let client = TrinoClient::new(self.clone(), &connection, "").unwrap();
        block_on(change.run(client, Some(&**self), &**self))
    }
}

impl ChangeObserver for Lake {
    fn report(&self, _: RunStep) {}

    fn is_cancelled(&self) -> bool {
        false
    }
}

#[async_trait(?Send)]
impl PageTable for Lake {
    async fn version(&self) -> Result<TableVersion> {
        let current = self.pages_snapshots.borrow()[0];
        Ok(TableVersion {
            metadata_location: format!("v{current}"),
            current: Some(current),
            snapshots: (1..=current).collect(),
        })
    }

    async fn advance(&self) -> Result<()> {
        let mut snapshots = self.pages_snapshots.borrow_mut();
        if snapshots.len() > 1 {
            snapshots.remove(0);
        }
        Ok(())
    }

    async fn check_still_missing(&self, paths: &[String]) -> Result<()> {
        match paths {
            [path] if path == "restored" => Err(Problem::new(Cause::Refused, "it is back")),
            _ => Ok(()),
        }
    }

    async fn counts(&self, snapshot: Option<SnapshotId>) -> TableCounts {
        TableCounts {
            data_files: Some(100 / snapshot.unwrap() as u64),
            ..TableCounts::default()
        }
    }
}

#[async_trait(?Send)]
impl Platform for Lake {
    async fn send(&self, request: &HttpRequest) -> std::result::Result<HttpResponse, FetchError> {
        let sql = String::from_utf8(request.body.clone().unwrap()).unwrap();
        if sql != r#"SELECT snapshot_id FROM "c"."db"."t$refs" WHERE name = 'main'"# {
            self.statements.borrow_mut().push(sql);
            *self.trinos_snapshot.borrow_mut() += 1;
        }
        let reply = format!(
            r#"{{"id": "q", "stats": {{}}, "columns": [{{"name": "a", "type": "bigint"}}], "data": [[{}]]}}"#,
            self.trinos_snapshot.borrow()
        );
        Ok(HttpResponse::from_bytes(reply.into_bytes(), 0))
    }

    fn site_url(&self) -> String {
        "https://site.example/".into()
    }

    fn now_ms(&self) -> i64 {
        0
    }

    async fn pause(&self, _: u32) {}

    async fn is_image(&self, _: &str) -> bool {
        false
    }

    async fn lacks_permission(&self, _: AddressSpace) -> bool {
        false
    }

    async fn new_secrets(&self, _: &ConnectionSettings, _: &Problem) -> Option<ConnectionSettings> {
        None
    }

    async fn may_fetch_from(&self, _: &str) -> bool {
        false
    }

    async fn is_site_signer(&self, _: &str) -> bool {
        false
    }

    fn local_files(&self, _: &str) -> Result<Rc<dyn LocalFiles>> {
        Err(Problem::cancelled())
    }
}

#[test]
fn a_statement_runs_only_on_the_pages_table_at_its_latest_version() {
    let cases: [(&str, SnapshotId, &[SnapshotId], Option<Cause>); 7] = [
        (DELETE, 1, &[1], None),
        // Trino's is another table, or a copy that has been left behind.
        (OPTIMIZE, 77, &[1], Some(Cause::Refused)),
        (OPTIMIZE, 1, &[1, 2], Some(Cause::Refused)),
        // A writer has committed before the check, or in the middle of it.
        (OPTIMIZE, 2, &[1, 2], None),
        (OPTIMIZE, 3, &[1, 2, 2, 4], None),
        (DELETE, 2, &[1, 2], Some(Cause::Conflict)),
        (EXPIRE, 3, &[1, 2, 2, 4], Some(Cause::Conflict)),
    ];
    for (sql, trinos, pages, expected) in cases {
        let lake = Lake::new(trinos, pages);
        let cause = lake
            .run(&change(&[sql]))
            .failure
            .map(|problem| problem.cause);
        assert_eq!(cause, expected, "{sql} at {trinos}, {pages:?}");
        assert_eq!(
            lake.statements.borrow().len(),
            usize::from(expected.is_none())
        );
    }
}

#[test]
fn predictions_are_held_to_the_counts_at_trinos_own_snapshot() {
    for (value, certainty, verdict) in [
        (50, Certainty::Exactly, "As predicted"),
        (49, Certainty::Exactly, "Not as predicted"),
        (45, Certainty::About, "As predicted"),
        (44, Certainty::About, "Not as predicted"),
        (60, Certainty::AtMost, "As predicted"),
        (60, Certainty::AtLeast, "Not as predicted"),
    ] {
        let mut change = change(&[OPTIMIZE]);
        change.statement.predictions.push(Prediction {
            measure: TableMeasure::DataFiles,
            value,
            certainty,
        });
        // Another writer commits twice before the page reads the table again.
        let blocks = Lake::new(1, &[1, 1, 1, 4]).run(&change).blocks();
        let Block::Table(table) = &blocks[1] else {
            panic!("{blocks:?}")
        };
        let row = &table.rows[0];
        assert_eq!([&row[1], &row[3]], [&Cell::Count(100), &Cell::Count(50)]);
        assert_eq!(row[4], Cell::Text(verdict.into()), "{value} {certainty:?}");
    }
}

#[test]
fn a_commit_that_the_page_cannot_see_gives_no_actual_counts() {
    assert_eq!(
        Lake::new(1, &[1]).run(&change(&[OPTIMIZE])).after,
        TableAfter::OutOfSight
    );
}

#[test]
fn a_repair_is_not_run_once_its_file_is_back() {
    for (path, statements_run) in [("gone", 1), ("restored", 0)] {
        let lake = Lake::new(1, &[1]);
        let mut repair = change(&[DELETE]);
        repair.statement.missing_files = vec![path.to_owned()];
        lake.run(&repair);
        assert_eq!(lake.statements.borrow().len(), statements_run, "{path}");
    }
}

#[test]
fn what_a_statement_does_is_told_from_its_text() {
    let setting = "SET SESSION c.target_max_file_size = '1MB'";
    let oddly_named = r#"ALTER TABLE c."a""b"."x EXECUTE optimize" EXECUTE remove_orphan_files"#;
    let cases: [(&[&str], bool, bool); 9] = [
        (&[setting, OPTIMIZE], true, false),
        (
            &[r#"alter table c."a""b".execute execute optimize where d = 'drop'"#],
            true,
            false,
        ),
        (&[setting], false, false),
        (&[OPTIMIZE, EXPIRE], false, true),
        (&[OPTIMIZE, DELETE], false, true),
        (
            &["CALL c.system.rollback_to_snapshot('db', 't', 1)"],
            false,
            true,
        ),
        (
            &["ALTER TABLE c.db.t EXECUTE optimize_manifests"],
            false,
            false,
        ),
        (&[oddly_named], false, true),
        (&["DROP TABLE c.db.t"], false, true),
    ];
    for (sql, only_compacts, needs_name) in cases {
        let change = change(sql);
        assert_eq!(change.only_compacts(), only_compacts, "{sql:?}");
        assert_eq!(
            change.name_to_confirm(),
            needs_name.then(|| "db.t".into()),
            "{sql:?}"
        );
    }
}

fn finding(sql: &str, saved_bytes: u64, rewritten_bytes: u64) -> Finding {
    let TrinoChange { statement, subject } = change(&[sql]);
    let trino = EngineStatement {
        rewritten_bytes: Some(rewritten_bytes),
        ..statement
    };
    Finding {
        id: String::new(),
        title: String::new(),
        severity: Severity::Slow,
        cause: String::new(),
        inputs: Vec::new(),
        threshold: String::new(),
        gain: String::new(),
        saved_bytes,
        evidence: Default::default(),
        topic: Topic::Health,
        options: Vec::new(),
        statements: Some(Statements {
            by_engine: Box::new([Default::default(), trino, Default::default()]),
            draft: None,
            subject,
        }),
        is_routine: true,
        run_order: 0,
    }
}

fn ranked(name: &str, findings: Vec<Finding>) -> RankedTable {
    RankedTable {
        name: name.into(),
        entry: CatalogEntry {
            name: names(name),
            kind: EntryKind::Table,
            location: name.into(),
        },
        target: OpenTarget::at(name),
        is_guessed: false,
        unread: None,
        health: Ok(HealthReport {
            findings,
            passed: Vec::new(),
            unchecked: Vec::new(),
            amoro_score: None,
        }),
    }
}

#[test]
fn a_round_compacts_the_worst_tables_that_fit_and_does_nothing_else() {
    let broken = Finding {
        severity: Severity::Broken,
        statements: None,
        ..finding("", 0, 0)
    };
    let needs_decision = Finding {
        is_routine: false,
        ..finding(OPTIMIZE, 99, 1)
    };
    let tables = [
        ranked("stale", vec![finding(EXPIRE, 1000, 0), needs_decision]),
        ranked(
            "small",
            vec![finding(EXPIRE, 1000, 0), finding(OPTIMIZE, 1, 40)],
        ),
        ranked(
            "worst",
            vec![finding(OPTIMIZE, 9, 60), finding(OPTIMIZE, 2, 60)],
        ),
        ranked("huge", vec![finding(OPTIMIZE, 8, 101)]),
        ranked("second", vec![finding(OPTIMIZE, 7, 41)]),
        ranked("broken", vec![broken, finding(OPTIMIZE, 6, 1)]),
        ranked("unchanged", vec![finding(OPTIMIZE, 5, 1)]),
    ];
    let compacted =
        CompactedSnapshots::from([("unchanged".into(), Some(1)), ("small".into(), Some(0))]);
    let jobs = plan_round(&tables, 100, &compacted);

    let planned = jobs
        .iter()
        .map(|job| format!("{} {}", job.name, job.state.label()));
    assert_eq!(
        Vec::from_iter(planned).join(", "),
        "worst waiting, huge skipped, second skipped, broken skipped, unchanged skipped, \
         small waiting"
    );
    assert!(
        jobs.iter()
            .all(|job| job.change.statement.sql == [OPTIMIZE])
    );
}

#[test]
fn a_query_is_sent_without_its_setting_and_its_semicolon() {
    assert_eq!(
        query_statement("SET TIME ZONE 'UTC';\nSELECT ';' AS \";\"; -- the end;"),
        "SELECT ';' AS \";\" -- the end;"
    );
}

#[test]
fn a_typed_name_may_leave_out_the_namespace_or_start_with_the_catalog() {
    for (own, catalog, typed, expected) in [
        (
            "sales.orders",
            None,
            "prod.sales.orders",
            "prod / sales.orders",
        ),
        (
            "sales.orders",
            Some("prod"),
            "prod.sales.orders",
            "prod / sales.orders",
        ),
        (
            "sales.orders",
            Some("prod"),
            "emea.sales.orders",
            "prod / emea.sales.orders",
        ),
        (
            "emea.sales.orders",
            None,
            "emea.sales.other",
            "iceberg / emea.sales.other",
        ),
        ("sales.orders", None, "other", "iceberg / sales.other"),
        ("sales.orders", None, "db.other", "iceberg / db.other"),
        ("sales.orders", None, "\"unclosed", "iceberg / sales.orders"),
    ] {
        let target = StatementTarget {
            catalog: catalog.map(str::to_owned),
            table: Some(typed.into()),
            ..StatementTarget::default()
        };
        let StatementName { catalog, name } = StatementName::new(names(own), &target);
        assert_eq!(format!("{catalog} / {}", name.join(".")), expected);
    }
}

#[test]
fn a_chosen_folder_is_named_as_its_table_records() {
    let recorded = Some("s3://lake/wh/sales.db/orders-7a210b397a210b397a210b397a210b39/");
    assert_eq!(
        default_table_name(&names("copy"), recorded),
        names("sales.orders")
    );
    assert_eq!(
        default_table_name(&names("db.copy"), recorded),
        names("db.copy")
    );
    assert_eq!(default_table_name(&names("orders"), None), names("orders"));
}
