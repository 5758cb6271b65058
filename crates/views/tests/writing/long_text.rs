//! Text of several megabytes is read in parts, and gives the same types and rows as if read whole.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use icesonde_protocol::change::ChangeState;
use serde_json::{Value as Json, json};

use crate::harness::{Store, commit};

const ROWS: usize = 2_500;

/// Each row takes 2 KB, nearly all of it in letters of three bytes.
fn rows(row: impl Fn(usize, &str) -> String) -> String {
    let filler = "€".repeat(700);
    (0..ROWS).map(|id| row(id, &filler)).collect()
}

fn import_table(extension: &str, text: impl Into<Vec<u8>>) -> (Store, Json, String) {
    let store = Store::default();
    let values = [("name", "t"), ("source", &store.put_input(extension, text))];
    let (session, stage) = store.propose("", "import-table", &values).unwrap();
    commit(&session);
    let fields = store.metadata("t")["schemas"][0]["fields"].take();
    let types = fields
        .as_array()
        .unwrap()
        .iter()
        .map(|field| (field["name"].as_str().unwrap(), field["type"].clone()));
    let types = Json::from_iter(types);
    (store, types, stage.text)
}

fn first_and_last_rows(store: &Store, columns: &str) -> [String; 2] {
    let all = store.stored_rows(columns);
    [all[0].clone(), all[all.len() - 1].clone()]
}

#[test]
fn the_last_row_of_a_csv_file_has_a_say_in_every_type() {
    let early = rows(|id, filler| {
        format!("{id};\"{filler}\r\n\"\"{id}\";1;01/02/2026;01/02/2026;1;NA;2026-03-01;1.234\r\n")
    });
    let last = "2500;x;0,25;13/02/2026;03/04/2026;soon;true;2026-03-01 10:00;1.234,5\r\n";
    let csv = format!(
        "\u{feff}Sales\r\n\r\nid;text;price;day;doubt;mixed;late;at;grouped\r\n{early}{last}"
    );
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(csv.as_bytes()).unwrap();
    for (extension, bytes) in [
        ("csv", csv.into_bytes()),
        ("csv.gz", packed.finish().unwrap()),
    ] {
        let (store, types, preview) = import_table(extension, bytes);
        assert_eq!(
            [
                "id", "price", "day", "doubt", "mixed", "late", "at", "grouped"
            ]
            .map(|name| types[name].as_str().unwrap()),
            [
                "long",
                "decimal(21, 2)",
                "date",
                "string",
                "string",
                "boolean",
                "timestamp",
                "decimal(20, 1)"
            ]
        );
        assert_eq!(
            first_and_last_rows(&store, "price day doubt mixed late at grouped"),
            [
                "1.00|2026-02-01|01/02/2026|1|∅|2026-03-01 00:00:00|1234.0",
                "0.25|2026-02-13|03/04/2026|soon|true|2026-03-01 10:00:00|1234.5"
            ]
        );
        let texts =
            Vec::from_iter((0..ROWS).map(|id| format!("{id}|{}\r\n\"{id}", "€".repeat(700))));
        assert!(store.stored_rows("id text") == [texts, vec!["2500|x".to_owned()]].concat());
        assert!(
            preview.contains("01/02/2026 could mean")
                && preview.contains("because of the value \"soon")
        );
    }
}

#[test]
fn parts_that_are_written_in_two_ways_are_not_given_one_type() {
    let early = rows(|_, filler| format!("{filler};13/01/2026;1,5\n"));
    let blank = rows(|_, filler| format!("{filler};;\n"));
    let (_, types, _) = import_table(
        "csv",
        format!("text;day;price\n{early}{blank}x;01/13/2026;1.5\n"),
    );
    assert_eq!(
        types,
        json!({ "text": "string", "day": "string", "price": "string" })
    );
}

#[test]
fn the_last_row_of_json_lines_has_a_say_in_every_type() {
    let early = rows(|id, filler| {
        let row = json!({
            "id": id,
            "text": filler,
            "n": -1,
            "mixed": 1,
            "r": {},
            "tags": [],
            "none": null,
            "empty": {},
        });
        format!("{row:#}\n")
    });
    let last =
        r#"{"id": 2500, "n": 1e-3, "mixed": [1.50], "r": {"a": 1}, "tags": [true], "late": 0.5}"#;
    let (store, types, _) = import_table("jsonl", early + last);
    assert_eq!(
        ["n", "mixed", "none", "empty", "late"].map(|name| types[name].as_str().unwrap()),
        ["double", "string", "string", "string", "double"]
    );
    assert_eq!(
        first_and_last_rows(&store, "n mixed r tags empty late"),
        [
            "-1.0|1|{\"a\":null}|[]|{}|∅",
            "0.001|[1.50]|{\"a\":1}|[true]|∅|0.5"
        ]
    );
    assert_eq!(
        store.stored_rows("id"),
        Vec::from_iter((0..=ROWS).map(|id| id.to_string()))
    );
}

#[test]
fn a_late_fault_is_named_by_its_place_in_the_file() {
    let store = Store::with_table("id int, text string", &[]);
    let csv = format!(
        "id,text\r\n{}",
        rows(|id, filler| format!("{id},{filler}\r\n"))
    );
    let json = rows(|id, filler| format!("{{\"id\": {id}, \"text\": \"{filler}\"}}\n"));
    let cases: [(_, &str, &[u8], _); 8] = [
        (
            "csv",
            &csv,
            b"x,y\r\n",
            "row 2,501, column id: \"x\" does not fit",
        ),
        ("csv", &csv, b"1,y,z\r\n", "line 2502 has 3 cells"),
        (
            "csv",
            &csv,
            b"1,\"y\r\n2,z\r\n",
            "a quote in line 2502 is never closed",
        ),
        ("csv", &csv, b"1,\xe9\r\n", "not UTF-8 text, from line 2502"),
        ("jsonl", &json, b"{\"id\": 1.5}", "row 2,501, column id"),
        ("jsonl", &json, b"{\"id\" 1}", "at line 2501 column 7"),
        ("jsonl", &json, b"7", "row 2501 is not a JSON object"),
        ("csv.gz", &csv, b"", "not complete, valid gzip"),
    ];
    for (extension, early, last, words) in cases {
        let source = store.put_input(extension, [early.as_bytes(), last].concat());
        store.assert_refused("t", "append", &[("source", &source)], words);
    }
    let early_fault = store.put_input("jsonl", format!("{json}{{\"id\" 1}}\n{json}"));
    store.assert_refused(
        "t",
        "append",
        &[("source", &early_fault)],
        "at line 2501 column 7",
    );
}

#[test]
fn a_file_that_changes_after_the_preview_is_not_committed() {
    let store = Store::with_table("id int", &[]);
    let source = store.put_input("csv", "id\n100\n");
    let before = store.location("t");
    let (session, _) = store
        .propose("t", "append", &[("source", &source)])
        .unwrap();
    store.files.put(&source, "id\n1\n2\n");
    let stage = commit(&session);
    assert_eq!(
        (stage.state, store.location("t")),
        (ChangeState::Failed, before)
    );
    assert!(
        stage
            .text
            .contains("the file has changed since the preview"),
        "{}",
        stage.text
    );
}
