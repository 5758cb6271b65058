//! One query at many snapshots: a bisection, or the points of a chart. Both stay while other views are shown.

use std::cell::Cell;
use std::sync::Arc;

use futures::future::LocalBoxFuture;
use icesonde_core::relation::{ReadTotals, TableVersionRef};
use icesonde_core::sql_text::{EngineQueries, SqlError};
use icesonde_core::{Problem, Result, SnapshotId};
use icesonde_protocol::question::{PinSnapshot, ResultValue};
use icesonde_protocol::report::CommitPoint;
use icesonde_protocol::scan::ResultProgress;
use icesonde_ui_model::probing::{Ancestry, Bisection, number, verdict};
use icesonde_ui_model::staleness::ProbeInputs;
use leptos::prelude::*;

use super::{App, QueryState, ScanState, TableState};
use crate::runs;
use crate::runs::{RunHandle, RunObserver};
use crate::session::Session;
use crate::workers::ask;

type ProbeResult<T> = std::result::Result<T, SqlError>;

#[derive(Clone, Copy)]
pub struct Probes {
    pub bisection: ProbeState,
    pub chart: ProbeState,
}

#[derive(Clone, Copy)]
pub struct ProbeState {
    pub text: RwSignal<String>,
    /// What the rest is of.
    pub ran: RwSignal<ProbeInputs>,
    pub line: RwSignal<Ancestry>,
    /// By place in `line`, in the order that they came. Each is the query's one value.
    pub values: RwSignal<Vec<(usize, Option<String>)>>,
    /// The place that is being read, or that failed.
    pub trying: RwSignal<Option<usize>>,
    pub most_queries: RwSignal<usize>,
    pub scan: ScanState,
    session: StoredValue<Arc<Session>>,
    table: TableState,
    app: App,
}

impl Probes {
    pub fn provide() {
        let probing = |text: &str| ProbeState {
            text: RwSignal::new(text.to_owned()),
            ran: RwSignal::default(),
            line: RwSignal::default(),
            values: RwSignal::default(),
            trying: RwSignal::default(),
            most_queries: RwSignal::default(),
            scan: ScanState::new(),
            session: QueryState::get().session,
            table: TableState::get(),
            app: App::get(),
        };
        provide_context(Self {
            bisection: probing("-- Such as: SELECT count(*) = 0 FROM t WHERE amount < 0\n"),
            chart: probing("SELECT count(*)\nFROM t"),
        });
    }

    pub fn get() -> Self {
        expect_context()
    }
}

impl ProbeState {
    pub fn verdicts(self) -> Vec<(usize, bool)> {
        self.values
            .read()
            .iter()
            .filter_map(|(place, value)| Some((*place, verdict(value.as_deref()).ok()?)))
            .collect()
    }

    pub fn commit(self, place: usize) -> Option<CommitPoint> {
        self.line.read().commits.get(place).copied()
    }

    fn inputs(self, most_points: Option<usize>) -> ProbeInputs {
        let from = self.app.route.read().option("from");
        ProbeInputs {
            sql: self.text.get(),
            from,
            to: self.table.snapshot(),
            most_points,
        }
    }

    /// Which inputs have changed since the values on show were read. `most_points` is a chart's.
    pub fn staleness(self, most_points: Option<usize>) -> Option<String> {
        self.ran
            .read()
            .changes(&self.inputs(most_points))
            .filter(|_| !self.values.read().is_empty())
    }

    pub fn bisect(self) {
        self.start(None, async move |runner| {
            let commits = self.line.read_untracked().commits.len();
            self.most_queries
                .set(Bisection::most_queries(commits) as usize);
            while let Bisection::Try { place, .. } =
                Bisection::after(commits, &untrack(|| self.verdicts()))
            {
                runner.read(place, |value| verdict(value).map(drop)).await?;
            }
            Ok(())
        });
    }

    pub fn chart(self, most: usize) {
        self.start(Some(most), async move |runner| {
            let places = self.line.read_untracked().sample(most);
            self.most_queries.set(places.len());
            for place in places.into_iter().rev() {
                runner.read(place, |value| number(value).map(drop)).await?;
            }
            Ok(())
        });
    }

    /// Gives a chart one more point, if the pinned snapshot is now a descendant of its last.
    pub fn extend(self) {
        let longer = untrack(|| {
            let (history, line) = (self.table.history.ok()?, self.line.read());
            let more = Ancestry::new(
                &history,
                Some(line.commits.last()?.snapshot),
                self.table.pin.ok()?.snapshot,
            )
            .ok()?;
            let commits = [
                &line.commits[..],
                more.commits.get(1..).filter(|new| !new.is_empty())?,
            ]
            .concat();
            Some(Ancestry {
                commits,
                gap: line.gap.clone(),
            })
        });
        let Some(line) = longer else { return };
        let last = line.commits.len() - 1;
        self.ran.write().to = Some(line.commits[last].snapshot);
        self.line.set(line);
        self.most_queries.update(|most| *most += 1);
        self.scan.renew(async move |_| {
            self.runner()?
                .read(last, |value| number(value).map(drop))
                .await
                .map(|()| Vec::new())
        });
    }

