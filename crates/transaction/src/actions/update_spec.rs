//! Binds partition terms to a schema, and plans partition evolution.

use icesonde_core::{Problem, Result};
use icesonde_dialect::ddl::PartitionTerm;
use icesonde_spec::partition::{PartitionField, PartitionSpec, Term, Transform};
use icesonde_spec::schema::{PrimitiveType, Schema, Type};

use super::column_path::ColumnPath;
use crate::base::{BaseVersion, UNPARTITIONED_LAST_FIELD_ID};
use crate::metadata_update::MetadataUpdate;
use crate::planned::{NotCompared, Planned};

/// Changes the partition spec that new files follow.
pub struct UpdateSpec {
    /// All the fields of the new spec.
    pub terms: Vec<PartitionTerm>,
    /// Whether the user says that no job is running which depends on the spec.
    pub have_writers_stopped: bool,
}

/// The plan of an [`UpdateSpec`].
#[derive(PartialEq)]
pub struct UpdateSpecPlan {
    /// The partition fields now, less the void ones.
    pub before: Vec<PartitionTerm>,
    /// The partition fields afterwards, less the void ones.
    pub after: Vec<PartitionTerm>,
    /// Whether the history shows a job that depends on the spec, which the user says has stopped.
    pub has_stopped_job: bool,
    /// The new spec, whose ids depend on what others add first.
    pub spec: NotCompared<PartitionSpec>,
}

/// Plans an [`UpdateSpec`]. A spec that the table has had before is used again.
pub(crate) async fn plan(
    action: &UpdateSpec,
    base: &BaseVersion,
) -> Result<Planned<UpdateSpecPlan>> {
    let schema = base.schema()?;
    let old_spec = base.spec()?;
    let is_unknown = |field: &PartitionField| {
        matches!(field.term.transform, Transform::Unknown(_)) || field.term.source_ids.len() != 1
    };
    if old_spec.fields.iter().any(is_unknown) {
        return Err(Problem::refused(
            "the partition spec has a transform that Icesonde does not support",
            "Change the partition spec with the engine that created it.",
        ));
    }

    let wanted = bind_terms(&action.terms, schema)?;
    let fields = if base.metadata().format_version > 1 {
        evolve_fields(base, wanted)?
    } else {
        evolve_version_1_fields(base, wanted)?
    };
    let new_spec = PartitionSpec {
        spec_id: spec_id_for(&base.metadata().partition_specs, &fields),
        fields,
    };
    let mut effect = UpdateSpecPlan {
        before: named_terms(schema, old_spec),
        after: named_terms(schema, &new_spec),
        has_stopped_job: false,
        spec: NotCompared(new_spec.clone()),
    };
    if new_spec.fields == old_spec.fields {
        return Ok(Planned::nothing(effect));
    }

    if let Some(danger) = base.version.danger_of_new_spec().await? {
        if !action.have_writers_stopped {
            return Err(Problem::refused(
                danger,
                "Stop that job, and choose \"All stopped\" in the form. Then run a compaction that \
                 moves the rows of older partition specs, and restart the job once it is set up \
                 for the new partitions.",
            ));
        }
        effect.has_stopped_job = true;
    }
    let update = MetadataUpdate::SetSpec(new_spec);
    Ok(Planned::updating(effect, vec![update]))
}

/// The id of the spec that has these fields, or else the next id.
fn spec_id_for(specs: &[PartitionSpec], fields: &[PartitionField]) -> i32 {
    if let Some(same) = specs.iter().find(|spec| spec.fields == fields) {
        return same.spec_id;
    }
    let last_id = specs.iter().map(|spec| spec.spec_id).max();
    last_id.unwrap_or(0).saturating_add(1)
}

/// Gives the wanted fields their ids. A field that any spec has had keeps its id and its name.
fn evolve_fields(base: &BaseVersion, wanted: Vec<PartitionField>) -> Result<Vec<PartitionField>> {
    let schema = base.schema()?;
    let default_spec = base.spec()?;
    let mut last_id = base.last_partition_id()?;
    let known_fields = || {
        let specs = std::iter::once(default_spec).chain(&base.metadata().partition_specs);
        specs.flat_map(|spec| &spec.fields)
    };

    let mut fields = Vec::new();
    for field in wanted {
        if let Some(known) = known_fields().find(|known| known.term == field.term) {
            fields.push(known.clone());
        } else {
            let is_taken = |name: &str| known_fields().any(|known| known.name == name);
            fields.push(with_next_id(field, &mut last_id, schema, is_taken));
        }
    }
    Ok(fields)
}

