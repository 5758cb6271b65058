//! The rows that an action brings in, and which column each of theirs goes into.

use std::collections::HashSet;
use std::rc::Rc;

use arrow::array::RecordBatch;
use futures::TryStreamExt;
use icesonde_core::subquery::SubqueryRequest;
use icesonde_core::units::{count, counted};
use icesonde_core::{FileType, Problem, Result};
use icesonde_dialect::dml::InsertColumns;
use icesonde_dialect::snippets;
use icesonde_external::convert::place_of;
use icesonde_external::{CsvOptions, InferenceProgress, ListedSource};
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::NestedField;

use super::limit::ReadLimit;
use crate::context::ActionContext;
use crate::data::partitioned_writer::{check_partitions, split};
use crate::data::progress::ProgressMeter;
use crate::data::source::InputSource;
use crate::data::terms::BoundTerm;

/// The preview tries this many rows. The rest are tried as they are written.
const ROWS_TRIED: u64 = 200_000;
/// A preview shows this many columns of a few rows.
pub const COLUMNS_SHOWN: usize = 8;
/// The scheme of a file that was dropped on the page.
pub const DROPPED: &str = "local://";

/// Where new rows come from.
#[derive(Clone, PartialEq)]
pub enum RowInput {
    /// A file or a folder, with the settings that hold if it is CSV.
    Files(String, CsvOptions),
    /// A query, as it was typed.
    Query(String),
}

impl RowInput {
    /// For rows that go into a table's own types. A query would first give each column of its VALUES one type, and so
    /// make 501 of '00501' beside a number. Its numbers become text, which is fitted to the table as it was typed.
    pub(crate) fn with_exact_values(&self) -> Self {
        match self {
            Self::Query(sql) => Self::Query(snippets::exact_values(sql).unwrap_or(sql.clone())),
            Self::Files(location, csv) => Self::Files(location.clone(), csv.clone()),
        }
    }

    /// With the bytes of its files. A query's are held to the limit by themselves.
    pub(crate) async fn open(
        &self,
        context: ActionContext<'_>,
        limit: ReadLimit,
        wanted: &[NestedField],
    ) -> Result<(InputSource, u64)> {
        let env = context.lake;
        match self {
            Self::Query(sql) => Ok((
                InputSource::of_query(
                    env,
                    SubqueryRequest {
                        sql: sql.clone(),
                        pinned: None,
                        most_bytes: limit.0,
                    },
                )
                .await?,
                0,
            )),
            Self::Files(location, csv) => {
                let listing = ListedSource::with_options(&*env.storage, location, csv).await?;
                limit.check(listing.bytes())?;
                let (storage, meter) = (
                    env.storage.clone(),
                    ProgressMeter::new(env, context.progress, listing.bytes()),
                );
                let tell = async |InferenceProgress { stored, unpacked }| {
                    limit.check(unpacked)?;
                    meter.advance(stored as usize).await
                };
                let source = match listing.file_type() {
                    FileType::Parquet => {
                        InputSource::of_files(env, Rc::new(listing.open(storage, wanted).await?))?
                    }
                    _ => InputSource::of_text(
                        env,
                        Rc::new(listing.survey(storage, wanted, tell).await?),
                    ),
                };
                Ok((source, listing.bytes()))
            }
        }
    }
}

/// For each of `fields`, its column in `source`.
pub(crate) fn places(
    source: &[String],
    fields: &[NestedField],
    into: &InsertColumns,
) -> Result<Vec<Option<usize>>> {
    let own = || fields.iter().map(|field| &field.name);
    let names = match into {
        InsertColumns::ByName => source.to_vec(),
        InsertColumns::ByPosition => own().cloned().collect(),
        InsertColumns::Listed(names) => names.clone(),
    };
    if names.len() != source.len() {
        let (given, wanted) = (
            counted(source.len() as u64, "column"),
            count(names.len() as u64),
        );
        return Err(
            Problem::bad_input(format!("the rows have {given}, and go into {wanted}"))
                .remedy("Name the columns that they go into, as in INSERT INTO t (a, b)."),
        );
    }
    let mut places = vec![None; fields.len()];
    for (place, name) in names.iter().enumerate() {
        let unknown = || {
            Problem::bad_input(format!("the table has no column {name}"))
                .remedy("Add the column first, or use a query that leaves it out or renames it.")
        };
        if places[place_of(own(), name).ok_or_else(unknown)?]
            .replace(place)
            .is_some()
        {
            return Err(Problem::bad_input(format!("two columns go into {name}")));
        }
    }
    match fields
        .iter()
        .zip(&places)
        .find(|(field, place)| place.is_none() && field.required && field.write_default.is_none())
    {
        Some((field, _)) => Err(Problem::bad_input(format!(
            "the rows lack the column {}, which is required",
            field.name
        ))),
        None => Ok(places),
    }
}

/// What the first rows show.
#[derive(PartialEq)]
pub struct InputSample {
    /// The first few, as they will be stored.
    pub first: Option<RecordBatch>,
    /// Whether every row was tried.
    pub is_whole: bool,
    /// How many partitions the tried rows fall into.
    pub partitions: usize,
}

impl InputSample {
    /// `source` has been fitted. An error names the first value that does not fit.
    pub(crate) async fn of(
        context: ActionContext<'_>,
        source: &InputSource,
        spec: &PartitionSpec,
    ) -> Result<Self> {
        let terms = spec
            .fields
            .iter()
            .map(|field| BoundTerm::new(&field.term, &source.fields))
            .collect::<Result<Vec<_>>>()?;
        let (meter, mut pieces) = (
            ProgressMeter::new(context.lake, context.progress, source.rows.min(ROWS_TRIED)),
            (source.read)(),
        );
        let (mut first, mut rows, mut partitions) = (None, 0, HashSet::new());
        while rows < ROWS_TRIED
            && let Some(piece) = pieces.try_next().await?
        {
            partitions.extend(split(&terms, &piece.batch)?.into_keys());
            check_partitions(partitions.len())?;
            rows += piece.batch.num_rows() as u64;
            meter.advance(piece.batch.num_rows()).await?;
            first.get_or_insert(piece.batch);
        }
        Ok(Self {
            first,
            is_whole: rows >= source.rows,
            partitions: partitions.len(),
        })
    }
}

/// The rows that an [`RowInput`] has, and how they fit the table.
#[derive(PartialEq)]
pub struct NewRows {
    /// How many there are.
    pub rows: u64,
    /// The size of their files, or 0 for a query.
    pub file_bytes: u64,
    /// Sentences on how they were read.
    pub notes: Vec<String>,
    /// What the first of them show.
    pub trial: InputSample,
}

impl NewRows {
    /// `source` has been fitted. An error names the first value that does not fit.
    pub(super) async fn of(
        context: ActionContext<'_>,
        source: &InputSource,
        file_bytes: u64,
        spec: &PartitionSpec,
    ) -> Result<Self> {
        Ok(Self {
            rows: source.rows,
            file_bytes,
            notes: source.notes.clone(),
            trial: InputSample::of(context, source, spec).await?,
        })
    }
}

/// The table's column for each of a source's.
pub fn targets(
    names: &[String],
    fields: &[NestedField],
    into: &InsertColumns,
) -> Result<Vec<Option<NestedField>>> {
    let places = places(names, fields, into)?;
    let target = |place: usize| {
        fields
            .iter()
            .zip(&places)
            .find(|(_, source)| **source == Some(place))
            .map(|(field, _)| field.clone())
    };
    Ok((0..names.len()).map(target).collect())
}
