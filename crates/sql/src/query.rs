//! One query, from its text to the rows that the scanner holds for the page.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, IntervalUnit, Schema};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::TableReference;
use datafusion::error::DataFusionError;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::{SQLOptions, SessionContext};
use datafusion::sql::parser::Statement;
use futures::TryStreamExt;
use icesonde_protocol::ipc;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::{Append, Describe};
use icesonde_protocol::scan::{Pairing, Relation, Version};
use icesonde_protocol::sql::{Resolved, SqlError, Target};
use icesonde_query::{AsOf, Between, Foreign, Query, TableUse};
use icesonde_storage::{Cause, Problem};

use crate::context::context;
use crate::errors::{explain, missing_column};
use crate::exact::with_both_zeros;
use crate::table::{Run, ScannedTable};
use crate::{page, top_k};

type Result<T> = std::result::Result<T, SqlError>;

struct Opened {
    table: Arc<ScannedTable>,
    /// Those that the query names.
    hidden: Vec<String>,
    uuids: Vec<String>,
    foreign: Foreign,
}

/// Returns the notes for the user.
pub async fn run(session: SessionId, run: u32, sql: &str) -> Result<Vec<String>> {
    let run = Run::new(run);
    let outcome = fill(session, &run, sql).await;
    let mut seen = HashSet::new();
    let notes = Vec::from_iter(run.tally().notes.iter().filter(|note| seen.insert(*note)).cloned());
    outcome.map_err(|error| error.with_notes(&notes))?;
    Ok(notes)
}

async fn fill(session: SessionId, run: &Run, sql: &str) -> Result<()> {
    let (mut query, mut opened) = (Query::parse(sql)?, HashMap::new());
    for used in &query.tables {
        if !opened.contains_key(&used.key) {
            let table = open(&query, used, run).await.map_err(|error| SqlError { place: Some(used.place), ..error })?;
            opened.insert(used.key.clone(), table);
        }
    }
    let handoff = query.handoff(&Vec::from_iter(query.tables.iter().map(|used| opened[&used.key].foreign.clone())));
    spell_joined_columns_alike(&query, &mut opened);
    let (context, logical) = plan(&mut query, &opened).await?;
    let explained = |error| explain(&query, error);
    let state = context.state();
    let optimised = state.optimize(&logical).and_then(with_both_zeros).map_err(explained)?;
    let physical = state.query_planner().create_physical_plan(&optimised, &state).await.map_err(explained)?;
    top_k::connect(&physical);
    let planned = run.tally().planned.iter().copied().sum();
    page::begin(planned, handoff).await?;

    let names = column_names(&logical);
    let append = async |batch: &RecordBatch, is_last| {
        page::ask(
            session,
            Append { run: run.id, rows: ipc::encode(&plain(batch, &names).map_err(explained)?)?, is_last },
        )
        .await?;
        run.tally().result_rows += batch.num_rows() as u64;
        run.report();
        Result::Ok(())
    };
    let nothing = RecordBatch::new_empty(physical.schema());
    append(&nothing, false).await?;
    let mut batches = execute_stream(physical, context.task_ctx()).map_err(explained)?;
    while let Some(batch) = batches.try_next().await.map_err(explained)? {
        append(&batch, false).await?;
    }
    append(&nothing, true).await
}

async fn open(query: &Query, used: &TableUse, run: &Run) -> Result<Opened> {
    let Resolved { session, target } = page::resolve(&used.name).await?;
    let relation = match (&target, used.as_of.clone()) {
        _ if let Some(between) = &used.between => between_snapshots(&target, between.clone())?,
        (Target::Files { location }, None) if let Some(settings) = used.csv.clone() => {
            Relation::Csv { location: location.clone(), settings }
        }
        (Target::Table { .. }, _) if used.csv.is_some() => {
            return Err(Problem::new(Cause::BadInput, "read_csv reads files, and this is an Iceberg table")
                .remedy("Name the table without read_csv.")
                .into());
        }
        (Target::Files { location }, None) => Relation::Files { location: location.clone() },
        (Target::Files { location }, Some(_)) => {
            return Err(Problem::new(Cause::BadInput, "files have no versions")
                .in_file(location)
                .remedy("Leave out AS OF.")
                .into());
        }
        (Target::Table { version, part, .. }, as_of) => {
            let version = match as_of {
                None => version.clone(),
                Some(AsOf::Version(name)) => Version::Named(name),
                Some(AsOf::Time(time)) => Version::AsOf(time),
                Some(AsOf::TimeOf(sql)) => Version::AsOf(time_of(&sql).await.map_err(|error| error.problem)?),
            };
            Relation::Table { version, part: *part }
        }
    };
    let described = page::ask(session, Describe { run: run.id, relation }).await?;
    run.tally().notes.extend(described.notes);
    let all = ipc::decode(described.schema)?.schema();
    let shown = all.fields().len() - described.hidden as usize;
    let places = (0..all.fields().len()).filter(|place| *place < shown || query.mentions(all.field(*place).name()));
    let (places, fields): (Vec<_>, Vec<_>) = places.map(|place| (place as u32, all.field(place).clone())).unzip();
    let hidden = fields[shown..].iter().map(|field| field.name().clone()).collect();
    let foreign = match target {
        Target::Table { name, part, .. } => Foreign::Table { name, part, snapshot: described.snapshot },
        Target::Files { location } => Foreign::Files { location },
    };
    let table = ScannedTable {
        run: run.clone(),
        session,
        relation: described.relation,
        schema: Arc::new(Schema::new(fields)),
        places,
    };
    let uuids = described
        .columns
        .into_iter()
        .filter(|one| one.type_name == "uuid")
        .filter_map(|one| <[_; 1]>::try_from(one.path).ok());
    Ok(Opened { table: Arc::new(table), hidden, uuids: uuids.flatten().collect(), foreign })
}

