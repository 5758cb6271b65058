//! Reads a Diagnose view, once all the work that the page starts unasked has ended.

use icesonde_client::{Platform, parse_table_name};
use icesonde_core::catalog::TableIdentity;
use icesonde_core::quoting::Engine;
use icesonde_core::selection::{FileScope, TypedFilter};
use icesonde_core::{Problem, units};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{
    AnalysisRequest, Block, HealthReport, ReportFormat, Section, SmallTable, Statements, Topic,
};
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::{
    Analyze, CheckHealth, Collect, ExportHealthReport, KeepRowSample, LoadSnapshot, PinSnapshot,
    PlanRowSample,
};

use super::table::{Record, Table};

/// A diagnosis is the finished view of one topic for one table.
pub struct Diagnosis<'a> {
    table: &'a Table,
    /// The sections answer this.
    pub request: AnalysisRequest,
    /// These are the view's cards, in the order in which the page shows them.
    pub sections: Vec<Section>,
    /// These are the errors of the work that was started unasked.
    failures: Vec<Problem>,
}

/// A card is one section of a diagnosis.
pub struct Card<'a> {
    diagnosis: &'a Diagnosis<'a>,
    /// This holds the card's title, caption and blocks.
    pub section: &'a Section,
}

impl Table {
    /// Makes the filter that the page would for this text.
    pub fn typed_filter(&self, sql: &str) -> TypedFilter {
        let name = self.session.source.known.name.clone();
        TypedFilter::new(sql.to_owned(), name, self.platform.now_ms())
    }

    /// Opens a topic's view, and runs all the cheap work that it offers. `parameters` are those of
    /// the page's URL: `at`, `filter`, `sql-catalog`, `sql-table`, and `set.` for an option.
    pub fn diagnose(&self, topic: Topic, parameters: &[(&str, &str)]) -> Diagnosis<'_> {
        let parameter = |name| {
            parameters
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| value.to_string())
        };
        let pinned = self
            .ask(PinSnapshot {
                at: parameter("at"),
                filter: parameter("filter").map(|sql| self.typed_filter(&sql)),
            })
            .unwrap();
        assert_eq!(pinned.filter_problem, None);
        self.ask(LoadSnapshot {
            snapshot: pinned.snapshot,
            filter: pinned.filter.clone(),
            allows_sample: false,
        })
        .unwrap();
        let identity = TableIdentity {
            catalog: parameter("sql-catalog").unwrap_or("iceberg".to_owned()),
            name: parameter("sql-table").map_or(self.session.source.known.name.clone(), |name| {
                parse_table_name(&name).unwrap()
            }),
            is_guessed: self.session.is_guessed,
            now_ms: self.platform.now_ms(),
            ..TableIdentity::default()
        };
        let option = |(name, value): &(&str, &str)| {
            Some((name.strip_prefix("set.")?.to_owned(), value.to_string()))
        };
        let request = AnalysisRequest {
            topic,
            scope: FileScope {
                snapshot: pinned.snapshot,
                filter: pinned.filter,
                ..FileScope::default()
            },
            options: parameters.iter().filter_map(option).collect(),
            identity,
        };
        let mut started = Vec::new();
        let mut failures = Vec::new();
        loop {
            let sections = self
                .ask(Analyze {
                    request: request.clone(),
                })
                .unwrap();
            let next = sections
                .iter()
                .flat_map(|section| &section.blocks)
                .find_map(|block| match block {
                    Block::Offer(offer)
                        if offer.is_cheap && !started.contains(&offer.collection) =>
                    {
                        Some(offer.collection)
                    }
                    _ => None,
                });
            let Some(work) = next else {
                return Diagnosis {
                    table: self,
                    request,
                    sections,
                    failures,
                };
            };
            started.push(work);
            if let Err(problem) = self.ask(Collect {
                request: request.clone(),
                collection: work,
            }) {
                failures.push(problem);
            }
        }
    }
}

impl Diagnosis<'_> {
    /// Returns the card with this title, which must exist.
    #[track_caller]
    pub fn card(&self, title: &str) -> Card<'_> {
        match self.sections.iter().find(|section| section.title == title) {
            Some(section) => Card {
                diagnosis: self,
                section,
            },
            None => panic!("there is no card {title} in:\n{}", self.text()),
        }
    }

    /// Returns the text of every card.
    pub fn text(&self) -> String {
        Vec::from_iter(self.sections.iter().map(|section| {
            Card {
                diagnosis: self,
                section,
            }
            .text()
        }))
        .join("\n")
    }

    /// Iterates over the blocks of every card.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.sections.iter().flat_map(|section| &section.blocks)
    }

    /// Returns the problems that the page shows as errors. It shows what is unsupported as a note.
    pub fn errors(&self) -> Vec<String> {
        let problems = self.blocks().filter_map(|block| {
            if let Block::Problem(problem) = block {
                Some(problem)
            } else {
                None
            }
        });
        let errors = problems.filter(|problem| problem.cause != icesonde_core::Cause::Unsupported);
        errors
            .chain(&self.failures)
            .map(ToString::to_string)
            .collect()
    }

    /// Has the scanner read the sample of rows that the view offers, and the engine keep it.
    pub fn read_row_sample(&self) {
        let request = self.request.clone();
        let questions = self
            .table
            .ask(PlanRowSample {
                request: request.clone(),
            })
            .unwrap();
        let parts = Vec::from_iter(
            questions
                .into_iter()
                .map(|question| self.table.ask(question).unwrap()),
        );
        self.table.ask(KeepRowSample { request, parts }).unwrap();
    }

    /// Runs the health checks on the same snapshot, with the same options.
    pub fn health_report(&self) -> HealthReport {
        self.table
            .ask(CheckHealth {
                request: self.request.clone(),
            })
            .unwrap()
    }

    /// Exports the health report as the page would save it.
    pub fn report(&self, format: ReportFormat, is_redacted: bool) -> String {
        self.table
            .ask(ExportHealthReport {
                request: self.request.clone(),
                format,
                is_redacted,
            })
            .unwrap()
    }
}

