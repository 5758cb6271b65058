//! What a run on Trino has come to, with its predictions against the table's real counts.

use icesonde_client::trino::QueryProgress;
use icesonde_core::units::{count, counted, duration_text};
use icesonde_core::{Cause, Problem, SnapshotId};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, SmallTable};
use icesonde_protocol::prediction::{Certainty, Prediction, TableMeasure};

use super::change::TrinoChange;

const MEASURES: [(TableMeasure, &str); 5] = [
    (TableMeasure::DataFiles, "Data files"),
    (TableMeasure::DeleteFiles, "Delete files"),
    (TableMeasure::Records, "Records, before deletes"),
    (TableMeasure::Manifests, "Manifests"),
    (TableMeasure::Snapshots, "Snapshots"),
];

/// A table's counts at one moment. One that could not be made whole is `None`.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct TableCounts {
    /// The live data files.
    pub data_files: Option<u64>,
    /// The live delete files.
    pub delete_files: Option<u64>,
    /// The records of the live data files, with no deletes taken off.
    pub records: Option<u64>,
    /// The manifests in the manifest list.
    pub manifests: Option<u64>,
    /// The snapshots in the metadata file.
    pub snapshots: Option<u64>,
}

impl TableCounts {
    fn get(self, measure: TableMeasure) -> Option<u64> {
        match measure {
            TableMeasure::DataFiles => self.data_files,
            TableMeasure::DeleteFiles => self.delete_files,
            TableMeasure::Records => self.records,
            TableMeasure::Manifests => self.manifests,
            TableMeasure::Snapshots => self.snapshots,
        }
    }
}

/// What the page has found when it read the table again.
#[derive(Debug, Clone, PartialEq)]
pub enum TableAfter {
    /// It did not look, as nothing was run or the table is not the open one.
    NotRead,
    /// It has found a new version, and counted it.
    Counted {
        /// The snapshot that Trino's table was at afterwards.
        snapshot: Option<SnapshotId>,
        /// The counts at that snapshot.
        counts: TableCounts,
    },
    /// Trino's snapshot is the same, and the page finds no new metadata file.
    NoNewVersion,
    /// Trino's table is at a snapshot that the page's does not have.
    OutOfSight,
    /// It could not read the table, or ask Trino about it.
    Unread(Problem),
}

/// How a run has ended.
#[derive(Debug, Clone, PartialEq)]
pub struct ChangeOutcome {
    /// Why the run stopped early, if it did.
    pub failure: Option<Problem>,
    /// Whether the check was passed, and Trino was given a statement.
    pub has_started: bool,
    /// The table afterwards.
    pub after: TableAfter,
    /// Each statement that has finished: Trino's last report, and the rows that it has changed.
    pub(super) finished: Vec<(QueryProgress, Option<u64>)>,
    pub(super) before: TableCounts,
    /// Whether there had been a commit since the statements were written.
    pub(super) had_moved_on: bool,
    only_compacts: bool,
    statement_count: usize,
    predictions: Vec<Prediction>,
}

impl ChangeOutcome {
    pub(super) fn new(change: &TrinoChange) -> Self {
        Self {
            failure: None,
            has_started: false,
            after: TableAfter::NotRead,
            finished: Vec::new(),
            before: TableCounts::default(),
            had_moved_on: false,
            only_compacts: change.only_compacts(),
            statement_count: change.statement.sql.len(),
            predictions: change.statement.predictions.clone(),
        }
    }

    /// Makes the outcome of a change that could not be begun.
    pub fn not_run(change: &TrinoChange, problem: Problem) -> Self {
        Self {
            failure: Some(problem),
            ..Self::new(change)
        }
    }

