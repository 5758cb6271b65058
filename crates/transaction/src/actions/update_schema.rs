//! Schema evolution.

use icesonde_core::name::dotted;
use icesonde_core::{Problem, Result};
use icesonde_dialect::ddl;
use icesonde_spec::partition::{Term, Transform};
use icesonde_spec::reserved::METADATA_COLUMN_NAMES;
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};
use icesonde_spec::schema_json::{assign_ids, field_json, type_json};
use icesonde_spec::snapshot::RefType;

use super::column_path::ColumnPath;
use super::column_properties::{follow_mapping, follow_properties, is_name_mapped_elsewhere};
use super::schema_edit::{with_fields, with_member};
use crate::base::BaseVersion;
use crate::metadata_update::MetadataUpdate;
use crate::planned::Planned;
use crate::raw_object::{RawObject, convert};

fn changeable<'a>(schema: &'a Schema, path: &[String]) -> Result<ColumnPath<'a>> {
    let column = ColumnPath::find(schema, path)?;
    if column.is_in_map_key() {
        Err(Problem::bad_input("a map's key cannot be changed"))
    } else {
        Ok(column)
    }
}

fn check_free(base: &BaseVersion, column: &ColumnPath) -> Result<()> {
    let (own, id) = (&column.field.name, column.field.id);
    let twin = column
        .siblings(base.schema()?)
        .iter()
        .find(|other| other.id != id && other.name.to_lowercase() == own.to_lowercase());
    let mut partition_fields = base
        .metadata()
        .partition_specs
        .iter()
        .flat_map(|spec| &spec.fields);
    let is_own = |term: &Term| {
        term.source_ids == [id] && matches!(term.transform, Transform::Identity | Transform::Void)
    };
    if let Some(twin) = twin {
        Err(
            Problem::bad_input(format!("there is a column called {} already", twin.name))
                .remedy("Choose a name that differs in more than letter case."),
        )
    } else if partition_fields
        .any(|field| field.name == column.path().join(".") && !is_own(&field.term))
    {
        Err(
            Problem::bad_input(format!("a partition field is called {own}"))
                .remedy("Choose another name."),
        )
    } else if own.contains(char::is_control) {
        Err(Problem::bad_input(
            "the name holds a line break or a control character",
        ))
    } else if column.parents.is_empty() {
        check_unreserved(own)
    } else {
        Ok(())
    }
}

/// Refuses a name that a top-level column may not have.
pub fn check_unreserved(name: &str) -> Result<()> {
    match METADATA_COLUMN_NAMES
        .iter()
        .any(|reserved| reserved.eq_ignore_ascii_case(name))
    {
        true => Err(Problem::bad_input(format!(
            "the name {name} is reserved for a metadata column, and Spark could not read the table"
        ))
        .remedy(format!(
            "Choose another name. In a query, write {name} AS old{name}."
        ))),
        false => Ok(()),
    }
}

fn check_no_identifier(base: &BaseVersion, column: &ColumnPath) -> Result<()> {
    match base
        .schema()?
        .identifier_field_ids
        .iter()
        .any(|id| column.holds(*id))
    {
        true => Err(Problem::refused(
            format!("{} is part of what identifies a row", column.name()),
            "Change the identifier fields with an engine first.",
        )),
        false => Ok(()),
    }
}

/// One change to the schema. Each column is named by its path from the top.
pub enum UpdateSchema {
    /// Adds an optional column, at the top or to the struct `parent`. The ids of `field` are not yet assigned.
    Add {
        parent: Vec<String>,
        field: NestedField,
    },
    /// Gives a column another name. `to` is that name, perhaps after its parents' names.
    Rename {
        column: Vec<String>,
        to: Vec<String>,
    },
    /// Gives a column a type that holds all its values.
    Widen { column: Vec<String>, to: Type },
    /// Lets a column hold nulls.
    MakeOptional { column: Vec<String> },
    /// Puts a column after one of its siblings, or with none first.
    Move {
        column: Vec<String>,
        after: Option<Vec<String>>,
    },
    /// Takes a column out of the schema.
    Drop { column: Vec<String> },
}