    fn start(
        self,
        most_points: Option<usize>,
        work: impl AsyncFnOnce(&ProbeRunner) -> ProbeResult<()> + 'static,
    ) {
        let sql = self.text.get_untracked();
        self.app.go(|route| {
            route.set_option(
                "sql",
                if icesonde_ui_model::query_history::may_be_kept(&sql) {
                    &sql
                } else {
                    ""
                },
            )
        });
        self.ran.set(untrack(|| self.inputs(most_points)));
        self.values.set(Vec::new());
        self.line.set(Ancestry::default());
        self.trying.set(None);
        let from = self.app.route.read_untracked().option("from");
        self.scan.start(async move |run| {
            let runner = self.runner()?;
            let first = match from {
                Some(at) => {
                    ask(
                        run.session,
                        PinSnapshot {
                            at: Some(at),
                            filter: None,
                        },
                    )
                    .await?
                    .snapshot
                }
                None => None,
            };
            let history = self
                .table
                .history
                .value
                .get_untracked()
                .ok_or_else(Problem::cancelled)??;
            self.line.set(Ancestry::new(&history, first, runner.last)?);
            work(&runner).await.map(|()| runner.notes.take())
        });
    }

    fn runner(self) -> Result<ProbeRunner> {
        let pinned = self
            .table
            .pin
            .value
            .get_untracked()
            .ok_or_else(Problem::cancelled)??;
        let (spent, latest, has_agreed, notes) = Default::default();
        Ok(ProbeRunner {
            of: self,
            last: pinned.snapshot,
            schema_id: pinned.schema_id,
            spent,
            latest,
            has_agreed,
            notes,
        })
    }
}

/// Every snapshot is read in the pinned one's schema, so that the query's names hold throughout.
struct ProbeRunner {
    of: ProbeState,
    last: Option<SnapshotId>,
    schema_id: i32,
    /// By the queries that have ended, and by the one that is running.
    spent: Cell<ReadTotals>,
    latest: Cell<ReadTotals>,
    has_agreed: Cell<bool>,
    notes: Cell<Vec<String>>,
}

impl ProbeRunner {
    async fn read(&self, place: usize, check: fn(Option<&str>) -> Result<()>) -> ProbeResult<()> {
        let (of, session) = (self.of, self.of.session.get_value());
        let (run, snapshot) = (
            RunHandle::new(session.id),
            untrack(|| of.commit(place)).map(|commit| commit.snapshot),
        );
        of.trying.set(Some(place));
        let version = TableVersionRef::Exactly {
            snapshot,
            schema_id: self.schema_id,
        };
        let notes = runs::query(&session, &run, version, of.ran.get_untracked().sql, self).await?;
        let value = ask(run.session, ResultValue { run: run.id }).await?;
        check(value.as_deref())?;
        let mut all = self.notes.take();
        notes
            .into_iter()
            .for_each(|note| all.extend((!all.contains(&note)).then_some(note)));
        self.notes.set(all);
        self.spent
            .set([self.spent.get(), self.latest.take()].into_iter().sum());
        of.values.write().push((place, value));
        of.trying.set(None);
        Ok(())
    }
}

impl RunObserver for ProbeRunner {
    /// The budget is for all the queries together, with those to come taken to be as large as this one.
    fn begin(&self, planned: ReadTotals, _: EngineQueries) -> LocalBoxFuture<'_, Result<()>> {
        let left = self
            .of
            .most_queries
            .get_untracked()
            .saturating_sub(self.of.values.read_untracked().len());
        let all: ReadTotals = std::iter::repeat_n(planned, left)
            .chain([self.spent.get()])
            .sum();
        Box::pin(async move {
            if !self.has_agreed.get() {
                self.has_agreed.set(self.of.scan.approve(all).await?);
            }
            Ok(())
        })
    }

    fn report(&self, filled: ResultProgress) {
        self.latest.set(filled.reads);
        self.of.scan.show(ResultProgress {
            reads: [self.spent.get(), filled.reads].into_iter().sum(),
            ..ResultProgress::default()
        });
    }

    fn catalog_name(&self) -> Option<String> {
        self.of.app.route.read_untracked().handing.catalog.clone()
    }
}