/// In version 1 a field's id is its position, so one that goes stays as void and new ones are last.
fn evolve_version_1_fields(
    base: &BaseVersion,
    wanted: Vec<PartitionField>,
) -> Result<Vec<PartitionField>> {
    let schema = base.schema()?;
    let old_fields = &base.spec()?.fields;
    let mut last_id = base.last_partition_id()?;

    let mut fields = old_fields.clone();
    for field in &mut fields {
        if wanted.iter().any(|new| new.term == field.term) {
            continue;
        }
        field.term.transform = Transform::Void;
        if wanted.iter().any(|new| new.name == field.name) {
            field.name = format!("{}_{}", field.name, field.field_id);
        }
    }

    for new in wanted {
        if old_fields.iter().any(|old| old.term == new.term) {
            continue;
        }
        let is_taken = |name: &str| fields.iter().any(|field| field.name == name);
        fields.push(with_next_id(new, &mut last_id, schema, is_taken));
    }
    Ok(fields)
}

/// The first spec of a new table. It is an error if a term does not suit its column, or repeats.
pub fn first_spec(terms: &[PartitionTerm], schema: &Schema) -> Result<PartitionSpec> {
    let mut last_id = UNPARTITIONED_LAST_FIELD_ID;
    let fields = bind_terms(terms, schema)?
        .into_iter()
        .map(|field| with_next_id(field, &mut last_id, schema, |_| false))
        .collect();
    Ok(PartitionSpec { spec_id: 0, fields })
}

/// The terms of a spec, less the void ones.
pub fn live_terms(spec: &PartitionSpec) -> Vec<&Term> {
    spec.fields
        .iter()
        .map(|field| &field.term)
        .filter(|term| term.transform != Transform::Void)
        .collect()
}

/// A spec's live terms by their columns' names. A column that the schema lacks has an empty path.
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

/// Makes a field of each term, with the name that Java would give it and no id yet.
fn bind_terms(terms: &[PartitionTerm], schema: &Schema) -> Result<Vec<PartitionField>> {
    let mut fields = Vec::<PartitionField>::new();
    for PartitionTerm { transform, column } in terms {
        let column = ColumnPath::find(schema, column)?;
        check_partition_source(transform, &column)?;
        let term = Term {
            source_ids: vec![column.field.id],
            transform: transform.clone(),
        };
        if fields
            .iter()
            .any(|earlier| is_redundant(&earlier.term, &term))
        {
            let expression = transform.expression(&column.name());
            return Err(Problem::bad_input(format!(
                "{expression} is redundant with another partition field"
            ))
            .with_remedy("Keep only the finer-grained partition field."));
        }

        fields.push(PartitionField {
            field_id: 0,
            name: column.path().join(".") + &name_suffix(transform),
            term,
        });
    }
    Ok(fields)
}

fn check_partition_source(transform: &Transform, column: &ColumnPath) -> Result<()> {
    let source_type = &column.field.field_type;
    if let Type::Primitive(primitive) = source_type
        && column.is_only_in_structs()
        && can_transform(transform, primitive)
    {
        return Ok(());
    }

    let expression = transform.expression(&column.name());
    let nesting = if column.is_only_in_structs() {
        ""
    } else {
        " inside a list or a map"
    };
    Err(Problem::bad_input(format!(
        "{expression} cannot be a partition field, \
         as the column has the type {source_type}{nesting}"
    )))
}

fn can_transform(transform: &Transform, source: &PrimitiveType) -> bool {
    use PrimitiveType::*;
    if matches!(source, Unknown | Variant | Spatial(_) | Other(_)) {
        return false;
    }
    let is_timestamp = matches!(
        source,
        Timestamp | Timestamptz | TimestampNs | TimestamptzNs
    );
    match transform {
        Transform::Bucket(_) => !matches!(source, Boolean | Float | Double),
        Transform::Truncate(_) => matches!(source, Int | Long | Decimal { .. } | String | Binary),
        Transform::Year | Transform::Month | Transform::Day => is_timestamp || *source == Date,
        Transform::Hour => is_timestamp,
        _ => true,
    }
}

/// Whether two terms have the same column, and either the same transform or two of time.
fn is_redundant(left: &Term, right: &Term) -> bool {
    let is_time = |term: &Term| {
        matches!(
            term.transform,
            Transform::Year | Transform::Month | Transform::Day | Transform::Hour
        )
    };
    left.source_ids == right.source_ids
        && (left.transform == right.transform || (is_time(left) && is_time(right)))
}

fn name_suffix(transform: &Transform) -> String {
    match transform {
        Transform::Identity => String::new(),
        Transform::Bucket(count) => format!("_bucket_{count}"),
        Transform::Truncate(width) => format!("_trunc_{width}"),
        other => format!("_{}", other.expression("").trim_end_matches("()")),
    }
}

/// Gives a field the next id, and a name that no other column or partition field has.
fn with_next_id(
    mut field: PartitionField,
    last_id: &mut i32,
    schema: &Schema,
    is_taken: impl Fn(&str) -> bool,
) -> PartitionField {
    *last_id = last_id.saturating_add(1);
    field.field_id = *last_id;

    let hides_column = field.term.transform != Transform::Identity
        && schema
            .flatten()
            .iter()
            .any(|column| column.path == field.name);
    if hides_column || is_taken(&field.name) {
        field.name = format!("{}_{last_id}", field.name);
    }
    field
}
