//! Snapshots are pinned by id, ref or time, and the history and schema changes are shown.

use icesonde_core::Cause;
use icesonde_core::commits::Rollback;
use icesonde_protocol::cell::{Cell, GraphRow};
use icesonde_protocol::grid::{GridQuery, GridSource, TableGrid};
use icesonde_protocol::grid_questions::GridRows;
use icesonde_protocol::question::{GetHistory, GetSchemaReport, PinSnapshot};
use icesonde_protocol::report::EvolutionKind;
use icesonde_protocol::report::StepDirection::{Earlier, Later};
use serde_json::json;

use crate::harness::{Harness, LIST, loaded};

const MARCH_1: i64 = 1_772_323_200_000;
const HOUR: i64 = 3_600_000;

/// Builds a table whose `main` is snapshots 1, 2 and 5. Snapshot 3 was rolled back, and 4 is on a
/// branch. Snapshot n is committed at n o'clock.
fn branched() -> Harness {
    let snapshots = [(5, 2), (1, 77), (3, 2), (2, 1), (4, 1)].map(|(id, parent)| {
        json!({
            "snapshot-id": id,
            "parent-snapshot-id": parent,
            "timestamp-ms": MARCH_1 + id * HOUR,
            "manifest-list": LIST,
            "schema-id": 0,
            "summary": {"total-records": id},
        })
    });
    let log = [(1, 1), (2, 2), (3, 3), (4, 2), (5, 5)]
        .map(|(hour, id)| json!({"timestamp-ms": MARCH_1 + hour * HOUR, "snapshot-id": id}));
    let schemas = [0, 1].map(|id| json!({"schema-id": id, "fields": []}));
    let refs = json!({
        "work": {"snapshot-id": 4, "type": "branch"},
        "2026": {"snapshot-id": 2, "type": "tag"},
    });
    let overrides = json!({
        "snapshots": snapshots,
        "snapshot-log": log,
        "refs": refs,
        "current-snapshot-id": 5,
        "schemas": schemas,
        "current-schema-id": 1,
    });
    loaded(&[], overrides)
}

#[test]
fn pins_by_id_ref_or_time_each_with_its_schema() {
    let table = branched();
    let pin = |at: &str| {
        table
            .ask(PinSnapshot {
                at: Some(at.into()),
                filter: None,
            })
            .map(|pin| (pin.snapshot.unwrap(), pin.schema_id))
            .map_err(|problem| problem.cause)
    };
    assert_eq!(
        ["", "main", "work", " 4 ", "2026"].map(pin),
        [Ok((5, 1)), Ok((5, 1)), Ok((4, 1)), Ok((4, 0)), Ok((2, 0))]
    );
    for at in [
        "2026-03-01 03:59",
        "2026-03-01T03:00:00Z",
        "2026-03-01 03:00:00.001 UTC",
        "2026-03-01T05:30:00+02:00",
        "2026-02-28 22:30 -05",
    ] {
        assert_eq!(pin(at), Ok((3, 0)), "{at}");
    }
    assert_eq!(
        pin("2026-03-01 04:30"),
        Ok((2, 0)),
        "the log decides, not commit times"
    );
    assert_eq!(
        ["2026-03-01", "6", "01/03/2026"].map(pin),
        [
            Err(Cause::NotFound),
            Err(Cause::NotFound),
            Err(Cause::BadInput)
        ]
    );
}

#[test]
fn the_graph_shows_branches_and_rollbacks() {
    let table = branched();
    assert_eq!(
        table.ask(GetHistory {}).unwrap().rollbacks,
        [Rollback {
            time_ms: MARCH_1 + 4 * HOUR,
            from: 3,
            to: 2
        }]
    );
    assert_eq!(
        table.column(GridSource::Table(TableGrid::Commits), "Refs"),
        [
            "main",
            "work",
            "rolled back",
            "2026, rollback target",
            "parent expired"
        ]
    );
    assert_eq!(
        table.column(GridSource::Table(TableGrid::SnapshotLog), "Snapshot"),
        ["5", "2", "3", "2", "1"]
    );

    let query = GridQuery {
        source: GridSource::Table(TableGrid::Commits),
        sort: None,
        search: String::new(),
    };
    let graph: Vec<_> = table
        .ask(GridRows {
            query,
            offset: 0,
            limit: 9,
        })
        .unwrap()
        .rows
        .iter()
        .map(|row| row[0].clone())
        .collect();
    let expected = [
        (0, 0, 0, true),
        (1, 0, 0b001, true),
        (2, 0, 0b011, true),
        (0, 0b101, 0b010, true),
        (0, 0b011, 0, false),
    ];
    assert_eq!(
        graph,
        expected.map(
            |(lane, children, passing, has_parent)| Cell::Graph(GraphRow {
                lane,
                children,
                passing,
                has_parent
            })
        )
    );
}

fn rows_over_time(table: &Harness) -> Vec<(i64, Option<u64>)> {
    table
        .ask(GetHistory {})
        .unwrap()
        .main
        .iter()
        .map(|(ms, stated)| ((ms - MARCH_1) / HOUR, stated.record_count))
        .collect()
}

