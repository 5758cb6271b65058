//! Tests that CSV which could be misread gives its right rows, or an error that names the line, and
//! that settings leave nothing to guess.

use icesonde_spec::schema::{NestedField, PrimitiveType};

use crate::support::{ReadFile, lines, open, open_csv, read, refusal};

fn read_with_settings(content: &str, settings: &[(&str, &str)]) -> Vec<String> {
    lines(&open_csv(content, settings, &[]).unwrap())
}

#[test]
fn a_stray_quote_never_joins_rows() {
    for (content, reason) in [
        (
            "id,note\n1,\"starts here\n2,b\n3,\"and here\n4,d\n",
            "line 2 is never closed: the next one, in line 4",
        ),
        (
            "id,note\r1,a\r2,\"starts here\r3,c\r",
            "a quote in line 3 is never closed",
        ),
        ("id,note\n1,\"last", "a quote in line 2 is never closed"),
        (
            "id;note\n1;\"Hello\" she said\n",
            "a quoted cell in line 2 goes on",
        ),
        (
            "id,note\n1,\"starts here\n2,b\n3,a pipe of 5\"\n4,d\n",
            "the quotes in lines 2 and 4 enclose",
        ),
        ("id\tnote\n1\t\"a\tb\"\n2\t\"stray\n", "a quote in line 3"),
    ] {
        let message = refusal("a.csv", content.as_bytes());
        assert!(
            message.contains(reason) && message.contains("a.csv"),
            "{content:?}: {message}"
        );
    }
    let paired = "id,note\n1,\"a\n2,b\"\n";
    assert_eq!(
        read_with_settings(paired, &[("quote", "")])[1..],
        ["1|\"a", "2|b\""]
    );
    assert_eq!(
        read_with_settings(paired, &[("quote", "\"")])[1..],
        ["1|a\n2,b"]
    );
    assert_eq!(read("a.csv", "id,size\n1,5\" pipe\n").rows[1], "1|5\" pipe");
    assert_eq!(
        read("a.csv", "id,to\n1,\"Main St\nKöln, DE\"\n").rows[1..],
        ["1|Main St\nKöln, DE"]
    );
}

#[test]
fn tab_separated_text_with_no_quoting_keeps_its_quotes() {
    let ReadFile { rows, notes } = read(
        "a.tsv",
        "id\tnote\n1\t\"starts, here\n2\tb\n3\t\"and, here\n4\td\n",
    );
    assert_eq!(
        rows[1..],
        ["1|\"starts, here", "2|b", "3|\"and, here", "4|d"]
    );
    assert!(notes.contains("all its quotes are read as text"), "{notes}");
    assert!(
        read("a.tsv", "id\tnote\n1\t\"starts\n2\tends\"\n")
            .notes
            .contains("Line 2 of a.tsv has a quoted cell")
    );
}

#[test]
fn sparks_escape_is_named_and_can_be_given() {
    let content = "id,note\n1,\"say \\\"hi\\\" now\"\n2,\"C:\\temp, \\\\ \\\"\"\n3,\"\"\n";
    for content in [
        content.to_owned(),
        content.replace(",\"", "\t\"").replace("id,", "id\t"),
    ] {
        let problem = open("a.csv", &[("a.csv", content.as_bytes())])
            .err()
            .unwrap();
        assert!(
            problem.detail.contains("line 2") && problem.remedy.contains("escape => '\\'"),
            "{problem}"
        );
        assert_eq!(
            read_with_settings(&content, &[("escape", "\\")])[1..],
            ["1|say \"hi\" now", "2|C:\\temp, \\ \"", "3|"]
        );
    }
}

