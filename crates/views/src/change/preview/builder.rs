//! A plan as the user is shown it.

use arrow::array::RecordBatch;
use icesonde_core::SnapshotId;
use icesonde_core::name::dotted;
use icesonde_core::units::{count, shorten};
use icesonde_dialect::ddl::{NO_TERMS, PartitionTerm};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, SmallTable, Stat};
use icesonde_reader::text::text as value_text;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_transaction::actions::input::{COLUMNS_SHOWN, InputSample};
use icesonde_transaction::actions::schema_edit::ColumnPath;

const ROWS_SHOWN: usize = 200;
const SAMPLE_ROWS: usize = 5;

#[derive(Default)]
pub(crate) struct Preview {
    pub title: String,
    /// Warnings that head the preview, and are not repeated once it has landed.
    pub leading_warnings: Vec<Block>,
    pub blocks: Vec<Block>,
    /// What comes first once it has landed.
    pub after_commit: Vec<Block>,
}

impl Preview {
    pub(crate) fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            ..Self::default()
        }
    }

    pub(crate) fn with(mut self, blocks: impl IntoIterator<Item = Block>) -> Self {
        self.blocks.extend(blocks);
        self
    }

    pub(crate) fn text(self, text: impl Into<String>) -> Self {
        self.with([Block::Text(text.into())])
    }

    pub(crate) fn aside(self, text: impl Into<String>) -> Self {
        self.with([Block::Aside(text.into())])
    }

    /// Each is a label, a value and a note.
    pub(crate) fn stats<const N: usize>(self, stats: [(&str, String, String); N]) -> Self {
        self.with([Block::Stats(
            stats
                .map(|(label, value, note)| Stat {
                    label: label.to_owned(),
                    value,
                    note,
                })
                .into(),
        )])
    }

    pub(crate) fn table<const N: usize>(
        self,
        titles: [&str; N],
        rows: impl IntoIterator<Item = [Cell; N]>,
    ) -> Self {
        let mut rows = rows.into_iter();
        let table = SmallTable {
            titles: titles.map(str::to_owned).into(),
            rows: rows.by_ref().take(ROWS_SHOWN).map(Vec::from).collect(),
        };
        let rest = Some(rows.count() as u64)
            .filter(|rest| *rest > 0)
            .map(|rest| Block::Aside(format!("And {} more.", count(rest))));
        self.with(
            (!table.rows.is_empty())
                .then_some(Block::Table(table))
                .into_iter()
                .chain(rest),
        )
    }

    pub(crate) fn warn(self, text: impl Into<String>) -> Self {
        self.with([Block::Warning(text.into())])
    }

    pub(crate) fn warn_if(self, holds: bool, text: impl Into<String>) -> Self {
        if holds { self.warn(text) } else { self }
    }

    pub(crate) fn notes(self, notes: &[String]) -> Self {
        self.with(notes.iter().cloned().map(Block::Warning))
    }

    pub(crate) fn leading_warning(mut self, text: Option<impl Into<String>>) -> Self {
        self.leading_warnings
            .extend(text.map(|text| Block::Warning(text.into())));
        self
    }

    /// Lists these columns, with the fields inside them.
    pub(crate) fn columns(self, parents: &[String], fields: &[NestedField]) -> Self {
        let schema = Schema::of(fields.to_vec());
        let rows = ColumnPath::all(&schema).into_iter().map(|one| {
            let NestedField {
                field_type,
                required,
                doc,
                ..
            } = one.field;
            let nulls = Cell::text(if *required { "required" } else { "optional" });
            [
                code(dotted(&[parents, &one.path()].concat())),
                code(field_type),
                nulls,
                Cell::text(doc.clone().unwrap_or_default()),
            ]
        });
        self.table(["Column", "Type", "Nulls", "Comment"], rows)
    }

    /// Lists the snapshots of these ids that the table has.
    pub(crate) fn snapshots<'a>(
        self,
        metadata: &TableMetadata,
        ids: impl IntoIterator<Item = &'a SnapshotId>,
    ) -> Self {
        let rows = ids
            .into_iter()
            .filter_map(|id| metadata.snapshot(*id))
            .map(|snapshot| {
                [
                    code(snapshot.snapshot_id),
                    Cell::Time(snapshot.timestamp_ms),
                    Cell::or_missing(snapshot.operation(), Cell::text),
                    Cell::or_missing(snapshot.summary_count("total-records"), Cell::Count),
                ]
            });
        self.table(
            [
                "Snapshot",
                "Committed (UTC)",
                "Operation",
                "Rows, by its summary",
            ],
            rows,
        )
    }

    /// Shows the first rows, in the first of the columns at `places`.
    pub(crate) fn rows(self, batch: &RecordBatch, places: impl Iterator<Item = usize>) -> Self {
        let places: Vec<_> = places.take(COLUMNS_SHOWN).collect();
        let cell = |row, place: &usize| {
            value_text(batch.column(*place), row)
                .map_or(Cell::Null, |text| Cell::Text(shorten(&text, 40)))
        };
        self.with([Block::Table(SmallTable {
            titles: places
                .iter()
                .map(|place| batch.schema_ref().field(*place).name().clone())
                .collect(),
            rows: (0..batch.num_rows().min(SAMPLE_ROWS))
                .map(|row| places.iter().map(|place| cell(row, place)).collect())
                .collect(),
        })])
    }

    /// Shows the first new rows as they will be stored, in the columns at `places`.
    pub(crate) fn sample(self, trial: &InputSample, places: impl Iterator<Item = usize>) -> Self {
        let Some(batch) = &trial.first else {
            return self;
        };
        let checked = if trial.is_whole {
            "Every value fits its column."
        } else {
            "The rest are checked as they are written, and one that does not fit stops the commit."
        };
        self.rows(batch, places)
            .aside(format!("The first rows, as they will be stored. {checked}"))
    }
}

pub(crate) fn code(text: impl ToString) -> Cell {
    Cell::Code(text.to_string())
}

/// Partition fields as a form takes them.
pub(crate) fn terms_text(terms: &[PartitionTerm]) -> String {
    if terms.is_empty() {
        return NO_TERMS.to_owned();
    }
    let name = |term: &PartitionTerm| {
        if term.column.is_empty() {
            "?".to_owned()
        } else {
            dotted(&term.column)
        }
    };
    Vec::from_iter(
        terms
            .iter()
            .map(|term| term.transform.expression(&name(term))),
    )
    .join(", ")
}
