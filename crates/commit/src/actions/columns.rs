//! Schema evolution.

use icesonde_core::Result;
use icesonde_core::name::dotted;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, Engine};
use icesonde_spec::partition::{Term, Transform};
use icesonde_spec::reserved::METADATA_COLUMN_NAMES;
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};
use icesonde_spec::snapshot::RefType;

use super::schema_edit::{Column, follow_mapping, follow_properties, warning_on_mapping, with_fields, with_member};
use super::statements::path;
use super::{Setting, choices};
use crate::base::Base;
use crate::object::{Object, convert};
use crate::plan::{Plan, code};
use crate::translation::type_name;
use crate::update::Update;
use crate::{bad_input, ddl, refused};

fn listed(base: &Base, fits: impl Fn(&Column) -> bool) -> Vec<(String, String)> {
    let all =
        base.schema().map(Column::all).unwrap_or_default().into_iter().filter(|one| !one.is_in_map_key() && fits(one));
    choices(all.map(|one| (one.name(), format!("{} ({})", one.path().join("."), one.field.field_type))))
}

pub(super) fn named(base: &Base) -> Vec<(String, String)> {
    listed(base, |one| one.is_named())
}

pub(super) fn required(base: &Base) -> Vec<(String, String)> {
    listed(base, |one| one.field.required)
}

pub(super) fn widenable(base: &Base) -> Vec<(String, String)> {
    use PrimitiveType::{Decimal, Float, Int};
    listed(base, |one| matches!(one.field.field_type, Type::Primitive(Int | Float | Decimal { precision: ..38, .. })))
}

pub(super) fn places(base: &Base) -> Vec<(String, String)> {
    let after = named(base).into_iter().skip(1).map(|(name, _)| (name.clone(), format!("After {name}")));
    [(String::new(), "First".to_owned())].into_iter().chain(after).collect()
}

impl Plan {
    /// With the fields inside them.
    pub(super) fn columns(self, parents: &[String], fields: &[NestedField]) -> Self {
        let schema = Schema::of(fields.to_vec());
        let rows = Column::all(&schema).into_iter().map(|one| {
            let NestedField { field_type, required, doc, .. } = one.field;
            let nulls = Cell::text(if *required { "required" } else { "optional" });
            [
                code(dotted(&[parents, &one.path()].concat())),
                code(field_type),
                nulls,
                Cell::text(doc.clone().unwrap_or_default()),
            ]
        });
        self.table(["Column", "Type", "Nulls", "Comment"], rows)
    }
}

/// The field's id is part of what is agreed, as another column may take its name.
fn plan(title: String, column: &Column, updates: Vec<Update>) -> Plan {
    let followed = updates.iter().filter_map(|update| match update {
        Update::SetProperties(all) => {
            Some(format!("This also sets {}.", Vec::from_iter(all.keys().cloned()).join(", ")))
        }
        Update::RemoveProperties(names) => Some(format!("This also removes {}.", names.join(", "))),
        _ => None,
    });
    let blocks = followed.map(Block::Aside).collect();
    Plan { blocks, unshown: vec![column.field.id.to_string()], ..Plan::updating(title, updates) }
}

fn changeable<'a>(schema: &'a Schema, path: &[String]) -> Result<Column<'a>> {
    let column = Column::find(schema, path)?;
    if column.is_in_map_key() { Err(bad_input("a map's key cannot be changed")) } else { Ok(column) }
}

fn chosen<'a>(setting: Setting, base: &'a Base) -> Result<Column<'a>> {
    changeable(base.schema()?, &setting.column_path("column", "the column")?)
}

fn chosen_field<'a>(setting: Setting, base: &'a Base) -> Result<Column<'a>> {
    Some(chosen(setting, base)?)
        .filter(Column::is_named)
        .ok_or_else(|| bad_input("a list's element and a map's value keep their names and places"))
}

