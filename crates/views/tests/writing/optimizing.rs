//! Rewriting files and manifests keeps a table's rows.

use icesonde_client::write_request::WriteRequest;
use icesonde_protocol::change::ChangeState;
use icesonde_transaction::write_env::MemoryLimits;
use serde_json::json;

use crate::harness::{Store, commit};

fn scattered(id: u64) -> u64 {
    id.wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .rotate_left(29)
        .wrapping_mul(0xbf58_476d_1ce4_e5b9)
        >> 44
}

fn rows(ids: std::ops::Range<u64>) -> String {
    "id,x,s\n".to_owned()
        + &String::from_iter(ids.map(|id| {
            format!(
                "{id},{},same start {}\n",
                scattered(id) % 7,
                scattered(id + 1)
            )
        }))
}

fn table(options: &[(&str, &str)]) -> Store {
    Store::with_table("id long, x int, s string", options)
}

fn optimize(store: &Store, values: &[(&str, &str)]) -> String {
    let before = store.sorted_rows("id x s");
    let stage = store.apply("t", "optimize", values);
    assert_eq!(store.sorted_rows("id x s"), before);
    let summary = &store.last_snapshot()["summary"];
    // Java looks for new position deletes in an overwrite, and not in a replace.
    let has_converted = summary.get("removed-equality-deletes").is_some()
        && summary.get("added-position-deletes").is_some();
    assert!(
        summary["operation"]
            == if has_converted {
                "overwrite"
            } else {
                "replace"
            },
        "{summary}"
    );
    stage.text
}

#[test]
fn each_of_amoros_kinds_takes_more_than_the_last() {
    for version in ["2", "3"] {
        // A segment, an undersized one, and two fragments.
        let store = table(&[
            ("format-version", version),
            ("properties", "self-optimizing.target-size=40000"),
        ]);
        for ids in [0..5000, 5000..7000, 7000..7010, 7010..7020] {
            store.append(&rows(ids));
        }
        store.apply(
            "t",
            "delete",
            &[("where", "id = 1"), ("mode", "merge-on-read")],
        );
        store.delete_by_key(&[2, 5001, 7001], 0, &[]);
        let segment = store
            .contents()
            .file(*store.contents().data_files().last().unwrap())
            .path
            .to_owned();
        let has_segment = || {
            store
                .contents()
                .data_files()
                .iter()
                .any(|entry| store.contents().file(*entry).path == segment)
        };

        let text = optimize(&store, &[("kind", "minor")]);
        assert!(
            text.contains("Data files | 4 | ≈ 3 | 3")
                && text.contains("Delete files | 2 | ≈ 2 | 2"),
            "{text}"
        );
        let summary = &store.last_snapshot()["summary"];
        assert_eq!(
            (
                &summary["total-equality-deletes"],
                &summary["total-position-deletes"]
            ),
            (&json!("0"), &json!("3"))
        );
        assert_eq!(
            store.propose("t", "optimize", &[]).unwrap().1.state,
            ChangeState::Listed
        );
        optimize(&store, &[("kind", "major")]);
        assert_eq!((store.file_counts(), has_segment()), ((2, 1), true));
        optimize(&store, &[("kind", "full"), ("target", "1 MB")]);
        assert_eq!((store.file_counts(), has_segment()), ((1, 0), false));
    }
}

#[test]
fn a_later_equality_delete_still_reaches_rewritten_rows_unless_they_have_moved() {
    for (fields, state) in [
        ("x", ChangeState::Committed),
        ("bucket(2, id)", ChangeState::Failed),
    ] {
        let store = table(&[("partitioning", "x")]);
        store.append("id,x\n1,0");
        store.append("id,x\n2,0");
        if let Ok((session, stage)) = store.propose("t", "set-partitioning", &[("fields", fields)])
            && stage.state.awaits_confirmation()
        {
            commit(&session);
        }
        let (session, _) = store.propose("t", "optimize", &[("kind", "full")]).unwrap();
        store.delete_by_key(&[1], 0, &[0]);
        assert_eq!(
            (commit(&session).state, store.stored_rows("id")),
            (state, vec!["2".to_owned()])
        );
    }
}

