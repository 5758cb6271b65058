//! Opens the rows that an action brings in, and matches their columns with the table's.

use std::collections::HashSet;
use std::rc::Rc;

use arrow::array::RecordBatch;
use futures::TryStreamExt;
use icesonde_core::subquery::SubqueryRequest;
use icesonde_core::units::{count, counted};
use icesonde_core::{FileType, Problem, Result};
use icesonde_dialect::dml::InsertColumns;
use icesonde_dialect::snippets;
use icesonde_external::{CsvOptions, InferenceProgress, ListedSource, index_of_name};
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::NestedField;

use super::limit::ReadLimit;
use crate::context::ActionContext;
use crate::data::partitioned_writer::{check_partition_count, rows_by_partition};
use crate::data::source::{InputBatch, InputSource};
use crate::data::terms::bind_spec;

/// The preview tries this many rows. The rest are tried as they are written.
const ROWS_TRIED: u64 = 200_000;
/// A preview shows this many columns of a few rows.
pub const PREVIEW_COLUMNS: usize = 8;
/// The scheme of a file that was dropped on the page.
pub const LOCAL_FILE_SCHEME: &str = "local://";

/// Where new rows come from.
#[derive(Clone, PartialEq)]
pub enum RowInput {
    /// A file, or a folder of files.
    Files {
        /// The location of the file or the folder.
        location: String,
        /// The settings that hold if the files are CSV.
        csv: CsvOptions,
    },
    /// A query, as it was typed.
    Query(String),
}

/// A [`RowInput`] whose columns and count of rows are known.
pub(super) struct OpenedInput {
    pub source: InputSource,
    /// The size of its files. It is 0 for a query, which is held to the limit by itself.
    pub file_bytes: u64,
}

impl RowInput {
    /// The same input, for rows that go into a table's own types.
    ///
    /// A query would first give each column of its VALUES one type, and so make 501 of '00501'
    /// beside a number. So its numbers become text, which is fitted to the table as it was typed.
    pub(super) fn with_exact_values(&self) -> Self {
        match self {
            Self::Query(sql) => Self::Query(snippets::values_as_text(sql).unwrap_or(sql.clone())),
            Self::Files { .. } => self.clone(),
        }
    }

    /// Runs the query, or reads enough of the files to know their columns and their rows.
    ///
    /// `known_types` gives the types of some of the files' columns, by name.
    pub(super) async fn open(
        &self,
        context: ActionContext<'_>,
        limit: ReadLimit,
        known_types: &[NestedField],
    ) -> Result<OpenedInput> {
        match self {
            Self::Files { location, csv } => {
                open_files(context, location, csv, limit, known_types).await
            }
            Self::Query(sql) => {
                let query = SubqueryRequest {
                    sql: sql.clone(),
                    pinned: None,
                    max_bytes: limit.0,
                };
                Ok(OpenedInput {
                    source: InputSource::from_query(context.env, query).await?,
                    file_bytes: 0,
                })
            }
        }
    }
}

async fn open_files(
    context: ActionContext<'_>,
    location: &str,
    csv: &CsvOptions,
    limit: ReadLimit,
    known_types: &[NestedField],
) -> Result<OpenedInput> {
    let env = context.env;
    let listing = ListedSource::list_with_options(&*env.storage, location, csv).await?;
    let file_bytes = listing.total_bytes();
    limit.check(file_bytes)?;

    let storage = env.storage.clone();
    let meter = context.meter(file_bytes);
    let source = if listing.file_type() == FileType::Parquet {
        let table = listing.open_columnar(storage, known_types).await?;
        InputSource::from_columnar_files(env, Rc::new(table))?
    } else {
        let on_progress = async |read: InferenceProgress| {
            limit.check(read.total_unpacked_bytes)?;
            meter.advance(read.new_stored_bytes as usize).await
        };
        let table = listing
            .infer_text_table(storage, known_types, on_progress)
            .await?;
        InputSource::from_text_files(env, Rc::new(table))
    };
    Ok(OpenedInput { source, file_bytes })
}

