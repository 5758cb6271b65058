//! A query of the Query view, as it is sent to Trino.

use icesonde_client::trino::TrinoSession;
use icesonde_protocol::diagnosis::StatementSubject;

use super::table_check::{trino_name, trino_snapshot};
use crate::editor::{TokenKind, tokens};

/// The session's own zone is UTC already.
const ZONE_SETTING: &str = "SET TIME ZONE 'UTC';";

/// Takes the one statement out of a query for Trino. The protocol allows no semicolon after it.
pub fn query_statement(script: &str) -> String {
    let query = script.strip_prefix(ZONE_SETTING).unwrap_or(script);
    let kept = tokens(query).filter(|token| token.kind != TokenKind::Plain || token.text != ";");
    String::from_iter(kept.map(|token| token.text))
        .trim()
        .to_owned()
}

/// Gives a note if Trino's table is not at the snapshot that the page has open.
///
/// If Trino cannot say, there is no note: a query that reads the table then fails by itself.
pub async fn other_snapshot_note(
    trino: &mut TrinoSession,
    open: &StatementSubject,
    is_cancelled: &dyn Fn() -> bool,
) -> Option<String> {
    let theirs = trino_snapshot(trino, open, is_cancelled).await.ok()?;
    let state = |snapshot: Option<_>| match snapshot {
        Some(id) => format!("is at snapshot {id}"),
        None => "has no snapshot".to_owned(),
    };
    (theirs != open.snapshot).then(|| {
        format!(
            "Trino's {} {}, but the open table {}. They are different versions, or different \
             tables.",
            trino_name(open),
            state(theirs),
            state(open.snapshot)
        )
    })
}
