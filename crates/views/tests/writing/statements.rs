//! These tests check the statements that are written for Spark and Trino. `./x test engines` shows
//! that they do the same there.

use icesonde_core::quoting::Engine;
use icesonde_protocol::diagnosis::Block;

use crate::harness::Store;

/// Returns the statements for Spark and for Trino, or each one's reason for having none.
fn translated(action: &str, values: &[(&str, &str)]) -> [String; 2] {
    let columns =
        "n long not null, \"Full Name\" string, ts timestamptz, x double, m decimal(5, 2), u uuid";
    let store = Store::with_table(columns, &[]);
    // The page writes no ORC, so the change is left to an engine.
    store.edit("t", |metadata| {
        metadata["properties"]["write.format.default"] = "orc".into()
    });
    let stage = store.propose("t", action, values).unwrap().1;
    let Some(Block::Statements(statements)) = stage.blocks.last() else {
        panic!("{}", stage.text)
    };
    [Engine::Spark, Engine::Trino]
        .map(|engine| statements.for_engine(engine).text() + &statements.for_engine(engine).note)
}

#[test]
fn names_strings_and_times_are_written_as_each_engine_reads_them() {
    for (typed, spark, trino) in [
        (
            r#""Full Name" = 'O''Brien\'"#,
            r"`Full Name` = 'O\'Brien\\'",
            r#""Full Name" = 'O''Brien\'"#,
        ),
        (
            r#"NOT ("Full Name" = 'a')"#,
            "`Full Name` <> 'a' AND `Full Name` IS NOT NULL",
            r#""Full Name" <> 'a'"#,
        ),
        (
            "t.TS >= '2026-03-01'",
            "ts >= TIMESTAMP '2026-03-01 00:00:00+00:00'",
            "ts >= TIMESTAMP '2026-03-01 00:00:00 UTC'",
        ),
        (
            "ts > now() - INTERVAL '1 hour'",
            "ts > TIMESTAMP '2027-01-15 07:00:00+00:00'",
            "ts > TIMESTAMP '2027-01-15 07:00:00 UTC'",
        ),
        (
            "5 < x AND n IN (1, 2)",
            "(x > 5E0 OR isnan(x)) AND n IN (1, 2)",
            "(x > 5E0 OR is_nan(x)) AND n IN (1, 2)",
        ),
        (
            "n NOT IN (SELECT max(n) FROM t b WHERE t.m = b.m)",
            "n NOT IN (SELECT max(s1.n) FROM lake.t AS s1 WHERE t.m = s1.m)",
            "n NOT IN (SELECT max(s1.n) FROM t AS s1 WHERE t.m = s1.m)",
        ),
    ] {
        let expected = [
            format!("DELETE FROM lake.t WHERE {spark};"),
            format!("DELETE FROM t WHERE {trino};"),
        ];
        assert_eq!(translated("delete", &[("where", typed)]), expected);
    }
}

#[test]
fn what_may_mean_something_else_gets_no_statement_and_the_reason() {
    let nested = format!("{}n = 1{}", "(".repeat(20), ") = true".repeat(20));
    for (action, values, reason) in [
        (
            "delete",
            &[("where", "md5(\"Full Name\") = 'a'")][..],
            "`md5(\"Full Name\")` is not known to mean the same",
        ),
        (
            "delete",
            &[("where", "u > '1b4e28ba-2fa1-41d2-883f-0016d3cca427'")],
            "uuids in different orders",
        ),
        ("delete", &[("where", "n / n = 1")], "`n / n` is not known"),
        (
            "delete",
            &[("where", "n IN (SELECT n FROM 's3://in/ids.csv')")],
            "is neither t nor a table of the catalog",
        ),
        (
            "delete",
            &[("where", "n IN (SELECT n FROM t FOR VERSION AS OF 1)")],
            "only Icesonde supports",
        ),
        ("delete", &[("where", &nested)], "nested too deeply"),
        (
            "update",
            &[("set", "m = m * 1.1"), ("where", "true")],
            "would round",
        ),
        (
            "append",
            &[("query", "SELECT n FROM t LIMIT 5")],
            "a LIMIT may keep other rows",
        ),
        (
            "append",
            &[("query", "SELECT n, row_number() OVER () AS x FROM t")],
            "is not known",
        ),
        (
            "append",
            &[("query", "SELECT 1 AS n, 1.005 AS m")],
            "1.005 is not exactly a value of the type decimal(5, 2)",
        ),
    ] {
        for note in translated(action, values) {
            assert!(
                note.starts_with("No statement is given for") && note.contains(reason),
                "{values:?}: {note}"
            );
        }
    }
}
