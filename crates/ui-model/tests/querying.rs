//! The SQL editor, the names in FROM, and the history of queries.

#![cfg(test)]

use icesonde_core::sql_text::TextSpan;
use icesonde_protocol::scan::ColumnDescription;
use icesonde_ui_model::editor::{CompletionTrigger, TokenKind, complete, highlight};
use icesonde_ui_model::names::{KnownSource, from_clause_names};
use icesonde_ui_model::query_history;
use icesonde_ui_model::route::{Route, View};

fn parts(name: &str) -> Vec<String> {
    name.split(' ').map(str::to_owned).collect()
}

#[test]
fn a_frozen_history_and_query_link_keep_their_meaning() {
    let version_1 = "version=1&query=SELECT+%27a%26b%27%0AFROM+t&query=SELECT+1";
    assert_eq!(
        query_history::parse(version_1),
        ["SELECT 'a&b'\nFROM t", "SELECT 1"]
    );
    assert_eq!(
        query_history::parse(&query_history::with_query(version_1, " SELECT 1\n")),
        ["SELECT 1", "SELECT 'a&b'\nFROM t"]
    );

    let route = Route::parse("#open=demo://sales/orders&view=query&sql=SELECT+1%2B1");
    assert_eq!(
        (route.view, route.parameters.sql.as_deref()),
        (View::Query, Some("SELECT 1+1"))
    );
    let route = Route::parse("#open=demo://sales/orders&view=data&file=s3://b/f&tab=10000");
    assert_eq!(
        (
            route.view,
            route.parameters.file.as_deref(),
            route.parameters.tab.as_deref()
        ),
        (View::Data, Some("s3://b/f"), Some("10000"))
    );
}

#[test]
fn a_signed_url_is_not_kept() {
    assert_eq!(
        query_history::with_query("", "SELECT * FROM 'https://h/a.csv?X-Amz-Signature=1'"),
        "version=1"
    );
    assert!(query_history::may_be_kept(
        "SELECT 'why?' FROM 'https://h/a.csv' WHERE a = '?'"
    ));
}

#[test]
fn each_listed_name_means_one_table() {
    let open = KnownSource::table(
        &parts("w sales.db orders-0123456789abcdef0123456789abcdef"),
        "s3://w/sales.db/orders-01",
    );
    assert_eq!(open.name, ["sales", "orders"]);
    let files = ["Sales 2026.csv", "orders.csv", "items.csv", "history.csv"];
    let mut others = files
        .map(|name| KnownSource::files(&format!("local://files/{name}")))
        .to_vec();
    others.push(KnownSource::table(&parts("x a items"), "s3://x/a/items"));
    let names = Vec::from_iter(
        from_clause_names(&open, &others)
            .into_iter()
            .map(|entry| entry.name),
    );
    assert_eq!(
        names,
        [
            "sales_2026",
            "'orders.csv'",
            "'items.csv'",
            "'history.csv'",
            "a.items"
        ]
    );
}

#[test]
fn highlighting_keeps_the_text_and_marks_the_error() {
    let text = "select é, sum(1.5) -- 'x\nFROM \"from\" 'open";
    let pieces = highlight(text, Some(TextSpan { start: 7, end: 8 }));
    assert_eq!(
        pieces.iter().map(|piece| &*piece.text).collect::<String>(),
        text
    );
    let marked: Vec<_> = pieces
        .iter()
        .filter(|piece| piece.kind != TokenKind::Plain || piece.is_wrong)
        .map(|piece| (piece.kind, &*piece.text))
        .collect();
    let wanted = [
        (TokenKind::Keyword, "select"),
        (TokenKind::Plain, "é"),
        (TokenKind::Function, "sum"),
        (TokenKind::Number, "1.5"),
        (TokenKind::Comment, "-- 'x"),
        (TokenKind::Keyword, "FROM"),
        (TokenKind::Text, "'open"),
    ];
    assert_eq!(marked, wanted);
}

#[test]
fn completion_offers_what_fits_the_place() {
    let column = |path: &[&str]| ColumnDescription {
        is_required: false,
        doc: None,
        path: path.iter().map(|name| (*name).to_owned()).collect(),
        type_name: "int".into(),
    };
    let columns = [
        column(&["order_id"]),
        column(&["Order Date"]),
        column(&["home"]),
        column(&["home", "zip"]),
        column(&["total"]),
    ];
    let offered = |before| {
        Vec::from_iter(
            complete(
                before,
                &columns,
                &parts("t t.files t.refs"),
                CompletionTrigger::Typing,
            )
            .into_iter()
            .flat_map(|found| found.options)
            .map(|(text, _)| text),
        )
    };
    assert_eq!(
        offered("SELECT ord"),
        ["order_id", "\"Order Date\"", "ORDER"]
    );
    assert_eq!(offered("SELECT HOME."), ["zip"]);
    assert_eq!(offered("SELECT a.to"), ["total"]);
    assert_eq!(offered("SELECT 1 FROM t.f"), ["files"]);
    for before in [
        "SELECT 1 FROM t",
        "SELECT 'ord",
        "SELECT total",
        "SELECT 1 ORDER",
        "SELECT ",
    ] {
        assert_eq!(offered(before), [""; 0], "{before}");
    }
}