fn check_free(base: &Base, column: &Column) -> Result<()> {
    let (own, id) = (&column.field.name, column.field.id);
    let twin = column
        .siblings(base.schema()?)
        .iter()
        .find(|other| other.id != id && other.name.to_lowercase() == own.to_lowercase());
    let mut partition_fields = base.metadata().partition_specs.iter().flat_map(|spec| &spec.fields);
    let is_own =
        |term: &Term| term.source_ids == [id] && matches!(term.transform, Transform::Identity | Transform::Void);
    if let Some(twin) = twin {
        Err(bad_input(format!("there is a column called {} already", twin.name))
            .remedy("Choose a name that differs in more than letter case."))
    } else if partition_fields.any(|field| field.name == column.path().join(".") && !is_own(&field.term)) {
        Err(bad_input(format!("a partition field is called {own}")).remedy("Choose another name."))
    } else if own.contains(char::is_control) {
        Err(bad_input("the name holds a line break or a control character"))
    } else if column.parents.is_empty() {
        check_unreserved(own)
    } else {
        Ok(())
    }
}

/// For a top-level column.
pub(super) fn check_unreserved(name: &str) -> Result<()> {
    match METADATA_COLUMN_NAMES.iter().any(|reserved| reserved.eq_ignore_ascii_case(name)) {
        true => Err(bad_input(format!(
            "the name {name} is reserved for a metadata column, and Spark could not read the table"
        ))
        .remedy(format!("Choose another name. In a query, write {name} AS old{name}."))),
        false => Ok(()),
    }
}

pub(super) fn add(setting: Setting, base: &Base) -> Result<Plan> {
    let (schema, mut levels) = (base.schema()?, setting.column_path("name", "the column's name")?);
    let own = levels.pop().unwrap_or_default();
    let parent = (!levels.is_empty()).then(|| changeable(schema, &levels)).transpose()?;
    if parent.as_ref().is_some_and(|parent| !matches!(parent.field.field_type, Type::Struct(_))) {
        return Err(bad_input(format!("{} is not a struct", dotted(&levels)))
            .remedy("Name a list's struct as list.element, and a map's as map.value."));
    }
    let mut field = ddl::column(&own, setting.needed("type", "the type")?, base.metadata().format_version)?;
    if field.required {
        return Err(refused(
            "a required column is not added, as the rows that exist have no value for it",
            "Leave out NOT NULL.",
        ));
    }
    let mut last_id = base.last_column_id()?;
    field.doc = setting.options().text("doc").map(str::to_owned);
    ddl::assign_ids(std::slice::from_mut(&mut field), &mut last_id);
    let column = Column { parents: parent.as_ref().map(Column::lineage).unwrap_or_default(), field: &field };
    check_free(base, &column)?;

    let json: Object = convert(&ddl::field_json(&field))?;
    let update = with_fields(base, &column.parents, last_id, |fields| fields.push(json.clone()))?;
    let updates = [update].into_iter().chain(follow_mapping(base, &column.parents, &field)).collect();
    let statements = setting.alter(|dialect| {
        let comment = field.doc.as_ref().map(|doc| format!(" COMMENT {}", dialect.string(doc))).unwrap_or_default();
        Some(format!(
            "ADD COLUMN {} {}{comment}",
            path(dialect, &column.path()),
            type_name(dialect, &field.field_type)?
        ))
    });
    // Its own id depends on what others add first.
    let unshown = column.parents.iter().map(|parent| parent.id.to_string()).collect();
    Ok(Plan { unshown, ..plan(format!("Add the column {}", column.name()), &column, updates) }
        .columns(&parent.map(|parent| parent.path()).unwrap_or_default(), std::slice::from_ref(&field))
        .text("It comes last, and is null in the rows that exist.")
        .with(warning_on_mapping(base, &column))
        .or_run(statements))
}

