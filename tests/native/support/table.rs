//! Opens a table, and offers the calls of the scripting interface on it.

use std::rc::Rc;

use futures::executor::block_on;
use icesonde_client::{ConnectionSettings, OpenRequest, Opened, open_location};
use icesonde_core::relation::{
    ChangesSince, ReadTotals, Relation, ScanFilter, TableVersionRef, UpdateKey,
};
use icesonde_core::sql_text::SqlError;
use icesonde_core::{Problem, Result, SnapshotId};
use icesonde_protocol::grid::{GridQuery, GridSource, TextFormat};
use icesonde_protocol::grid_questions::GridExport;
use icesonde_protocol::question::{
    Describe, EndRun, PinSnapshot, PlanScan, PreviewRows, Question, ResultJson,
};
use icesonde_ui_model::editor::{LineAndColumn, line_and_column};
use serde::Deserialize;

use super::platform::TestPlatform;
use super::session::{Session, new_id};
use super::sql;

/// A row holds each value as text, or `None` for null.
pub type Row = Vec<Option<String>>;

/// A record is a grid's row, by the titles of its columns.
pub type Record = std::collections::BTreeMap<String, String>;

/// This is the whole result of a query or a scan.
#[derive(Debug, Deserialize)]
pub struct Rows {
    /// These are the columns' names, in the order of a row's values.
    pub columns: Vec<String>,
    /// The rows are in the result's order.
    pub rows: Vec<Row>,
    /// This counts what was read to give the rows.
    #[serde(skip)]
    pub reads: ReadTotals,
    /// The page shows these beside the result.
    #[serde(skip)]
    pub notes: Vec<String>,
}

impl Rows {
    /// Formats the rows as [`text`] does.
    pub fn text(&self) -> String {
        text(&self.rows)
    }

    /// Iterates over the values of the column with this name, which must exist.
    pub fn column(&self, name: &str) -> impl Iterator<Item = Option<&str>> {
        let index = self
            .columns
            .iter()
            .position(|column| column == name)
            .unwrap_or_else(|| panic!("no column {name}"));
        self.rows.iter().map(move |row| row[index].as_deref())
    }
}

/// Formats rows with commas between values and spaces between rows, such as `1,a 2,null`.
pub fn text(rows: &[Row]) -> String {
    let line = |row: &Row| {
        Vec::from_iter(row.iter().map(|value| value.as_deref().unwrap_or("null"))).join(",")
    };
    Vec::from_iter(rows.iter().map(line)).join(" ")
}

/// Returns these columns of each record, with a space between them.
pub fn join_columns(records: &[Record], titles: &[&str]) -> Vec<String> {
    records
        .iter()
        .map(|record| Vec::from_iter(titles.iter().map(|title| &*record[*title])).join(" "))
        .collect()
}

/// This is an open table or file, whose calls block until they are answered.
pub struct Table {
    /// This records the table's requests.
    pub platform: Rc<TestPlatform>,
    /// This holds the table's engine and scanner.
    pub session: Rc<Session>,
}

impl Table {
    /// Opens the table at `location`. A file that belongs to no table opens too.
    pub fn open(platform: &Rc<TestPlatform>, location: &str, settings: ConnectionSettings) -> Self {
        let opened = block_on(open_location(
            platform.clone(),
            &OpenRequest::new(location, settings),
            None,
        ))
        .unwrap();
        let Opened::Data { located, catalog } = opened else {
            panic!("{location} is a catalog")
        };
        Self {
            platform: platform.clone(),
            session: block_on(Session::start(located, catalog)).unwrap(),
        }
    }

    /// Sends a question to the engine or the scanner, and waits for the answer.
    pub fn ask<Q: Question>(&self, question: Q) -> Result<Q::Answer> {
        block_on(self.session.ask(question))
    }

    /// Resolves an id, a ref or a time to a snapshot. Without `at`, it gives the current one.
    pub fn snapshot(&self, at: Option<&str>) -> Option<SnapshotId> {
        self.ask(PinSnapshot {
            at: at.map(str::to_owned),
            filter: None,
        })
        .unwrap()
        .snapshot
    }

    /// Runs a query on the current snapshot, and panics if it fails.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> Rows {
        self.sql_at(None, sql)
            .unwrap_or_else(|problem| panic!("{sql}: {problem}"))
    }

    /// Runs a query with `t` at an id, a ref or a time. An error names its line and column, if
    /// known.
    pub fn sql_at(&self, at: Option<&str>, sql: &str) -> Result<Rows> {
        let open = (
            self.session.clone(),
            TableVersionRef::Pinned(at.map(str::to_owned)),
        );
        let finished = block_on(sql::query(open, None, sql)).map_err(
            |SqlError {
                 problem,
                 span: place,
             }| {
                let position = place.map(|place| line_and_column(sql, place));
                let suffix = position.map(|LineAndColumn { line, column }| {
                    format!(", at line {line}, column {column}")
                });
                Problem {
                    detail: problem.detail + &suffix.unwrap_or_default(),
                    ..problem
                }
            },
        )?;
        Ok(Rows {
            reads: finished.filled.reads,
            notes: finished.notes,
            ..self.result(finished.run)?
        })
    }

    /// Returns the rows inserted and deleted between two snapshots, with no updates paired.
    pub fn changes(&self, from: &str, to: &str) -> Rows {
        let from = ChangesSince::At(from.to_owned());
        let relation = Relation::Changes {
            from,
            to: TableVersionRef::Pinned(Some(to.to_owned())),
            update_key: UpdateKey::None,
        };
        self.scan(relation, None, None).unwrap()
    }

    /// Reads a relation without SQL, as the Data, Compare and Trace views do.
    pub fn scan(
        &self,
        relation: Relation,
        filter: Option<&str>,
        limit: Option<u64>,
    ) -> Result<Rows> {
        let run = new_id();
        let described = self.ask(Describe { run, relation })?;
        let narrowing = ScanFilter::Page {
            filter: filter.map(|sql| self.typed_filter(sql)),
            selection: Default::default(),
            file: None,
        };
        let plan = self.ask(PlanScan {
            run,
            relation: described.relation,
            columns: None,
            filter: narrowing,
            limit,
            options: Default::default(),
        })?;
        loop {
            let filled = self.ask(PreviewRows { run, plan: plan.id })?;
            if filled.is_done {
                return Ok(Rows {
                    reads: filled.reads,
                    notes: [described.notes, plan.notes].concat(),
                    ..self.result(run)?
                });
            }
        }
    }

    /// Takes a run's rows from the scanner, and ends the run.
    fn result(&self, run: u32) -> Result<Rows> {
        let json = self.ask(ResultJson { run })?;
        self.ask(EndRun {
            run,
            keeps_result: false,
        })?;
        Ok(serde_json::from_str(&json).unwrap())
    }

    /// Returns every row of a grid, as its CSV button gives them.
    pub fn grid(&self, source: GridSource) -> Vec<Record> {
        let query = GridQuery {
            source,
            sort: None,
            search: String::new(),
        };
        let csv = self
            .ask(GridExport {
                query,
                format: TextFormat::Csv,
            })
            .unwrap();
        csv::Reader::from_reader(csv.as_bytes())
            .deserialize()
            .map(|record| record.unwrap())
            .collect()
    }
}