#[test]
fn the_charts_show_what_main_held_and_steps_stay_on_their_line() {
    let table = branched();
    assert_eq!(
        rows_over_time(&table),
        [(1, 1), (2, 2), (3, 3), (4, 2), (5, 5)].map(|(hour, rows)| (hour, Some(rows)))
    );
    let history = table.ask(GetHistory {}).unwrap();
    let steps = [(5, Earlier), (2, Later), (4, Earlier), (4, Later)]
        .map(|(id, direction)| history.neighbour(id, direction));
    assert_eq!(steps, [Some(2), Some(5), Some(1), None]);
}

#[test]
fn a_commit_before_an_expired_stretch_is_on_main_with_a_gap_after_it() {
    let snapshots = [1, 4, 5].map(|id| {
        json!({
            "snapshot-id": id,
            "parent-snapshot-id": id - 1,
            "timestamp-ms": MARCH_1 + id * HOUR,
            "manifest-list": LIST,
            "summary": {"total-records": id},
        })
    });
    let log = [1, 4, 5].map(|id| json!({"timestamp-ms": MARCH_1 + id * HOUR, "snapshot-id": id}));
    let table = loaded(
        &[],
        json!({"snapshots": snapshots, "snapshot-log": log, "current-snapshot-id": 5}),
    );
    assert!(
        table
            .ask(GetHistory {})
            .unwrap()
            .commits
            .iter()
            .all(|commit| commit.on_main)
    );
    assert_eq!(
        rows_over_time(&table),
        [(1, Some(1)), (1, None), (4, Some(4)), (5, Some(5))]
    );

    let unlogged = loaded(
        &[],
        json!({"snapshots": snapshots, "current-snapshot-id": 5}),
    );
    assert_eq!(rows_over_time(&unlogged), [(4, Some(4)), (5, Some(5))]);
}

#[test]
fn schemas_are_compared_by_field_id() {
    let list = |element| json!({"type": "list", "element-id": 4, "element": element});
    let old = json!([
        {"id": 1, "name": "a", "type": "int", "required": true},
        {"id": 2, "name": "b", "type": "int"},
        {"id": 3, "name": "l", "type": list("float")},
    ]);
    let new = json!([
        {"id": 3, "name": "l", "type": list("double")},
        {"id": 1, "name": "z", "type": "int"},
        {"id": 5, "name": "b", "type": "date"},
    ]);
    let schemas = json!([{"schema-id": 7, "fields": new}, {"schema-id": 0, "fields": old}]);
    let report = loaded(&[], json!({"schemas": schemas, "current-schema-id": 7}))
        .ask(GetSchemaReport {})
        .unwrap();
    let changes: Vec<_> = report.schemas[0]
        .changes
        .iter()
        .map(|change| (change.kind, change.text.as_str()))
        .collect();
    let expected = [
        (EvolutionKind::Dropped, "b (int, id 2)"),
        (EvolutionKind::Changed, "l.element: float to double"),
        (EvolutionKind::Changed, "a renamed to z"),
        (EvolutionKind::Changed, "z made optional"),
        (EvolutionKind::Added, "b (date, id 5)"),
        (EvolutionKind::Changed, "fields reordered"),
    ];
    assert_eq!(changes, expected);
    assert_eq!(report.specs[0].changes[0].kind, EvolutionKind::Dropped);
}

#[test]
fn the_freshest_statistics_come_first_and_the_others_say_how_stale_they_are() {
    let snapshot = |id: i64, parent: Option<i64>| {
        json!({
            "snapshot-id": id, "parent-snapshot-id": parent, "timestamp-ms": id,
            "manifest-list": LIST,
        })
    };
    let file = |id: i64| {
        let blob = |field: i64| {
            let ndv = (id * 10 + field).to_string();
            json!({"type": "theta", "snapshot-id": id, "fields": [field], "properties": {"ndv": ndv}})
        };
        json!({
            "snapshot-id": id, "statistics-path": format!("s3://b/t/{id}.stats"),
            "blob-metadata": [blob(2), blob(1)],
        })
    };
    let overrides = json!({
        "current-snapshot-id": 3,
        "snapshots": [
            snapshot(1, None), snapshot(2, Some(1)), snapshot(3, Some(2)), snapshot(4, Some(3)),
        ],
        "statistics": [file(9), file(3), file(4), file(1)],
    });
    let rows = loaded(&[], overrides).rows(GridSource::Table(TableGrid::Statistics));
    let shown = rows.iter().map(|row| {
        ["Columns", "Distinct values (estimate)", "As of"]
            .map(|title| &*row[title])
            .join(" ")
    });
    assert_eq!(
        Vec::from_iter(shown),
        [
            "region 31 current snapshot",
            "ts 32 current snapshot",
            "region 11 2 commits ago",
            "ts 12 2 commits ago",
            "region 41 not an ancestor of main",
            "ts 42 not an ancestor of main",
            "region 91 an expired snapshot",
            "ts 92 an expired snapshot",
        ]
    );
}