    /// Sums the outcome up in a word or two.
    pub fn label(&self) -> &'static str {
        match &self.failure {
            None => "finished",
            Some(problem) if problem.cause == Cause::Cancelled => "cancelled",
            Some(_) if self.has_started => "failed",
            Some(_) => "not run",
        }
    }

    /// Says in a line how the data and delete files have changed, if they were counted.
    pub fn file_change(&self) -> Option<String> {
        let TableAfter::Counted { counts, .. } = &self.after else {
            return None;
        };
        let before = count(self.before.data_files?);
        let mut change = format!("{before} to {}", counted(counts.data_files?, "data file"));
        if let Some(prediction) = self.prediction(TableMeasure::DataFiles) {
            change += &format!("; predicted {}", prediction_text(prediction));
        }
        if let (Some(before), Some(after)) = (self.before.delete_files, counts.delete_files)
            && before != after
        {
            change += &format!("; {} to {}", count(before), counted(after, "delete file"));
        }
        Some(change)
    }

    /// Tells the whole outcome.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = Vec::from_iter(self.failure.clone().map(Block::Problem));
        if !self.has_started {
            blocks.push(Block::Text("No statement was run.".to_owned()));
            return blocks;
        }
        blocks.extend(self.finished_text().map(Block::Text));

        match &self.after {
            TableAfter::NotRead => {}
            TableAfter::Counted { counts, .. } => blocks.extend(self.comparison(*counts)),
            TableAfter::NoNewVersion => blocks.push(Block::Text(
                "Trino's table is still at the same snapshot, and Icesonde found no new metadata \
                 version."
                    .to_owned(),
            )),
            TableAfter::OutOfSight => blocks.push(Block::Warning(
                "Trino committed a snapshot that Icesonde cannot find, so the old version is still \
                 shown. Either you opened a specific metadata file, or Trino has the table in \
                 another catalog and the two catalogs now differ."
                    .to_owned(),
            )),
            TableAfter::Unread(problem) => blocks.push(Block::Warning(format!(
                "The table could not be reloaded, because {}.",
                problem.detail
            ))),
        }
        blocks
    }

    fn finished_text(&self) -> Option<String> {
        let (last, _) = self.finished.last()?;
        let took_ms = self
            .finished
            .iter()
            .map(|(progress, _)| progress.elapsed_time_millis);
        let took = duration_text(took_ms.sum());
        let done = self.finished.len();
        let (which, id_lead) = match self.statement_count {
            1 => ("the statement".to_owned(), "The query id"),
            all if all == done => (format!("{all} statements"), "The last query id"),
            all => (
                format!("{done} of the {all} statements"),
                "The last query id",
            ),
        };
        let rows = self
            .finished
            .iter()
            .filter_map(|(_, rows)| *rows)
            .reduce(u64::saturating_add);
        let rows = rows.map(|rows| format!(", and reported {}", counted(rows, "row")));
        Some(format!(
            "Trino ran {which} in {took}{}. {id_lead} is {}.",
            rows.unwrap_or_default(),
            last.query_id
        ))
    }

    /// A prediction is about all the statements, and so says nothing of a run that stopped early.
    fn prediction(&self, measure: TableMeasure) -> Option<Prediction> {
        let found = self
            .predictions
            .iter()
            .find(|prediction| prediction.measure == measure);
        found.copied().filter(|_| self.failure.is_none())
    }

    fn comparison(&self, after: TableCounts) -> Vec<Block> {
        let mut rows = Vec::new();
        let mut has_miss = false;
        for (measure, label) in MEASURES {
            let prediction = self.prediction(measure);
            let actual = after.get(measure);
            let holds = prediction
                .zip(actual)
                .map(|(prediction, actual)| holds(prediction, actual));
            has_miss |= holds == Some(false);
            let verdict = holds.map(|holds| {
                if holds {
                    "As predicted"
                } else {
                    "Not as predicted"
                }
            });
            rows.push(vec![
                Cell::Text(label.to_owned()),
                Cell::or_missing(self.before.get(measure), Cell::Count),
                Cell::or_missing(prediction.map(prediction_text), Cell::Text),
                Cell::or_missing(actual, Cell::Count),
                Cell::Text(verdict.unwrap_or_default().to_owned()),
            ]);
        }

        let titles = ["Metric", "Before", "Predicted", "Actual", "Outcome"].map(str::to_owned);
        let mut blocks = vec![Block::Table(SmallTable {
            titles: titles.to_vec(),
            rows,
        })];
        let is_same = |measure| {
            let before = self.before.get(measure);
            before.is_some() && before == after.get(measure)
        };
        if self.only_compacts
            && is_same(TableMeasure::DataFiles)
            && is_same(TableMeasure::DeleteFiles)
        {
            let text = "The table has as many files as before. If the aim was fewer files, running \
                the statements again will not help.";
            blocks.push(Block::Warning(text.to_owned()));
        }
        if self.had_moved_on {
            let text = "Another writer committed after the statement was generated, and the \
                prediction does not include that commit.";
            blocks.push(Block::Aside(text.to_owned()));
        } else if has_miss {
            let text = "Predictions assume that nothing else writes to the table meanwhile, and \
                that Trino uses its default settings.";
            blocks.push(Block::Aside(text.to_owned()));
        }
        blocks
    }
}

/// Says what statements are expected to leave, or gives `None` if they come with no prediction.
pub fn predictions_text(predictions: &[Prediction]) -> Option<String> {
    let parts = MEASURES.iter().filter_map(|(measure, label)| {
        let prediction = predictions
            .iter()
            .find(|prediction| prediction.measure == *measure)?;
        Some(format!(
            "{}: {}",
            label.to_lowercase(),
            prediction_text(*prediction)
        ))
    });
    let parts = Vec::from_iter(parts);
    (!parts.is_empty()).then(|| format!("Predicted result: {}.", parts.join("; ")))
}

fn prediction_text(prediction: Prediction) -> String {
    let value = count(prediction.value);
    match prediction.certainty {
        Certainty::Exactly => value,
        Certainty::About => format!("about {value}"),
        Certainty::AtMost => format!("at most {value}"),
        Certainty::AtLeast => format!("at least {value}"),
    }
}

fn holds(prediction: Prediction, actual: u64) -> bool {
    let value = prediction.value;
    match prediction.certainty {
        Certainty::Exactly => actual == value,
        Certainty::About => actual.abs_diff(value) <= actual.max(value) / 10,
        Certainty::AtMost => actual <= value,
        Certainty::AtLeast => actual >= value,
    }
}