#[test]
fn a_rollback_or_a_rewrite_of_a_masked_file_stops_it() {
    let store = table(&[("properties", "self-optimizing.target-size=100")]);
    store.append(&rows(0..10));
    let first = store.last_snapshot()["snapshot-id"].to_string();
    store.delete_by_key(&[1], 0, &[]);
    let [masking, undone] = [(); 2].map(|()| {
        store
            .propose("t", "optimize", &[("kind", "minor")])
            .unwrap()
            .0
    });
    optimize(&store, &[("kind", "full"), ("target", "1 MB")]);
    assert!(
        commit(&masking)
            .text
            .contains("removed this file, or changed its sequence number")
    );
    store.apply("t", "roll-back", &[("to", &first)]);
    assert!(commit(&undone).text.contains("rolled back"));
}

#[test]
fn new_files_that_do_not_read_back_the_same_are_not_committed() {
    for (other, words) in [
        ("id\n1\n3", "a different checksum"),
        (
            "id\n1",
            "the new files contain 1 row, but the old files contained 2",
        ),
    ] {
        let store = table(&[]);
        let other_store = table(&[]);
        other_store.append(other);
        let swapped = other_store
            .read(
                other_store
                    .contents()
                    .file(other_store.contents().data_files()[0])
                    .path,
            )
            .unwrap();
        store.append("id\n1");
        store.append("id\n2");
        store.interceptor.replace(Some(Box::new(move |request| {
            if let WriteRequest::Put {
                location, bytes, ..
            } = request
                && location.ends_with(".parquet")
            {
                bytes.clone_from(&swapped);
            }
            Ok(())
        })));
        let before = store.names("s3://demo");
        let stage = commit(&store.propose("t", "optimize", &[]).unwrap().0);
        assert!(
            stage.text.contains(words) && store.names("s3://demo") == before,
            "{}",
            stage.text
        );
    }
}

#[test]
fn a_sort_that_does_not_fit_in_memory_gives_the_same_order_and_leaves_no_run() {
    let orders = [MemoryLimits::default().sort_buffer_bytes, 40_000].map(|sorted_bytes| {
        let store = Store {
            bounds: MemoryLimits {
                sort_buffer_bytes: sorted_bytes,
                ..MemoryLimits::default()
            },
            ..table(&[])
        };
        for part in 0..6 {
            store.append(&rows(1000 * part..1000 * (part + 1)));
        }
        store.append("id,x,s\n6000,,\n6001,3,");
        let runs = std::rc::Rc::new(std::cell::Cell::new(0));
        let seen = runs.clone();
        store.interceptor.replace(Some(Box::new(move |request| {
            if let WriteRequest::Put { location, .. } = request
                && location.ends_with("-run.parquet")
            {
                seen.set(seen.get() + 1);
            }
            Ok(())
        })));
        optimize(
            &store,
            &[
                ("kind", "sort"),
                ("by", "x desc, s nulls last"),
                ("target", "16 KB"),
            ],
        );
        assert_eq!(runs.get() > 2, sorted_bytes == 40_000);
        assert!(
            store.file_counts().0 > 2
                && store
                    .names("s3://demo/t")
                    .iter()
                    .all(|name| !name.contains("-run"))
        );
        store.stored_rows("x s")
    });
    let mut expected = orders[0].clone();
    expected.sort_by_key(|row| {
        row.split_once('|').map(|(number, text)| {
            (
                std::cmp::Reverse(number.parse::<i32>().ok()),
                text.to_owned(),
            )
        })
    });
    assert!(orders[0] == expected && orders[1] == expected);
}