/// The plan of an [`UpdateSchema`].
#[derive(PartialEq)]
pub struct SchemaPlan {
    /// The column's path, in the schema's own letter case.
    pub path: Vec<String>,
    /// The column's id, as another column may take its name. A new column has its parents' ids here, as its own
    /// depends on what others add first.
    field_ids: Vec<i32>,
    /// What happens to the column.
    pub change: ColumnChange,
    /// The properties that follow the column.
    pub followers: Vec<PropertyEffect>,
    /// Whether the name mapping gives the column's new name to an older column.
    pub is_name_mapped_elsewhere: bool,
}

/// What a [`SchemaPlan`] does to its column.
#[derive(PartialEq)]
pub enum ColumnChange {
    /// It is added as this field, whose ids are not yet assigned.
    Add(NestedField),
    /// It gets a new name, and keeps the type of this name.
    Rename { new_name: String, type_name: String },
    /// It gets a wider type.
    Widen { from: Type, to: Type },
    /// It becomes optional.
    MakeOptional,
    /// The names of its struct's fields change their order. It follows `after`, or else comes first.
    Move {
        before: Vec<String>,
        afterwards: Vec<String>,
        after: Option<String>,
    },
    /// It is dropped, with all that it holds.
    Drop(NestedField),
}

/// The names of some properties that a change to the schema also changes.
#[derive(PartialEq)]
pub enum PropertyEffect {
    /// They are set.
    Set(Vec<String>),
    /// They are removed.
    Removed(Vec<String>),
}

pub(crate) async fn plan(action: &UpdateSchema, base: &BaseVersion) -> Result<Planned<SchemaPlan>> {
    let schema = base.schema()?;
    match action {
        UpdateSchema::Add { parent, field } => add(base, parent, field),
        UpdateSchema::Rename { column, to } => rename(base, &named_field(schema, column)?, to),
        UpdateSchema::Widen { column, to } => widen(base, &changeable(schema, column)?, to),
        UpdateSchema::MakeOptional { column } => make_optional(base, &changeable(schema, column)?),
        UpdateSchema::Move { column, after } => {
            reorder(base, &named_field(schema, column)?, after.as_deref())
        }
        UpdateSchema::Drop { column } => drop(base, named_field(schema, column)?).await,
    }
}

/// With no updates, there is nothing to commit.
fn planned(
    column: &ColumnPath,
    change: ColumnChange,
    updates: Vec<MetadataUpdate>,
) -> Planned<SchemaPlan> {
    let followers = updates.iter().filter_map(|update| match update {
        MetadataUpdate::SetProperties(all) => {
            Some(PropertyEffect::Set(all.keys().cloned().collect()))
        }
        MetadataUpdate::RemoveProperties(names) => Some(PropertyEffect::Removed(names.clone())),
        _ => None,
    });
    let effect = SchemaPlan {
        path: column.path(),
        field_ids: vec![column.field.id],
        change,
        followers: followers.collect(),
        is_name_mapped_elsewhere: false,
    };
    if updates.is_empty() {
        Planned::nothing(effect)
    } else {
        Planned::updating(effect, updates)
    }
}

fn named_field<'a>(schema: &'a Schema, path: &[String]) -> Result<ColumnPath<'a>> {
    let column = changeable(schema, path)?;
    if !column.is_named() {
        return Err(Problem::bad_input(
            "a list's element and a map's value keep their names and places",
        ));
    }
    Ok(column)
}

