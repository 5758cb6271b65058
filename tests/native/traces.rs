//! A trace says what became of a removed row, and a sorted preview has a table's first rows.

use icesonde_core::relation::{Relation, ScanFilter, TableVersionRef, UpdateKey};
use icesonde_protocol::grid::GridSort;
use icesonde_protocol::question::{Describe, PlanScan, PreviewSorted, ResultJson};

use crate::support::assert_matches;
use crate::support::catalog::TestCatalog;
use crate::support::session::new_id;
use crate::support::table::{Rows, Table};

fn trace(table: &Table, condition: &str, key: Option<&str>) -> Rows {
    let relation = Relation::Trace {
        version: TableVersionRef::Pinned(None),
        commits: 200,
        update_key: UpdateKey::from_input(key),
    };
    table.scan(relation, Some(condition), None).unwrap()
}

fn fates(table: &Table, condition: &str, key: Option<&str>) -> String {
    Vec::from_iter(trace(table, condition, key).column("Fate").flatten()).join(", ")
}

/// Row 1 is updated, row 2 is deleted, and the second column of row 3 is changed.
fn changed_table(
    catalog: &TestCatalog,
    name: &str,
    [first, second]: [&str; 2],
    mode: &str,
) -> Table {
    catalog.put(
        "in/rows.csv",
        format!("{first},{second},status\n1,7,paid\n2,7,paid\n3,8,paid\n4,7,paid\n"),
    );
    catalog.apply(
        None,
        "import-table",
        &[("name", name), ("source", "s3://lake/in/rows.csv")],
    );
    let change = |action, row: u8, set: &[(&str, &str)]| {
        catalog.apply(
            Some(name),
            action,
            &[
                &[("where", &*format!("{first} = {row}")), ("mode", mode)],
                set,
            ]
            .concat(),
        );
    };
    change("update", 1, &[("set", "status = 'void'")]);
    change("delete", 2, &[]);
    change("update", 3, &[("set", &format!("{second} = 9"))]);
    catalog.open(name)
}

#[test]
fn an_updated_row_is_never_called_deleted() {
    let catalog = TestCatalog::new();
    for (name, mode) in [("copied", "copy-on-write"), ("merged", "merge-on-read")] {
        let table = changed_table(&catalog, name, ["order_id", "customer_id"], mode);
        let last = |condition, key| {
            fates(&table, condition, key)
                .rsplit(", ")
                .next()
                .unwrap()
                .to_owned()
        };
        assert_matches(
            fates(&table, "order_id = 1", None),
            "^updated, (rewritten, )*live$",
        );
        assert_eq!(
            last("order_id = 1 AND status = 'paid'", None),
            "updated",
            "{mode}"
        );
        assert_eq!(
            last("order_id = 2 AND status = 'paid'", None),
            "deleted",
            "{mode}"
        );
        assert_eq!(
            last("customer_id = 8", None),
            "deleted or updated",
            "{mode}"
        );
        assert_eq!(
            last("customer_id = 8", Some("order_id")),
            "updated",
            "{mode}"
        );
        assert_eq!(
            last("order_id = 1 AND status = 'paid'", Some("order_id, status")),
            "deleted",
            "{mode}"
        );
        assert_matches(
            trace(&table, "order_id = 1", None).notes.concat(),
            "are matched on order_id, customer_id",
        );
        assert_eq!(
            trace(&table, "order_id = 1", Some("order_id")).notes,
            [""; 0]
        );
    }
}

#[test]
fn with_no_column_like_an_id_the_condition_is_the_key() {
    let catalog = TestCatalog::new();
    let table = changed_table(&catalog, "plain", ["n", "m"], "copy-on-write");
    assert_matches(fates(&table, "n = 1", None), "^updated, ");
    assert_eq!(
        fates(&table, "n = 1 AND status = 'paid'", None),
        "deleted or updated"
    );
    assert_eq!(fates(&table, "n = 2", None), "rewritten, deleted");
}

#[test]
fn a_sorted_preview_has_the_first_of_all_the_rows() {
    let catalog = TestCatalog::new();
    let rows: String = (0..30_000)
        .map(|id| format!("{id},{}\n", id * 7919 % 30_000))
        .collect();
    catalog.put("in/rows.csv", format!("id,amount\n{rows}"));
    catalog.apply(
        None,
        "import-table",
        &[("name", "big"), ("source", "s3://lake/in/rows.csv")],
    );
    let table = catalog.open("big");
    for (filter, descending, order) in [
        ("id > 9", true, "DESC"),
        ("id > 9", false, "ASC"),
        ("id < 0", true, "DESC"),
    ] {
        let run = new_id();
        let relation = Relation::Table {
            version: TableVersionRef::Pinned(None),
            metadata_table: None,
        };
        let relation = table.ask(Describe { run, relation }).unwrap().relation;
        let narrowing = ScanFilter::Page {
            filter: Some(filter.into()),
            selection: Default::default(),
            file: None,
        };
        let plan = table
            .ask(PlanScan {
                run,
                relation,
                columns: None,
                filter: narrowing,
                limit: None,
                options: Default::default(),
            })
            .unwrap()
            .id;
        let step = PreviewSorted {
            run,
            plan,
            sort: GridSort {
                column: 1,
                descending,
            },
            limit: 100,
        };
        while !table.ask(step.clone()).unwrap().is_done {}
        let first: Rows = serde_json::from_str(&table.ask(ResultJson { run }).unwrap()).unwrap();
        assert_eq!(
            first.rows,
            table
                .sql(&format!(
                    "SELECT * FROM t WHERE {filter} ORDER BY amount {order} LIMIT 100"
                ))
                .rows
        );
    }
}
