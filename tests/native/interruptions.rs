//! Each action is stopped at each of its requests in turn.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use icesonde_client::platform::{HttpMethod, HttpRequest};
use icesonde_protocol::change::{ChangeState, ChangeStep};
use serde_json::{Value as Json, json};

use crate::support::catalog::{TestCatalog, assert_stage};
use crate::support::store::{Response, Store};

const TABLE: Option<&str> = Some("db.t");

/// A fault is what happens to the chosen request.
#[derive(Debug, Clone, Copy)]
enum Fault {
    Refused,
    NotDelivered,
    ReplyLost,
    /// Its reply is lost, and every later request is refused.
    CutOffAfter,
    /// It and every later request are refused.
    CutOffBefore,
}

/// Runs `work` with a fault at its request number `chosen`.
fn with_fault<T>(
    catalog: &TestCatalog,
    chosen: usize,
    fault: Fault,
    work: impl FnOnce() -> T,
) -> T {
    let seen = Cell::new(0);
    let proxy = move |request: &HttpRequest, store: &Store| {
        let index = seen.replace(seen.get() + 1);
        match fault {
            Fault::Refused if index == chosen => Response::error(403, "AccessDenied"),
            Fault::NotDelivered if index == chosen => Response::new(502, ""),
            Fault::ReplyLost | Fault::CutOffAfter if index == chosen => {
                store.answer(request);
                Response::error(504, "GatewayTimeout")
            }
            Fault::CutOffAfter | Fault::CutOffBefore if index >= chosen => {
                Response::error(403, "AccessDenied")
            }
            _ => store.answer(request),
        }
    };
    catalog.platform.with_proxy(proxy, work)
}

/// This describes the catalog, without what differs between two runs of one change.
#[derive(Debug, PartialEq)]
struct Contents {
    /// These are the keys of the namespaces and the tables.
    pointers: Vec<String>,
    tables: BTreeMap<String, Json>,
}

fn contents(catalog: &TestCatalog) -> Contents {
    let table = |name: String| {
        let metadata = catalog.metadata(&name);
        let snapshots = metadata["snapshots"].as_array().unwrap();
        let snapshot_index = |id: &Json| {
            snapshots
                .iter()
                .position(|snapshot| snapshot["snapshot-id"] == *id)
        };
        let refs = metadata["refs"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, reference)| (name, snapshot_index(&reference["snapshot-id"])));
        let described = json!({
            "summaries": Vec::from_iter(snapshots.iter().map(|snapshot| &snapshot["summary"])),
            "refs": Vec::from_iter(refs),
            "schemas": metadata["schemas"],
            "properties": metadata["properties"],
            "spec": metadata["default-spec-id"],
        });
        (name, described)
    };
    Contents {
        pointers: catalog
            .keys("wh/")
            .into_iter()
            .filter(|key| key.ends_with(".namespace") || key.ends_with(".table"))
            .collect(),
        tables: catalog.tables().into_iter().map(table).collect(),
    }
}

/// Counts, for each table, the rows of each retained snapshot when every column is read.
fn row_counts(catalog: &TestCatalog) -> Vec<Vec<usize>> {
    let counts_of_table = |name: &String| {
        let table = catalog.open(name);
        catalog
            .snapshots(name)
            .iter()
            .map(|id| {
                table
                    .sql_at(Some(id), "SELECT * FROM t")
                    .unwrap()
                    .rows
                    .len()
            })
            .collect()
    };
    catalog.tables().iter().map(counts_of_table).collect()
}

fn distinct_tables(contents: &Contents) -> BTreeSet<String> {
    contents.tables.values().map(Json::to_string).collect()
}