fn add(
    base: &BaseVersion,
    parent_path: &[String],
    unnumbered: &NestedField,
) -> Result<Planned<SchemaPlan>> {
    let parent = if parent_path.is_empty() {
        None
    } else {
        Some(changeable(base.schema()?, parent_path)?)
    };
    if parent
        .as_ref()
        .is_some_and(|parent| !matches!(parent.field.field_type, Type::Struct(_)))
    {
        return Err(
            Problem::bad_input(format!("{} is not a struct", dotted(parent_path)))
                .remedy("Name a list's struct as list.element, and a map's as map.value."),
        );
    }
    ddl::check_format_version(&unnumbered.field_type, base.metadata().format_version)?;
    if unnumbered.required {
        return Err(Problem::refused(
            "a required column is not added, as the rows that exist have no value for it",
            "Leave out NOT NULL.",
        ));
    }
    let mut last_id = base.last_column_id()?;
    let mut field = unnumbered.clone();
    assign_ids(std::slice::from_mut(&mut field), &mut last_id);
    let column = ColumnPath {
        parents: parent.as_ref().map(ColumnPath::lineage).unwrap_or_default(),
        field: &field,
    };
    check_free(base, &column)?;
    let json: RawObject = convert(&field_json(&field))?;
    let update = with_fields(base, &column.parents, last_id, |fields| {
        fields.push(json.clone())
    })?;
    let updates = [update]
        .into_iter()
        .chain(follow_mapping(base, &column.parents, &field))
        .collect();
    let mut plan = planned(&column, ColumnChange::Add(unnumbered.clone()), updates);
    plan.effect.field_ids = column.parents.iter().map(|parent| parent.id).collect();
    plan.effect.is_name_mapped_elsewhere = is_name_mapped_elsewhere(base, &column);
    Ok(plan)
}

fn rename(base: &BaseVersion, old: &ColumnPath, to: &[String]) -> Result<Planned<SchemaPlan>> {
    let (new_name, new_parents) = to
        .split_last()
        .map_or((String::new(), to), |(name, parents)| {
            (name.clone(), parents)
        });
    if !new_parents.is_empty() && *new_parents != old.path()[..old.parents.len()] {
        return Err(
            Problem::bad_input("a column cannot move into another struct")
                .remedy("Give its own name alone, in backticks if it holds a dot."),
        );
    }
    let field = NestedField {
        name: new_name.clone(),
        ..old.field.clone()
    };
    let change = ColumnChange::Rename {
        new_name,
        type_name: field.field_type.to_string(),
    };
    if field.name == old.field.name {
        return Ok(planned(old, change, Vec::new()));
    }
    let new = ColumnPath {
        parents: old.parents.clone(),
        field: &field,
    };
    check_free(base, &new)?;
    let mut updates = vec![with_member(base, old, "name", &field.name.clone().into())?];
    updates.extend(follow_properties(base, old, Some(&new.path())));
    updates.extend(follow_mapping(base, &old.parents, &field));
    let mut plan = planned(old, change, updates);
    plan.effect.is_name_mapped_elsewhere = is_name_mapped_elsewhere(base, &new);
    Ok(plan)
}

fn widen(base: &BaseVersion, column: &ColumnPath, new: &Type) -> Result<Planned<SchemaPlan>> {
    use PrimitiveType::*;
    ddl::check_format_version(new, base.metadata().format_version)?;
    let old = &column.field.field_type;
    let change = ColumnChange::Widen {
        from: old.clone(),
        to: new.clone(),
    };
    match (old, new) {
        _ if old == new => return Ok(planned(column, change, Vec::new())),
        (Type::Primitive(Int), Type::Primitive(Long))
        | (Type::Primitive(Float), Type::Primitive(Double)) => {}
        (
            Type::Primitive(Decimal { precision, scale }),
            Type::Primitive(Decimal {
                precision: wider,
                scale: same,
            }),
        ) if wider > precision && same == scale => {}
        (Type::Primitive(Date), Type::Primitive(Timestamp | TimestampNs))
        | (Type::Primitive(Unknown), _)
            if base.metadata().format_version > 2 =>
        {
            return Err(Problem::refused(
                format!("version 3 lets {old} become {new}, but not every engine reads that"),
                "Use the engine that reads this table.",
            ));
        }
        _ => {
            return Err(Problem::bad_input(format!("{old} cannot become {new}")).remedy(
                "An int can become a long, a float a double, and a decimal get more digits at the same scale.",
            ));
        }
    }

    Ok(planned(
        column,
        change,
        vec![with_member(base, column, "type", &type_json(new))?],
    ))
}

