//! From a name in FROM to a table that the planner can scan.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::physical_plan::collect;
use icesonde_core::relation::{Relation, TableVersionRef, UpdateKey};
use icesonde_core::sql_text::SqlError;
use icesonde_core::{Cause, Problem};
use icesonde_dialect::query::{
    AsOf, EngineRelation, ParsedQuery, SnapshotRangeArguments, TableUse,
};
use icesonde_functions::{RowField, SqlType, decode};
use icesonde_protocol::ipc;
use icesonde_protocol::question::Describe;
use icesonde_protocol::scan::{ColumnName, TableDescription};
use icesonde_protocol::sql::{ResolvedName, ResolvedTarget};

use crate::context::new_session_state;
use crate::errors::to_sql_error;
use crate::executable::plan_executable;
use crate::page;
use crate::planner::{QueryTable, TableColumn};
use crate::query_run::QueryRun;
use crate::table::ScannedTable;

type Result<T> = std::result::Result<T, SqlError>;

/// Trino's names for hidden columns, each with Spark's.
const HIDDEN_COLUMN_ALIASES: [(&str, &str); 2] = [("$path", "_file"), ("$row_id", "_row_id")];

pub struct OpenedTable {
    pub table: QueryTable,
    pub engine_relation: EngineRelation,
    pub columns: Vec<ColumnName>,
    pub definition: Option<TableDescription>,
}

pub(crate) async fn open_table(used: &TableUse, run: &QueryRun) -> Result<OpenedTable> {
    let ResolvedName { session, target } = page::resolve(&used.name).await?;
    let relation = requested_relation(used, &target).await?;
    let described = page::ask(
        session,
        Describe {
            run: run.id,
            relation,
        },
    )
    .await?;
    run.totals().notes.extend(described.notes);
    let stored = ipc::decode(described.schema)?.schema();
    let shown = stored.fields().len() - described.hidden as usize;
    let column = |(place, field): (usize, &Arc<Field>)| TableColumn {
        name: field.name().clone(),
        place,
        data_type: with_named_types(
            SqlType::from_arrow(field.data_type()),
            &[field.name().clone()],
            &described.columns,
        ),
        is_hidden: place >= shown,
    };
    let mut columns: Vec<_> = stored.fields().iter().enumerate().map(column).collect();
    let fields: Vec<_> = columns
        .iter()
        .map(|column| Field::new(&column.name, column.data_type.to_arrow(), true))
        .collect();
    let types = columns.iter().map(TableColumn::scanned_type).collect();
    for (trinos, sparks) in HIDDEN_COLUMN_ALIASES {
        let hidden = columns[shown..].iter().find(|column| column.name == sparks);
        columns.extend(hidden.map(|column| TableColumn {
            name: trinos.to_owned(),
            data_type: column.data_type.clone(),
            ..*column
        }));
    }
    let engine_relation = match target {
        ResolvedTarget::Table { name, part, .. } => EngineRelation::Table {
            name,
            part,
            snapshot: described.snapshot,
        },
        ResolvedTarget::Files { location } => EngineRelation::Files { location },
    };
    let scanned = ScannedTable {
        run: run.clone(),
        session,
        relation: described.relation,
        schema: Arc::new(Schema::new(fields)),
        types,
    };
    let table = QueryTable {
        name: used.name.clone(),
        columns,
        scanned: Arc::new(scanned),
    };
    Ok(OpenedTable {
        table,
        engine_relation,
        columns: described.columns,
        definition: described.definition,
    })
}

async fn requested_relation(used: &TableUse, target: &ResolvedTarget) -> Result<Relation> {
    let mistake = |detail: &str, remedy: &str| Problem::new(Cause::BadInput, detail).remedy(remedy);
    Ok(match (target, used.as_of.clone()) {
        _ if let Some(between) = &used.between => snapshot_range_relation(target, between.clone())?,
        (ResolvedTarget::Files { location }, None) if let Some(settings) = used.csv.clone() => {
            Relation::Csv {
                location: location.clone(),
                settings,
            }
        }
        (ResolvedTarget::Table { .. }, _) if used.csv.is_some() => {
            return Err(mistake(
                "read_csv reads files, and this is an Iceberg table",
                "Name the table without read_csv.",
            )
            .into());
        }
        (ResolvedTarget::Files { location }, None) => Relation::Files {
            location: location.clone(),
        },
        (ResolvedTarget::Files { location }, Some(_)) => {
            return Err(mistake("files have no versions", "Leave out AS OF.")
                .in_file(location)
                .into());
        }
        (ResolvedTarget::Table { version, part, .. }, as_of) => {
            let version = match as_of {
                None => version.clone(),
                Some(AsOf::Version(name)) => TableVersionRef::Named(name),
                Some(AsOf::Time(time)) => TableVersionRef::AsOf(time),
                Some(AsOf::TimeOf(sql)) => TableVersionRef::AsOf(
                    evaluate_timestamp(&sql)
                        .await
                        .map_err(|error| error.problem)?,
                ),
            };
            Relation::Table {
                version,
                part: *part,
            }
        }
    })
}

fn snapshot_range_relation(
    target: &ResolvedTarget,
    SnapshotRangeArguments {
        is_appends,
        from,
        to,
        key,
    }: SnapshotRangeArguments,
) -> Result<Relation> {
    let to = TableVersionRef::Pinned(Some(to));
    let pairing = if key.is_empty() {
        UpdateKey::None
    } else {
        UpdateKey::Named(key)
    };
    match target {
        ResolvedTarget::Table { part: None, .. } if is_appends => {
            Ok(Relation::Appends { from, to })
        }
        ResolvedTarget::Table { part: None, .. } => Ok(Relation::Changes { from, to, pairing }),
        _ => Err(Problem::new(
            Cause::BadInput,
            "only an Iceberg table's own rows have a history",
        )
        .remedy("Name the table, such as t.")
        .into()),
    }
}

/// The scanner gives uuids and intervals as text, and says apart which columns and fields of structs are such.
fn with_named_types(data_type: SqlType, path: &[String], columns: &[ColumnName]) -> SqlType {
    let is_of = |type_name: &str| {
        columns
            .iter()
            .any(|column| column.type_name == type_name && column.path == path)
    };
    match data_type {
        SqlType::Varchar if is_of("uuid") => SqlType::Uuid,
        SqlType::Varchar if is_of("interval") => SqlType::StoredInterval,
        SqlType::Row(fields) => {
            let field = |RowField { name, data_type }| {
                let path = [path, Option::as_slice(&name)].concat();
                RowField {
                    data_type: with_named_types(data_type, &path, columns),
                    name,
                }
            };
            SqlType::Row(fields.into_iter().map(field).collect())
        }
        other => other,
    }
}

/// The instant that an expression gives, as text in UTC. It is empty for a null.
pub(crate) async fn evaluate_timestamp(expression: &str) -> Result<String> {
    let query = ParsedQuery::parse(&format!(
        "SELECT to_iso8601(CAST(({expression}) AS timestamp(6) with time zone) AT TIME ZONE 'UTC')"
    ))?;
    let state = new_session_state().map_err(to_sql_error)?;
    let (physical, _) = plan_executable(&query, &HashMap::new(), &state).await?;
    let batches = collect(physical, state.task_ctx())
        .await
        .map_err(to_sql_error)?;
    let mut values = batches
        .iter()
        .flat_map(|batch| decode(batch.column(0), &SqlType::Varchar));
    Ok(values
        .next()
        .map(|time| time.text().to_owned())
        .unwrap_or_default())
}
