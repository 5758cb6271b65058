//! Retention says what each branch and tag keeps, as a plain computation in Python does.

use std::collections::BTreeMap;
use std::path::PathBuf;

use icesonde_core::units::DAY_MS;
use icesonde_protocol::diagnosis::Topic;

use super::epoch_ms;
use crate::support::fixtures::{cases, open_on_web};
use crate::support::table::Table;
use crate::support::{assert_matches, python};

const CARD: &str = "Storage by branch and tag";

/// The bytes of data and delete files, by the names of the refs that keep them.
type KeptBytes = BTreeMap<String, u64>;

fn demo_orders() -> (PathBuf, Table) {
    let demo = python::project().join("demo/warehouse");
    let metadata = demo.join("sales/orders/metadata");
    let version = std::fs::read_to_string(metadata.join("version-hint.text")).unwrap();
    (
        metadata.join(version.trim()),
        open_on_web(&demo, "sales/orders"),
    )
}

fn shown(table: &Table, days: i64, count: u64) -> KeptBytes {
    let (age, count) = (format!("{days}d"), count.to_string());
    let options = [
        ("set.age", &*age),
        ("set.count", &*count),
        ("set.checkpoints", "expire"),
    ];
    let rows = table.diagnose(Topic::Retention, &options).card(CARD).grid();
    let sums = rows.iter().map(|row| {
        let names = row["Kept by"]
            .replace("tag ", "")
            .replace("branch ", "")
            .replace("no or tag", "no branch or tag");
        assert_eq!(row["Sharing"] == "shared", names.contains(','));
        (names, row["Data and delete files"].parse().unwrap())
    });
    sums.filter(|(_, bytes)| *bytes > 0).collect()
}

/// Names each set of refs as the view does, which lists three.
fn as_shown(sums: Vec<(Vec<Option<String>>, u64)>) -> KeptBytes {
    let mut bytes_by_names = KeptBytes::new();
    for (names, bytes) in sums {
        let listed = names.iter().take(3);
        let listed = listed.map(|name| name.as_deref().unwrap_or("snapshots on no branch or tag"));
        let more = if names.len() > 3 { " and others" } else { "" };
        let text = Vec::from_iter(listed).join(", ") + more;
        *bytes_by_names.entry(text).or_default() += bytes;
    }
    bytes_by_names
}

/// Returns the sums of every table and policy that was compared.
fn assert_agrees(now_ms: i64, tables: &[(PathBuf, Table)]) -> Vec<KeptBytes> {
    let mut all = Vec::new();
    for (days, count) in [(0, 1), (3, 2)] {
        let expected: Vec<Vec<_>> = python::output(
            python::script("kept_by_refs.py")
                .args([now_ms, days * DAY_MS, count].map(|number| number.to_string()))
                .args(tables.iter().map(|(file, _)| file)),
        );
        assert_eq!(expected.len(), tables.len());
        for ((file, table), sums) in tables.iter().zip(expected) {
            table.platform.fixed_now_ms.set(Some(now_ms));
            let found = shown(table, days, count.unsigned_abs());
            assert_eq!(found, as_shown(sums), "{}", file.display());
            all.push(found);
        }
    }
    all
}

#[test]
fn the_bytes_of_each_ref_agree_on_random_histories() {
    let tables = Vec::from_iter(
        cases("history")
            .iter()
            .map(|case| (case.folder.join(&case.path), case.open())),
    );
    let sums = assert_agrees(epoch_ms("2026-01-05T00:00:00Z"), &tables);
    let names = Vec::from_iter(sums.iter().flat_map(BTreeMap::keys).cloned()).join("\n");
    for kind in [
        "(?m)^x$",
        "(?m)^[abc], [xy]$",
        "and others",
        "on no branch or tag",
    ] {
        assert_matches(&names, kind);
    }
}

#[test]
fn the_demos_tag_and_branch_keep_bytes_alone() {
    let sums = assert_agrees(epoch_ms("2027-01-01T00:00:00Z"), &[demo_orders()]);
    assert_eq!(
        [sums[0]["audit-q1"], sums[0]["backfill"]],
        [222_218, 126_366]
    );
}

#[test]
fn the_snapshots_that_are_older_than_the_age_are_told_from_those_that_can_expire() {
    let (_, table) = demo_orders();
    let findings = table.diagnose(Topic::Health, &[]).health_report().findings;
    let stale = findings.iter().find(|found| found.id == "stale-snapshots");
    assert_eq!(stale.unwrap().title, "104 snapshots can expire");
    let retention = table.diagnose(Topic::Retention, &[("set.age", "7d")]);
    assert_matches(
        retention.text(),
        "Snapshots to expire 104 107 in total older than",
    );
}
