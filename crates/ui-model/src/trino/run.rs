//! Runs one fix on Trino: the check of the table, the statements, and the count afterwards.

use std::rc::Rc;

use icesonde_client::trino::{QueryProgress, TrinoClient, TrinoSession};
use icesonde_core::units::{bytes, counted, duration_text};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::diagnosis::StatementSubject;

use super::change::TrinoChange;
use super::outcome::{ChangeOutcome, TableAfter, TableCounts};
use super::table_check::{
    PageTable, TableVersion, check_same_table, latest_version, trino_snapshot,
};

/// What a run is doing.
#[derive(Debug, Clone, PartialEq)]
pub enum RunStep {
    /// It compares Trino's table with the page's.
    Checking,
    /// Trino runs a statement.
    Running {
        /// The statement's position, from 0.
        index: usize,
        /// How many statements there are.
        count: usize,
        /// Trino's last report on it.
        progress: QueryProgress,
    },
    /// It reads the table again. This step cannot be cancelled.
    Reloading,
}

/// Whoever has started a run.
pub trait ChangeObserver {
    /// Hears what the run is doing now.
    fn report(&self, step: RunStep);

    /// Whether the run is to stop. It is asked at each of Trino's replies.
    fn is_cancelled(&self) -> bool;
}

impl TrinoChange {
    /// Checks the table, runs the statements in one session, and counts what they have left.
    ///
    /// `open` is the table that the page has open. It is passed over if the statements are about
    /// another. A statement that fails ends the run.
    pub async fn run(
        &self,
        client: Rc<TrinoClient>,
        open: Option<&dyn PageTable>,
        observer: &dyn ChangeObserver,
    ) -> ChangeOutcome {
        observer.report(RunStep::Checking);
        let mut trino = TrinoSession::new(client);
        let mut outcome = ChangeOutcome::new(self);
        let table = self.own_table(open).await;
        let before = match self.check(&mut trino, table, observer, &mut outcome).await {
            Ok(before) => before,
            Err(problem) => {
                outcome.failure = Some(problem);
                return outcome;
            }
        };

        outcome.has_started = true;
        outcome.failure = self
            .run_statements(&mut trino, observer, &mut outcome)
            .await
            .err();

        if let (Some(table), Some(subject)) = (table, &self.subject) {
            observer.report(RunStep::Reloading);
            outcome.after = table_after(&mut trino, subject, table, &before)
                .await
                .unwrap_or_else(TableAfter::Unread);
        }
        outcome
    }

    async fn own_table<'a>(&self, open: Option<&'a dyn PageTable>) -> Option<&'a dyn PageTable> {
        let snapshot = self.subject.as_ref()?.snapshot?;
        let version = open?.version().await.ok()?;
        open.filter(|_| version.snapshots.contains(&snapshot))
    }

    /// Counts the table as it is, and then checks it, so that the check comes last.
    async fn check(
        &self,
        trino: &mut TrinoSession,
        table: Option<&dyn PageTable>,
        observer: &dyn ChangeObserver,
        outcome: &mut ChangeOutcome,
    ) -> Result<TableVersion> {
        let Some(subject) = &self.subject else {
            return Ok(TableVersion::default());
        };
        if let Some(table) = table {
            outcome.before = counts_of(table, &latest_version(table).await?).await;
        }

        self.check_still_missing(table).await?;

        let snapshot = check_same_table(trino, subject, table, &|| observer.is_cancelled()).await?;
        outcome.had_moved_on = Some(snapshot) != subject.snapshot;
        // A compaction keeps whatever rows it finds. A rollback or a DELETE would take new ones.
        if outcome.had_moved_on && !self.only_compacts() {
            let detail = "the table has changed since the statement was generated";
            return Err(Problem::new(Cause::Conflict, detail)
                .with_remedy("The new version is now shown. Review the statement again."));
        }
        match table {
            Some(table) => table.version().await,
            None => Ok(TableVersion::default()),
        }
    }

    async fn check_still_missing(&self, table: Option<&dyn PageTable>) -> Result<()> {
        match (&self.statement.missing_files[..], table) {
            ([], _) => Ok(()),
            (paths, Some(table)) => table.check_still_missing(paths).await,
            (_, None) => Err(Problem::refused(
                "the table is not open, so Icesonde cannot check that its files are still missing",
                "Open the table, and preview the repair again.",
            )),
        }
    }

    async fn run_statements(
        &self,
        trino: &mut TrinoSession,
        observer: &dyn ChangeObserver,
        outcome: &mut ChangeOutcome,
    ) -> Result<()> {
        let count = self.statement.sql.len();
        for (index, sql) in self.statement.sql.iter().enumerate() {
            let mut last = QueryProgress::default();
            let mut update_count = None;
            let report = |progress| {
                observer.report(RunStep::Running {
                    index,
                    count,
                    progress,
                })
            };
            report(last.clone());
            trino
                .run(sql, &|| observer.is_cancelled(), async |page| {
                    update_count = page.update_count.or(update_count);
                    last.clone_from(&page.progress);
                    report(page.progress);
                    Ok(())
                })
                .await?;
            outcome.finished.push((last, update_count));
        }
        Ok(())
    }
}

