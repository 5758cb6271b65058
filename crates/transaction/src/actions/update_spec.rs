//! Partition evolution.

use icesonde_core::{Problem, Result};
use icesonde_dialect::ddl::PartitionTerm;
use icesonde_spec::partition::{PartitionField, PartitionSpec, Term, Transform};
use icesonde_spec::schema::{PrimitiveType, Schema, Type};

use super::column_path::ColumnPath;
use crate::base::BaseVersion;
use crate::metadata_update::MetadataUpdate;
use crate::planned::{NotCompared, Planned};

/// The terms of a spec, less the void ones.
pub fn live_terms(spec: &PartitionSpec) -> Vec<&Term> {
    spec.fields
        .iter()
        .map(|field| &field.term)
        .filter(|term| term.transform != Transform::Void)
        .collect()
}

fn applies(transform: &Transform, source: &PrimitiveType) -> bool {
    use PrimitiveType::*;
    let is_instant = matches!(
        source,
        Timestamp | Timestamptz | TimestampNs | TimestamptzNs
    );
    match transform {
        _ if matches!(source, Unknown | Variant | Spatial(_) | Other(_)) => false,
        Transform::Bucket(_) => !matches!(source, Boolean | Float | Double),
        Transform::Truncate(_) => matches!(source, Int | Long | Decimal { .. } | String | Binary),
        Transform::Year | Transform::Month | Transform::Day => is_instant || *source == Date,
        Transform::Hour => is_instant,
        _ => true,
    }
}

