//! Reads rows from outside the table, which come from files or from a query.

use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use futures::stream::LocalBoxStream;
use futures::{StreamExt, TryStreamExt, future, stream};
use icesonde_core::subquery::SubqueryRequest;
use icesonde_core::units::count;
use icesonde_core::{Problem, Result, Storage};
use icesonde_external::convert::convert_column;
use icesonde_external::{ExternalTable, TextRows, TextTable};
use icesonde_reader::arrays::{arrow_schema, check_readable, record_batch};
use icesonde_reader::{FieldIds, FileScanTask, Scan, fields_from_arrow};
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::{FILE_INDEX, row_index_fields};
use icesonde_spec::schema::{NestedField, PrimitiveType as P, Schema, Type};

use super::row_positions::positions_in_batch;
use crate::write_env::{QueryRunner, WriteEnv};

const INFERRED_TYPES_NOTE: &str = "A query parses the numbers in a text file as numbers, and reads \
                                   NA in a numeric column as null. A number that the query turns \
                                   back into text keeps its value, but not its original \
                                   formatting.";
const ROWS_PER_BATCH: usize = 8192;

/// Rows that follow each other in one file, or in a query's result.
pub(crate) struct InputBatch {
    pub batch: RecordBatch,
    pub position: InputPosition,
}

/// Where a batch starts in its input, so that an error can name a row.
#[derive(Clone)]
pub(crate) struct InputPosition {
    /// The location of the file, or `None` if the rows come from no one file.
    pub file: Option<String>,
    /// How many rows come before the batch, in that file or else in the whole input.
    pub rows_before: u64,
}

/// One pass over the rows of an [`InputSource`].
pub(crate) type InputBatches = LocalBoxStream<'static, Result<InputBatch>>;

/// Rows that can be read any number of times.
#[derive(Clone)]
pub(crate) struct InputSource {
    /// The columns that each batch starts with.
    pub fields: Vec<NestedField>,
    /// How many rows there were when the source was opened.
    pub rows: u64,
    /// Sentences for the preview on how the rows are read.
    pub notes: Vec<String>,
    /// Whether a query gave its types to cells of text, whose own spelling is then lost.
    pub has_inferred_types: bool,
    /// Starts a pass from the first row.
    pub read: Rc<dyn Fn() -> InputBatches>,
}

impl InputPosition {
    /// The error for a bad value in this `row` of the batch.
    pub(crate) fn bad_value(&self, row: usize, column: &str, reason: &str) -> Problem {
        let row_number = count(self.rows_before + row as u64 + 1);
        let problem = Problem::bad_input(format!("row {row_number}, column {column}: {reason}"));
        match &self.file {
            Some(file) => problem.in_file(file).with_remedy(
                "Rows are numbered from 1, not counting a header. Correct the value or the \
                 column's type, and try again.",
            ),
            None => problem.with_remedy("Round or cast the value, or leave the row out."),
        }
    }

    /// Converts the batch's columns to the types of `fields`. An error names a value's row.
    ///
    /// `columns` has an item for each field, which is `None` if the field gets its default.
    pub(crate) fn fit_columns<'a>(
        &self,
        fields: &[NestedField],
        columns: impl Iterator<Item = Option<&'a ArrayRef>>,
        rows: usize,
    ) -> Result<RecordBatch> {
        let fitted = fields.iter().zip(columns).map(|(field, column)| {
            convert_column(field, column, rows)
                .map_err(|failure| self.bad_value(failure.row, &failure.column, &failure.reason))
        });
        record_batch(arrow_schema(fields), fitted.collect::<Result<_>>()?, rows)
    }
}