async fn counts_of(table: &dyn PageTable, version: &TableVersion) -> TableCounts {
    TableCounts {
        snapshots: Some(version.snapshots.len() as u64),
        ..table.counts(version.current).await
    }
}

/// Counts the table at Trino's snapshot, as a later one would hold other writers' work too.
async fn table_after(
    trino: &mut TrinoSession,
    subject: &StatementSubject,
    table: &dyn PageTable,
    before: &TableVersion,
) -> Result<TableAfter> {
    let theirs = trino_snapshot(trino, subject, &|| false).await?;
    let version = latest_version(table).await?;
    let is_new = version.metadata_location != before.metadata_location;
    let is_seen = theirs.is_some_and(|id| version.snapshots.contains(&id));
    Ok(if is_new && is_seen {
        let at_theirs = TableVersion {
            current: theirs,
            ..version
        };
        TableAfter::Counted {
            snapshot: theirs,
            counts: counts_of(table, &at_theirs).await,
        }
    } else if theirs == before.current {
        TableAfter::NoNewVersion
    } else {
        TableAfter::OutOfSight
    })
}

impl RunStep {
    /// Says in a few words what is going on.
    pub fn text(&self) -> String {
        match self {
            Self::Checking => "Checking that Trino's table is the one that you opened…".to_owned(),
            Self::Reloading => "Reloading the table…".to_owned(),
            Self::Running {
                count: 1, progress, ..
            } => progress_text(progress),
            Self::Running {
                index,
                count,
                progress,
            } => {
                format!(
                    "Statement {} of {count}: {}",
                    index + 1,
                    progress_text(progress)
                )
            }
        }
    }

    /// Gives how much of the running statement is done, from 0 to 100, if Trino has said.
    pub fn percent(&self) -> Option<u32> {
        match self {
            Self::Running { progress, .. } => Some(progress.progress_percentage? as u32),
            Self::Checking | Self::Reloading => None,
        }
    }
}

/// Words Trino's report on a query, as in `Running · 3 s · read 1,000 rows, 2 MiB`.
pub fn progress_text(progress: &QueryProgress) -> String {
    let state = match &*progress.state {
        "" => return "Submitting…".to_owned(),
        "QUEUED" | "WAITING_FOR_RESOURCES" | "DISPATCHING" => "Queued",
        "PLANNING" | "STARTING" => "Planning",
        "FINISHING" => "Finishing",
        "FINISHED" => "Finished",
        "FAILED" => "Failed",
        _ => "Running",
    };
    let took = duration_text(progress.elapsed_time_millis);
    if progress.processed_rows == 0 {
        return format!("{state} · {took}");
    }
    let rows = counted(progress.processed_rows, "row");
    format!(
        "{state} · {took} · read {rows}, {}",
        bytes(progress.physical_input_bytes)
    )
}
