//! Rows from outside the table: of files, or of a query.

use std::rc::Rc;

use arrow::array::{ArrayRef, RecordBatch};
use futures::stream::LocalBoxStream;
use futures::{StreamExt, TryStreamExt, future, stream};
use icesonde_core::subquery::SubqueryRequest;
use icesonde_core::units::count;
use icesonde_core::{Problem, Result};
use icesonde_external::convert::{ConversionFailure, fit};
use icesonde_external::{ExternalTable, TextRows, TextTable};
use icesonde_reader::arrays::{arrow_schema, batch_of, check_readable};
use icesonde_reader::{FieldIds, FileTask, Scan, fields_of};
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::{FILE_INDEX, row_index_fields};
use icesonde_spec::schema::{NestedField, PrimitiveType as P, Schema, Type};

use super::row_positions::places;
use crate::write_env::WriteEnv;

const INFERRED: &str = "A query reads the numbers in a text file as numbers, and NA among them as null. Text that it makes of them has their value, and not their spelling.";
const PIECE_ROWS: usize = 8192;

/// Rows that follow each other in one file.
pub struct InputBatch {
    pub batch: RecordBatch,
    pub position: InputPosition,
}

#[derive(Clone)]
pub struct InputPosition {
    pub file: Option<String>,
    /// How many of its rows come before.
    pub passed: u64,
}

pub type InputBatches = LocalBoxStream<'static, Result<InputBatch>>;

/// It can be read any number of times.
#[derive(Clone)]
pub struct InputSource {
    pub fields: Vec<NestedField>,
    pub rows: u64,
    pub notes: Vec<String>,
    /// Whether a query gave its types to cells of text, whose own spelling is then lost.
    pub is_inferred: bool,
    pub read: Rc<dyn Fn() -> InputBatches>,
}

impl InputPosition {
    pub(crate) fn problem(&self, row: usize, column: &str, reason: &str) -> Problem {
        let detail = format!(
            "row {}, column {column}: {reason}",
            count(self.passed + row as u64 + 1)
        );
        match &self.file {
            Some(file) => Problem::bad_input(detail)
                .in_file(file)
                .remedy("Rows count from 1, without a header. Correct the value or the column's type, and try again."),
            None => Problem::bad_input(detail).remedy("Round or cast the value, or leave the row out."),
        }
    }

    /// `columns` has one for each field, or none for its default.
    pub(crate) fn fit<'a>(
        &self,
        fields: &[NestedField],
        columns: impl Iterator<Item = Option<&'a ArrayRef>>,
        rows: usize,
    ) -> Result<RecordBatch> {
        let fitted = fields.iter().zip(columns).map(|(field, column)| {
            fit(field, column, rows).map_err(
                |ConversionFailure {
                     row,
                     column,
                     reason,
                 }| self.problem(row, &column, &reason),
            )
        });
        batch_of(arrow_schema(fields), fitted.collect::<Result<_>>()?, rows)
    }
}

impl InputSource {
    pub(crate) fn of_files(env: &WriteEnv, table: Rc<ExternalTable>) -> Result<Self> {
        table.fields.iter().try_for_each(check_readable)?;
        let (fields, notes, storage) = (
            table.fields.clone(),
            table.notes.clone(),
            env.storage.clone(),
        );
        let rows = table
            .files
            .iter()
            .filter_map(|one| one.file.record_count)
            .fold(0, u64::saturating_add);
        let read = move || {
            let columns = [&table.fields[..], &row_index_fields()].concat();
            let ids = FieldIds::ByName(name_mapping::of_fields(&table.fields[..table.stored]));
            let (table, own) = (table.clone(), table.clone());
            let tasks = (0..table.files.len()).map(move |index| {
                let mut constants = own.files[index].folder_values.clone();
                constants.insert(FILE_INDEX, (index as i64).into());
                Ok(FileTask::plain(own.files[index].file.clone(), constants))
            });
            let batches = Scan::of(Schema::default(), columns, ids, Predicate::Unknown)
                .run(storage.clone(), tasks);
            let pieces = batches.try_filter_map(move |batch| {
                let first = places(&batch).next();
                let position = first.map(|(file, passed)| InputPosition {
                    file: Some(table.files[file].file.location.clone()),
                    passed,
                });
                future::ok(position.map(|position| InputBatch { batch, position }))
            });
            pieces.boxed_local()
        };
        Ok(Self {
            fields,
            rows,
            notes,
            is_inferred: false,
            read: Rc::new(read),
        })
    }

