//! Each kind of damage is mended, and the table then has the rows that the preview promised.

mod damaged_table;
mod evidence;
mod findings;

use icesonde_protocol::change::ChangeState;
use serde_json::json;

use self::damaged_table::{DamagedTable, TABLE};
use crate::support::assert_matches;
use crate::support::catalog::{TestCatalog, assert_stage, table_folder};

#[test]
fn a_missing_data_file_is_dropped_in_each_format_version_and_the_other_entries_keep_all_they_had() {
    for version in [1, 12, 2, 3] {
        let table = DamagedTable::new(version);
        // This gives the files of an upgraded table their row ids.
        table.append(9, 10);
        let kept = table.file("2026-03-02", 0);
        table.damage("edit_entry", json!([kept.path, {"unknown": "kept"}]));
        let mut files = table.files();
        let gone = table.file("2026-03-01", 0);
        table.catalog.remove(&gone.path);

        table.repair(
            r"Rows lost: 3 [^|]*Rows after: 6 \(counted[^=]*day=2026-03-01 \| 1 \| 3\n",
            &[3, 4, 5, 6, 8, 9],
        );
        files.retain(|file| file.path != gone.path);
        let mut after = table.files();
        for file in after.iter_mut().chain(&mut files) {
            file.manifest.clear();
        }
        assert_eq!(after, files, "in version {version}");
        assert_eq!(table.summary()["operation"], "delete");
        assert!(
            after
                .iter()
                .all(|file| file.first_row_id.is_some() == (version == 3))
        );
    }
}

#[test]
fn the_deleted_rows_of_a_missing_file_are_not_counted_as_lost_and_its_deletes_go_with_it() {
    for version in [2, 3] {
        let table = DamagedTable::new(version);
        table.delete("id IN (1, 4)");
        table.catalog.remove(&table.file("2026-03-01", 0).path);
        table.repair(
            r"Rows lost: 2 [^|]*Rows after: 4 (?s:.*)its deletes apply to no remaining data file",
            &[3, 5, 6, 8],
        );

        // The two vectors of version 3 share a Puffin file, which an expiry must not delete.
        let deletes = table.file("2026-03-02", 1);
        assert_eq!(
            table
                .files()
                .iter()
                .filter(|file| file.content == 1)
                .count(),
            1
        );
        assert!(!table.deleted_paths().contains(&deletes.path));
    }
}

#[test]
fn rows_lost_under_equality_deletes_are_a_bound_and_those_that_stay_are_counted() {
    let table = DamagedTable::with_vectors_and_equality_deletes();
    table.catalog.remove(&table.files()[0].path);
    table.commit(
        "repair",
        &[],
        r"Rows lost: at most 3 [^|]*Rows after: 2 \(counted",
    );
    assert_eq!(table.ids(), [5, 6]);
    assert_eq!(table.files().len(), 3);
}

#[test]
fn past_the_limit_on_reading_the_rows_afterwards_are_a_bound() {
    let table = DamagedTable::with_vectors_and_equality_deletes();
    table.catalog.remove(&table.files()[0].path);
    let text = table.propose("repair", &[("limit", "1")]).stage().text;
    assert_matches(text, "Rows lost: at most 4 [^|]*Rows after: at most 4 ");
}

#[test]
fn a_file_listed_twice_keeps_its_oldest_entry_so_that_deleted_rows_stay_deleted() {
    for (version, shares_manifest) in [(2, false), (3, false), (2, true)] {
        let table = DamagedTable::new(version);
        table.append(9, 12);
        table.delete("id = 10");
        let first = table.file("2026-03-04", 0);
        table.damage("add_again", json!([[first.path], shares_manifest]));

        table.repair(
            r"Rows lost: 0\n[^|]*Duplicate rows removed: 3 [^|]*Rows after: 10 ",
            &[0, 1, 2, 3, 4, 5, 6, 8, 9, 11],
        );
        let kept = table.file("2026-03-04", 0);
        assert_eq!(
            (kept.sequence_numbers, kept.first_row_id),
            (first.sequence_numbers, first.first_row_id)
        );
        // Iceberg's incremental expiry would delete the file of a deleted entry.
        assert_eq!(table.deleted_paths(), [""; 0]);
    }
}