#[test]
fn codes_keep_their_spelling() {
    let ReadFile { rows, notes } =
        read("a.csv", "code,version,price\n12E3,1.1,1.10\n7,1.10,2.25\n");
    assert_eq!(
        rows,
        [
            "code string|version string|price decimal(18, 2)",
            "12E3|1.1|1.10",
            "7|1.10|2.25"
        ]
    );
    assert!(
        notes.contains("spelling of 12E3") && notes.contains("spelling of 1.10"),
        "{notes}"
    );
    let ReadFile { rows, .. } = read("a.csv", "version,price\n1.9,9.5\n1.10,10.50\n");
    assert_eq!(
        rows,
        [
            "version string|price decimal(18, 2)",
            "1.9|9.50",
            "1.10|10.50"
        ]
    );
    let ReadFile { rows, notes } = read(
        "a.csv",
        "typed,cents,signed,release\n9.5,1.3,1.3,1.1\n9.50,1.10,1.10,1.10\n12.25,4.05,-2,22.04\n",
    );
    let titles = "typed decimal(18, 2)|cents decimal(18, 2)|signed decimal(18, 2)|release string";
    assert_eq!(
        rows,
        [
            titles,
            "9.50|1.30|1.30|1.1",
            "9.50|1.10|1.10|1.10",
            "12.25|4.05|-2.00|22.04"
        ]
    );
    assert!(
        notes.contains("typed, 9.5 and 9.50 are read as one number"),
        "{notes}"
    );
}

#[test]
fn a_header_that_looks_like_a_title_is_the_header() {
    for (content, expected) in [
        (
            "# id,name\n1,a\n2,b\n",
            &["# id long|name string", "1|a", "2|b"][..],
        ),
        (
            "# of items,name\n3,a\n",
            &["# of items long|name string", "3|a"],
        ),
        (
            "# id,name\nx,a\ny,b\n",
            &["# id string|name string", "x|a", "y|b"],
        ),
        ("# of items\n3\n4\n", &["# of items long", "3", "4"]),
        (
            "# Made by me\n# id,name\n1,a\n",
            &["# id long|name string", "1|a"],
        ),
        (
            "# Made today, by me\nid,name\n1,a\n",
            &["id long|name string", "1|a"],
        ),
        (
            "name,\nAnn,1\nBo,2\n",
            &["name string|column_2 long", "Ann|1", "Bo|2"],
        ),
        (
            "name,\nAnn,x\nBo,y\n",
            &["name string|column_2 string", "Ann|x", "Bo|y"],
        ),
        ("name,\nAnn,\nBo,\n", &["name string", "Ann", "Bo"]),
        ("name\nAnn,\nBo,\n", &["name string", "Ann", "Bo"]),
        (
            "People,\n\nname,city\nAnn,Köln\n",
            &["name string|city string", "Ann|Köln"],
        ),
        (
            "Sales,,\nregion,2025,2026\neu,1,2\n",
            &["region string|2025 long|2026 long", "eu|1|2"],
        ),
        (
            "\"id\", \"name\"\n1, \"a, b\"\n",
            &["id long|name string", "1|a, b"],
        ),
    ] {
        assert_eq!(read("a.csv", content).rows, expected, "{content:?}");
    }
    let unclear = "name,,\nAnn,1,2\nBo,3,4\n";
    assert!(refusal("a.csv", unclear.as_bytes()).contains("line 1 could be a title, or a header"));
    assert_eq!(
        read_with_settings(unclear, &[("header", "true")])[1..],
        ["Ann|1|2", "Bo|3|4"]
    );
}

#[test]
fn one_column_of_numbers_with_commas_is_one_column() {
    assert_eq!(
        read("a.csv", "amount\n1,5\n2,75\n").rows,
        ["amount decimal(18, 2)", "1.50", "2.75"]
    );
    assert_eq!(
        read("a.csv", "amount\n3\nNA\n-1.234,5\n").rows,
        ["amount decimal(18, 1)", "3.0", "∅", "-1234.5"]
    );
    assert_eq!(
        read("a.csv", "amount\n1,234\n2,500\n").rows,
        ["amount string", "1,234", "2,500"]
    );
    assert!(
        refusal("a.csv", b"weight\n1,5 kg\n2,75 kg\n")
            .contains("line 2 has 2 cells, but the header has 1")
    );
}