    pub(crate) fn of_text(env: &WriteEnv, table: Rc<TextTable>) -> Self {
        let (fields, rows, notes) = (table.fields.clone(), table.row_count(), table.notes.clone());
        let storage = env.storage.clone();
        let read = move || {
            let own = table.clone();
            let pieces = table.clone().rows(storage.clone()).map(move |read| {
                let TextRows {
                    location,
                    rows_before,
                    rows,
                    columns,
                    ..
                } = read?;
                let position = move |start: usize| InputPosition {
                    file: Some(location.clone()),
                    passed: (rows_before + start) as u64,
                };
                let batch = position(0).fit(&own.fields, columns.iter().map(Some), rows)?;
                let piece = move |start| InputBatch {
                    batch: batch.slice(start, PIECE_ROWS.min(rows - start)),
                    position: position(start),
                };
                Result::Ok(stream::iter(
                    (0..rows).step_by(PIECE_ROWS).map(piece).map(Ok),
                ))
            });
            pieces.try_flatten().boxed_local()
        };
        Self {
            fields,
            rows,
            notes,
            is_inferred: false,
            read: Rc::new(read),
        }
    }

    /// It runs once, so the rows that are previewed are those that are written.
    pub(crate) async fn of_query(env: &WriteEnv, query: SubqueryRequest) -> Result<Self> {
        let queries = env.queries.clone();
        let queried = queries.query(query).await?;
        let (run, fields) = (
            queried.run,
            fields_of(
                queries
                    .rows(queried.run, queried.rows)
                    .await?
                    .schema_ref()
                    .fields(),
            ),
        );
        let read = move || {
            let pieces =
                stream::try_unfold((queries.clone(), 0), move |(queries, passed)| async move {
                    let batch = queries.rows(run, passed).await?;
                    let next = (queries, passed + batch.num_rows() as u64);
                    Ok((batch.num_rows() > 0).then_some((
                        InputBatch {
                            batch,
                            position: InputPosition { file: None, passed },
                        },
                        next,
                    )))
                });
            pieces.boxed_local()
        };
        let mut notes = queried.notes;
        notes.extend(queried.reads_text.then(|| INFERRED.to_owned()));
        Ok(Self {
            fields,
            rows: queried.rows,
            notes,
            is_inferred: queried.reads_text,
            read: Rc::new(read),
        })
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.fields.iter().map(|field| field.name.clone()).collect()
    }

    /// As `fields`, each from the column at its place.
    pub(crate) fn fitted(&self, fields: &[NestedField], places: &[Option<usize>]) -> Self {
        let pairs = || {
            fields
                .iter()
                .zip(places)
                .filter_map(|(field, place)| Some((self.fields.get((*place)?)?, field)))
        };
        if let Some(problem) = pairs()
            .find_map(|(from, to)| lost_spelling(from, to))
            .filter(|_| self.is_inferred)
        {
            let read = move || stream::iter([Err(problem.clone())]).boxed_local();
            return Self {
                fields: fields.to_vec(),
                read: Rc::new(read),
                ..self.clone()
            };
        }
        let printed = pairs()
            .filter(|(from, to)| is_printed(from, to))
            .map(|(from, to)| {
                format!(
                    "Values of type {} go into the string column {}, as they print.",
                    from.field_type, to.name
                )
            });
        let notes = self.notes.iter().cloned().chain(printed).collect();
        let (read, own) = (
            self.read.clone(),
            Rc::new((fields.to_vec(), places.to_vec())),
        );
        let read = move || {
            let own = own.clone();
            let pieces = read().map(move |piece| {
                let (InputBatch { batch, position }, (fields, places)) = (piece?, &*own);
                let columns = places
                    .iter()
                    .map(|place| place.map(|place| batch.column(place)));
                Ok(InputBatch {
                    batch: position.fit(fields, columns, batch.num_rows())?,
                    position,
                })
            });
            pieces.boxed_local()
        };
        Self {
            fields: fields.to_vec(),
            notes,
            read: Rc::new(read),
            ..self.clone()
        }
    }
}

fn is_printed(from: &NestedField, to: &NestedField) -> bool {
    let is_text =
        |field: &NestedField| matches!(field.field_type, Type::Primitive(P::String | P::Unknown));
    is_text(to) && !is_text(from)
}

/// A string would not keep `1.10` or `NA` as it was written, nor a time without a zone its clock.
fn lost_spelling(from: &NestedField, to: &NestedField) -> Option<Problem> {
    let is_lost = match (&from.field_type, &to.field_type) {
        (Type::Primitive(P::Timestamptz | P::TimestamptzNs), Type::Primitive(own)) => {
            matches!(own, P::Timestamp | P::TimestampNs | P::Date)
        }
        _ => is_printed(from, to),
    };
    is_lost.then(|| {
        Problem::bad_input(format!("from row 1, column {}: the query reads its text as the type {}, so as the type {} it might not be what the file says", to.name, from.field_type, to.field_type))
            .remedy("Give the file itself in the form, which keeps each value as it is written. Or cast the column in the query.")
    })
}
