//! Finding what a location holds, and which of a folder's metadata files is current.

use futures::executor::block_on;
use icesonde_client::{Address, LocationContent, MetadataChoice, locate, openable_local_locations};
use icesonde_core::{Cause, MemoryStorage, Result, file_name};

fn folder(hint: Option<&'static str>, names: &[&str]) -> MemoryStorage {
    let storage = MemoryStorage::default();
    for name in names {
        storage.put(&format!("s3://b/t/metadata/{name}"), "{}");
    }
    if let Some(hint) = hint {
        storage.put("s3://b/t/metadata/version-hint.text", hint);
    }
    storage
}

fn find_at(storage: &MemoryStorage, typed: &str) -> Result<(String, MetadataChoice)> {
    match block_on(locate(storage, &Address::parse(typed)?))? {
        LocationContent::Metadata {
            location,
            choice: found,
        } => Ok((file_name(&location).to_owned(), found)),
        other => panic!("{other:?}"),
    }
}

fn find(hint: Option<&'static str>, names: &[&str]) -> (String, MetadataChoice) {
    find_at(&folder(hint, names), "s3://b/t/").unwrap()
}

fn hinted(name: &str, versions_past_hint: u64) -> (String, MetadataChoice) {
    (
        name.to_owned(),
        MetadataChoice::Hinted { versions_past_hint },
    )
}

#[test]
fn a_hint_is_a_number_a_stem_or_a_name_however_it_was_saved() {
    for hint in ["2", "2\r\n", "\u{feff} 2 ", "v2", "v2.metadata.json"] {
        assert_eq!(
            find(Some(hint), &["v1.metadata.json", "v2.metadata.json"]),
            hinted("v2.metadata.json", 0),
            "{hint}"
        );
    }
    assert_eq!(
        find(
            Some("00001-a"),
            &["00001-a.metadata.json", "00002-b.metadata.json"]
        ),
        hinted("00001-a.metadata.json", 0)
    );
}

#[test]
fn a_stale_hint_is_followed_through_every_spelling_without_listing() {
    let mut storage = folder(
        Some("1"),
        &[
            "v1.metadata.json",
            "v2.gz.metadata.json",
            "v3.metadata.json.gz",
            "v4.gzip.metadata.json",
        ],
    );
    storage.refuses_listing = true;
    for typed in [
        "s3://b/t",
        "s3://b/t/metadata/",
        "s3://b/t/metadata/version-hint.text",
    ] {
        assert_eq!(
            find_at(&storage, typed).unwrap(),
            hinted("v4.gzip.metadata.json", 3)
        );
    }
}

#[test]
fn without_a_usable_hint_the_highest_number_wins() {
    let names = [
        "v10.metadata.json",
        "v9.metadata.json",
        "12345678-1234-1234-1234-123456789012.metadata.json",
    ];
    for hint in [None, Some(""), Some("junk"), Some("11")] {
        assert_eq!(
            find(hint, &names),
            (
                "v10.metadata.json".to_owned(),
                MetadataChoice::HighestVersion
            )
        );
    }
}

#[test]
fn a_catalogs_newest_file_is_a_guess_with_its_rivals() {
    let guess = |name: &str, rivals: &[&str]| {
        (
            name.to_owned(),
            MetadataChoice::Guessed {
                rivals: rivals.iter().map(|&rival| rival.into()).collect(),
            },
        )
    };
    assert_eq!(
        find(None, &["99999-a.metadata.json", "100000-b.metadata.json"]),
        guess("100000-b.metadata.json", &[])
    );
    assert_eq!(
        find(None, &["00002-z.metadata.json", "00002-a.metadata.json"]),
        guess("00002-a.metadata.json", &["00002-z.metadata.json"])
    );
    let recreated = [
        "00007-old.metadata.json",
        "00000-new.metadata.json",
        "00001-new.metadata.json",
    ];
    assert_eq!(
        find(None, &recreated),
        guess("00007-old.metadata.json", &["00001-new.metadata.json"])
    );
}

#[test]
fn a_hosts_front_page_is_not_a_version() {
    let storage = folder(Some("1"), &["v1.metadata.json"]);
    storage.put("s3://b/t/metadata/v2.metadata.json", "<!doctype html>");
    assert_eq!(
        find_at(&storage, "s3://b/t").unwrap(),
        hinted("v1.metadata.json", 0)
    );
}

#[test]
fn a_folder_with_no_table_says_why() {
    assert_eq!(
        find_at(&folder(None, &["m.avro"]), "s3://b/t")
            .unwrap_err()
            .cause,
        Cause::NotFound
    );
    let mut web = folder(None, &["00001-a.metadata.json"]);
    web.refuses_listing = true;
    let problem = find_at(&web, "s3://b/t").unwrap_err();
    assert!(
        problem.detail.contains("version-hint.text is missing")
            && problem.remedy.contains("metadata file")
    );
}

#[test]
fn a_file_with_no_extension_is_known_by_its_first_bytes() {
    let storage = MemoryStorage::default();
    storage.put("s3://b/000000_0", "PAR1....");
    storage.put("s3://b/notes", "some text");
    let target = block_on(locate(
        &storage,
        &Address::parse("s3://b/000000_0").unwrap(),
    ));
    assert_eq!(
        target,
        Ok(LocationContent::Parquet {
            location: "s3://b/000000_0".into()
        })
    );
    assert_eq!(
        find_at(&storage, "s3://b/notes").unwrap_err().cause,
        Cause::Unsupported
    );
}

#[test]
fn a_local_folder_offers_its_tables_before_its_files() {
    let offered = |files: &[&str]| openable_local_locations(files.iter().copied());
    let warehouse = [
        "local://w/a/metadata/v1.metadata.json",
        "local://w/a/data/x.parquet",
        "local://w/b/c/metadata/v1.metadata.json",
    ];
    assert_eq!(offered(&warehouse), ["local://w/a", "local://w/b/c"]);
    assert_eq!(
        offered(&["local://metadata/v1.metadata.json"]),
        ["local://metadata"]
    );
    assert_eq!(
        offered(&["local://w/x.PARQUET", "local://w/_SUCCESS"]),
        ["local://w/x.PARQUET"]
    );
    assert_eq!(offered(&["local://w/a.md", "local://w/b.md"]), [""; 0]);
    assert_eq!(offered(&["local://w/a.txt"]), ["local://w/a.txt"]);
    assert_eq!(
        offered(&["local://w/README.txt", "local://w/b.csv"]),
        ["local://w/b.csv"]
    );
    let hive = [
        "local://w/f/k=1/a.parquet",
        "local://w/f/k=2/a.parquet",
        "local://w/b.csv",
    ];
    assert_eq!(
        offered(&hive),
        ["local://w/b.csv", "local://w/f/*", hive[0], hive[1]]
    );
}
