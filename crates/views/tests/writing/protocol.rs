//! A commit copes with races, and with replies that are lost or mislead.

use std::cell::RefCell;
use std::rc::Rc;

use icesonde_core::Cause;
use icesonde_protocol::change::{ChangeState, ChangeStep};
use serde_json::json;

use crate::harness::{NOW_MS, Store, advance, commit, lost_reply, run_to_completion};

const ORDERS: &str = "sales.orders";
const FOLDER: &str = "s3://demo/sales/orders/metadata";
const BEFORE: [(&str, &str); 1] = [("before", "2026-03-05")];

fn set_property(store: &Store, name: &str) {
    store.apply(ORDERS, "set-properties", &[("set", &format!("{name}=1"))]);
}

fn snapshots(store: &Store) -> usize {
    store.metadata(ORDERS)["snapshots"]
        .as_array()
        .unwrap()
        .len()
}

#[test]
fn what_is_not_understood_keeps_its_exact_text() {
    let store = Store::demo();
    let odd = concat!(
        r#""x-later":{"big":123456789012345678901234567890,"#,
        r#""fine":0.1000000000000000055511151231257827}"#
    );
    let text = store.metadata(ORDERS).to_string();
    let text = [
        "\"table-uuid\":",
        "\"manifest-list\":",
        "\"required\":",
        "\"type\":\"branch\"",
    ]
    .iter()
    .fold(text, |text, key| text.replace(key, &format!("{odd},{key}")));
    store.files.put(&store.location(ORDERS), text.clone());
    store.files.put(
        "s3://demo/sales/orders.table",
        format!(
            "owner=me\niceberg_metadata_location={}",
            store.location(ORDERS)
        ),
    );

    let columns = store.metadata(ORDERS)["schemas"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()
        .to_string()
        .matches("x-later")
        .count();
    store.apply(
        ORDERS,
        "rename-column",
        &[("column", "amount"), ("to", "total")],
    );
    store.apply(ORDERS, "drop-partitions", &BEFORE);
    assert_eq!(
        store.text(&store.location(ORDERS)).matches(odd).count(),
        text.matches(odd).count() + columns
    );
    assert!(
        store
            .text("s3://demo/sales/orders.table")
            .contains("\nowner=me\n")
    );
}

#[test]
fn a_lost_race_is_tried_again_and_leaves_no_file() {
    let store = Store::demo();
    let before = store.names(FOLDER).len();
    let (session, _) = store
        .propose(ORDERS, "create-tag", &[("name", "v1")])
        .unwrap();
    store.on_next_swap(|store, swap| {
        set_property(store, "rival");
        store.execute(swap)
    });
    let stage = commit(&session);
    assert!(
        stage.state == ChangeState::Committed && stage.text.contains("1 commit conflict"),
        "{}",
        stage.text
    );
    let metadata = store.metadata(ORDERS);
    assert_eq!(
        (
            &metadata["properties"]["rival"],
            &metadata["refs"]["v1"]["type"]
        ),
        (&json!("1"), &json!("tag"))
    );
    assert_eq!(store.names(FOLDER).len(), before + 2);
    assert_eq!(metadata["last-updated-ms"], NOW_MS + 1);
}

#[test]
fn a_preview_that_no_longer_holds_is_shown_again() {
    let store = Store::demo();
    let (session, first) = store
        .propose(ORDERS, "roll-back", &[("to", "audit-q1")])
        .unwrap();
    store.apply(ORDERS, "drop-partitions", &BEFORE);
    let location = store.location(ORDERS);
    let second = commit(&session);
    let head = store.metadata(ORDERS)["current-snapshot-id"].to_string();
    assert_eq!(
        (second.state, store.location(ORDERS)),
        (ChangeState::Changed, location)
    );
    assert!(second.text.contains(&head) && !first.text.contains(&head));
    assert_eq!(commit(&session).state, ChangeState::Committed);
    assert_eq!(
        advance(
            &session,
            ChangeStep::Commit {
                has_verified_conditions: true
            }
        )
        .unwrap_err()
        .cause,
        Cause::BadInput
    );
}

#[test]
fn dropping_fails_only_if_its_own_partitions_have_changed() {
    let store = Store::demo();
    let [(first, _), (second, _)] = ["2026-03-03", "2026-03-05"].map(|date| {
        store
            .propose(ORDERS, "drop-partitions", &[("before", date)])
            .unwrap()
    });
    set_property(&store, "unrelated");
    assert_eq!(commit(&first).state, ChangeState::Committed);
    let location = store.location(ORDERS);
    let stage = commit(&second);
    assert!(
        stage.state == ChangeState::Failed && stage.text.contains("changed these partitions"),
        "{}",
        stage.text
    );
    assert_eq!(store.location(ORDERS), location);
}

/// The table logs only two earlier versions, so the search has to follow logs back.
#[test]
fn a_swap_that_the_browser_repeats_and_that_loses_to_itself_has_landed() {
    for later_commits in [0, 1, 7] {
        let store = Store::demo();
        let (session, _) = store.propose(ORDERS, "drop-partitions", &BEFORE).unwrap();
        store.on_next_swap(move |store, swap| {
            store.execute(swap.clone());
            for number in 0..later_commits {
                set_property(store, &format!("p{number}"));
            }
            store.execute(swap)
        });
        assert_eq!(
            (commit(&session).state, snapshots(&store)),
            (ChangeState::Committed, 108)
        );
        let metadata = store.metadata(ORDERS);
        assert!(
            store
                .read(
                    metadata["snapshots"][107]["manifest-list"]
                        .as_str()
                        .unwrap()
                )
                .is_some()
        );
    }
}

#[test]
fn the_list_of_unneeded_files_holds_no_formula() {
    let store = Store::demo();
    store.edit(ORDERS, |metadata| {
        metadata["statistics"] = json!([{
            "snapshot-id": metadata["snapshots"][0]["snapshot-id"],
            "statistics-path": "=1+1",
            "file-size-in-bytes": 7,
            "file-footer-size-in-bytes": 4,
            "blob-metadata": [],
        }]);
    });
    let (session, _) = store
        .propose(ORDERS, "expire-snapshots", &[("age", "0s")])
        .unwrap();

    let list = run_to_completion(session.unneeded_files_csv()).unwrap();
    let line = list.lines().find(|line| line.contains("1+1"));
    assert!(
        line.is_some_and(|line| line.starts_with("'=1+1,")),
        "{list}"
    );
}

#[test]
fn after_a_lost_reply_nothing_is_deleted_and_a_late_arrival_is_found() {
    for has_rival in [false, true] {
        let store = Store::demo();
        let held = Rc::new(RefCell::new(None));
        let (session, _) = store
            .propose(ORDERS, "expire-snapshots", &[("age", "0s")])
            .unwrap();
        let before = store.names(FOLDER);
        let holder = held.clone();
        store.on_next_swap(move |_, swap| {
            holder.replace(Some(swap));
            lost_reply()
        });
        let stage = commit(&session);
        assert_eq!(
            (stage.state, stage.unneeded, store.names(FOLDER).len()),
            (ChangeState::Unknown, None, before.len() + 1)
        );
        let delete = || {
            advance(
                &session,
                ChangeStep::DeleteFiles {
                    typed_name: ORDERS.into(),
                },
            )
        };
        assert_eq!(delete().unwrap_err().cause, Cause::Refused);
        assert_eq!(
            advance(&session, ChangeStep::Recheck).unwrap().state,
            ChangeState::Unknown
        );

        if has_rival {
            set_property(&store, "rival");
        }
        store.execute(held.take().unwrap());
        assert_eq!(
            advance(&session, ChangeStep::Recheck).unwrap().state,
            if has_rival {
                ChangeState::Failed
            } else {
                ChangeState::Committed
            }
        );
        assert!(store.names(FOLDER).is_superset(&before));
        assert_eq!(
            delete().map(|stage| stage.state).ok(),
            (!has_rival).then_some(ChangeState::Deleted)
        );
    }
}

#[test]
fn a_rename_loses_no_commit_that_races_it() {
    let store = Store::demo();
    let (session, _) = store
        .propose(ORDERS, "rename-table", &[("to", "kept")])
        .unwrap();
    store.on_next_swap(|store, copy| {
        set_property(store, "rival");
        store.execute(copy)
    });
    assert_eq!(commit(&session).state, ChangeState::Committed);
    assert_eq!(store.metadata("sales.kept")["properties"]["rival"], "1");
    assert_eq!(store.read("s3://demo/sales/orders.table"), None);
}

#[test]
fn a_change_does_not_pass_to_another_table_of_the_same_name() {
    let store = Store::demo();
    let (session, _) = store
        .propose(ORDERS, "set-properties", &[("set", "a=1")])
        .unwrap();
    store.apply(ORDERS, "drop-table", &[]);
    store.apply(
        "",
        "create-table",
        &[("name", ORDERS), ("columns", "id long")],
    );
    assert!(
        commit(&session)
            .text
            .contains("another table has taken this name")
    );
    assert_eq!(store.metadata(ORDERS)["properties"], json!({}));
}

#[test]
fn expiry_trims_the_log_and_the_statistics_with_the_snapshots() {
    let store = Store::demo();
    store.apply(ORDERS, "roll-back", &[("to", "audit-q1")]);
    store.apply(
        ORDERS,
        "expire-snapshots",
        &[("age", "1d"), ("checkpoints", "expire")],
    );
    let metadata = store.metadata(ORDERS);
    let tagged = &metadata["refs"]["audit-q1"]["snapshot-id"];
    assert_eq!(
        metadata["snapshot-log"],
        json!([{"timestamp-ms": NOW_MS, "snapshot-id": tagged}])
    );
    assert_eq!(
        (
            &metadata["statistics"],
            metadata["metadata-log"].as_array().unwrap().len()
        ),
        (&json!([]), 2)
    );
}