/// For each of the table's `fields`, the index of the source's column that goes into it, if any.
///
/// It is an error if a column has no field, or a required field has no column and no default.
pub(super) fn match_columns(
    source_names: &[String],
    fields: &[NestedField],
    into: &InsertColumns,
) -> Result<Vec<Option<usize>>> {
    let field_names = || fields.iter().map(|field| &field.name);
    let target_names = match into {
        InsertColumns::ByName => source_names.to_vec(),
        InsertColumns::ByPosition => field_names().cloned().collect(),
        InsertColumns::Listed(names) => names.clone(),
    };
    if target_names.len() != source_names.len() {
        let given = counted(source_names.len() as u64, "column");
        let wanted = count(target_names.len() as u64);
        return Err(Problem::bad_input(format!(
            "the source rows have {given}, but the insert expects {wanted}"
        ))
        .with_remedy("List the target columns, as in INSERT INTO t (a, b)."));
    }

    let mut source_indices = vec![None; fields.len()];
    for (source_index, name) in target_names.iter().enumerate() {
        let field_index = index_of_name(field_names(), name).ok_or_else(|| {
            Problem::bad_input(format!("the table has no column {name}")).with_remedy(
                "Add the column first, or use a query that leaves it out or renames it.",
            )
        })?;
        if source_indices[field_index].is_some() {
            return Err(Problem::bad_input(format!(
                "two source columns map to the column {name}"
            )));
        }
        source_indices[field_index] = Some(source_index);
    }

    for (field, source_index) in fields.iter().zip(&source_indices) {
        if source_index.is_none() && field.required && field.write_default.is_none() {
            return Err(Problem::bad_input(format!(
                "the source rows are missing the required column {}",
                field.name
            )));
        }
    }
    Ok(source_indices)
}

/// For each of a source's columns, the table's field that it goes into.
///
/// It is an error if a column has no field, or a required field has no column and no default.
pub fn fields_for_source_columns(
    source_names: &[String],
    fields: &[NestedField],
    into: &InsertColumns,
) -> Result<Vec<Option<NestedField>>> {
    let source_indices = match_columns(source_names, fields, into)?;
    let mut target_fields = vec![None; source_names.len()];
    for (field, source_index) in fields.iter().zip(source_indices) {
        if let Some(source_index) = source_index {
            target_fields[source_index] = Some(field.clone());
        }
    }
    Ok(target_fields)
}

/// What the first rows of an input show.
#[derive(PartialEq)]
pub struct InputSample {
    /// The first batch as it will be stored, or `None` if there is none.
    pub first_batch: Option<RecordBatch>,
    /// Whether every row was tried.
    pub covers_all_rows: bool,
    /// How many partitions the tried rows fall into.
    pub partitions: usize,
}

impl InputSample {
    /// Tries the first rows of a fitted source. An error names the first value that does not fit.
    pub(super) async fn read(
        context: ActionContext<'_>,
        source: &InputSource,
        spec: &PartitionSpec,
    ) -> Result<Self> {
        let terms = bind_spec(spec, &source.fields)?;
        let meter = context.meter(source.rows.min(ROWS_TRIED));
        let mut inputs = (source.read)();

        let mut first = None;
        let mut rows = 0;
        let mut partitions = HashSet::new();
        while rows < ROWS_TRIED
            && let Some(InputBatch { batch, .. }) = inputs.try_next().await?
        {
            partitions.extend(rows_by_partition(&terms, &batch)?.into_keys());
            check_partition_count(partitions.len())?;
            rows += batch.num_rows() as u64;
            meter.advance(batch.num_rows()).await?;
            first.get_or_insert(batch);
        }

        Ok(Self {
            first_batch: first,
            covers_all_rows: rows >= source.rows,
            partitions: partitions.len(),
        })
    }
}

/// The rows that a [`RowInput`] has, and how they fit the table.
#[derive(PartialEq)]
pub struct NewRows {
    /// How many rows there are.
    pub rows: u64,
    /// The size of their files in bytes, or 0 for a query.
    pub file_bytes: u64,
    /// Sentences on how they were read.
    pub notes: Vec<String>,
    /// What the first of them show.
    pub sample: InputSample,
}

impl NewRows {
    /// Describes a fitted source. An error names the first of the tried values that does not fit.
    pub(super) async fn sample(
        context: ActionContext<'_>,
        source: &InputSource,
        file_bytes: u64,
        spec: &PartitionSpec,
    ) -> Result<Self> {
        Ok(Self {
            rows: source.rows,
            file_bytes,
            notes: source.notes.clone(),
            sample: InputSample::read(context, source, spec).await?,
        })
    }
}