/// Each with the name that Java would give it, and no id yet.
fn bound(terms: &[PartitionTerm], schema: &Schema) -> Result<Vec<PartitionField>> {
    let mut fields = Vec::<PartitionField>::new();
    for PartitionTerm { transform, column } in terms.iter().cloned() {
        let column = ColumnPath::find(schema, &column)?;
        let (expression, source) = (
            transform.expression(&column.name()),
            &column.field.field_type,
        );
        if !column.is_only_in_structs()
            || !matches!(source, Type::Primitive(source) if applies(&transform, source))
        {
            let place = if column.is_only_in_structs() {
                ""
            } else {
                " inside a list or a map"
            };
            return Err(Problem::bad_input(format!(
                "{expression} cannot be a partition field, as the column has the type {source}{place}"
            )));
        }
        let is_time = |one: &Transform| {
            matches!(
                one,
                Transform::Year | Transform::Month | Transform::Day | Transform::Hour
            )
        };
        let repeats = |other: &Term| {
            other.transform == transform || is_time(&other.transform) && is_time(&transform)
        };
        if fields
            .iter()
            .any(|other| other.term.source_ids == [column.field.id] && repeats(&other.term))
        {
            return Err(
                Problem::bad_input(format!("{expression} repeats another field"))
                    .remedy("Keep only the finer one."),
            );
        }
        let suffix = match &transform {
            Transform::Identity => String::new(),
            Transform::Bucket(count) => format!("_bucket_{count}"),
            Transform::Truncate(width) => format!("_trunc_{width}"),
            time => format!("_{}", time.expression("").trim_end_matches("()")),
        };
        let term = Term {
            source_ids: vec![column.field.id],
            transform,
        };
        fields.push(PartitionField {
            field_id: 0,
            name: column.path().join(".") + &suffix,
            term,
        });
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
    let is_column = field.term.transform != Transform::Identity
        && schema
            .flatten()
            .iter()
            .any(|placed| placed.path == field.name);
    if is_column || is_taken(&field.name) {
        field.name = format!("{}_{last_id}", field.name);
    }
    PartitionField {
        field_id: *last_id,
        ..field
    }
}

/// The first spec of a new table.
pub fn of_terms(terms: &[PartitionTerm], schema: &Schema) -> Result<PartitionSpec> {
    let mut last_id = 999;
    Ok(PartitionSpec {
        spec_id: 0,
        fields: bound(terms, schema)?
            .into_iter()
            .map(|field| numbered(field, &mut last_id, schema, |_| false))
            .collect(),
    })
}

fn evolved(base: &BaseVersion, wanted: Vec<PartitionField>) -> Result<Vec<PartitionField>> {
    let (schema, old, mut last_id) = (base.schema()?, base.spec()?, base.last_partition_id()?);
    if base.metadata().format_version > 1 {
        // A field that any spec has had keeps its id.
        let known = || {
            [old]
                .into_iter()
                .chain(&base.metadata().partition_specs)
                .flat_map(|spec| &spec.fields)
        };
        let field = |new: PartitionField| match known().find(|one| one.term == new.term) {
            Some(one) => one.clone(),
            None => numbered(new, &mut last_id, schema, |name| {
                known().any(|one| one.name == name)
            }),
        };
        return Ok(wanted.into_iter().map(field).collect());
    }
    // In version 1 a field's id is its place, so one that goes stays as void, and new ones come last.
    let mut fields = old.fields.clone();
    for field in fields
        .iter_mut()
        .filter(|field| wanted.iter().all(|new| new.term != field.term))
    {
        field.term.transform = Transform::Void;
        if wanted.iter().any(|new| new.name == field.name) {
            field.name = format!("{}_{}", field.name, field.field_id);
        }
    }
    for new in wanted
        .into_iter()
        .filter(|new| old.fields.iter().all(|field| field.term != new.term))
    {
        fields.push(numbered(new, &mut last_id, schema, |name| {
            fields.iter().any(|one| one.name == name)
        }));
    }
    Ok(fields)
}

/// Changes the partition spec that new files follow.
pub struct UpdateSpec {
    /// All the fields of the new spec.
    pub terms: Vec<PartitionTerm>,
    /// Whether the user says that no job is running which depends on the spec.
    pub have_writers_stopped: bool,
}

/// The plan of an [`UpdateSpec`].
#[derive(PartialEq)]
pub struct SpecPlan {
    /// The fields now.
    pub before: Vec<PartitionTerm>,
    /// The fields afterwards.
    pub after: Vec<PartitionTerm>,
    /// Whether the history shows a job that depends on the spec, and which has been said to be stopped.
    pub has_stopped_job: bool,
    /// The new spec, whose ids depend on what others add first.
    pub spec: NotCompared<PartitionSpec>,
}

/// A spec's fields by their columns' names. A column that the schema lacks has an empty path.
pub fn named_terms(schema: &Schema, spec: &PartitionSpec) -> Vec<PartitionTerm> {
    let columns = ColumnPath::all(schema);
    let named = |term: &Term| PartitionTerm {
        transform: term.transform.clone(),
        column: columns
            .iter()
            .find(|column| term.source_ids == [column.field.id])
            .map(ColumnPath::path)
            .unwrap_or_default(),
    };
    live_terms(spec).into_iter().map(named).collect()
}

pub(crate) async fn plan(action: &UpdateSpec, base: &BaseVersion) -> Result<Planned<SpecPlan>> {
    let metadata = base.metadata();
    let schema = base.schema()?;
    let old = base.spec()?;
    if old.fields.iter().any(|field| {
        matches!(field.term.transform, Transform::Unknown(_)) || field.term.source_ids.len() != 1
    }) {
        return Err(Problem::refused(
            "the partition spec has a transform that is not known here",
            "Change it with the engine that made it.",
        ));
    }

    let fields = evolved(base, bound(&action.terms, schema)?)?;
    let next_id = metadata
        .partition_specs
        .iter()
        .map(|spec| spec.spec_id)
        .max()
        .unwrap_or(0)
        .saturating_add(1);
    let new = PartitionSpec {
        spec_id: metadata
            .partition_specs
            .iter()
            .find(|spec| spec.fields == fields)
            .map_or(next_id, |spec| spec.spec_id),
        fields,
    };

    let mut effect = SpecPlan {
        before: named_terms(schema, old),
        after: named_terms(schema, &new),
        has_stopped_job: false,
        spec: NotCompared(new.clone()),
    };
    if new.fields == old.fields {
        return Ok(Planned::nothing(effect));
    }
    if let Some(danger) = base.version.danger_of_new_spec().await? {
        if !action.have_writers_stopped {
            return Err(Problem::refused(
                danger,
                "Stop that job, and say so in the form. Then optimise with the rows of older specs moved, and start the job again once it suits the new partitions.",
            ));
        }
        effect.has_stopped_job = true;
    }
    Ok(Planned::updating(
        effect,
        vec![MetadataUpdate::SetSpec(new)],
    ))
}