/// Tries a change with each fault at each of its requests, and leaves it committed.
fn interrupt(catalog: &TestCatalog, table: Option<&str>, action: &str, values: &[(&str, &str)]) {
    let restore = catalog.save_state();
    let before = contents(catalog);
    let rows_before = row_counts(catalog);
    let change = catalog.preview(table, action, values);
    catalog.platform.requests.take();
    assert_stage(&change.commit(), ChangeState::Committed, "");
    let requests = catalog.platform.requests.take();
    let first_write = requests
        .iter()
        .position(|request| request.method != HttpMethod::Get)
        .unwrap();
    let after = contents(catalog);
    let rows_after = row_counts(catalog);
    assert_ne!(before, after);

    let mut outcomes = BTreeSet::new();
    for chosen in 0..requests.len() {
        for fault in [
            Fault::Refused,
            Fault::NotDelivered,
            Fault::ReplyLost,
            Fault::CutOffAfter,
        ] {
            restore();
            let change = catalog.preview(table, action, values);
            let outcome = with_fault(catalog, chosen, fault, || change.try_commit());
            let state = outcome.as_ref().ok().map(|stage| stage.state);
            let text = match outcome {
                Ok(stage) => stage.text,
                Err(problem) => problem.to_string(),
            };
            let context = format!("{action}, {fault:?} at {chosen}: {text}");
            if let Some(state) = state {
                outcomes.insert(state.name());
            }
            let now = contents(catalog);
            if now != before && now != after {
                // A rename may leave both names, and a drop an empty pointer. Either can then be
                // finished.
                assert!(
                    ["rename-table", "rename-namespace", "drop-table"].contains(&action),
                    "{context}"
                );
                assert_ne!(state, Some(ChangeState::Committed), "{context}");
                assert_eq!(distinct_tables(&now), distinct_tables(&after), "{context}");
                assert!(text.contains("again"), "{context}");
                catalog.apply(table, action, values);
                assert_eq!(contents(catalog), after, "{context}");
                continue;
            }
            let has_landed = now == after;
            if state == Some(ChangeState::Unknown) {
                let expected = if has_landed {
                    ChangeState::Committed
                } else {
                    ChangeState::Unknown
                };
                assert_eq!(
                    change.advance(ChangeStep::Recheck).unwrap().state,
                    expected,
                    "{context}"
                );
            } else {
                assert_eq!(
                    state == Some(ChangeState::Committed),
                    has_landed,
                    "{context}"
                );
            }
            // Until the first write, nothing can have changed.
            if chosen >= first_write {
                assert_eq!(
                    &row_counts(catalog),
                    if has_landed {
                        &rows_after
                    } else {
                        &rows_before
                    },
                    "{context}"
                );
            }
        }
    }
    assert!(
        outcomes.is_superset(&["committed", "failed", "unknown"].into()),
        "{action}: {outcomes:?}"
    );
    restore();
    catalog.apply(table, action, values);
}

/// The store has passed its test, so a commit's requests are the same each time.
fn proven_catalog() -> Rc<TestCatalog> {
    let catalog = TestCatalog::new();
    catalog.apply(None, "create-namespace", &[("name", "proof")]);
    catalog
}

#[test]
fn a_table_is_wholly_before_or_wholly_after_each_action_wherever_that_is_stopped() {
    let catalog = proven_catalog();
    catalog.make_table("db.t", 2);
    for step in catalog.tour_actions("db.t") {
        interrupt(&catalog, TABLE, &step.action, &step.values());
    }
}

#[test]
fn so_is_one_that_gets_new_files_and_no_file_that_it_needs_is_deleted() {
    let catalog = proven_catalog();
    catalog.put("in/two.csv", "id\n1\n2");
    interrupt(
        &catalog,
        None,
        "import-table",
        &[("name", "t"), ("source", "s3://lake/in/two.csv")],
    );
    interrupt(
        &catalog,
        Some("t"),
        "update",
        &[("set", "id = 3"), ("where", "id = 2")],
    );
}

#[test]
fn so_is_a_catalog_but_that_a_rename_may_leave_both_names_and_can_then_be_finished() {
    let catalog = proven_catalog();
    let file = catalog.make_table("db.t", 2);
    interrupt(&catalog, TABLE, "rename-table", &[("to", "u")]);
    interrupt(
        &catalog,
        None,
        "rename-namespace",
        &[("name", "db"), ("to", "shop")],
    );
    interrupt(&catalog, Some("shop.u"), "drop-table", &[]);
    interrupt(&catalog, None, "drop-namespace", &[("name", "shop")]);
    interrupt(&catalog, None, "create-namespace", &[("name", "new")]);
    interrupt(
        &catalog,
        None,
        "create-table",
        &[("name", "new.a"), ("columns", "id long")],
    );
    interrupt(
        &catalog,
        None,
        "register-table",
        &[("name", "new.b"), ("metadata", &file)],
    );
}

#[test]
fn deleting_files_harms_no_snapshot_wherever_it_is_stopped_and_can_be_finished() {
    let catalog = proven_catalog();
    catalog.make_table("db.t", 2);
    let restore = catalog.save_state();
    for chosen in 0.. {
        restore();
        let expiry = catalog.apply(TABLE, "expire-snapshots", &[("age", "0s")]);
        catalog.platform.requests.take();
        drop(with_fault(&catalog, chosen, Fault::CutOffBefore, || {
            expiry.delete_files("db.t")
        }));
        let was_stopped = catalog.platform.requests.take().len() > chosen;
        assert_eq!(row_counts(&catalog), [[8]]);
        drop(expiry.delete_files("db.t"));
        assert_eq!(catalog.keys("wh/db/t/data/").len(), 3);
        if !was_stopped {
            return assert!(chosen > 0);
        }
    }
}