#[test]
fn z_order_halves_the_files_that_a_lookup_on_either_column_opens() {
    // One column has a narrow range and the other a long shared start, which defeat raw bits.
    let store = table(&[]);
    let row = |id| {
        format!(
            "{id},{},same start {:07}\n",
            1_000_000 + scattered(id) % 500,
            scattered(id + 1_000_000)
        )
    };
    for part in 0..20 {
        store.append(
            &("id,x,s\n".to_owned()
                + &String::from_iter((1000 * part..1000 * (part + 1)).map(row))),
        );
    }
    let opened = || {
        let lookups = |column: fn(u64) -> String| {
            (1..10)
                .map(|tenth| store.matching_file_count(&column(tenth)))
                .sum::<usize>()
        };
        [
            lookups(|tenth| format!("x = {}", 1_000_000 + 50 * tenth)),
            lookups(|tenth| format!("s = 'same start {:07}'", 104_857 * tenth)),
        ]
    };
    let before = opened();
    let target = store
        .contents()
        .amount(store.contents().data_files())
        .bytes
        .div_ceil(20);
    optimize(
        &store,
        &[
            ("kind", "z-order"),
            ("by", "x, s"),
            ("target", &target.to_string()),
        ],
    );
    assert_eq!((store.file_counts().0, before), (20, [180; 2]));
    assert!(opened().iter().all(|files| *files <= 90), "{:?}", opened());
}

#[test]
fn rewritten_manifests_keep_sequence_numbers_and_row_ids_and_let_an_append_pass() {
    for version in ["1", "2", "3"] {
        let store = table(&[("format-version", version), ("partitioning", "x")]);
        for part in 0..4 {
            store.append(&rows(20 * part..20 * (part + 1)));
        }
        if version != "1" {
            store.apply(
                "t",
                "delete",
                &[("where", "id = 3"), ("mode", "merge-on-read")],
            );
            store.delete_by_key(&Vec::from_iter(0..200), 0, &[2]);
        }
        let (session, _) = store.propose("t", "rewrite-manifests", &[]).unwrap();
        store.append(&rows(100..120));
        let state = || {
            (
                store.sorted_rows("id _row_id _last_updated_sequence_number"),
                store.file_counts(),
                store.matching_file_count("id = 25"),
            )
        };
        let before = state();
        let stage = commit(&session);
        assert_eq!(
            (state(), store.contents().manifests().count()),
            (before, if version == "1" { 2 } else { 3 }),
            "{}",
            stage.text
        );
    }
}

#[test]
fn only_deletes_that_apply_to_nothing_are_dropped() {
    let store = table(&[("partitioning", "x")]);
    store.delete_by_key(&[1], 0, &[0]);
    store.append("id,x\n1,0\n2,0");
    store.delete_by_key(&[2], 0, &[0]);
    store.delete_by_key(&[1], 0, &[5]);
    store.apply("t", "drop-dangling-deletes", &[]);
    assert_eq!(
        (store.file_counts(), store.stored_rows("id")),
        ((1, 1), vec!["1".to_owned()])
    );
}

#[test]
fn partitions_can_be_chosen_and_the_limit_hands_off() {
    let store = table(&[("partitioning", "x")]);
    for _ in 0..2 {
        store.append("id,x\n1,0\n2,1\n3,2\n4,");
    }
    optimize(&store, &[("partitions", "x=1\r\n x=null ")]);
    optimize(&store, &[("where", "x >= 2")]);
    assert_eq!(store.file_counts().0, 5);
    store.assert_refused(
        "t",
        "optimize",
        &[("partitions", "x=9")],
        "no partition x=9",
    );
    store.assert_refused(
        "t",
        "optimize",
        &[("kind", "z-order"), ("by", "id")],
        "2 to 8 columns, with no transform",
    );
    store.assert_refused("t", "optimize", &[("kind", "sort")], "no sort order");
    let (_, stage) = store.propose("t", "optimize", &[("limit", "100")]).unwrap();
    assert!(
        stage.state == ChangeState::Refused && stage.text.contains("where => 'x = 0'"),
        "{}",
        stage.text
    );
}
