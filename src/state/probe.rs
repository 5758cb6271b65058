//! Runs one query at many snapshots, for a bisection or for the points of a chart.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use futures::future::LocalBoxFuture;
use icesonde_core::relation::{ReadTotals, TableVersionRef};
use icesonde_core::sql_text::{EngineQueries, SqlError};
use icesonde_core::{Problem, Result, SnapshotId};
use icesonde_protocol::question::{PinSnapshot, ResultValue};
use icesonde_protocol::report::CommitPoint;
use icesonde_protocol::scan::ResultProgress;
use icesonde_ui_model::probing::{Ancestry, Bisection, parse_point, parse_verdict};
use icesonde_ui_model::query_history::may_be_kept;
use icesonde_ui_model::staleness::ProbeInputs;
use leptos::prelude::*;

use super::{QueryState, Router, ScanApproval, ScanState, TableState};
use crate::runs::{RunHandle, RunObserver, run_query};
use crate::session::Session;
use crate::workers::ask;

type ProbeResult<T> = std::result::Result<T, SqlError>;

const FIRST_CHECK: &str = "-- Example: SELECT count(*) = 0 FROM t WHERE amount < 0\n";
const FIRST_CHART_QUERY: &str = "SELECT count(*)\nFROM t";

/// The open table's two probes, which stay while other views are shown.
#[derive(Clone, Copy)]
pub struct Probes {
    /// The probe of the Bisect view, whose query gives true or false.
    pub bisection: ProbeState,
    /// The probe of the Chart view, whose query gives a number.
    pub chart: ProbeState,
}

impl Probes {
    /// Provides the probes to the views in scope. It needs [`TableState`] and [`QueryState`].
    pub fn provide() {
        provide_context(Self {
            bisection: ProbeState::new(FIRST_CHECK),
            chart: ProbeState::new(FIRST_CHART_QUERY),
        });
    }

    /// Returns the probes in scope. There are some in every view of a table.
    pub fn get() -> Self {
        expect_context()
    }
}

/// A query, and the one value that it gave at each snapshot where it has run.
#[derive(Clone, Copy)]
pub struct ProbeState {
    /// The text in the editor.
    pub text: RwSignal<String>,
    /// The inputs of the last run, which the fields below describe.
    pub last_inputs: RwSignal<ProbeInputs>,
    /// The commits in the run's range.
    pub ancestry: RwSignal<Ancestry>,
    /// The query's values by index in `ancestry`, in the order that they came. `None` is a null.
    pub values: RwSignal<Vec<(usize, Option<String>)>>,
    /// The index in `ancestry` of the commit that is being read, or that failed.
    pub current_index: RwSignal<Option<usize>>,
    /// The most queries that the run may need.
    pub max_queries: RwSignal<usize>,
    /// The stage and progress of all the queries together.
    pub scan: ScanState,
    session: StoredValue<Arc<Session>>,
    table: TableState,
    router: Router,
}

impl ProbeState {
    fn new(text: &str) -> Self {
        Self {
            text: RwSignal::new(text.to_owned()),
            last_inputs: RwSignal::default(),
            ancestry: RwSignal::default(),
            values: RwSignal::default(),
            current_index: RwSignal::default(),
            max_queries: RwSignal::default(),
            scan: ScanState::new(),
            session: QueryState::get().session,
            table: TableState::get(),
            router: Router::get(),
        }
    }

    /// Returns the values that are true or false, by index in `ancestry`.
    pub fn verdicts(self) -> Vec<(usize, bool)> {
        self.values
            .read()
            .iter()
            .filter_map(|(index, value)| Some((*index, parse_verdict(value.as_deref()).ok()?)))
            .collect()
    }

    /// Returns the commit at an index in `ancestry`.
    pub fn commit(self, index: usize) -> Option<CommitPoint> {
        self.ancestry.read().commits.get(index).copied()
    }

