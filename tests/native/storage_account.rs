//! The storage account says what each object under a table's location is for.

use std::collections::BTreeMap;

use icesonde_core::quoting::Engine;
use icesonde_protocol::diagnosis::{Block, Topic};

use crate::support::assert_matches;
use crate::support::diagnosis::Diagnosis;
use crate::support::fixtures::case;

/// Sums the objects' bytes for each use but metadata.
fn bytes_by_use(storage: &Diagnosis) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    for object in storage.card("Files in storage").grid() {
        *sums.entry(object["Category"].clone()).or_default() +=
            object["Size"].parse::<u64>().unwrap();
    }
    assert!(sums.remove("Metadata") > Some(0));
    sums
}

#[test]
fn every_object_has_one_use_and_only_an_old_plain_unreferenced_one_is_a_candidate() {
    let table = case("diagnosis", "littered").open_on_s3();
    let storage = table.diagnose(Topic::Storage, &[]);
    let expected = [
        ("Other snapshots only", 1000),
        ("Live files", 2000),
        ("Unreferenced: orphan candidates", 4000),
        ("Unreferenced: too recent", 8000),
        ("Unreferenced: hidden names", 16000),
        ("Unreferenced: may be another table's", 96000),
    ];
    assert_eq!(
        bytes_by_use(&storage),
        expected
            .map(|(name, bytes)| (name.to_owned(), bytes))
            .into()
    );
    let warnings = storage.blocks().filter_map(|block| {
        if let Block::Warning(text) = block {
            text.get(..18)
        } else {
            None
        }
    });
    assert_eq!(Vec::from_iter(warnings), ["Another table is s"]);
    let card = storage.card("Storage breakdown");
    assert_matches(
        &card.statements().for_engine(Engine::Spark).note,
        "would delete the other table's files",
    );
    assert!(
        card.statements()
            .by_engine
            .iter()
            .all(|advice| advice.sql.is_empty())
    );

    assert_matches(
        table
            .diagnose(Topic::Storage, &[("set.guard", "365d")])
            .text(),
        "Orphan candidates 0 B",
    );
    assert_matches(
        table
            .diagnose(Topic::Storage, &[("set.guard", "1h")])
            .errors()
            .concat(),
        "orphan file age is less than a day",
    );
}

#[test]
fn no_orphan_is_reported_beside_an_unreadable_list() {
    let table = case("diagnosis", "littered and unreadable").open_on_s3();
    let storage = table.diagnose(Topic::Storage, &[]);
    assert_eq!(
        Vec::from_iter(bytes_by_use(&storage).into_keys()),
        ["Live files", "Unknown"]
    );
    assert_matches(
        storage.card("Storage breakdown").text(),
        "(?s)Live files ≥ .*Outside table location ≥ .* · partial.*No orphans are reported",
    );
    assert!(
        table
            .diagnose(Topic::Health, &[])
            .health_report()
            .findings
            .iter()
            .all(|finding| finding.id != "orphans")
    );
}

#[test]
fn no_orphan_is_reported_from_a_version_that_a_later_one_follows() {
    let table = case("diagnosis", "littered and outdated").open_on_s3();
    assert_eq!(
        bytes_by_use(&table.diagnose(Topic::Storage, &[]))["Unreferenced: too recent"],
        12002
    );
}

#[test]
fn a_guessed_version_is_flagged() {
    let table = case("diagnosis", "littered and guessed").open_on_s3();
    assert_matches(
        table
            .diagnose(Topic::Storage, &[])
            .card("Storage breakdown")
            .text(),
        "The current metadata version was guessed",
    );
}