impl InputSource {
    /// Reads Parquet or ORC files. An error means that a column's type cannot be read.
    pub(crate) fn from_columnar_files(env: &WriteEnv, table: Rc<ExternalTable>) -> Result<Self> {
        table.fields.iter().try_for_each(check_readable)?;
        let row_counts = table.files.iter().filter_map(|file| file.file.record_count);
        let storage = env.storage.clone();
        Ok(Self {
            fields: table.fields.clone(),
            rows: row_counts.fold(0, u64::saturating_add),
            notes: table.notes.clone(),
            has_inferred_types: false,
            read: Rc::new(move || read_columnar_files(storage.clone(), table.clone())),
        })
    }

    /// Reads CSV or JSON files, in the types that were inferred for them.
    pub(crate) fn from_text_files(env: &WriteEnv, table: Rc<TextTable>) -> Self {
        let storage = env.storage.clone();
        Self {
            fields: table.fields.clone(),
            rows: table.row_count(),
            notes: table.notes.clone(),
            has_inferred_types: false,
            read: Rc::new(move || read_text_files(storage.clone(), table.clone())),
        }
    }

    /// Runs a query once, so the rows that are previewed are those that are written.
    pub(crate) async fn from_query(env: &WriteEnv, query: SubqueryRequest) -> Result<Self> {
        let queries = env.queries.clone();
        let result = queries.query(query).await?;
        let run = result.run;
        // Past its last row, a query gives a batch that has only its schema.
        let empty_batch = queries.rows(run, result.rows).await?;

        let mut notes = result.notes;
        if result.reads_text {
            notes.push(INFERRED_TYPES_NOTE.to_owned());
        }
        Ok(Self {
            fields: fields_from_arrow(empty_batch.schema_ref().fields()),
            rows: result.rows,
            notes,
            has_inferred_types: result.reads_text,
            read: Rc::new(move || read_query_result(queries.clone(), run)),
        })
    }

    /// The names of the source's columns, in their order.
    pub(crate) fn column_names(&self) -> Vec<String> {
        self.fields.iter().map(|field| field.name.clone()).collect()
    }

    /// Gives the same rows as `fields`, each of which takes the column at its own index.
    pub(crate) fn fit_by_position(&self, fields: &[NestedField]) -> Self {
        self.fit_to(fields, &Vec::from_iter((0..fields.len()).map(Some)))
    }

    /// Gives the same rows as `fields`. A value that does not fit is an error once it is read.
    ///
    /// `source_indices` has the column that each field takes, or `None` for the field's default.
    pub(crate) fn fit_to(&self, fields: &[NestedField], source_indices: &[Option<usize>]) -> Self {
        let mut notes = self.notes.clone();
        for (to, index) in fields.iter().zip(source_indices) {
            let Some(from) = index.and_then(|index| self.fields.get(index)) else {
                continue;
            };
            if self.has_inferred_types && loses_spelling(from, to) {
                let problem = lost_spelling(from, to);
                return Self {
                    fields: fields.to_vec(),
                    read: Rc::new(move || stream::iter([Err(problem.clone())]).boxed_local()),
                    ..self.clone()
                };
            }
            if is_printed(from, to) {
                notes.push(format!(
                    "Values of type {} are converted to text for the string column {}.",
                    from.field_type, to.name
                ));
            }
        }

        let read_unfitted = self.read.clone();
        let mapping = Rc::new(ColumnMapping {
            fields: fields.to_vec(),
            source_indices: source_indices.to_vec(),
        });
        let read = move || {
            let mapping = mapping.clone();
            let batches = read_unfitted().map(move |input| mapping.apply(input?));
            batches.boxed_local()
        };
        Self {
            fields: fields.to_vec(),
            notes,
            read: Rc::new(read),
            ..self.clone()
        }
    }
}

/// The arguments of [`InputSource::fit_to`], which every pass shares.
struct ColumnMapping {
    fields: Vec<NestedField>,
    source_indices: Vec<Option<usize>>,
}

impl ColumnMapping {
    fn apply(&self, InputBatch { batch, position }: InputBatch) -> Result<InputBatch> {
        let indices = self.source_indices.iter();
        let columns = indices.map(|index| index.map(|index| batch.column(index)));
        Ok(InputBatch {
            batch: position.fit_columns(&self.fields, columns, batch.num_rows())?,
            position,
        })
    }
}