impl Card<'_> {
    #[track_caller]
    fn first_block<'a, T>(&'a self, pick: impl Fn(&'a Block) -> Option<T>) -> T {
        self.section
            .blocks
            .iter()
            .find_map(pick)
            .unwrap_or_else(|| panic!("there is no such block in:\n{}", self.text()))
    }

    /// Returns the card's stats and bars, each as a label and a value.
    pub fn figures(&self) -> Vec<(&str, &str)> {
        let figures = self.section.blocks.iter().flat_map(|block| match block {
            Block::Stats(stats) => {
                Vec::from_iter(stats.iter().map(|stat| (&*stat.label, &*stat.value)))
            }
            Block::Bars(bars) => Vec::from_iter(bars.iter().map(|bar| (&*bar.label, &*bar.text))),
            _ => Vec::new(),
        });
        figures.collect()
    }

    /// Returns the values of [`Self::figures`], without their labels.
    pub fn values(&self) -> Vec<&str> {
        self.figures().into_iter().map(|(_, value)| value).collect()
    }

    /// Returns the value of the stat or bar with this label, which must exist.
    #[track_caller]
    pub fn figure(&self, label: &str) -> &str {
        let found = self.figures().into_iter().find(|(key, _)| *key == label);
        found
            .unwrap_or_else(|| panic!("there is no {label} in:\n{}", self.text()))
            .1
    }

    /// Returns the rows of the card's small tables.
    pub fn cells(&self) -> Vec<Vec<String>> {
        let tables = self.section.blocks.iter().filter_map(|block| {
            if let Block::Table(table) = block {
                Some(table)
            } else {
                None
            }
        });
        tables.flat_map(text_rows).collect()
    }

    /// Returns every row of the card's first grid.
    #[track_caller]
    pub fn grid(&self) -> Vec<Record> {
        let index = self.first_block(|block| {
            if let Block::Grid { index, .. } = block {
                Some(*index)
            } else {
                None
            }
        });
        self.diagnosis
            .table
            .grid(GridSource::Table(TableGrid::Diagnosis {
                request: self.diagnosis.request.clone().into(),
                index,
            }))
    }

    /// Returns the outcome and the reason that the card's grid gives for the file `NAME.parquet`.
    pub fn outcome_of(&self, name: &str) -> String {
        let files = self.grid();
        let file = files
            .iter()
            .find(|file| file["File"].ends_with(&format!("/{name}.parquet")))
            .unwrap();
        format!("{}: {}", file["Outcome"], file["Reason"])
    }

    /// Returns the card's first block of statements, which must exist.
    #[track_caller]
    pub fn statements(&self) -> &Statements {
        self.first_block(|block| {
            if let Block::Statements(statements) = block {
                Some(statements)
            } else {
                None
            }
        })
    }

    /// Returns the card's text, with its statements for Spark and without its grids.
    pub fn text(&self) -> String {
        let blocks = self.section.blocks.iter().map(|block| match block {
            Block::Text(text)
            | Block::Aside(text)
            | Block::Warning(text)
            | Block::Code { text, .. } => text.clone(),
            Block::Problem(problem) => problem.to_string(),
            Block::Stats(stats) => lines(
                stats
                    .iter()
                    .map(|stat| format!("{} {} {}", stat.label, stat.value, stat.note)),
            ),
            Block::Bars(bars) => {
                lines(bars.iter().map(|bar| format!("{} {}", bar.label, bar.text)))
            }
            Block::Table(table) => lines(text_rows(table).map(|row| row.join(" "))),
            Block::Offer(offer) => offer.cost.clone(),
            Block::Finding(finding) => finding.title.clone(),
            Block::Statements(statements) => lines([
                statements.for_engine(Engine::Spark).text(),
                statements.for_engine(Engine::Spark).note.clone(),
            ]),
            Block::Sizes(_)
            | Block::Ranges(_)
            | Block::Grid { .. }
            | Block::Controls(_)
            | Block::FoldedControls(_)
            | Block::Plot(_)
            | Block::Tree(_) => String::new(),
        });
        lines(
            [self.section.title.clone(), self.section.caption.clone()]
                .into_iter()
                .chain(blocks),
        )
    }
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(lines).join("\n")
}

fn text_rows(table: &SmallTable) -> impl Iterator<Item = Vec<String>> {
    table
        .rows
        .iter()
        .map(|row| row.iter().map(cell_text).collect())
}

fn cell_text(cell: &Cell) -> String {
    match cell {
        Cell::Text(text) | Cell::Code(text) | Cell::Link(text, _) => text.clone(),
        Cell::Count(count) => units::count(*count),
        Cell::Bytes(size) => units::bytes(*size),
        Cell::Badges(badges) => badges.iter().map(|badge| &*badge.text).collect(),
        other => format!("{other:?}"),
    }
}