    /// Returns the commit that is being read, or `None` if the probe is not running.
    pub fn running_commit(self) -> Option<CommitPoint> {
        let index = self.current_index.get()?;
        if self.scan.is_busy() {
            self.commit(index)
        } else {
            None
        }
    }

    fn inputs(self, max_points: Option<usize>) -> ProbeInputs {
        let from = self.router.route.read().option("from");
        ProbeInputs {
            sql: self.text.get(),
            from,
            to: self.table.snapshot(),
            most_points: max_points,
        }
    }

    /// Says which inputs have changed since the values on show were read, if any have.
    ///
    /// `max_points` is a chart's limit, and `None` for a bisection.
    pub fn staleness(self, max_points: Option<usize>) -> Option<String> {
        let changes = self.last_inputs.read().changes(&self.inputs(max_points))?;
        (!self.values.read().is_empty()).then_some(changes)
    }

    /// Starts a search for the commit at which the query's value turned.
    pub fn bisect(self) {
        self.start(None, async move |runner| {
            let commits = self.ancestry.read_untracked().commits.len();
            self.max_queries
                .set(Bisection::most_queries(commits) as usize);
            while let Bisection::Try { index, .. } =
                Bisection::next_step(commits, &untrack(|| self.verdicts()))
            {
                runner.query_at(index, require_verdict).await?;
            }
            Ok(())
        });
    }

    /// Starts to run the query at up to `max_points` evenly spaced commits, newest first.
    pub fn chart(self, max_points: usize) {
        self.start(Some(max_points), async move |runner| {
            let indexes = self.ancestry.read_untracked().sample(max_points);
            self.max_queries.set(indexes.len());
            for index in indexes.into_iter().rev() {
                runner.query_at(index, require_number).await?;
            }
            Ok(())
        });
    }

    /// Gives a chart one more point, if the pinned snapshot is now a descendant of its last.
    pub fn extend_chart(self) {
        let Some(ancestry) = untrack(|| self.extended_ancestry()) else {
            return;
        };
        let last = ancestry.commits.len() - 1;
        self.last_inputs.write().to = Some(ancestry.commits[last].snapshot);
        self.ancestry.set(ancestry);
        self.max_queries.update(|max_queries| *max_queries += 1);

        self.scan.renew(async move |_| {
            self.runner()?.query_at(last, require_number).await?;
            Ok(Vec::new())
        });
    }

    /// Returns `ancestry` with the commits up to the pinned snapshot added, if there are any.
    fn extended_ancestry(self) -> Option<Ancestry> {
        let history = self.table.history.ok()?;
        let ancestry = self.ancestry.read();
        let last = ancestry.commits.last()?.snapshot;
        let pinned = self.table.pin.ok()?.snapshot;

        let since_last = Ancestry::new(&history, Some(last), pinned).ok()?;
        let added = since_last
            .commits
            .get(1..)
            .filter(|added| !added.is_empty())?;
        Some(Ancestry {
            commits: [&ancestry.commits[..], added].concat(),
            gap: ancestry.gap.clone(),
        })
    }

    /// Clears the last run, finds the commits in range, and lets `work` query some of them.
    fn start(
        self,
        max_points: Option<usize>,
        work: impl AsyncFnOnce(&ProbeRunner) -> ProbeResult<()> + 'static,
    ) {
        let sql = self.text.get_untracked();
        let sql_in_url = if may_be_kept(&sql) { &sql } else { "" };
        self.router.go(|route| route.set_option("sql", sql_in_url));

        self.last_inputs.set(untrack(|| self.inputs(max_points)));
        self.values.set(Vec::new());
        self.ancestry.set(Ancestry::default());
        self.current_index.set(None);

        let from = self.router.route.read_untracked().option("from");
        self.scan.start(async move |run| {
            let runner = self.runner()?;
            let first = if from.is_some() {
                let question = PinSnapshot {
                    at: from,
                    filter: None,
                };
                ask(run.session, question).await?.snapshot
            } else {
                None
            };
            let history = self
                .table
                .history
                .value
                .get_untracked()
                .ok_or_else(Problem::cancelled)??;
            self.ancestry
                .set(Ancestry::new(&history, first, runner.last_snapshot)?);

            work(&runner).await?;
            Ok(runner.notes.take())
        });
    }