#[test]
fn a_file_listed_twice_in_version_1_is_read_once() {
    let table = DamagedTable::new(1);
    table.damage("add_again", json!([[table.file("2026-03-01", 0).path]]));
    table.repair("Duplicate rows removed: 3 ", &[0, 1, 2, 3, 4, 5, 6, 8]);
}

#[test]
fn a_delete_file_listed_twice_is_listed_once_and_no_row_changes() {
    for version in [2, 3] {
        let table = DamagedTable::new(version);
        table.delete("id = 1");
        table.damage("add_again", json!([[table.file("2026-03-01", 1).path]]));
        table.repair("Rows lost: 0\n[^|]*Rows after: 7 ", &[0, 2, 3, 4, 5, 6, 8]);
        assert_eq!(table.deleted_paths(), [""; 0]);
    }
}

#[test]
fn an_upsert_that_was_committed_twice_is_undone_with_its_deletes_so_that_no_key_is_lost() {
    let catalog = TestCatalog::new();
    catalog.peer(json!(["make_with_repeated_upsert", table_folder(TABLE)]));
    let table = DamagedTable { catalog };
    let notes = || {
        let rows = table
            .catalog
            .open(TABLE)
            .sql("SELECT note FROM t ORDER BY id");
        Vec::from_iter(rows.column("note").flatten().map(str::to_owned))
    };
    assert_eq!(notes(), ["third", "second"]);
    let preview = "Duplicate rows removed: 1 [^|]*Rows visible again: 1 [^|]*Rows after: 2 ";
    table.commit("repair", &[], preview);
    assert_eq!(notes(), ["third", "third"]);
    assert_eq!(table.summary()["operation"], "overwrite");
}

#[test]
fn an_unreadable_data_manifest_is_dropped_whether_it_is_missing_cut_or_garbled() {
    let table = DamagedTable::new(2);
    let manifest = table.file("2026-03-01", 0).manifest;
    let sound = table.catalog.get(&manifest);
    let sync_marker = &sound[sound.len() - 16..];
    let header_length = sound
        .windows(16)
        .position(|bytes| bytes == sync_marker)
        .unwrap()
        + 16;
    let restore = table.catalog.save_state();
    for (content, fault) in [
        (None, "is missing"),
        (
            Some(&sound[..sound.len() - 20]),
            "is corrupt: the file ends in the middle",
        ),
        (
            Some(&sound[..header_length]),
            "is corrupt: the manifest has only .* entries are missing",
        ),
        (
            Some(&b"something else"[..]),
            "is corrupt: the file does not start with an Avro header",
        ),
    ] {
        restore();
        match content {
            Some(content) => table.catalog.put(&manifest, content),
            None => table.catalog.remove(&manifest),
        }
        let preview = format!(
            r"Rows lost: 6 [^|]*Rows after: 2 (?s:.*)day=2026-03-01 to 2026-03-02 \| \S+ \| 2 \| 6(?s:.*){fault}"
        );
        table.repair(&preview, &[6, 8]);
    }
}

#[test]
fn the_rows_of_a_dropped_manifest_are_a_bound_under_deletes_which_go_with_it() {
    let table = DamagedTable::new(2);
    table.delete("id IN (1, 8)");
    table.catalog.remove(&table.file("2026-03-01", 0).manifest);
    table.repair("Rows lost: at most 6 [^|]*Rows after: 1 ", &[6]);
    assert_eq!(table.files().len(), 2);
}

#[test]
fn wrong_sizes_and_row_counts_are_corrected_in_data_and_delete_files() {
    for version in [1, 2, 3] {
        let table = DamagedTable::new(version);
        let ids: &[u32] = if version == 1 {
            &[0, 1, 2, 3, 4, 5, 6, 8]
        } else {
            table.delete("id = 1");
            &[0, 2, 3, 4, 5, 6, 8]
        };
        let sound = table.files();
        for file in &sound {
            let wrong = json!({"file_size_in_bytes": file.size + 9, "record_count": file.rows + 1});
            table.damage("edit_entry", json!([file.path, wrong]));
        }

        let rows = ids.len();
        let preview = format!("Rows lost: 0\n[^|]*Rows after: {rows} (?s:.*)Rows: 4 becomes 3");
        table.repair(&preview, ids);
        for (file, sound) in table.files().iter().zip(&sound) {
            assert_eq!(
                (&file.path, file.size, file.rows, file.has_bounds),
                (&sound.path, sound.size, sound.rows, sound.has_bounds)
            );
        }
        assert_eq!(table.summary()["operation"], "replace");
    }
}