pub(super) fn rename(setting: Setting, base: &Base) -> Result<Plan> {
    let (old, mut to) = (chosen_field(setting, base)?, setting.column_path("to", "the new name")?);
    let own = to.pop().unwrap_or_default();
    if !to.is_empty() && to != old.path()[..old.parents.len()] {
        return Err(bad_input("a column cannot move into another struct")
            .remedy("Give its own name alone, in backticks if it holds a dot."));
    }
    let field = NestedField { name: own.clone(), ..old.field.clone() };
    let (new, title) =
        (Column { parents: old.parents.clone(), field: &field }, format!("Rename the column {}", old.name()));
    if own == old.field.name {
        return Ok(Plan::nothing(title, "It has that name already."));
    }
    check_free(base, &new)?;
    let mut updates = vec![with_member(base, &old, "name", &own.clone().into())?];
    updates.extend(follow_properties(base, &old, Some(&new.path())).into_iter().chain(follow_mapping(
        base,
        &old.parents,
        &field,
    )));
    let clause = |dialect| {
        format!("RENAME COLUMN {} TO {}", path(dialect, &old.path()), path(dialect, std::slice::from_ref(&own)))
    };
    Ok(plan(title, &old, updates)
        .table(["Before", "After", "Type"], [[code(old.name()), code(new.name()), code(&field.field_type)]])
        .text("It keeps its values. Queries and writers that use the old name fail.")
        .with(warning_on_mapping(base, &new))
        .or_run(setting.alter(|dialect| (dialect.0 != Engine::Athena).then(|| clause(dialect)))))
}

pub(super) fn widen(setting: Setting, base: &Base) -> Result<Plan> {
    use PrimitiveType::*;
    let column = chosen(setting, base)?;
    let (old, new) = (
        &column.field.field_type,
        ddl::column("", setting.needed("type", "the new type")?, base.metadata().format_version)?.field_type,
    );
    let title = format!("Widen the column {}", column.name());
    match (old, &new) {
        _ if *old == new => return Ok(Plan::nothing(title, "It has that type already.")),
        (Type::Primitive(Int), Type::Primitive(Long)) | (Type::Primitive(Float), Type::Primitive(Double)) => {}
        (Type::Primitive(Decimal { precision, scale }), Type::Primitive(Decimal { precision: wider, scale: same }))
            if wider > precision && same == scale => {}
        (Type::Primitive(Date), Type::Primitive(Timestamp | TimestampNs)) | (Type::Primitive(Unknown), _)
            if base.metadata().format_version > 2 =>
        {
            return Err(refused(
                format!("version 3 lets {old} become {new}, but not every engine reads that"),
                "Use the engine that reads this table.",
            ));
        }
        _ => {
            return Err(bad_input(format!("{old} cannot become {new}")).remedy(
                "An int can become a long, a float a double, and a decimal get more digits at the same scale.",
            ));
        }
    }
    let statements = setting.alter(|dialect| {
        let verb = if dialect.0 == Engine::Spark { "TYPE" } else { "SET DATA TYPE" };
        Some(format!("ALTER COLUMN {} {verb} {}", path(dialect, &column.path()), type_name(dialect, &new)?))
    });
    Ok(plan(title, &column, vec![with_member(base, &column, "type", &ddl::type_json(&new))?])
        .table(["Column", "Before", "After"], [[code(column.name()), code(old), code(&new)]])
        .text("No file is rewritten. A column cannot be narrowed again.")
        .or_run(statements))
}

fn check_no_identifier(base: &Base, column: &Column) -> Result<()> {
    match base.schema()?.identifier_field_ids.iter().any(|id| column.holds(*id)) {
        true => Err(refused(
            format!("{} is part of what identifies a row", column.name()),
            "Change the identifier fields with an engine first.",
        )),
        false => Ok(()),
    }
}

pub(super) fn make_optional(setting: Setting, base: &Base) -> Result<Plan> {
    let column = chosen(setting, base)?;
    let title = format!("Make the column {} optional", column.name());
    if !column.field.required {
        return Ok(Plan::nothing(title, "It is optional already."));
    }
    check_no_identifier(base, &column)?;
    Ok(plan(title, &column, vec![with_member(base, &column, "required", &false.into())?])
        .table(["Column", "Before", "After"], [[code(column.name()), Cell::text("required"), Cell::text("optional")]])
        .or_run(setting.alter_in_spark(|spark| format!("ALTER COLUMN {} DROP NOT NULL", path(spark, &column.path())))))
}

