//! A file is dropped only on evidence that it is gone, which must still hold at the commit.

use std::cell::Cell;

use icesonde_client::platform::{HttpMethod, HttpRequest};
use icesonde_core::Cause;
use icesonde_protocol::change::ChangeState;
use icesonde_protocol::diagnosis::Topic;
use serde_json::json;

use super::damaged_table::{DamagedTable, TABLE};
use crate::support::assert_matches;
use crate::support::catalog::assert_stage;
use crate::support::store::{Response, Store, request_path};

/// Makes a proxy that answers each request for this location with an error.
fn failing(
    location: &str,
    status: u16,
    code: &'static str,
) -> impl Fn(&HttpRequest, &Store) -> Response + 'static {
    let path = location.replace("s3://", "");
    move |request, store| {
        if request_path(request) == path {
            Response::error(status, code)
        } else {
            store.answer(request)
        }
    }
}

#[test]
fn a_forbidden_or_archived_data_file_is_not_missing_even_if_the_listing_lacks_it() {
    let table = DamagedTable::new(2);
    let platform = &table.catalog.platform;
    let path = table.file("2026-03-01", 0).path;
    for is_listed in [true, false] {
        if !is_listed {
            table.catalog.remove(&path);
        }
        for (code, why) in [
            ("AccessDenied", "Access denied"),
            ("InvalidObjectState", "Archived"),
        ] {
            let stage = platform.with_proxy(failing(&path, 403, code), || {
                table.propose("repair", &[]).stage()
            });
            assert_stage(
                &stage,
                ChangeState::Listed,
                &format!("1 file could not be checked(?s:.*){why}"),
            );
        }
    }
}

#[test]
fn a_store_that_fails_or_times_out_or_contradicts_its_listing_stops_the_repair() {
    let table = DamagedTable::new(2);
    let file = table.file("2026-03-01", 0);
    let refusal = |proxy| {
        let refusal = || table.catalog.refusal(Some(TABLE), "repair", &[]);
        table.catalog.platform.with_proxy(proxy, refusal)
    };
    for path in [&file.path, &file.manifest] {
        for (status, code) in [
            (500, "InternalError"),
            (503, "SlowDown"),
            (504, "GatewayTimeout"),
        ] {
            assert_eq!(
                refusal(failing(path, status, code)).cause,
                Cause::Unavailable
            );
        }
        assert_matches(
            refusal(failing(path, 404, "NoSuchKey")),
            "but the storage listing includes it",
        );
    }
    for code in ["AccessDenied", "InvalidObjectState"] {
        assert_matches(
            refusal(failing(&file.manifest, 403, code)),
            "not treated as missing or corrupt",
        );
    }
}

#[test]
fn a_404_that_no_listing_confirms_drops_nothing() {
    let table = DamagedTable::new(2);
    table.catalog.remove(&table.file("2026-03-01", 0).path);
    let without_listing = |request: &HttpRequest, store: &Store| {
        if request.url.contains("list-type") && request.url.contains("db%2Ft%2F") {
            Response::error(403, "AccessDenied")
        } else {
            store.answer(request)
        }
    };
    let refusal = || table.catalog.refusal(Some(TABLE), "repair", &[]);
    assert_matches(
        table.catalog.platform.with_proxy(without_listing, refusal),
        "listing cannot confirm",
    );
}

#[test]
fn a_manifest_is_not_corrupt_because_a_proxy_cut_it_or_its_content_is_not_understood() {
    let table = DamagedTable::new(2);
    let file = table.file("2026-03-01", 0);
    let refusal = || table.catalog.refusal(Some(TABLE), "repair", &[]);

    let path = file.manifest.replace("s3://", "");
    let cutting = move |request: &HttpRequest, store: &Store| {
        if request_path(request) == path {
            Response::new(200, &store.get(&path).unwrap()[..500])
        } else {
            store.answer(request)
        }
    };
    assert_matches(
        table.catalog.platform.with_proxy(cutting, refusal),
        "bytes that storage returned differs",
    );

    let restore = table.catalog.save_state();
    table.damage("compress", json!([file.manifest, "bzip2"]));
    assert_matches(refusal(), "bzip2.*not treated as missing or corrupt");
    restore();
    table.damage("edit_entry", json!([file.path, {"file_size_in_bytes": -1}]));
    assert_matches(refusal(), "could not be confirmed as corrupt");
}

#[test]
fn the_files_of_a_moved_or_half_copied_table_are_not_missing() {
    let table = DamagedTable::new(2);
    let catalog = &table.catalog;
    let refusal = |name| catalog.refusal(Some(name), "repair", &[]);
    let restore = catalog.save_state();
    let files = table.files();

    for key in catalog.keys("wh/db/t/metadata/") {
        catalog.put(&key.replace("/t/", "/copy/"), catalog.get(&key));
    }
    let copied = catalog.location(TABLE).replace("/t/", "/copy/");
    catalog.put(
        "wh/db/copy.table",
        format!("iceberg_metadata_location={copied}\n"),
    );
    assert_matches(refusal("db.copy"), "read from another location");

    let moved = files[0].path.replace("/data/", "/elsewhere/");
    catalog.put(&moved, catalog.get(&files[0].path));
    catalog.remove(&files[0].path);
    assert_matches(
        refusal(TABLE),
        &format!("seems to have been moved to {moved}"),
    );

    restore();
    table.damage(
        "edit_entry",
        json!([files[0].path, {"file_path": "s3://lake/old/a.parquet"}]),
    );
    assert_matches(
        refusal(TABLE),
        "may have been copied from another object store",
    );
    catalog.put("old/neighbour.parquet", "");
    assert_stage(
        &table.propose("repair", &[]).stage(),
        ChangeState::Previewed,
        "Rows lost: 3 ",
    );

    restore();
    for file in &files {
        catalog.remove(&file.path);
    }
    assert_matches(refusal(TABLE), "an unfinished copy");
}

