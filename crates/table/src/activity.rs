//! What snapshot summaries tell of how a table's rows and size have changed, and who writes it.

use icesonde_core::commits::Operation;
use icesonde_core::quoting::Engine;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::snapshot::Snapshot;

use crate::history::{current_ancestors, engine_name, operation, summary_totals};

/// How many of the latest commits decide which engine writes the table.
const RECENT_COMMITS: usize = 100;

/// The rows that one commit or several have changed.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub struct RowChanges {
    /// The rows of the data files that were added.
    pub added: u64,
    /// The rows of the data files that were removed.
    pub removed: u64,
    /// The position and equality delete records that were added.
    pub delete_records: u64,
}

impl RowChanges {
    /// Reads a commit's summary, or returns `None` if that has no counts of rows.
    ///
    /// A `replace` commit, such as a compaction, changes no row.
    pub fn of_commit(snapshot: &Snapshot) -> Option<Self> {
        if operation(snapshot) == Operation::Replace {
            return Some(Self::default());
        }
        // Writers leave out a count that is zero.
        let count = |key: &str| snapshot.summary_count(key).unwrap_or(0);
        ["total-records", "added-records", "deleted-records"]
            .iter()
            .find_map(|key| snapshot.summary_count(key))?;

        // A deletion vector repeats the positions of the one that it replaces.
        let repeated = match count("added-dvs") {
            0 => 0,
            _ => count("removed-position-deletes"),
        };
        let positions = count("added-position-deletes").saturating_sub(repeated);
        Some(Self {
            added: count("added-records"),
            removed: count("deleted-records"),
            delete_records: positions.saturating_add(count("added-equality-deletes")),
        })
    }

    /// Adds the changes of another commit.
    pub fn add(&mut self, other: Self) {
        self.added = self.added.saturating_add(other.added);
        self.removed = self.removed.saturating_add(other.removed);
        self.delete_records = self.delete_records.saturating_add(other.delete_records);
    }
}

/// Returns by how many bytes the current snapshot's files exceed those that were current at a time.
///
/// It is `None` if the snapshot of that time has expired, or if a summary states no size.
pub fn growth_since(metadata: &TableMetadata, since_ms: i64) -> Option<i64> {
    let size = |snapshot: &Snapshot| i64::try_from(summary_totals(snapshot).bytes?).ok();
    let Some(current_id) = metadata.current_snapshot_id else {
        return metadata.snapshots().is_empty().then_some(0);
    };
    let size_then = match metadata.snapshot_id_as_of(since_ms) {
        Some(id) if id == current_id => return Some(0),
        Some(id) => size(metadata.snapshot(id)?)?,
        None => {
            // Some writers clear the id of an expired parent, so the table must have been empty too.
            let first = metadata.snapshot(metadata.snapshot_log.first()?.snapshot_id)?;
            let count = |key: &str| first.summary_count(key).unwrap_or(0);
            let was_empty = first.parent_snapshot_id.is_none()
                && count("removed-files-size") == 0
                && summary_totals(first).bytes == Some(count("added-files-size"));
            was_empty.then_some(0)?
        }
    };
    Some(size(metadata.snapshot(current_id)?)? - size_then)
}

/// Returns whichever of Spark and Trino made more of the latest commits, and of equals the later.
/// It is `None` if neither made any.
pub fn writing_engine(metadata: &TableMetadata) -> Option<Engine> {
    let engine_of = |snapshot: &Snapshot| {
        let name = engine_name(snapshot)?;
        [Engine::Spark, Engine::Trino]
            .into_iter()
            .find(|engine| name.starts_with(engine.name()))
    };
    let recent = current_ancestors(metadata).take(RECENT_COMMITS);
    Engine::most_frequent(recent.filter_map(engine_of))
}
