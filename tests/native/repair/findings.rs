//! A finding of damage names the newest whole snapshot, and links to what mends it.

use icesonde_core::quoting::Engine;
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::{Finding, Severity, Topic};
use serde_json::json;

use super::damaged_table::{DamagedTable, TABLE};
use crate::support::assert_matches;

fn finding(table: &DamagedTable, id: &str) -> Finding {
    let mut findings = table.findings().into_iter();
    findings
        .find(|finding| finding.id == id)
        .unwrap_or_else(|| panic!("no finding {id}"))
}

fn linked_actions(finding: &Finding) -> Vec<&Draft> {
    let drafts = finding.inputs.iter().filter_map(|fact| match &fact.value {
        Cell::Link(_, CellLink::Action(draft)) => Some(draft),
        _ => None,
    });
    drafts.collect()
}

fn values(draft: &Draft) -> Vec<(&str, &str)> {
    draft
        .values
        .iter()
        .map(|(name, value)| (&**name, &**value))
        .collect()
}

#[test]
fn each_link_of_each_finding_clears_it() {
    let table = DamagedTable::new(2);
    let whole = table.catalog.snapshots(TABLE).pop().unwrap();
    table.append(9, 11);
    let file = table.file("2026-03-04", 0);
    table.append(11, 12);
    let newest = table.catalog.snapshots(TABLE).pop().unwrap();
    let restore = table.catalog.save_state();

    let wrong_size = json!([file.path, {"file_size_in_bytes": 9}]);
    let cases: [(&str, &str, &dyn Fn()); 4] = [
        ("missing-files", &whole, &|| {
            table.catalog.remove(&file.path)
        }),
        ("unreadable-manifests", &whole, &|| {
            table.catalog.remove(&file.manifest)
        }),
        ("wrong-counts", &whole, &|| {
            drop(table.damage("edit_entry", wrong_size.clone()))
        }),
        ("duplicate-paths", &newest, &|| {
            table.damage("add_again", json!([[file.path]]));
            table.append(12, 13);
        }),
    ];
    for (id, whole, damage) in cases {
        restore();
        damage();
        let found = finding(&table, id);
        let statements = found.statements.as_ref().unwrap();
        for engine in [Engine::Spark, Engine::Trino] {
            let sql = statements.for_engine(engine).text();
            assert_matches(sql, &format!("rollback_to_snapshot(?s:.*){whole}"));
        }
        let audit = table.catalog.open(TABLE);
        let offered = audit.diagnose(Topic::Audit, &[]).card("Repair").cells();
        assert_eq!(
            offered,
            [[
                whole,
                "2",
                "Roll back to this snapshot…",
                "Repair the table…"
            ]]
        );

        let restore_damage = table.catalog.save_state();
        let actions = linked_actions(&found);
        assert_eq!(actions.len(), 2);
        for draft in actions {
            restore_damage();
            table.commit(&draft.action, &values(draft), "");
            assert_eq!(table.broken_findings(), [""; 0], "after {id} and {draft:?}");
        }
    }
}

#[test]
fn the_finding_of_a_missing_delete_file_or_list_offers_only_a_rollback() {
    let table = DamagedTable::new(2);
    table.delete("id = 1");
    let deletes = table.file("2026-03-01", 1);
    let list = table.current_snapshot()["manifest-list"]
        .as_str()
        .unwrap()
        .to_owned();
    let restore = table.catalog.save_state();
    for (path, id, why) in [
        (
            &deletes.path,
            "missing-files",
            "would bring deleted rows back",
        ),
        (
            &deletes.manifest,
            "unreadable-manifests",
            "would bring deleted rows back",
        ),
        (
            &list,
            "unreadable-manifests",
            "a repair needs the manifest list",
        ),
    ] {
        restore();
        table.catalog.remove(path);
        let found = finding(&table, id);
        let actions = Vec::from_iter(linked_actions(&found).iter().map(|draft| &draft.action));
        assert_eq!(actions, ["roll-back-to-whole"]);
        assert_matches(
            &found.statements.unwrap().for_engine(Engine::Spark).note,
            why,
        );
    }
}

#[test]
fn old_snapshots_alone_do_not_make_a_table_broken_and_their_expiry_clears_the_finding() {
    let table = DamagedTable::new(2);
    let file = table.file("2026-03-01", 0);
    let restore = table.catalog.save_state();
    for (path, has_spark_statement) in [(&file.path, true), (&file.manifest, false)] {
        restore();
        table.catalog.remove(path);
        table.commit("repair", &[], "No earlier snapshot of main is intact");

        let found = finding(&table, "broken-history");
        assert_eq!((found.severity, found.is_routine), (Severity::Waste, false));
        let statements = found.statements.unwrap();
        let has_statement = |engine| !statements.for_engine(engine).sql.is_empty();
        assert_eq!(has_statement(Engine::Spark), has_spark_statement);

        let draft = statements.draft.as_ref().unwrap();
        table
            .catalog
            .apply(Some(TABLE), &draft.action, &values(draft));
        assert_eq!(table.findings(), []);
    }
}

#[test]
fn a_tag_that_keeps_a_damaged_snapshot_is_named() {
    let table = DamagedTable::new(2);
    table
        .catalog
        .apply(Some(TABLE), "create-tag", &[("name", "audit")]);
    table.catalog.remove(&table.file("2026-03-01", 0).path);
    table.commit("repair", &[], "");
    let statements = finding(&table, "broken-history").statements.unwrap();
    let spark = statements.for_engine(Engine::Spark);
    assert_eq!((spark.sql.len(), &statements.draft), (0, &None));
    assert_matches(&spark.note, "cannot be read in full: audit");
}
