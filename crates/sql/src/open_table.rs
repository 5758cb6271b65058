//! Turns a name in `FROM` into a table that the planner can scan.

use std::sync::{Arc, OnceLock};

use datafusion::arrow::datatypes::{Field, FieldRef, Schema};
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
use icesonde_protocol::scan::{ColumnDescription, TableDescription};
use icesonde_protocol::sql::{ResolvedName, ResolvedTarget};

use crate::context::new_session_state;
use crate::errors::to_sql_error;
use crate::executable::plan_executable;
use crate::page;
use crate::planner::{QuerySources, QueryTable, TableColumn};
use crate::query_run::QueryRun;
use crate::table::ScannedTable;

type Result<T> = std::result::Result<T, SqlError>;

/// Maps Trino's name for a hidden column to Spark's, which is the one that the scanner gives.
const HIDDEN_COLUMN_ALIASES: [(&str, &str); 2] = [("$path", "_file"), ("$row_id", "_row_id")];

/// A table or some files that the scanner has described.
pub(crate) struct OpenedTable {
    /// What the planner needs to scan it.
    pub table: QueryTable,
    /// How a query for another engine would name it.
    pub engine_relation: EngineRelation,
    /// Its columns with their Iceberg types, and the fields of each struct after their parent.
    pub columns: Vec<ColumnDescription>,
    /// Its comment and properties. Only an Iceberg table's own rows have them.
    pub definition: Option<TableDescription>,
}

/// Has the scanner describe what a name has been resolved to. The scanner's notes go to `run`.
pub(crate) async fn open_table(
    table_use: &TableUse,
    ResolvedName { session, target }: ResolvedName,
    run: &QueryRun,
) -> Result<OpenedTable> {
    let relation = requested_relation(table_use, &target).await?;
    let question = Describe {
        run: run.id,
        relation: relation.clone(),
    };
    let described = page::ask(session, question).await?;
    run.totals().notes.extend(described.notes);

    let scanner_schema = ipc::decode(described.schema)?.schema();
    let visible_count = scanner_schema.fields().len() - described.hidden as usize;
    let to_column = |(index, field): (usize, &FieldRef)| TableColumn {
        name: field.name().clone(),
        index,
        data_type: with_named_types(
            SqlType::from_arrow(field.data_type()),
            &[field.name().clone()],
            &described.columns,
        ),
        is_hidden: index >= visible_count,
    };
    let mut columns: Vec<_> = scanner_schema
        .fields()
        .iter()
        .enumerate()
        .map(to_column)
        .collect();

    let fields: Vec<_> = columns
        .iter()
        .map(|column| Field::new(&column.name, column.data_type.to_arrow(), true))
        .collect();
    let scanned = ScannedTable {
        run: run.clone(),
        session,
        relation,
        relation_id: described.relation,
        schema: Arc::new(Schema::new(fields)),
        types: columns.iter().map(TableColumn::scanned_type).collect(),
        order: OnceLock::new(),
    };
    add_hidden_column_aliases(&mut columns, visible_count);

    let engine_relation = match target {
        ResolvedTarget::Table { name, part, .. } => EngineRelation::Table {
            name,
            metadata_table: part,
            snapshot: described.snapshot,
        },
        ResolvedTarget::Files { location } => EngineRelation::Files { location },
        ResolvedTarget::View(view) => return Err(not_a_table(&view.name)),
    };
    Ok(OpenedTable {
        table: QueryTable {
            name: table_use.name.clone(),
            columns,
            scanned: Arc::new(scanned),
        },
        engine_relation,
        columns: described.columns,
        definition: described.definition,
    })
}

/// Makes the error for a view where only a table will do.
pub(crate) fn not_a_table(name: &[String]) -> SqlError {
    let name = name.join(".");
    Problem::new(Cause::Unsupported, format!("{name} is a view, not a table"))
        .with_remedy(format!(
            "To see its columns, run SELECT * FROM {name} LIMIT 1."
        ))
        .into()
}

/// Lists the hidden columns that Trino has too a second time, under Trino's names.
fn add_hidden_column_aliases(columns: &mut Vec<TableColumn>, visible_count: usize) {
    for (trino_name, spark_name) in HIDDEN_COLUMN_ALIASES {
        let hidden_columns = &columns[visible_count..];
        if let Some(column) = hidden_columns
            .iter()
            .find(|column| column.name == spark_name)
        {
            columns.push(TableColumn {
                name: trino_name.to_owned(),
                data_type: column.data_type.clone(),
                ..*column
            });
        }
    }
}