#[test]
fn a_replaced_file_loses_its_statistics_and_takes_new_row_ids_if_it_has_more_rows() {
    let table = DamagedTable::new(3);
    table.append(9, 10);
    let replaced = table.file("2026-03-03", 0);
    let other = table.catalog.get(&table.file("2026-03-01", 0).path);
    table.catalog.put(&replaced.path, other);
    table.repair(
        "Rows after: 10 (?s:.*)may have been replaced(?s:.*)column statistics are dropped",
        &[0, 0, 1, 1, 2, 2, 3, 4, 5, 9],
    );

    let rows = table
        .catalog
        .open(TABLE)
        .sql("SELECT id FROM t WHERE id = 1")
        .rows;
    assert_eq!(rows.len(), 2);
    let files = table.files();
    let row_ids = files.iter().flat_map(|file| {
        let first = file.first_row_id.unwrap();
        first..first + file.rows
    });
    assert_eq!(row_ids.collect::<std::collections::HashSet<_>>().len(), 10);
}

#[test]
fn the_rows_that_a_replaced_file_is_short_of_are_lost() {
    let table = DamagedTable::new(1);
    let shorter = table.catalog.get(&table.file("2026-03-03", 0).path);
    table
        .catalog
        .put(&table.file("2026-03-01", 0).path, shorter);
    table.repair(
        r"Rows lost: 1 [^|]*Rows after: 7 (?s:.*)Replaced file(?s:.*)2026-03-01(?s:.*)intact",
        &[3, 4, 5, 6, 6, 8, 8],
    );
}

#[test]
fn totals_that_are_right_for_the_files_are_not_blamed_for_a_wrong_entry() {
    let table = DamagedTable::new(2);
    let path = table.file("2026-03-01", 0).path;
    table.damage("edit_entry", json!([path, {"record_count": 1}]));

    assert_eq!(table.broken_findings(), ["wrong-counts"]);
    let preview = table.propose("repair", &[]).stage().text;
    assert_eq!(preview.matches(" becomes ").count(), 1, "{preview}");
}

#[test]
fn wrong_figures_in_the_list_and_the_summary_are_counted_again() {
    let table = DamagedTable::new(2);
    let manifest = table.file("2026-03-01", 0).manifest;
    let restore = table.catalog.save_state();
    let in_list = |changes| ("edit_list", json!([manifest, changes]));
    for ((damage, arguments), preview) in [
        (
            in_list(json!({"manifest_length": 99_999})),
            "Length in bytes in the manifest list: 99,999 becomes",
        ),
        (
            in_list(json!({"added_files_count": 0})),
            "Added entries in the manifest list: 0 becomes 2",
        ),
        (
            in_list(json!({"added_rows_count": 60})),
            "Added rows in the manifest list: 60 becomes 6",
        ),
        (
            ("edit_summary", json!([{"total-records": "80"}])),
            "total-records in the snapshot summary: 80 becomes 8",
        ),
        (
            ("edit_summary", json!([{"total-data-files": "30"}])),
            "counts more files(?s:.*)total-data-files in the snapshot summary: 30 becomes 3",
        ),
    ] {
        restore();
        table.damage(damage, arguments);
        assert_eq!(table.broken_findings(), ["wrong-summary"]);
        table.repair(preview, &[0, 1, 2, 3, 4, 5, 6, 8]);
    }
}