#[test]
fn a_file_that_comes_back_or_goes_after_the_preview_stops_the_commit() {
    let table = DamagedTable::new(2);
    let catalog = &table.catalog;
    let location = catalog.location(TABLE);
    let file = table.file("2026-03-01", 0);
    let other = table.file("2026-03-03", 0);
    let restore = catalog.save_state();

    for path in [&file.path, &file.manifest] {
        catalog.remove(path);
        let change = table.propose("repair", &[]);
        restore();
        assert_stage(
            &change.confirm(TABLE).unwrap(),
            ChangeState::Listed,
            "nothing to repair",
        );
    }
    for path in [&other.path, &other.manifest] {
        restore();
        catalog.remove(&file.path);
        let change = table.propose("repair", &[]);
        catalog.remove(path);
        assert_stage(
            &change.confirm(TABLE).unwrap(),
            ChangeState::Changed,
            "Rows lost: 5 ",
        );
        assert_matches(change.try_commit().unwrap_err(), "has not been confirmed");
    }

    restore();
    catalog.remove(&file.path);
    let change = table.propose("repair", &[]);
    let forbidden = failing(&file.path, 403, "AccessDenied");
    let stage = catalog
        .platform
        .with_proxy(forbidden, || change.confirm(TABLE).unwrap());
    assert_stage(&stage, ChangeState::Listed, "could not be checked");

    restore();
    catalog.remove(&other.path);
    let change = table.propose(
        "roll-back-to-whole",
        &[("to", &catalog.snapshots(TABLE)[1])],
    );
    catalog.remove(&file.path);
    assert_stage(
        &change.confirm(TABLE).unwrap(),
        ChangeState::Failed,
        "is not intact",
    );
    assert_eq!(catalog.location(TABLE), location);
}

#[test]
fn a_repair_keeps_the_commit_that_beats_it_and_opens_no_sound_file_twice() {
    let table = DamagedTable::new(2);
    let catalog = table.catalog.clone();
    catalog.remove(&table.file("2026-03-01", 0).path);
    let change = table.propose("repair", &[]);
    let sound_file_reads = || {
        table
            .catalog
            .platform
            .requested_paths("day=2026-03-02")
            .len()
    };
    let reads_for_preview = sound_file_reads();

    let has_raced = Cell::new(false);
    let racing = move |request: &HttpRequest, store: &Store| {
        let is_swap =
            request.method == HttpMethod::Put && request_path(request).ends_with(".table");
        if is_swap && !has_raced.replace(true) {
            catalog.append(TABLE, &[9]);
        }
        store.answer(request)
    };
    let stage = table
        .catalog
        .platform
        .with_proxy(racing, || change.confirm(TABLE).unwrap());
    assert_stage(
        &stage,
        ChangeState::Committed,
        "1 commit conflict(?s:.*)Rows after: 6 ",
    );
    assert_eq!(sound_file_reads(), reads_for_preview);
    table.assert_mended(&[3, 4, 5, 6, 8, 9]);
}

#[test]
fn a_rollback_asks_again_if_it_would_undo_another_commit() {
    let table = DamagedTable::new(2);
    table.catalog.remove(&table.file("2026-03-03", 0).path);
    let change = table.propose("roll-back-to-whole", &[]);
    table.catalog.append(TABLE, &[9]);
    assert_stage(
        &change.confirm(TABLE).unwrap(),
        ChangeState::Changed,
        "Commits undone: 2 ",
    );
    assert_stage(&change.confirm(TABLE).unwrap(), ChangeState::Committed, "");
    table.assert_mended(&[0, 1, 2, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn a_repair_whose_reply_is_lost_is_found_and_made_once() {
    let table = DamagedTable::new(2);
    table.catalog.remove(&table.file("2026-03-01", 0).path);
    let change = table.propose("repair", &[]);
    let losing = |request: &HttpRequest, store: &Store| {
        let response = store.answer(request);
        let is_swap =
            request.method == HttpMethod::Put && request_path(request).ends_with(".table");
        if is_swap {
            Response::error(500, "InternalError")
        } else {
            response
        }
    };
    let stage = table
        .catalog
        .platform
        .with_proxy(losing, || change.confirm(TABLE).unwrap());
    assert_stage(
        &stage,
        ChangeState::Committed,
        "The response to the commit was lost",
    );
    assert_eq!(table.catalog.snapshots(TABLE).len(), 4);
    table.assert_mended(&[3, 4, 5, 6, 8]);
}

#[test]
fn health_says_that_a_file_was_refused() {
    let table = DamagedTable::new(2);
    let forbidden = failing(&table.files()[0].path, 403, "AccessDenied");
    let health = table.catalog.platform.with_proxy(forbidden, || {
        table.catalog.open(TABLE).diagnose(Topic::Audit, &[]).text()
    });
    assert_matches(health, r"1 file could not be opened \(Access denied\)");
}
