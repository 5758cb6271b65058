//! Compares the expiry simulator with `reachability.py`.

use std::path::PathBuf;

use icesonde_protocol::diagnosis::ExpiryTotals;
use icesonde_protocol::question::SimulateExpiry;
use serde_json::{Value as Json, json};

use super::table::Table;
use super::{python, sorted};

/// Asserts that the simulator agrees with the script on each table, which comes with its metadata
/// file. Returns how many of the policies that were tried free a data file.
pub fn assert_expiry_agrees(now_ms: i64, tables: &[(PathBuf, Table)]) -> usize {
    let files = tables.iter().map(|(file, _)| file);
    let trials_by_table: Vec<Vec<Json>> = python::output(
        python::script("reachability.py")
            .arg(now_ms.to_string())
            .args(files),
    );
    assert_eq!(trials_by_table.len(), tables.len());
    for ((file, table), trials) in tables.iter().zip(&trials_by_table) {
        for trial in trials {
            let older_than = trial["policy"]["olderThan"].as_str().unwrap().to_owned();
            let retain_last = trial["policy"]["retainLast"].as_u64().unwrap();
            let found = table
                .ask(SimulateExpiry {
                    older_than,
                    retain_last,
                    now_ms,
                })
                .map_or(Json::Null, totals_json);
            assert_eq!(
                found,
                trial["expected"],
                "{} under {}",
                file.display(),
                trial["policy"]
            );
        }
    }
    trials_by_table
        .iter()
        .flatten()
        .filter(|trial| trial["expected"]["dataFiles"].as_u64() > Some(0))
        .count()
}

fn totals_json(
    ExpiryTotals {
        snapshots,
        data,
        deletes,
        ..
    }: ExpiryTotals,
) -> Json {
    json!({
        "snapshots": sorted(snapshots.iter().map(ToString::to_string)),
        "dataFiles": data.files,
        "dataBytes": data.bytes,
        "deleteFiles": deletes.files,
        "deleteBytes": deletes.bytes,
    })
}