#[test]
fn a_year_of_two_digits_is_a_date_if_its_place_is_clear() {
    let ReadFile { rows, notes } = read(
        "a.csv",
        "day,at\n3/13/26,13-Mar-69 09:30\n12/1/70,1-Dec-99 10:00\n",
    );
    assert_eq!(
        rows[1..],
        [
            "2026-03-13|2069-03-13 09:30:00",
            "1970-12-01|1999-12-01 10:00:00"
        ]
    );
    assert!(notes.contains("1970 to 2069"), "{notes}");
    for day in ["3/4/26", "13/03/26", "13.03.26", "13-03-26"] {
        let ReadFile { rows, notes } = read("a.csv", &format!("day\n{day}\n"));
        assert!(
            rows == ["day string", day] && notes.contains(&format!("{day} could mean")),
            "{rows:?} {notes}"
        );
    }
    let ReadFile { rows, notes } = read("a.csv", "version\n1.2.10\n");
    assert_eq!(rows, ["version string", "1.2.10"]);
    assert_eq!(notes, "");
}

#[test]
fn a_note_names_the_value_that_makes_a_column_text() {
    assert!(
        read("a.csv", "n,x\n3,a\n12,b\n\"1,500\",c\n")
            .notes
            .contains("1,500 could mean 1500 or 1.5.")
    );
    assert!(
        read("a.csv", "n,x\n3,a\n12,b\n2026-03-01,c\n4,d\n")
            .notes
            .contains("the value \"2026-03-01\"")
    );
    for amount in ["3 kg", "(0.25)", "12-"] {
        assert!(
            read("a.csv", &format!("n\n{amount}\n"))
                .notes
                .contains(amount),
            "{amount}"
        );
    }
}

#[test]
fn empty_cells_are_null_and_a_quoted_one_is_a_string() {
    assert_eq!(
        read("a.csv", "a,b,c\n1,x,y\n,,\n\"2\",\"\",\"z\"\n").rows[1..],
        ["1|x|y", "∅|∅|∅", "2||z"]
    );
}

#[test]
fn utf16_with_a_byte_order_mark_and_a_txt_file_are_read() {
    let units = || "\u{feff}id\tcity\r\n1\tKöln 🏙\r\n".encode_utf16();
    for bytes in [
        Vec::from_iter(units().flat_map(u16::to_le_bytes)),
        units().flat_map(u16::to_be_bytes).collect(),
    ] {
        assert_eq!(
            lines(&open("a.txt", &[("a.txt", &bytes)]).unwrap()),
            ["id long|city string", "1|Köln 🏙"]
        );
    }
    let mixed = open(
        "f",
        &[("f/a.csv", b"x\n1\n"), ("f/README.txt", b"About\nthese\n")],
    );
    assert!(
        mixed
            .err()
            .unwrap()
            .detail
            .contains("README.txt is not of the same type")
    );
}

#[test]
fn a_file_with_no_header_loses_no_row() {
    for content in [
        "1,x\n2,y\n",
        "Ann,3\nBo,4\n",
        "2025,x\n2024,y\n",
        "2026-03-01\n2026-03-02\n",
        "1,x",
    ] {
        assert!(
            refusal("a.csv", content.as_bytes()).contains("line 1 looks like a row of values"),
            "{content:?}"
        );
    }
    assert_eq!(
        read("a.csv", "0,1,2\n5,6,7\n").rows[0],
        "0 long|1 long|2 long"
    );
    assert_eq!(
        read_with_settings("1,x\n2,y\n", &[("header", "false")]),
        ["column_1 long|column_2 string", "1|x", "2|y"]
    );
    assert_eq!(
        read_with_settings("1,x\n2,y\n", &[("header", "true")]),
        ["1 long|x string", "2|y"]
    );
}

