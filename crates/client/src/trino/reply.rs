//! Reads the protocol's `QueryResults`.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use icesonde_core::{Cause, Problem, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::client::not_trino;

/// How far a query has got, by Trino's own count.
#[derive(Debug, Clone, PartialEq, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct QueryProgress {
    /// The id under which Trino's web interface and its logs have the query.
    #[serde(skip)]
    pub query_id: String,
    /// Trino's name for the query's state, such as `QUEUED` or `RUNNING`.
    pub state: String,
    /// How much of the work is done, from 0 to 100. Trino knows that once all is scheduled.
    pub progress_percentage: Option<f64>,
    /// The rows that have been read.
    pub processed_rows: u64,
    /// The bytes that have been read from storage.
    pub physical_input_bytes: u64,
    /// The milliseconds since the query was submitted.
    pub elapsed_time_millis: i64,
}

/// One reply's share of a statement's result.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct ResultPage {
    /// How far the query has got.
    pub progress: QueryProgress,
    /// Each column's name and type. It is empty until Trino knows them.
    pub columns: Vec<(String, String)>,
    /// The next rows. Arrays, maps and rows are JSON, and binary values are hexadecimal.
    pub rows: Vec<Vec<Option<String>>>,
    /// How many rows a statement has written or deleted, once it has ended.
    pub update_count: Option<u64>,
}

/// A reply, with what the session needs in order to go on.
pub(super) struct Reply {
    pub page: ResultPage,
    pub next_uri: Option<String>,
    /// The kind of statement, such as `SET SESSION`. A query has none.
    pub update_type: Option<String>,
    pub error: Option<Problem>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct QueryResults<'a> {
    id: String,
    next_uri: Option<String>,
    columns: Option<Vec<Column>>,
    /// Values stay as their text, so that no number is rounded.
    #[serde(borrow)]
    data: Option<Vec<Vec<&'a RawValue>>>,
    stats: QueryProgress,
    error: Option<QueryError>,
    update_type: Option<String>,
    update_count: Option<u64>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct QueryError {
    message: Option<String>,
    error_name: String,
    error_type: String,
}

impl Reply {
    pub(super) fn parse(body: &[u8]) -> Result<Self> {
        let results: QueryResults = serde_json::from_slice(body).map_err(|_| not_trino())?;
        let columns = results.columns.unwrap_or_default();
        let row_text = |row: &Vec<&RawValue>| {
            if row.len() != columns.len() {
                return Err(not_trino());
            }
            row.iter()
                .zip(&columns)
                .map(|(value, column)| value_text(value, column))
                .collect()
        };
        let rows = results
            .data
            .iter()
            .flatten()
            .map(row_text)
            .collect::<Result<_>>()?;

        Ok(Self {
            error: results.error.map(|error| error.into_problem(&results.id)),
            page: ResultPage {
                progress: QueryProgress {
                    query_id: results.id,
                    ..results.stats
                },
                columns: Vec::from_iter(
                    columns
                        .into_iter()
                        .map(|column| (column.name, column.type_name)),
                ),
                rows,
                update_count: results.update_count,
            },
            next_uri: results.next_uri,
            update_type: results.update_type,
        })
    }
}

fn value_text(value: &RawValue, column: &Column) -> Result<Option<String>> {
    let json = value.get();
    if !json.starts_with('"') {
        return Ok((json != "null").then(|| json.to_owned()));
    }
    let text: String = serde_json::from_str(json).map_err(|_| not_trino())?;
    if column.type_name != "varbinary" {
        return Ok(Some(text));
    }
    let bytes = BASE64_STANDARD.decode(text).map_err(|_| not_trino())?;
    Ok(Some(format!("0x{}", hex::encode(bytes))))
}

impl QueryError {
    fn into_problem(self, query_id: &str) -> Problem {
        let (cause, advice) = match (&*self.error_name, &*self.error_type) {
            ("USER_CANCELED", _) => {
                let detail = format!("Trino cancelled the query {query_id}");
                return Problem::new(Cause::Cancelled, detail)
                    .with_remedy("You can run the query again.");
            }
            ("PERMISSION_DENIED", _) => (Cause::Denied, "Use a login that has this permission. "),
            ("CATALOG_NOT_FOUND" | "SCHEMA_NOT_FOUND" | "TABLE_NOT_FOUND", _) => (
                Cause::NotFound,
                "Check the table's name, and enter Trino's name for the catalog in the Catalog \
                 name field. ",
            ),
            ("NOT_SUPPORTED" | "PROCEDURE_NOT_FOUND", _) => (Cause::Unsupported, ""),
            (_, "USER_ERROR") => (Cause::Refused, ""),
            (_, "INSUFFICIENT_RESOURCES") => (Cause::TooLarge, ""),
            _ => (Cause::Unavailable, ""),
        };
        let message = self.message.as_deref().unwrap_or(&self.error_name);
        Problem::new(
            cause,
            format!("Trino says: {}", message.trim_end_matches('.')),
        )
        .with_remedy(format!(
            "{advice}The Trino query id is {query_id}, and the error is {}.",
            self.error_name
        ))
    }
}
