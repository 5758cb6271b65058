//! A session's table, as a run on Trino reads it before and afterwards.

use async_trait::async_trait;
use icesonde_core::{Problem, Result, SnapshotId};
use icesonde_protocol::question::{
    CheckStillMissing, CountTotals, GetHistory, LoadSnapshot, PinSnapshot,
};
use icesonde_ui_model::trino::outcome::TableCounts;
use icesonde_ui_model::trino::table_check::{PageTable, TableVersion};

use crate::session::Session;
use crate::workers::ask;

/// Refuses a table that is read as a copy. It has the original's snapshots, so the check of
/// Trino's table would pass, and Trino would change the original.
pub(super) fn copy_refusal(session: &Session) -> Option<Problem> {
    let recorded = session.metadata()?.info.moved_from?;
    Some(Problem::refused(
        format!(
            "you opened a copy of the table, and Trino would change the original at {recorded}"
        ),
        "Open the table at its original location, or copy the statement and run it yourself.",
    ))
}

#[async_trait(?Send)]
impl PageTable for Session {
    async fn version(&self) -> Result<TableVersion> {
        let pin = PinSnapshot {
            at: None,
            filter: None,
        };
        let current = ask(self.id, pin).await?.snapshot;
        let commits = ask(self.id, GetHistory {}).await?.commits;
        Ok(TableVersion {
            metadata_location: self
                .metadata()
                .map(|open| open.location)
                .unwrap_or_default(),
            current,
            snapshots: commits.iter().map(|commit| commit.snapshot).collect(),
        })
    }

    async fn advance(&self) -> Result<()> {
        let can_move_on = self.metadata().is_some_and(|open| {
            self.source
                .locator
                .why_not_followable(&open.choice)
                .is_none()
        });
        if can_move_on {
            Session::advance(self).await?;
        }
        Ok(())
    }

    async fn check_still_missing(&self, paths: &[String]) -> Result<()> {
        let paths = paths.to_vec();
        ask(self.id, CheckStillMissing { paths }).await
    }

    async fn counts(&self, snapshot: Option<SnapshotId>) -> TableCounts {
        let load = LoadSnapshot {
            snapshot,
            filter: None,
            allows_sample: false,
        };
        let coverage = ask(self.id, load).await.map(|report| report.coverage);
        let totals = ask(self.id, CountTotals { snapshot }).await.ok();
        let totals = totals.map(|counted| counted.totals);
        let with_every_count = totals.filter(|totals| totals.files_without_record_count == 0);
        TableCounts {
            data_files: totals.map(|totals| totals.data_files),
            delete_files: totals.map(|totals| totals.delete_files),
            records: with_every_count.map(|totals| totals.record_count),
            manifests: totals
                .and(coverage.ok())
                .and_then(|read| read.manifests)
                .map(u64::from),
            snapshots: None,
        }
    }
}
