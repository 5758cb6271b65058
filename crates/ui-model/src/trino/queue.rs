//! Chooses the compactions of a catalog that one round of the queue runs.

use std::cmp::Reverse;
use std::collections::HashMap;

use icesonde_client::CatalogEntry;
use icesonde_core::SnapshotId;
use icesonde_core::units::{bytes, counted};
use icesonde_protocol::diagnosis::{Finding, HealthReport, Severity};

use super::change::TrinoChange;
use super::outcome::ChangeOutcome;
use super::run::RunStep;
use crate::ranking::RankedTable;

/// One table's due compactions.
#[derive(Debug, Clone, PartialEq)]
pub struct QueueJob {
    /// The table's name, with dots between its parts.
    pub name: String,
    /// The table as its catalog lists it.
    pub entry: CatalogEntry,
    /// The titles of the findings that the job mends.
    pub reasons: Vec<String>,
    /// The statements, which do nothing but compact.
    pub change: TrinoChange,
    /// How far the job has got.
    pub state: JobState,
}

/// How far a job has got.
#[derive(Debug, Clone, PartialEq)]
pub enum JobState {
    /// It waits for its turn.
    Waiting,
    /// It is not run in this round, for the reason in this sentence.
    LeftOut(String),
    /// It is under way.
    Running(RunStep),
    /// It has ended, well or not.
    Ended(Box<ChangeOutcome>),
}

/// The snapshot at which the queue has left each table that it compacted, by the table's name.
pub type CompactedSnapshots = HashMap<String, Option<SnapshotId>>;

/// Lists the due compactions, with the greatest gain first.
///
/// Those that wait rewrite at most `max_bytes` together. One that does not fit is left out, and a
/// smaller one after it may still run.
pub fn plan_round(
    tables: &[RankedTable],
    max_bytes: u64,
    compacted: &CompactedSnapshots,
) -> Vec<QueueJob> {
    let mut due = Vec::from_iter(tables.iter().filter_map(due_job));
    due.sort_by_key(|(gain, _)| Reverse(*gain));

    let mut bytes_left = max_bytes;
    let mut jobs = Vec::from_iter(due.into_iter().map(|(_, job)| job));
    for job in jobs.iter_mut().filter(|job| job.state == JobState::Waiting) {
        let snapshot = job.change.subject.as_ref().map(|subject| &subject.snapshot);
        let reason = match job.change.statement.rewritten_bytes {
            _ if snapshot.is_some() && compacted.get(&job.name) == snapshot => {
                "Nothing has been committed since the queue compacted this table.".to_owned()
            }
            None => "The number of bytes to rewrite is unknown.".to_owned(),
            Some(size) if size > max_bytes => {
                format!(
                    "This table alone exceeds the limit of {} per round.",
                    bytes(max_bytes)
                )
            }
            Some(size) if size > bytes_left => {
                format!(
                    "Only {} of the round's limit is left after the tables above.",
                    bytes(bytes_left)
                )
            }
            Some(size) => {
                bytes_left -= size;
                continue;
            }
        };
        job.state = JobState::LeftOut(reason);
    }
    jobs
}

/// Gives a table's job with the greatest gain among its findings, if any compaction is due.
fn due_job(table: &RankedTable) -> Option<(u64, QueueJob)> {
    let report = table.health.as_ref().ok()?;
    let due = due_compactions(report);
    let gain = due.iter().map(|(finding, _)| finding.saved_bytes).max()?;

    let mut changes: Vec<&TrinoChange> = Vec::new();
    for (_, change) in &due {
        if !changes
            .iter()
            .any(|earlier| earlier.statement.sql == change.statement.sql)
        {
            changes.push(change);
        }
    }
    let is_broken = report
        .findings
        .iter()
        .any(|finding| finding.severity == Severity::Broken);
    let state = if is_broken {
        JobState::LeftOut("The table is broken, and must be repaired first.".to_owned())
    } else if table.unread.is_some() {
        JobState::LeftOut("The table could only be partly read.".to_owned())
    } else {
        JobState::Waiting
    };
    let job = QueueJob {
        name: table.name.clone(),
        entry: table.entry.clone(),
        reasons: Vec::from_iter(due.iter().map(|(finding, _)| finding.title.clone())),
        change: changes.into_iter().cloned().reduce(one_after_another)?,
        state,
    };
    Some((gain, job))
}

/// Lists the routine findings whose statements only compact, in the order in which they are run.
fn due_compactions(report: &HealthReport) -> Vec<(&Finding, TrinoChange)> {
    let routine = report.findings.iter().filter(|finding| finding.is_routine);
    let mut due = Vec::from_iter(routine.filter_map(|finding| {
        let change = TrinoChange::new(finding.statements.as_ref()?)?;
        (change.only_compacts() && change.subject.is_some()).then_some((finding, change))
    }));
    due.sort_by_key(|(finding, _)| finding.run_order);
    due
}

/// Each prediction was made for one fix alone, so none holds for the two together.
fn one_after_another(mut first: TrinoChange, second: TrinoChange) -> TrinoChange {
    let statement = &mut first.statement;
    statement.sql.extend(second.statement.sql);
    statement.predictions.clear();
    statement.rewritten_bytes = statement
        .rewritten_bytes
        .zip(second.statement.rewritten_bytes)
        .map(|(first, second)| first.saturating_add(second));
    first
}

/// Says how many tables a round would compact, and how many bytes it would rewrite.
pub fn plan_text(jobs: &[QueueJob]) -> String {
    let waiting = jobs.iter().filter(|job| job.state == JobState::Waiting);
    let size = waiting
        .clone()
        .filter_map(|job| job.change.statement.rewritten_bytes);
    match waiting.count() as u64 {
        0 if jobs.is_empty() => "No table needs compaction.".to_owned(),
        0 => "Every table that needs compaction is skipped.".to_owned(),
        tables => format!(
            "The statements below would compact {}, and rewrite at most {}.",
            counted(tables, "table"),
            bytes(size.sum())
        ),
    }
}

/// Counts a round's jobs by how far they have got, as in `2 finished, 1 running, 4 waiting`.
pub fn round_text(jobs: &[QueueJob]) -> String {
    let labels = [
        "finished",
        "failed",
        "not run",
        "cancelled",
        "running",
        "waiting",
        "skipped",
    ];
    let parts = labels.into_iter().filter_map(|label| {
        let count = jobs.iter().filter(|job| job.state.label() == label).count();
        (count > 0).then(|| format!("{count} {label}"))
    });
    match Vec::from_iter(parts).join(", ") {
        text if text.is_empty() => "no table needs compaction".to_owned(),
        text => text,
    }
}

impl JobState {
    /// Sums the state up in a word or two.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::LeftOut(_) => "skipped",
            Self::Running(_) => "running",
            Self::Ended(outcome) => outcome.label(),
        }
    }

    /// Gives the line that goes with the label, which may be empty.
    pub fn text(&self) -> String {
        match self {
            Self::Waiting => String::new(),
            Self::LeftOut(reason) => reason.clone(),
            Self::Running(step) => step.text(),
            Self::Ended(outcome) => match &outcome.failure {
                Some(problem) => format!("{}: {}.", problem.cause.title(), problem.detail),
                None => outcome.file_change().unwrap_or_default(),
            },
        }
    }
}
