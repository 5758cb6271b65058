//! Partition evolution.

use icesonde_core::Result;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, Engine};
use icesonde_spec::partition::{PartitionField, PartitionSpec, Term, Transform};
use icesonde_spec::schema::{PrimitiveType, Schema, Type};

use super::Setting;
use super::schema_edit::Column;
use crate::base::Base;
use crate::plan::{Plan, code};
use crate::update::Update;
use crate::{bad_input, ddl, refused};

const NONE: &str = "none";

fn terms(spec: &PartitionSpec) -> Vec<&Term> {
    spec.fields.iter().map(|field| &field.term).filter(|term| term.transform != Transform::Void).collect()
}

pub(super) fn label(schema: &Schema, spec: &PartitionSpec) -> String {
    let columns = Column::all(schema);
    let name =
        |term: &Term| columns.iter().find(|one| term.source_ids == [one.field.id]).map_or("?".to_owned(), Column::name);
    let terms = Vec::from_iter(terms(spec).into_iter().map(|term| term.transform.expression(&name(term))));
    if terms.is_empty() { NONE.to_owned() } else { terms.join(", ") }
}

pub(super) fn current(base: &Base) -> String {
    base.schema().and_then(|schema| Ok(format!("now {}", label(schema, base.spec()?)))).unwrap_or_default()
}

fn applies(transform: &Transform, source: &PrimitiveType) -> bool {
    use PrimitiveType::*;
    let is_instant = matches!(source, Timestamp | Timestamptz | TimestampNs | TimestamptzNs);
    match transform {
        _ if matches!(source, Unknown | Variant | Spatial(_) | Other(_)) => false,
        Transform::Bucket(_) => !matches!(source, Boolean | Float | Double),
        Transform::Truncate(_) => matches!(source, Int | Long | Decimal { .. } | String | Binary),
        Transform::Year | Transform::Month | Transform::Day => is_instant || *source == Date,
        Transform::Hour => is_instant,
        _ => true,
    }
}

/// A transform, and its column's path.
type Typed = (Transform, Vec<String>);

pub(super) fn typed(text: &str) -> Result<Vec<Typed>> {
    ddl::terms(if text.eq_ignore_ascii_case(NONE) { "" } else { text }).map_err(|problem| match text.contains('%') {
        true => bad_input("Iceberg has no transform for a remainder").remedy(
            "Make it a column, as in SELECT *, id % 10 AS part FROM …, and partition by that. Or use bucket(10, id), which queries on id then prune by themselves.",
        ),
        false => problem,
    })
}

/// Each with the name that Java would give it, and no id yet.
fn bound(terms: Vec<Typed>, schema: &Schema) -> Result<Vec<PartitionField>> {
    let mut fields = Vec::<PartitionField>::new();
    for (transform, path) in terms {
        let column = Column::find(schema, &path)?;
        let (expression, source) = (transform.expression(&column.name()), &column.field.field_type);
        if !column.is_only_in_structs() || !matches!(source, Type::Primitive(source) if applies(&transform, source)) {
            let place = if column.is_only_in_structs() { "" } else { " inside a list or a map" };
            return Err(bad_input(format!(
                "{expression} cannot be a partition field, as the column has the type {source}{place}"
            )));
        }
        let is_time =
            |one: &Transform| matches!(one, Transform::Year | Transform::Month | Transform::Day | Transform::Hour);
        let repeats = |other: &Term| other.transform == transform || is_time(&other.transform) && is_time(&transform);
        if fields.iter().any(|other| other.term.source_ids == [column.field.id] && repeats(&other.term)) {
            return Err(bad_input(format!("{expression} repeats another field")).remedy("Keep only the finer one."));
        }
        let suffix = match &transform {
            Transform::Identity => String::new(),
            Transform::Bucket(count) => format!("_bucket_{count}"),
            Transform::Truncate(width) => format!("_trunc_{width}"),
            time => format!("_{}", time.expression("").trim_end_matches("()")),
        };
        let term = Term { source_ids: vec![column.field.id], transform };
        fields.push(PartitionField { field_id: 0, name: column.path().join(".") + &suffix, term });
    }
    Ok(fields)
}

/// Gives it the next id, and a name that no other column or partition field has.
fn numbered(
    mut field: PartitionField,
    last_id: &mut i32,
    schema: &Schema,
    is_taken: impl Fn(&str) -> bool,
) -> PartitionField {
    *last_id = last_id.saturating_add(1);
    let is_column =
        field.term.transform != Transform::Identity && schema.flatten().iter().any(|placed| placed.path == field.name);
    if is_column || is_taken(&field.name) {
        field.name = format!("{}_{last_id}", field.name);
    }
    PartitionField { field_id: *last_id, ..field }
}

/// For a new table.
pub(super) fn first(text: &str, schema: &Schema) -> Result<PartitionSpec> {
    of_terms(typed(text)?, schema)
}