pub(super) fn reorder(setting: Setting, base: &Base) -> Result<Plan> {
    let (schema, column) = (base.schema()?, chosen_field(setting, base)?);
    let after =
        setting.text("after").map(|_| Column::find(schema, &setting.column_path("after", "the place")?)).transpose()?;
    let (old, id, title) = (column.siblings(schema), column.field.id, format!("Move the column {}", column.name()));
    let mut new = Vec::from_iter(old.iter().filter(|field| field.id != id));
    let place =
        after.as_ref().map_or(Some(0), |after| Some(new.iter().position(|field| field.id == after.field.id)? + 1));
    new.insert(
        place.ok_or_else(|| bad_input("a column can only follow another one of the same struct"))?,
        column.field,
    );
    if new.iter().copied().eq(old) {
        return Ok(Plan::nothing(title, "It is there already."));
    }
    let update = with_fields(base, &column.parents, base.last_column_id()?, |fields| {
        fields.sort_by_cached_key(|json| new.iter().position(|field| json.is("id", field.id)));
    })?;
    let statements = setting.alter_in_spark(|spark| {
        let place =
            after.as_ref().map_or("FIRST".to_owned(), |after| format!("AFTER {}", spark.name(&after.field.name)));
        format!("ALTER COLUMN {} {place}", path(spark, &column.path()))
    });
    Ok(plan(title, &column, vec![update])
        .table(["Before", "After"], old.iter().zip(&new).map(|(old, new)| [code(&old.name), code(&new.name)]))
        .text("A writer that inserts by position must follow the new order.")
        .or_run(statements))
}

pub(super) async fn drop(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    let (metadata, column) = (base.metadata(), chosen_field(setting, base)?);
    let (name, uses) = (column.name(), |term: &Term| term.source_ids.iter().any(|id| column.holds(*id)));
    let mut sort_fields = metadata
        .sort_orders
        .iter()
        .filter(|order| order.order_id == metadata.default_sort_order_id)
        .flat_map(|order| &order.fields);
    check_no_identifier(base, &column)?;
    if column.siblings(base.schema()?).len() == 1 {
        return Err(bad_input(format!("{name} is the only column of its table or struct"))
            .remedy("Add another first, or drop the whole struct."));
    } else if let Some(spec) =
        metadata.partition_specs.iter().find(|spec| spec.fields.iter().any(|field| uses(&field.term)))
    {
        let detail = format!(
            "partition spec {} uses {name}, and some engines cannot read a table whose specs name a dropped column",
            spec.spec_id
        );
        return Err(refused(detail, "Keep it, or drop it with the engine that reads this table."));
    } else if sort_fields.any(|field| uses(&field.term)) {
        return Err(refused(format!("the table is sorted by {name}"), "Change the sort order with an engine first."));
    }
    // Every branch is read in the current schema.
    for (branch, head) in metadata.refs.iter().filter(|(_, one)| one.ref_type == RefType::Branch) {
        if base.version.equality_ids(Some(head.snapshot_id)).await?.into_iter().any(|id| column.holds(id)) {
            return Err(refused(
                format!(
                    "equality deletes on {branch} match on {name}, and Spark and Trino could not read the table without it"
                ),
                "Remove those deletes with a full optimise first, and stop the job that writes them.",
            ));
        }
    }
    let mut updates = vec![with_fields(base, &column.parents, base.last_column_id()?, |fields| {
        fields.retain(|json| !json.is("id", column.field.id))
    })?];
    updates.extend(follow_properties(base, &column, None));
    Ok(plan(format!("Drop the column {name}"), &column, updates)
        .columns(&column.path()[..column.parents.len()], std::slice::from_ref(column.field))
        .warn_if(true, "A rollback does not bring it back, and a new column of this name starts out empty.")
        .or_run(setting.alter(|dialect| {
            (dialect.0 != Engine::Athena).then(|| format!("DROP COLUMN {}", path(dialect, &column.path())))
        })))
}
