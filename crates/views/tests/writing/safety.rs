//! Doubt deletes nothing, and a table's own settings are obeyed.

use std::cell::Cell;
use std::rc::Rc;

use icesonde_client::write_request::WriteRequest;
use icesonde_core::{Cause, Problem};
use icesonde_protocol::change::{ChangeState, ChangeStep};
use serde_json::json;

use crate::harness::{Store, advance, commit, lost_reply};

#[test]
fn an_import_whose_first_version_has_left_the_log_is_found_and_keeps_its_files() {
    let store = Store::default();
    let is_cut_off = Rc::new(Cell::new(false));
    let source = store.put_input("csv", "id\n1");
    let values = [
        ("name", "t"),
        ("source", &source),
        ("properties", "write.metadata.previous-versions-max=1"),
    ];
    let (session, _) = store.propose("", "import-table", &values).unwrap();
    let cut_off = is_cut_off.clone();
    store.on_next_swap(move |store, swap| {
        store.execute(swap);
        is_cut_off.set(true);
        lost_reply()
    });
    let refuse = move |_: &mut WriteRequest| {
        if cut_off.get() {
            Err(Problem::new(Cause::Unreachable, "no reply"))
        } else {
            Ok(())
        }
    };
    store.interceptor.replace(Some(Box::new(refuse)));
    assert_eq!(commit(&session).state, ChangeState::Unknown);

    store.interceptor.take();
    for count in 0..4 {
        store.apply("t", "set-properties", &[("set", &format!("a={count}"))]);
    }
    assert_eq!(
        advance(&session, ChangeStep::Recheck).unwrap().state,
        ChangeState::Committed
    );
    assert_eq!(store.stored_rows("id"), ["1"]);
}

#[test]
fn a_commit_that_slips_in_before_a_drop_or_a_rename_is_not_lost() {
    for (action, values) in [("drop-table", &[][..]), ("rename-table", &[("to", "u")])] {
        let store = Store::with_table("id int", &[]);
        let (session, _) = store.propose("t", action, values).unwrap();
        store.on_next_swap(|store, request| {
            store.append("id\n1");
            store.execute(request)
        });
        let stage = commit(&session);
        let pointers = Vec::from_iter(
            store
                .names("s3://demo")
                .into_iter()
                .filter(|name| name.ends_with(".table")),
        );
        let last = match &pointers[..] {
            [] => stage
                .text
                .split("restore the table: ")
                .nth(1)
                .unwrap()
                .lines()
                .next()
                .unwrap()
                .to_owned(),
            [only] => store.location(only.trim_end_matches(".table")),
            _ => panic!("{pointers:?}"),
        };
        assert!(
            store.text(&last).contains("added-records"),
            "{}",
            stage.text
        );
    }
}

#[test]
fn a_commit_that_began_before_a_drop_fails_though_the_pointer_is_still_there() {
    let store = Store::with_table("id int", &[]);
    let (writer, _) = store
        .propose("t", "set-properties", &[("set", "a=1")])
        .unwrap();
    store.on_next_swap(|store, emptying| {
        store.on_next_swap(|_, _| lost_reply());
        store.execute(emptying)
    });
    assert_eq!(
        commit(&store.propose("t", "drop-table", &[]).unwrap().0).state,
        ChangeState::Unknown
    );
    assert!(store.read("s3://demo/t.table").is_some());
    assert_eq!(commit(&writer).state, ChangeState::Failed);
}

#[test]
fn a_drop_whose_delete_is_denied_leaves_the_table_as_it_was() {
    let store = Store::with_table("id int", &[]);
    let deny = |request: &mut WriteRequest| match request {
        WriteRequest::DeletePointer { .. } => {
            Err(Problem::new(Cause::Denied, "the store refused a DELETE"))
        }
        _ => Ok(()),
    };
    store.interceptor.replace(Some(Box::new(deny)));
    assert_eq!(
        commit(&store.propose("t", "drop-table", &[]).unwrap().0).state,
        ChangeState::Failed
    );
    store.append("id\n1");
}

#[test]
fn a_tag_that_is_kept_for_ever_outlives_the_tables_own_age_for_refs() {
    let store = Store::demo();
    store.apply(
        "sales.orders",
        "set-properties",
        &[("set", "history.expire.max-ref-age-ms=1")],
    );
    store.apply(
        "sales.orders",
        "create-tag",
        &[("name", "kept"), ("max-ref-age", "forever")],
    );
    store.apply("sales.orders", "expire-snapshots", &[("age", "0s")]);
    assert!(store.metadata("sales.orders")["refs"].get("kept").is_some());
}