    fn runner(self) -> Result<ProbeRunner> {
        let pinned = self
            .table
            .pin
            .value
            .get_untracked()
            .ok_or_else(Problem::cancelled)??;
        Ok(ProbeRunner {
            probe: self,
            last_snapshot: pinned.snapshot,
            schema_id: pinned.schema_id,
            finished_reads: Cell::default(),
            running_reads: Cell::default(),
            has_user_agreed: Cell::default(),
            notes: RefCell::default(),
        })
    }
}

fn require_verdict(value: Option<&str>) -> Result<()> {
    parse_verdict(value).map(drop)
}

fn require_number(value: Option<&str>) -> Result<()> {
    parse_point(value).map(drop)
}

/// Runs the queries of one run, and adds up what they read.
struct ProbeRunner {
    probe: ProbeState,
    last_snapshot: Option<SnapshotId>,
    /// Every snapshot is read in the pinned one's schema, so that the query's names always hold.
    schema_id: i32,
    /// What the queries that have ended read.
    finished_reads: Cell<ReadTotals>,
    /// What the query that is running has read.
    running_reads: Cell<ReadTotals>,
    has_user_agreed: Cell<bool>,
    notes: RefCell<Vec<String>>,
}

impl ProbeRunner {
    /// Runs the query at one commit, and records its value if `validate` accepts it.
    async fn query_at(
        &self,
        index: usize,
        validate: fn(Option<&str>) -> Result<()>,
    ) -> ProbeResult<()> {
        let probe = self.probe;
        let session = probe.session.get_value();
        let run = RunHandle::new(session.id);
        let snapshot = untrack(|| probe.commit(index)).map(|commit| commit.snapshot);
        probe.current_index.set(Some(index));

        let version = TableVersionRef::Exactly {
            snapshot,
            schema_id: self.schema_id,
        };
        let sql = probe.last_inputs.get_untracked().sql;
        let notes = run_query(&session, &run, version, sql, self).await?;
        let value = ask(run.session, ResultValue { run: run.id }).await?;
        validate(value.as_deref())?;

        self.add_notes(notes);
        let reads = [self.finished_reads.get(), self.running_reads.take()];
        self.finished_reads.set(reads.into_iter().sum());
        probe.values.write().push((index, value));
        probe.current_index.set(None);
        Ok(())
    }

    fn add_notes(&self, new_notes: Vec<String>) {
        let mut notes = self.notes.borrow_mut();
        for note in new_notes {
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
    }
}

impl RunObserver for ProbeRunner {
    /// The budget is for all the queries together, with those to come taken to be as large as this.
    fn begin(&self, planned: ReadTotals, _: EngineQueries) -> LocalBoxFuture<'_, Result<()>> {
        let finished = self.probe.values.read_untracked().len();
        let remaining = self
            .probe
            .max_queries
            .get_untracked()
            .saturating_sub(finished);
        let total: ReadTotals = std::iter::repeat_n(planned, remaining)
            .chain([self.finished_reads.get()])
            .sum();
        Box::pin(async move {
            if !self.has_user_agreed.get() {
                let approval = self.probe.scan.approve(total).await?;
                self.has_user_agreed
                    .set(approval == ScanApproval::UserAgreed);
            }
            Ok(())
        })
    }

    fn report(&self, progress: ResultProgress) {
        self.running_reads.set(progress.reads);
        let reads = [self.finished_reads.get(), progress.reads];
        self.probe.scan.report(ResultProgress {
            reads: reads.into_iter().sum(),
            ..ResultProgress::default()
        });
    }

    fn catalog_name(&self) -> Option<String> {
        let route = self.probe.router.route.read_untracked();
        route.statement_target.catalog.clone()
    }
}