/// Combines what a name means with the `AS OF` or the table function that the query gives it.
async fn requested_relation(table_use: &TableUse, target: &ResolvedTarget) -> Result<Relation> {
    if let Some(range) = &table_use.snapshot_range {
        return snapshot_range_relation(target, range.clone());
    }

    match target {
        ResolvedTarget::View(view) => Err(not_a_table(&view.name)),
        ResolvedTarget::Files { location } if table_use.as_of.is_some() => {
            let problem = Problem::new(Cause::BadInput, "files have no versions")
                .with_remedy("Leave out AS OF.")
                .in_file(location);
            Err(problem.into())
        }
        ResolvedTarget::Files { location } => {
            let location = location.clone();
            Ok(match table_use.csv_settings.clone() {
                Some(settings) => Relation::Csv { location, settings },
                None => Relation::Files { location },
            })
        }
        ResolvedTarget::Table { .. } if table_use.csv_settings.is_some() => {
            let detail = "read_csv reads files, and this is an Iceberg table";
            let problem = Problem::new(Cause::BadInput, detail)
                .with_remedy("Name the table without read_csv.");
            Err(problem.into())
        }
        ResolvedTarget::Table { version, part, .. } => {
            let version = match table_use.as_of.clone() {
                None => version.clone(),
                Some(AsOf::Version(name)) => TableVersionRef::Named(name),
                Some(AsOf::Time(time)) => TableVersionRef::AsOf(time),
                Some(AsOf::TimeExpression(expression)) => {
                    // An error's position would be in the made-up query, and not in the user's.
                    let time = evaluate_timestamp(&expression).await;
                    TableVersionRef::AsOf(time.map_err(|error| error.problem)?)
                }
            };
            Ok(Relation::Table {
                version,
                metadata_table: *part,
            })
        }
    }
}

/// Returns the relation that a call of `changes` or `appends` reads.
fn snapshot_range_relation(
    target: &ResolvedTarget,
    range: SnapshotRangeArguments,
) -> Result<Relation> {
    if !matches!(target, ResolvedTarget::Table { part: None, .. }) {
        let detail = "only an Iceberg table's own rows have a history";
        let problem =
            Problem::new(Cause::BadInput, detail).with_remedy("Name the table, such as t.");
        return Err(problem.into());
    }

    let from = range.from;
    let to = TableVersionRef::Pinned(Some(range.to));
    if range.is_appends {
        return Ok(Relation::Appends { from, to });
    }
    let pairing = if range.key_columns.is_empty() {
        UpdateKey::None
    } else {
        UpdateKey::Named(range.key_columns)
    };
    Ok(Relation::Changes {
        from,
        to,
        update_key: pairing,
    })
}

/// Returns the instant that an expression gives, as text in UTC. The text is empty for a null.
async fn evaluate_timestamp(expression: &str) -> Result<String> {
    let query = ParsedQuery::parse(&format!(
        "SELECT to_iso8601(CAST(({expression}) AS timestamp(6) with time zone) AT TIME ZONE 'UTC')"
    ))?;
    let state = new_session_state().map_err(to_sql_error)?;
    let plan = plan_executable(&query, &QuerySources::default(), &state)
        .await?
        .plan;
    let batches = collect(plan, state.task_ctx())
        .await
        .map_err(to_sql_error)?;

    let first_value = batches
        .iter()
        .flat_map(|batch| decode(batch.column(0), &SqlType::Varchar))
        .next();
    Ok(first_value
        .map(|time| time.text().to_owned())
        .unwrap_or_default())
}

/// Restores the uuids and intervals in the type of the column or field at `path`. The scanner gives
/// them as text, and says only in `columns` what they are.
fn with_named_types(data_type: SqlType, path: &[String], columns: &[ColumnDescription]) -> SqlType {
    let has_type = |type_name: &str| {
        columns
            .iter()
            .any(|column| column.type_name == type_name && column.path == path)
    };
    match data_type {
        SqlType::Varchar if has_type("uuid") => SqlType::Uuid,
        SqlType::Varchar if has_type("interval") => SqlType::StoredInterval,
        SqlType::Row(fields) => {
            let restore_field = |RowField { name, data_type }| {
                let field_path = [path, Option::as_slice(&name)].concat();
                RowField {
                    data_type: with_named_types(data_type, &field_path, columns),
                    name,
                }
            };
            SqlType::Row(fields.into_iter().map(restore_field).collect())
        }
        other => other,
    }
}