pub(super) fn of_terms(terms: Vec<Typed>, schema: &Schema) -> Result<PartitionSpec> {
    let mut last_id = 999;
    Ok(PartitionSpec {
        spec_id: 0,
        fields: bound(terms, schema)?
            .into_iter()
            .map(|field| numbered(field, &mut last_id, schema, |_| false))
            .collect(),
    })
}

fn evolved(base: &Base, wanted: Vec<PartitionField>) -> Result<Vec<PartitionField>> {
    let (schema, old, mut last_id) = (base.schema()?, base.spec()?, base.last_partition_id()?);
    if base.metadata().format_version > 1 {
        // A field that any spec has had keeps its id.
        let known = || [old].into_iter().chain(&base.metadata().partition_specs).flat_map(|spec| &spec.fields);
        let field = |new: PartitionField| match known().find(|one| one.term == new.term) {
            Some(one) => one.clone(),
            None => numbered(new, &mut last_id, schema, |name| known().any(|one| one.name == name)),
        };
        return Ok(wanted.into_iter().map(field).collect());
    }
    // In version 1 a field's id is its place, so one that goes stays as void, and new ones come last.
    let mut fields = old.fields.clone();
    for field in fields.iter_mut().filter(|field| wanted.iter().all(|new| new.term != field.term)) {
        field.term.transform = Transform::Void;
        if wanted.iter().any(|new| new.name == field.name) {
            field.name = format!("{}_{}", field.name, field.field_id);
        }
    }
    for new in wanted.into_iter().filter(|new| old.fields.iter().all(|field| field.term != new.term)) {
        fields.push(numbered(new, &mut last_id, schema, |name| fields.iter().any(|one| one.name == name)));
    }
    Ok(fields)
}

pub(super) async fn evolve(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    const TITLE: &str = "Change the partitioning";
    let (metadata, schema, old) = (base.metadata(), base.schema()?, base.spec()?);
    if old
        .fields
        .iter()
        .any(|field| matches!(field.term.transform, Transform::Unknown(_)) || field.term.source_ids.len() != 1)
    {
        return Err(refused(
            "the partition spec has a transform that is not known here",
            "Change it with the engine that made it.",
        ));
    }
    let text =
        setting.options().text("fields").ok_or_else(|| super::missing("the list of fields, or the word none,"))?;
    let fields = evolved(base, bound(typed(text)?, schema)?)?;
    if fields == old.fields {
        let order = if metadata.format_version == 1 { " In version 1 their order cannot change." } else { "" };
        return Ok(Plan::nothing(TITLE, format!("The table has these partition fields already.{order}")));
    }
    let danger = base.version.danger_of_new_spec().await?;
    if let (Some(danger), "running") = (danger, setting.options().choice("writers", &["running", "stopped"])?) {
        return Err(refused(
            danger,
            "Stop that job, and say so in the form. Then optimise with the rows of older specs moved, and start the job again once it suits the new partitions.",
        ));
    }
    let next_id = metadata.partition_specs.iter().map(|spec| spec.spec_id).max().unwrap_or(0).saturating_add(1);
    let new = PartitionSpec {
        spec_id: metadata
            .partition_specs
            .iter()
            .find(|spec| spec.fields == fields)
            .map_or(next_id, |spec| spec.spec_id),
        fields,
    };
    let statements = setting.statements(|dialect, table| {
        let only_in = |verb: &str, own, other| {
            let own = terms(own).into_iter().filter(|term| !terms(other).contains(term));
            own.map(|term| {
                Some(format!("ALTER TABLE {table} {verb} PARTITION FIELD {}", dialect.term(metadata, term)?))
            })
            .collect::<Vec<_>>()
        };
        match dialect.0 {
            Engine::Spark => only_in("DROP", old, &new).into_iter().chain(only_in("ADD", &new, old)).collect(),
            Engine::Trino => {
                let all = terms(&new)
                    .into_iter()
                    .map(|term| Some(dialect.string(&dialect.term(metadata, term)?)))
                    .collect::<Option<Vec<_>>>()?;
                Some(vec![format!("ALTER TABLE {table} SET PROPERTIES partitioning = ARRAY[{}]", all.join(", "))])
            }
            Engine::Athena => None,
        }
    });
    Ok(Plan::updating(TITLE, vec![Update::SetSpec(new.clone())])
        .table(
            ["When", "Partitioned by"],
            [("Before", old), ("After", &new)].map(|(when, spec)| [Cell::text(when), code(label(schema, spec))]),
        )
        .text("Files that exist keep their partitions until they are rewritten.")
        .with(danger.map(|_| {
            Block::Aside(
                "Before the stopped jobs start again, run a full optimise with the rows of older specs moved."
                    .to_owned(),
            )
        }))
        .or_run(statements))
}
