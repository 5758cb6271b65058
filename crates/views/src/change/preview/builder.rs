//! Builds a preview, block by block.

use arrow::array::RecordBatch;
use icesonde_core::SnapshotId;
use icesonde_core::name::dotted_name;
use icesonde_core::units::{count, shorten};
use icesonde_dialect::ddl::{NO_TERMS, PartitionTerm};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, SmallTable, Stat};
use icesonde_reader::text::value_text;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_transaction::actions::column_path::ColumnPath;
use icesonde_transaction::actions::input::{InputSample, PREVIEW_COLUMNS};

use crate::blocks::small_table;
use crate::evolution::requirement_name;

/// The most rows that a table lists. The rest are only counted.
const ROWS_SHOWN: usize = 200;
/// The most rows of data that are shown.
const SAMPLE_ROWS: usize = 5;

/// A plan as the user is shown it, both before and after its commit.
#[derive(Default)]
pub(crate) struct Preview {
    pub title: String,
    /// Warnings that head the preview, and are not repeated once the change has been committed.
    pub leading_warnings: Vec<Block>,
    pub blocks: Vec<Block>,
    /// What comes before `blocks` once the change has been committed.
    pub after_commit: Vec<Block>,
}

impl Preview {
    /// Starts a preview with no blocks.
    pub(crate) fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            ..Self::default()
        }
    }

    /// Adds any number of blocks, such as an `Option` of one.
    pub(crate) fn with(mut self, blocks: impl IntoIterator<Item = Block>) -> Self {
        self.blocks.extend(blocks);
        self
    }

    /// Adds a paragraph.
    pub(crate) fn text(self, text: impl Into<String>) -> Self {
        self.with([Block::Text(text.into())])
    }

    /// Adds a remark on a method or an assumption.
    pub(crate) fn aside(self, text: impl Into<String>) -> Self {
        self.with([Block::Aside(text.into())])
    }

    /// Adds a row of headline figures.
    pub(crate) fn stats(self, stats: Vec<Stat>) -> Self {
        self.with([Block::Stats(stats)])
    }

    /// Adds a table of the first rows, if there are any, and says how many more there are.
    pub(crate) fn table<const N: usize>(
        mut self,
        titles: [&str; N],
        rows: impl IntoIterator<Item = [Cell; N]>,
    ) -> Self {
        let mut rows = rows.into_iter();
        let table = small_table(titles, rows.by_ref().take(ROWS_SHOWN));
        if !table.rows.is_empty() {
            self.blocks.push(Block::Table(table));
        }
        let unlisted = rows.count() as u64;
        if unlisted > 0 {
            self = self.aside(format!("And {} more.", count(unlisted)));
        }
        self
    }

    /// Adds a warning.
    pub(crate) fn warn(self, text: impl Into<String>) -> Self {
        self.with([Block::Warning(text.into())])
    }

    /// Adds a warning if the condition holds.
    pub(crate) fn warn_if(self, condition: bool, text: impl Into<String>) -> Self {
        if condition { self.warn(text) } else { self }
    }

    /// Adds each of a plan's notes as a warning.
    pub(crate) fn notes(self, notes: &[String]) -> Self {
        self.with(notes.iter().cloned().map(Block::Warning))
    }

    /// Adds a warning that heads the preview only until the change has been committed.
    pub(crate) fn leading_warning(mut self, text: impl Into<String>) -> Self {
        self.leading_warnings.push(Block::Warning(text.into()));
        self
    }

    /// Lists these columns, with the fields inside them. `parents` is the path that leads to them.
    pub(crate) fn columns(self, parents: &[String], fields: &[NestedField]) -> Self {
        let schema = Schema::from_fields(fields.to_vec());
        let rows = ColumnPath::all(&schema).into_iter().map(|column| {
            let field = column.field;
            [
                code(dotted_name(&[parents, &column.path()].concat())),
                code(&field.field_type),
                Cell::text(requirement_name(field)),
                Cell::text(field.doc.clone().unwrap_or_default()),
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
        let snapshots = ids.into_iter().filter_map(|id| metadata.snapshot(*id));
        let rows = snapshots.map(|snapshot| {
            [
                code(snapshot.snapshot_id),
                Cell::Time(snapshot.timestamp_ms),
                Cell::or_missing(snapshot.operation(), Cell::text),
                Cell::or_missing(snapshot.summary_count("total-records"), Cell::Count),
            ]
        });
        let titles = [
            "Snapshot",
            "Committed (UTC)",
            "Operation",
            "Rows (from summary)",
        ];
        self.table(titles, rows)
    }

    /// Shows a batch's first rows, in the first few of the columns with these indexes.
    pub(crate) fn rows(self, batch: &RecordBatch, columns: impl Iterator<Item = usize>) -> Self {
        let columns: Vec<_> = columns.take(PREVIEW_COLUMNS).collect();
        let title = |column: &usize| batch.schema_ref().field(*column).name().clone();
        let cell = |row: usize, column: usize| match value_text(batch.column(column), row) {
            Some(text) => Cell::Text(shorten(&text, 40)),
            None => Cell::Null,
        };
        let table = SmallTable {
            titles: columns.iter().map(title).collect(),
            rows: (0..batch.num_rows().min(SAMPLE_ROWS))
                .map(|row| columns.iter().map(|column| cell(row, *column)).collect())
                .collect(),
        };
        self.with([Block::Table(table)])
    }

    /// Shows the first new rows as they will be stored, in the columns with these indexes.
    pub(crate) fn sample(self, sample: &InputSample, columns: impl Iterator<Item = usize>) -> Self {
        let Some(batch) = &sample.first_batch else {
            return self;
        };
        let checked = if sample.covers_all_rows {
            "Every value fits its column."
        } else {
            "The remaining rows are checked as they are written, and a value that does not fit its \
             column stops the commit."
        };
        self.rows(batch, columns).aside(format!(
            "These are the first rows, as they will be stored. {checked}"
        ))
    }
}

/// Shows a name or a value in a fixed-width font.
pub(crate) fn code(text: impl ToString) -> Cell {
    Cell::Code(text.to_string())
}

/// Writes partition fields as a form takes them. A column with no name is shown as `?`.
pub(crate) fn terms_text(terms: &[PartitionTerm]) -> String {
    if terms.is_empty() {
        return NO_TERMS.to_owned();
    }
    let term_text = |term: &PartitionTerm| {
        let column = if term.column.is_empty() {
            "?".to_owned()
        } else {
            dotted_name(&term.column)
        };
        term.transform.expression(&column)
    };
    Vec::from_iter(terms.iter().map(term_text)).join(", ")
}