fn between_snapshots(target: &Target, Between { is_appends, from, to, key }: Between) -> Result<Relation> {
    let (to, pairing) = (Version::Pinned(Some(to)), if key.is_empty() { Pairing::None } else { Pairing::Named(key) });
    match target {
        Target::Table { part: None, .. } if is_appends => Ok(Relation::Appends { from, to }),
        Target::Table { part: None, .. } => Ok(Relation::Changes { from, to, pairing }),
        _ => Err(Problem::new(Cause::BadInput, "only an Iceberg table's own rows have a history")
            .remedy("Name the table, such as t.")
            .into()),
    }
}

/// A column that USING names takes the spelling that it has in the first table.
fn spell_joined_columns_alike(query: &Query, opened: &mut HashMap<String, Opened>) {
    for name in query.joining_names() {
        let mut spelling = None;
        for used in &query.tables {
            let Some(table) = opened.get_mut(&used.key).and_then(|one| Arc::get_mut(&mut one.table)) else { continue };
            let mut fields: Vec<_> = table.schema.fields().iter().map(|field| (**field).clone()).collect();
            if let [only] =
                &mut Vec::from_iter(fields.iter_mut().filter(|field| field.name().to_lowercase() == name))[..]
            {
                only.set_name(spelling.get_or_insert_with(|| only.name().clone()).clone());
                table.schema = Arc::new(Schema::new(fields));
            }
        }
    }
}

async fn time_of(sql: &str) -> Result<String> {
    let query = &mut Query::parse(&format!("SELECT CAST(({sql}) AS TIMESTAMPTZ)"))?;
    let (context, plan) = plan(query, &HashMap::new()).await?;
    let time = async {
        let batches = context.execute_logical_plan(plan).await?.collect().await?;
        let time =
            batches.iter().find(|batch| batch.num_rows() > 0).map(|batch| array_value_to_string(batch.column(0), 0));
        Ok::<_, DataFusionError>(time.transpose()?.unwrap_or_default())
    };
    time.await.map_err(|error| explain(query, error))
}

async fn plan(query: &mut Query, opened: &HashMap<String, Opened>) -> Result<(SessionContext, LogicalPlan)> {
    let is_always_uuid = |name: &&String| {
        opened.values().all(|one| one.uuids.contains(name) || one.table.schema.index_of(name).is_err())
    };
    let uuids = opened.values().flat_map(|one| &one.uuids).filter(is_always_uuid).cloned().collect();
    let context = context(uuids).map_err(|error| explain(query, error))?;
    for (key, one) in opened {
        context
            .register_table(TableReference::bare(key.as_str()), one.table.clone())
            .map_err(|error| explain(query, error))?;
    }
    query.match_case(
        opened.values().flat_map(|one| one.table.schema.flattened_fields()).map(|field| field.name().clone()),
    );
    let hidden = opened.iter().map(|(key, one)| (key.clone(), one.hidden.clone())).collect();
    let (state, read_only) =
        (context.state(), SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false));
    // Two scopes may want the same word spelled in two ways, so the tries are bounded.
    let mut tries = 0..100;
    loop {
        let planned = state.statement_to_plan(Statement::Statement(Box::new(query.statement(&hidden)?))).await;
        match planned.and_then(|plan| read_only.verify_plan(&plan).map(|()| plan)) {
            Ok(plan) => return Ok((context, plan)),
            Err(error) => match missing_column(&error).filter(|_| tries.next().is_some()) {
                Some(missing) => query.respell(missing)?,
                None => return Err(explain(query, error)),
            },
        }
    }
}

/// DataFusion names a struct's field `t.s[a]`.
fn column_names(plan: &LogicalPlan) -> Vec<String> {
    let name = |(qualifier, field): (Option<_>, &Arc<Field>)| match field
        .name()
        .strip_suffix(']')
        .and_then(|rest| rest.rsplit_once('['))
    {
        Some((parent, own))
            if qualifier.is_none()
                && parent.contains('.')
                && own.chars().all(|one| one.is_alphanumeric() || one == '_')
                && own.parse::<i64>().is_err() =>
        {
            own.to_owned()
        }
        _ => field.name().clone(),
    };
    plan.schema().iter().map(name).collect()
}

/// Views and dictionaries would carry whole buffers for the sake of a few rows. Intervals become text, which every
/// export can hold.
fn plain(batch: &RecordBatch, names: &[String]) -> std::result::Result<RecordBatch, DataFusionError> {
    fn simple(data_type: &DataType) -> &DataType {
        match data_type {
            DataType::Utf8View | DataType::LargeUtf8 => &DataType::Utf8,
            DataType::BinaryView | DataType::LargeBinary => &DataType::Binary,
            DataType::Interval(_) | DataType::Duration(_) => &DataType::Utf8,
            DataType::Dictionary(_, values) => simple(values),
            other => other,
        }
    }
    let columns = batch
        .columns()
        .iter()
        .map(|column| match column.data_type() {
            DataType::Duration(_) => cast(
                &cast(column, &DataType::Interval(IntervalUnit::MonthDayNano)).unwrap_or(column.clone()),
                &DataType::Utf8,
            ),
            other => cast(column, simple(other)),
        })
        .collect::<std::result::Result<Vec<ArrayRef>, _>>()?;
    let fields: Vec<_> =
        names.iter().zip(&columns).map(|(name, column)| Field::new(name, column.data_type().clone(), true)).collect();
    Ok(RecordBatch::try_new_with_options(
        Arc::new(Schema::new(fields)),
        columns,
        &RecordBatchOptions::new().with_row_count(Some(batch.num_rows())),
    )?)
}