#[test]
fn expiry_keeps_a_jobs_last_checkpoint_and_not_one_that_a_branch_has_inherited() {
    let store = Store::demo();
    store.apply(
        "sales.orders",
        "delete",
        &[("where", "amount < 5"), ("mode", "merge-on-read")],
    );
    let checkpoints = |choice| {
        store.apply(
            "sales.orders",
            "expire-snapshots",
            &[("age", "0s"), ("checkpoints", choice)],
        );
        let snapshots = store.metadata("sales.orders")["snapshots"]
            .as_array()
            .unwrap()
            .clone();
        Vec::from_iter(snapshots.iter().filter_map(|snapshot| {
            snapshot["summary"]["flink.max-committed-checkpoint-id"]
                .as_str()?
                .parse::<u32>()
                .ok()
        }))
    };
    let [kept, expired] = ["", "expire"].map(checkpoints);
    assert_eq!(kept, [expired, vec![92]].concat());
}

#[test]
fn an_update_of_a_column_that_is_dropped_meanwhile_fails() {
    let store = Store::with_table("id int, channel string", &[]);
    store.append("id,channel\n1,b");
    let (session, _) = store
        .propose(
            "t",
            "update",
            &[("set", "channel = 'a'"), ("where", "id = 1")],
        )
        .unwrap();
    store.apply("t", "drop-column", &[("column", "channel")]);
    let files = store.names("s3://demo/t/data");
    let stage = commit(&session);
    assert!(
        stage.state == ChangeState::Failed && stage.text.contains("column"),
        "{}",
        stage.text
    );
    assert_eq!(store.names("s3://demo/t/data"), files);
}

#[test]
fn a_structs_write_default_takes_its_members_write_defaults() {
    let store = Store::with_table("id int, r struct<a: int>", &[("format-version", "3")]);
    store.edit("t", |metadata| {
        let column = &mut metadata["schemas"][0]["fields"][1];
        column["write-default"] = json!({});
        column["type"]["fields"][0]["initial-default"] = 1.into();
        column["type"]["fields"][0]["write-default"] = 2.into();
    });
    store.append("id\n1");
    assert_eq!(store.stored_rows("r"), [r#"{"a":2}"#]);
}

#[test]
fn new_files_lie_where_the_table_says() {
    let path = |properties| {
        let store = Store::with_table("id int", &[("properties", properties)]);
        store.append("id\n1");
        store
            .contents()
            .file(store.contents().data_files()[0])
            .path
            .to_owned()
    };
    assert!(path("write.folder-storage.path=s3://demo/old").starts_with("s3://demo/old/"));
    let hashed = path("write.object-storage.enabled=true");
    let folders = Vec::from_iter(
        hashed
            .strip_prefix("s3://demo/t/data/")
            .unwrap()
            .split('/')
            .take(4),
    );
    assert_eq!(
        Vec::from_iter(folders.iter().map(|bits| bits.matches(['0', '1']).count())),
        [4, 4, 4, 8]
    );
}

#[test]
fn appended_rows_follow_the_tables_sort_order() {
    let store = Store::with_table("id int", &[]);
    store.edit("t", |metadata| {
        let field = json!({
            "source-id": 1,
            "transform": "identity",
            "direction": "desc",
            "null-order": "nulls-last",
        });
        metadata["sort-orders"] = json!([{ "order-id": 1, "fields": [field] }]);
        metadata["default-sort-order-id"] = 1.into();
    });
    store.append("id\n2\nNA\n3\n1");
    assert_eq!(store.stored_rows("id"), ["3", "2", "1", "∅"]);
}

#[test]
fn a_setting_that_the_page_cannot_obey_is_refused_by_name() {
    for name in ["write.format.default", "write.location-provider.impl"] {
        let store = Store::with_table("id int", &[]);
        store.edit("t", |metadata| metadata["properties"][name] = "avro".into());
        let (_, stage) = store
            .propose(
                "t",
                "append",
                &[("source", &store.put_input("csv", "id\n1"))],
            )
            .unwrap();
        assert!(
            stage.state == ChangeState::Refused && stage.text.contains(name),
            "{}",
            stage.text
        );
    }
}
