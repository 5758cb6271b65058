//! Tests types, the forms that spreadsheets save, JSON Lines and folders.

use icesonde_spec::value::Value;

use crate::support::{ReadFile, lines, open, read, refusal};

#[test]
fn a_csv_as_people_save_it_reads_as_the_clean_one() {
    let clean = [
        "id long|city string|price decimal(18, 2)|day date",
        "1|Köln, DE|1234.50|2026-03-13",
        "2|∅|-0.25|2026-12-01",
    ];
    let saved = [
        "id,city,price,day\n1,\"Köln, DE\",1234.50,2026-03-13\n2,,-0.25,2026-12-01\n",
        "\u{feff}id;city;price;day\r\n1;Köln, DE;1.234,50;13.03.2026\r\n2;;-0,25;01.12.2026",
        "id\tcity\tprice\tday\r1\tKöln, DE\t1,234.50\t3/13/2026\r2\t\t-0.25\t12/1/2026\r",
        "id; city; price; day\n1; Köln, DE; 1234,50; 2026-03-13\n2; ; -0,25; 2026-12-01\n",
        "sep=|\n id | city |price|day\n 1 |Köln, DE| 1234.5 |13/03/2026\n2||-.25|01/12/2026\n",
        "Sales, by city\n\nid;city;price;day\n\n1;Köln, DE;1234,5;2026-03-13\n\n\
         2;;-0,25;2026-12-01\n\n\n",
        "Sales,,,,,\nMarch 2026,,,,,\n,,,,,\nid,city,price,day,,\n\
         \"1\",\"Köln, DE\",\"1,234.50\",13-Mar-2026,,\n2,,-0.25,1-Dec-2026,,\n",
        "id,city,price,day\n1,\"Köln, DE\",1234.50,2026-03-13,\n2,,-0.25,2026-12-01,\n",
    ];
    for content in saved {
        assert_eq!(read("a.csv", content).rows, clean, "{content:?}");
    }
    assert_eq!(read("a.csv", saved[0]).notes, "");
    assert_eq!(
        read("a.csv", saved[5]).notes,
        "Line 1 of a.csv is above the header, and is skipped."
    );
}

#[test]
fn numbers_keep_every_digit_and_codes_stay_text() {
    let ReadFile { rows, .. } = read(
        "a.csv",
        "l,d,f,zip,flag,at\n\
         -9223372036854775808,9223372036854775808,1e+3,01067,TRUE,2026-03-01T10:00:00+01:00\n\
         NULL,1,0.5,99,false,N/A\n",
    );
    let header = "l long|d decimal(19, 0)|f double|zip string|flag boolean|at timestamptz";
    assert_eq!(
        rows,
        [
            header,
            "-9223372036854775808|9223372036854775808|1000.0|01067|true|2026-03-01 09:00:00+00:00",
            "∅|1|0.5|99|false|∅"
        ]
    );
}

#[test]
fn what_could_be_read_in_two_ways_stays_text_and_says_why() {
    let cases = [
        ("a;b\n1.234;x\n", "1.234 could mean 1.234 or 1234"),
        ("a,b\n\"1,234\",x\n", "1,234 could mean 1234 or 1.234"),
        (
            "a,b\n01/01/2026,x\n01/02/2026,x\n",
            "01/02/2026 could mean 2026-02-01 or 2026-01-02",
        ),
        (
            "a,b\n1,x\n2,x\nabout 3,x\n",
            "because of the value \"about 3\"",
        ),
        ("a,b\n$1.50,x\n", "because of the value \"$1.50\""),
    ];
    for (content, reason) in cases {
        let ReadFile { rows, notes } = read("a.csv", content);
        assert!(
            rows[0].starts_with("a string|") && notes.contains(reason),
            "{content:?}: {rows:?} {notes}"
        );
    }
}

#[test]
fn odd_headers_still_name_each_column() {
    assert_eq!(
        read("a.csv", ",a,a\n0,1,2\n").rows[0],
        "column_1 long|a long|a_2 long"
    );
    assert_eq!(
        read("a.csv", ",,val\na,b,1\nc,d,2\n").rows[0],
        "column_1 string|column_2 string|val long"
    );
    for title in ["Report:,Sales,", "Sales report,made 2026-03-01", ",Sales,"] {
        assert_eq!(
            read("a.csv", &format!("{title}\nid,name,n\n1,a,2\n2,b,3\n")).rows[0],
            "id long|name string|n long"
        );
    }
    assert_eq!(
        read("a.csv", "only\nx y\nz\n").rows,
        ["only string", "x y", "z"]
    );
    assert_eq!(read("a.csv", "a,b\n").rows, ["a string|b string"]);
    assert!(
        read("a.csv", "region,2025\neu,1\n")
            .notes
            .contains("is read as the header")
    );
}