#[test]
fn damage_that_would_revive_rows_or_hides_the_files_leaves_only_a_rollback() {
    let table = DamagedTable::new(2);
    let whole = table.catalog.snapshots(TABLE).pop().unwrap();
    table.delete("id = 1");
    table.append(9, 11);
    let deletes = table.file("2026-03-01", 1);
    let list = table.current_snapshot()["manifest-list"]
        .as_str()
        .unwrap()
        .to_owned();
    let restore = table.catalog.save_state();

    let remove = |path: &str| table.catalog.remove(path);
    let garble = |path: &str| table.catalog.put(path, "something else");
    let ways: [&dyn Fn(&str); 2] = [&remove, &garble];
    for damage in ways {
        for path in [&deletes.path, &deletes.manifest] {
            restore();
            damage(path);
            let refused = table.propose("repair", &[]);
            let reason =
                format!("would bring deleted rows back(?s:.*)only a rollback(?s:.*){whole}");
            assert_stage(&refused.stage(), ChangeState::Refused, &reason);
            refused.confirm(TABLE).unwrap_err();

            let preview = concat!(
                "Commits undone: 2 [^|]*Rows lost: at most 2 [^|]*Rows after: 8 ",
                r"(?s:.*)come back as they were(?s:.*)day=2026-03-04 \| 1 \| 2",
            );
            table.commit("roll-back-to-whole", &[], preview);
            table.assert_mended(&[0, 1, 2, 3, 4, 5, 6, 8]);
        }

        restore();
        damage(&list);
        let refused = table.propose("repair", &[]).stage();
        assert_stage(&refused, ChangeState::Refused, "without the manifest list");
        let preview = "Rows lost: at most 2 [^|]*Rows after: 7 (?s:.*)partitions are not known";
        table.commit("roll-back-to-whole", &[], preview);
        table.assert_mended(&[0, 2, 3, 4, 5, 6, 8]);
    }

    restore();
    table.damage("cut_list", json!([]));
    let refused = table.propose("repair", &[]).stage();
    assert_stage(
        &refused,
        ChangeState::Refused,
        "fewer files than the snapshot summary and the parent",
    );
}

#[test]
fn a_missing_delete_file_goes_with_its_missing_data_file_as_it_revives_nothing() {
    let table = DamagedTable::new(2);
    table.delete("id = 1");
    for file in table
        .files()
        .iter()
        .filter(|file| file.partition == "2026-03-01")
    {
        table.catalog.remove(&file.path);
    }
    table.repair("Rows lost: at most 3 [^|]*Rows after: 5 ", &[3, 4, 5, 6, 8]);
}

#[test]
fn a_rollback_passes_over_snapshots_whose_own_files_are_damaged() {
    let table = DamagedTable::new(2);
    let snapshots = table.catalog.snapshots(TABLE);
    let current = table.file("2026-03-03", 0).path;
    let of_that_day = table.catalog.keys("wh/db/t/data/day=2026-03-03/");
    let replaced = of_that_day
        .iter()
        .find(|key| !current.ends_with(*key))
        .unwrap();
    table.catalog.remove(&current);
    table.catalog.put(replaced, "no Parquet");

    let action = "roll-back-to-whole";
    let refusal = table
        .catalog
        .refusal(Some(TABLE), action, &[("to", &snapshots[1])]);
    assert_matches(refusal, "is not intact");
    table.commit(
        action,
        &[],
        &format!(r"Rows after: 6 (?s:.*)this snapshot:\n.*\n{}", snapshots[0]),
    );
    table.assert_mended(&[0, 1, 2, 3, 4, 5]);
    assert_stage(
        &table.propose(action, &[]).stage(),
        ChangeState::Listed,
        "is intact",
    );

    table.catalog.remove(&table.file("2026-03-01", 0).path);
    assert_matches(
        table.catalog.refusal(Some(TABLE), action, &[]),
        "no earlier snapshot of main is intact",
    );
}

#[test]
fn a_corrupt_data_file_is_not_dropped() {
    let table = DamagedTable::new(2);
    assert_stage(
        &table.propose("repair", &[]).stage(),
        ChangeState::Listed,
        "nothing to repair",
    );
    table
        .catalog
        .put(&table.file("2026-03-03", 0).path, "no Parquet");
    let stage = table.propose("repair", &[]).stage();
    assert_stage(
        &stage,
        ChangeState::Listed,
        "The file is not dropped(?s:.*)Newest intact snapshot",
    );
}

#[test]
fn neither_action_commits_without_the_name_of_the_table() {
    let table = DamagedTable::new(2);
    table.catalog.remove(&table.file("2026-03-03", 0).path);
    let location = table.catalog.location(TABLE);
    for action in ["repair", "roll-back-to-whole"] {
        let change = table.propose(action, &[]);
        assert!(change.stage().needs_table_name);
        assert_matches(change.try_commit().unwrap_err(), "has not been confirmed");
        assert_matches(change.confirm("t").unwrap_err(), "Type db.t to commit");
        assert_eq!(table.catalog.location(TABLE), location);
    }
}