fn read_columnar_files(storage: Arc<dyn Storage>, table: Rc<ExternalTable>) -> InputBatches {
    let columns = [&table.fields[..], &row_index_fields()].concat();
    let ids = FieldIds::ByName(name_mapping::from_fields(
        &table.fields[..table.stored_field_count],
    ));
    let scanned_table = table.clone();
    let tasks = (0..table.files.len()).map(move |index| {
        let external = &scanned_table.files[index];
        let mut constants = external.folder_values.clone();
        constants.insert(FILE_INDEX, (index as i64).into());
        Ok(FileScanTask::without_manifest(
            external.file.clone(),
            constants,
        ))
    });

    let batches =
        Scan::new(Schema::default(), columns, ids, Predicate::Unknown).run(storage, tasks);
    let inputs = batches.try_filter_map(move |batch| {
        let Some(first_row) = positions_in_batch(&batch).next() else {
            return future::ok(None);
        };
        let position = InputPosition {
            file: Some(table.files[first_row.file].file.location.clone()),
            rows_before: first_row.position,
        };
        future::ok(Some(InputBatch { batch, position }))
    });
    inputs.boxed_local()
}

fn read_text_files(storage: Arc<dyn Storage>, table: Rc<TextTable>) -> InputBatches {
    let chunks = table.clone().rows(storage).map(move |chunk| {
        let TextRows {
            location,
            rows_before,
            rows,
            columns,
            ..
        } = chunk?;
        let position_at = move |start: usize| InputPosition {
            file: Some(location.clone()),
            rows_before: (rows_before + start) as u64,
        };
        let batch = position_at(0).fit_columns(&table.fields, columns.iter().map(Some), rows)?;

        let slices = (0..rows).step_by(ROWS_PER_BATCH).map(move |start| {
            Ok(InputBatch {
                batch: batch.slice(start, ROWS_PER_BATCH.min(rows - start)),
                position: position_at(start),
            })
        });
        Result::Ok(stream::iter(slices))
    });
    chunks.try_flatten().boxed_local()
}

fn read_query_result(queries: Arc<dyn QueryRunner>, run: u32) -> InputBatches {
    let inputs = stream::try_unfold((queries, 0), move |(queries, rows_before)| async move {
        let batch = queries.rows(run, rows_before).await?;
        if batch.num_rows() == 0 {
            return Ok(None);
        }
        let rows_read = rows_before + batch.num_rows() as u64;
        let position = InputPosition {
            file: None,
            rows_before,
        };
        Ok(Some((InputBatch { batch, position }, (queries, rows_read))))
    });
    inputs.boxed_local()
}

/// Whether values that are not text go into a string column.
fn is_printed(from: &NestedField, to: &NestedField) -> bool {
    let is_text =
        |field: &NestedField| matches!(field.field_type, Type::Primitive(P::String | P::Unknown));
    is_text(to) && !is_text(from)
}

/// Whether a cell of text that was inferred as `from` might not be what it says, once it is `to`.
///
/// A string would not keep `1.10` or `NA` as it was written, nor a time without a zone its clock.
fn loses_spelling(from: &NestedField, to: &NestedField) -> bool {
    match (&from.field_type, &to.field_type) {
        (Type::Primitive(P::Timestamptz | P::TimestamptzNs), Type::Primitive(target)) => {
            matches!(target, P::Timestamp | P::TimestampNs | P::Date)
        }
        _ => is_printed(from, to),
    }
}

fn lost_spelling(from: &NestedField, to: &NestedField) -> Problem {
    Problem::bad_input(format!(
        "from row 1, column {}: the query parses the column's text as {}, so converting it to {} \
         might not give the value in the file",
        to.name, from.field_type, to.field_type
    ))
    .with_remedy(
        "Enter the file itself in the form, which keeps each value as it is written, or cast the \
         column in the query.",
    )
}