#[test]
fn a_broken_file_names_its_line_and_cause() {
    let cases: [(&str, &[u8], &str); 8] = [
        (
            "a.csv",
            b"a,b\r\n1,2\r\n\r\n3,4,5\r\n6,7\r\n",
            "line 4 has 3 cells, but the header has 2",
        ),
        (
            "a.csv",
            b"a,b,c\n1,2,3\n4,5,6\nEnd of report\n",
            "line 4 has 1 cell, but the header has 3",
        ),
        (
            "a.csv",
            b"a,b\n1,\"x\n2,y\n",
            "a quote in line 2 is never closed",
        ),
        ("a.csv", b"a,b\n1,K\xf6ln\n", "not UTF-8 text, from line 2"),
        ("a.csv", b"\xff\xfea\0,\0b", "not UTF-16LE"),
        ("a.csv", b"\n\n", "no header row"),
        ("a.jsonl", b"{\"a\": 1}\n{\"a\": }\n", "line 2"),
        ("a.jsonl", b"{\"a\": 1}\n7\n", "row 2 is not a JSON object"),
    ];
    for (name, content, reason) in cases {
        let message = refusal(name, content);
        assert!(
            message.contains(reason) && message.contains(name),
            "{message}"
        );
    }
}

#[test]
fn json_lines_keep_their_nesting_and_digits() {
    let rows = [
        concat!(
            r#"{"id": 18446744073709551616, "s": {"tags": ["a", null]}, "#,
            r#""mixed": 1, "x": 0.30000000000000004}"#
        ),
        r#"{"mixed": {"k": "é"}, "x": 2, "ok": true, "s": null}"#,
    ];
    let wanted = [
        "id decimal(20, 0)|s struct|mixed string|x double|ok boolean",
        r#"18446744073709551616|{"tags":["a",null]}|1|0.30000000000000004|∅"#,
        r#"∅|∅|{"k": "é"}|2.0|true"#,
    ];
    for content in [
        rows.join("\n"),
        format!("\u{feff}{}\r\n\r\n", rows.join("\r\n")),
        format!("[{}]", rows.join(",\n")),
    ] {
        assert_eq!(read("a.jsonl", &content).rows, wanted);
    }
}

#[test]
fn a_folder_gives_typed_keys_and_skips_its_markers() {
    let files: [(&str, &[u8]); 4] = [
        ("f/month=03/city=a%2Fb/0.csv", b"x\n1\n"),
        (
            "f/month=__HIVE_DEFAULT_PARTITION__/city=007/0.csv",
            b"x\n2.5\n",
        ),
        ("f/_SUCCESS", b"done"),
        ("f/month=03/city=a%2Fb/.0.csv.crc", b"crc"),
    ];
    let table = open("f", &files).unwrap();
    assert_eq!(
        lines(&table),
        ["x decimal(20, 1)|month long|city string", "1.0", "2.5"]
    );
    let values: Vec<_> = table
        .files
        .iter()
        .map(|file| [2, 3].map(|id| file.folder_values[&id].clone()))
        .collect();
    assert_eq!(
        values,
        [[3.into(), "a/b".into()], [Value::Null, "007".into()]]
    );
}

#[test]
fn a_folder_that_is_not_one_plain_table_is_refused() {
    let cases = [
        ("f/_delta_log/0.json", "a Delta Lake table"),
        ("f/k=1/b.orc", "b.orc is not of the same type"),
        ("f/j=1/a.csv", "key=value folders differ from those of"),
    ];
    for (other, reason) in cases {
        let message = open("f", &[("f/k=1/a.csv", b"x\n1\n"), (other, b"x\n1\n")])
            .err()
            .unwrap()
            .to_string();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn a_whole_number_keeps_its_digits_beside_a_nan() {
    assert_eq!(
        read("a.csv", "id\n9007199254740993\nNaN\n").rows,
        ["id string", "9007199254740993", "NaN"]
    );
}

#[test]
fn an_exponent_that_no_double_has_stays_text() {
    let ReadFile { rows, .. } = read("a.csv", "x\n1e-32768\n");
    assert_eq!(rows, ["x string", "1e-32768"]);
}