fn make_optional(base: &BaseVersion, column: &ColumnPath) -> Result<Planned<SchemaPlan>> {
    if !column.field.required {
        return Ok(planned(column, ColumnChange::MakeOptional, Vec::new()));
    }
    check_no_identifier(base, column)?;
    Ok(planned(
        column,
        ColumnChange::MakeOptional,
        vec![with_member(base, column, "required", &false.into())?],
    ))
}

fn reorder(
    base: &BaseVersion,
    column: &ColumnPath,
    after: Option<&[String]>,
) -> Result<Planned<SchemaPlan>> {
    let schema = base.schema()?;
    let after = after
        .map(|path| ColumnPath::find(schema, path))
        .transpose()?;
    let old = column.siblings(schema);
    let mut new: Vec<_> = old
        .iter()
        .filter(|field| field.id != column.field.id)
        .collect();
    let place = match &after {
        Some(after) => new
            .iter()
            .position(|field| field.id == after.field.id)
            .map(|place| place + 1),
        None => Some(0),
    };
    new.insert(
        place.ok_or_else(|| {
            Problem::bad_input("a column can only follow another one of the same struct")
        })?,
        column.field,
    );
    let change = ColumnChange::Move {
        before: old.iter().map(|field| field.name.clone()).collect(),
        afterwards: new.iter().map(|field| field.name.clone()).collect(),
        after: after.map(|after| after.field.name.clone()),
    };
    if new.iter().copied().eq(old) {
        return Ok(planned(column, change, Vec::new()));
    }
    let update = with_fields(base, &column.parents, base.last_column_id()?, |fields| {
        fields.sort_by_cached_key(|json| new.iter().position(|field| json.is("id", field.id)));
    })?;
    Ok(planned(column, change, vec![update]))
}

async fn drop(base: &BaseVersion, column: ColumnPath<'_>) -> Result<Planned<SchemaPlan>> {
    let metadata = base.metadata();
    let (name, uses) = (column.name(), |term: &Term| {
        term.source_ids.iter().any(|id| column.holds(*id))
    });
    let mut sort_fields = metadata
        .sort_orders
        .iter()
        .filter(|order| order.order_id == metadata.default_sort_order_id)
        .flat_map(|order| &order.fields);
    check_no_identifier(base, &column)?;
    if column.siblings(base.schema()?).len() == 1 {
        return Err(Problem::bad_input(format!(
            "{name} is the only column of its table or struct"
        ))
        .remedy("Add another first, or drop the whole struct."));
    } else if let Some(spec) = metadata
        .partition_specs
        .iter()
        .find(|spec| spec.fields.iter().any(|field| uses(&field.term)))
    {
        let detail = format!(
            "partition spec {} uses {name}, and some engines cannot read a table whose specs name a dropped column",
            spec.spec_id
        );
        return Err(Problem::refused(
            detail,
            "Keep it, or drop it with the engine that reads this table.",
        ));
    } else if sort_fields.any(|field| uses(&field.term)) {
        return Err(Problem::refused(
            format!("the table is sorted by {name}"),
            "Change the sort order with an engine first.",
        ));
    }
    // Every branch is read in the current schema.
    for (branch, head) in metadata
        .refs
        .iter()
        .filter(|(_, one)| one.ref_type == RefType::Branch)
    {
        if base
            .version
            .equality_ids(Some(head.snapshot_id))
            .await?
            .into_iter()
            .any(|id| column.holds(id))
        {
            return Err(Problem::refused(
                format!(
                    "equality deletes on {branch} match on {name}, and Spark and Trino could not read the table without it"
                ),
                "Remove those deletes with a full optimise first, and stop the job that writes them.",
            ));
        }
    }
    let mut updates = vec![with_fields(
        base,
        &column.parents,
        base.last_column_id()?,
        |fields| fields.retain(|json| !json.is("id", column.field.id)),
    )?];
    updates.extend(follow_properties(base, &column, None));

    Ok(planned(
        &column,
        ColumnChange::Drop(column.field.clone()),
        updates,
    ))
}
