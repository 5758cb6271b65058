//! Checks that the table which Trino has under a name is the one that the page has read.

use async_trait::async_trait;
use icesonde_client::trino::TrinoSession;
use icesonde_core::quoting::Engine;
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_protocol::diagnosis::StatementSubject;

use super::outcome::TableCounts;

/// One version of a table's metadata, as the page reads it.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct TableVersion {
    /// Where the metadata file is.
    pub metadata_location: String,
    /// The current snapshot, if the table has one.
    pub current: Option<SnapshotId>,
    /// Every snapshot that the table keeps.
    pub snapshots: Vec<SnapshotId>,
}

/// The page's own reading of the table that Trino is to change.
#[async_trait(?Send)]
pub trait PageTable {
    /// Gives the version that is open.
    async fn version(&self) -> Result<TableVersion>;

    /// Moves on to the table's latest version, if there is a later one to be found.
    async fn advance(&self) -> Result<()>;

    /// Looks for these files again, and fails unless each is missing.
    async fn check_still_missing(&self, paths: &[String]) -> Result<()>;

    /// Counts the files of a snapshot of the open version. What cannot be counted is left out.
    async fn counts(&self, snapshot: Option<SnapshotId>) -> TableCounts;
}

/// Reads a table's latest version.
pub(super) async fn latest_version(table: &dyn PageTable) -> Result<TableVersion> {
    table.advance().await?;
    table.version().await
}

/// Writes the table's name as Trino has it, with one level of namespace.
pub fn trino_name(subject: &StatementSubject) -> String {
    levels(subject, "").join(".")
}

/// Gives the catalog, the schema, and the table's own name with `suffix` after it.
fn levels(subject: &StatementSubject, suffix: &str) -> [String; 3] {
    let (namespace, own) = subject.name.split_at(subject.name.len().saturating_sub(1));
    [
        subject.catalog.clone(),
        namespace.join("."),
        own.concat() + suffix,
    ]
}

/// Asks Trino for the current snapshot of its table. `None` means that it has no snapshot.
pub(super) async fn trino_snapshot(
    trino: &mut TrinoSession,
    subject: &StatementSubject,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Option<SnapshotId>> {
    if subject.name.len() < 2 {
        return Err(Problem::bad_input("the table's name has no namespace")
            .with_remedy("Enter the name as namespace.table in the Table field."));
    }
    let refs = levels(subject, "$refs").map(|level| Engine::Trino.quoted_name(&level));
    let sql = format!(
        "SELECT snapshot_id FROM {} WHERE name = 'main'",
        refs.join(".")
    );
    let rows = trino
        .rows(&sql, is_cancelled)
        .await
        .map_err(|problem| Problem {
            // The user has asked about the table, and not about its metadata table.
            detail: problem.detail.replace("$refs", ""),
            ..problem
        })?;
    Ok(rows
        .first()
        .and_then(|row| row.first()?.as_ref()?.parse().ok()))
}

/// Gives the snapshot that Trino's table is at, once that is known to be the page's table at its
/// latest version. Without `table`, only the snapshot that the statements were written for counts.
pub(super) async fn check_same_table(
    trino: &mut TrinoSession,
    subject: &StatementSubject,
    table: Option<&dyn PageTable>,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<SnapshotId> {
    let before = match table {
        Some(table) => latest_version(table).await?,
        None => TableVersion {
            current: subject.snapshot,
            ..TableVersion::default()
        },
    };
    let Some(ours) = before.current else {
        return Err(Problem::refused(
            "the table has no snapshot, so Icesonde cannot check that Trino's table is the same \
             one",
            "Copy the statement, and run it in Trino yourself.",
        ));
    };
    let theirs = trino_snapshot(trino, subject, is_cancelled).await?;
    if theirs == Some(ours) {
        return Ok(ours);
    }

    // A writer may have committed between the two readings.
    if let (Some(table), Some(theirs)) = (table, theirs)
        && !before.snapshots.contains(&theirs)
        && latest_version(table).await?.snapshots.contains(&theirs)
    {
        return Ok(theirs);
    }
    let their_state = match theirs {
        Some(id) => format!("is at snapshot {id}"),
        None => "has no snapshot".to_owned(),
    };
    let detail = format!(
        "Trino's {} {their_state}, but the open table is at {ours}",
        trino_name(subject)
    );
    Err(Problem::new(Cause::Refused, detail).with_remedy(
        "They are different tables, or one is out of date. Check the Catalog name and Table \
         fields, and open the table through the catalog that Trino uses.",
    ))
}