#[test]
fn types_are_given_by_name_or_with_no_header_by_place() {
    let typed = |content, header, types: &[(&str, PrimitiveType)]| {
        let types = Vec::from_iter(
            types
                .iter()
                .map(|(name, primitive)| NestedField::optional(0, name, primitive.clone())),
        );
        open_csv(content, &[("header", header)], &types)
            .map(|table| lines(&table))
            .map_err(|problem| problem.detail)
    };
    let both = [("id", PrimitiveType::Int), ("zip", PrimitiveType::String)];
    assert_eq!(
        typed("zip,ID\n1.50,007\n", "true", &both).unwrap(),
        ["zip string|ID int", "1.50|7"]
    );
    assert_eq!(
        typed("007,1.50\n", "false", &both).unwrap(),
        ["id int|zip string", "7|1.50"]
    );
    let second = [("column_2", PrimitiveType::Double)];
    assert_eq!(
        typed("a,12E3\n", "false", &second).unwrap(),
        ["column_1 string|column_2 double", "a|12000.0"]
    );
    for (content, header, reason) in [
        (
            "id,zip\n1,a\n1.5,b\n",
            "true",
            "row 2, column id: \"1.5\" does not fit the type int",
        ),
        (
            "id,code\n1,a\n",
            "true",
            "a type is given for zip, but there is no such column",
        ),
        (
            "1,a,b\n",
            "false",
            "the file has no header and 3 cells in a row, but they go into 2 columns",
        ),
    ] {
        assert_eq!(typed(content, header, &both).unwrap_err(), reason);
    }
}

#[test]
fn settings_are_obeyed_and_wrong_ones_are_named() {
    assert_eq!(
        read_with_settings("a;b,c\nx;y,z\n", &[("sep", ",")]),
        ["a;b string|c string", "x;y|z"]
    );
    assert_eq!(
        read_with_settings(
            "a\u{1}b\n'x\u{1}'\u{1}y\n",
            &[("delimiter", "\\u0001"), ("quote", "'")]
        )[1],
        "x\u{1}|y"
    );
    assert_eq!(
        read_with_settings("a,b\n\nc,d\n1,2\n", &[("skip", "2")]),
        ["c long|d long", "1|2"]
    );
    for (name, value, reason) in [
        ("delimiter", "||", "delimiter cannot be \"||\""),
        ("delimiter", "\"", "also the quote"),
        ("header", "maybe", "header cannot be"),
        ("skip", "9", "no header row"),
        ("heading", "true", "no CSV setting heading"),
    ] {
        let problem = open_csv("a\nb\n", &[(name, value)], &[]).err().unwrap();
        assert!(problem.detail.contains(reason), "{problem}");
    }
}

#[test]
fn any_short_text_gives_rows_or_an_error() {
    let pieces = ["\"", ",", "\n", "\r", "\\", " ", "é", "1", "\t"];
    for number in 0..pieces.len().pow(4) {
        let text: String = (0..4)
            .map(|digit| pieces[number / pieces.len().pow(digit) % pieces.len()])
            .collect();
        for settings in [&[][..], &[("escape", "\\"), ("header", "false")]] {
            drop(open_csv(&text, settings, &[]));
        }
    }
}

#[test]
fn the_last_row_of_a_long_file_has_a_say_in_every_type() {
    let early = format!("1;01/02/2026;1.234;7;{}\n", "x".repeat(2000)).repeat(2500);
    let ReadFile { rows, .. } = read(
        "a.csv",
        &format!("n;day;price;code;text\n{early}0,5;01/13/2026;1.234,5;soon;x\n"),
    );
    assert_eq!(
        rows[0],
        "n decimal(20, 1)|day date|price decimal(20, 1)|code string|text string"
    );
    assert!(
        rows[1].starts_with("1.0|2026-01-02|1234.0|7|"),
        "{}",
        rows[1]
    );
    assert_eq!(rows[2501..], ["0.5|2026-01-13|1234.5|soon|x"]);
}
