//! Rows into a table, or into a new one.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use icesonde_core::Result;
use icesonde_core::name::dotted;
use icesonde_external::Listing;
use icesonde_protocol::units::{bytes, count, counted};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};

use super::input::{Input, Trial, places};
use super::input_statements::{Described, insert, targets};
use super::new_table::{self, NewTable};
use super::table_statement::Definition;
use super::{Setting, partitioning};
use crate::base::Base;
use crate::data::fit::place_of;
use crate::data::{check_data_files, check_writable};
use crate::plan::Plan;
use crate::tasks::alteration::Alteration;
use crate::translation::{Rows, Translator};
use crate::{bad_input, ddl};

fn rows_stat(rows: u64, input: &Input, read: u64) -> (&'static str, String, String) {
    let size = if read > 0 { format!(", {}", bytes(read)) } else { String::new() };
    ("Rows", count(rows), format!("from {}{size}", input.label()))
}

pub(super) async fn append(setting: Setting<'_>, base: &Base) -> Result<Plan> {
    const TITLE: &str = "Append rows";
    let (input, into, schema) = (Input::of(setting)?, setting.options().text("into"), base.schema()?);
    if into.is_some() && setting.text("source").is_some() {
        return Err(bad_input("a file's columns go in by name")
            .remedy("Clear the list of columns, or use a query that names the file."));
    }
    let types = types_for(setting, &input, &schema.fields, into).await?;
    let statements = async {
        let write =
            |translator: &Translator, table: &str, rows| Ok(vec![insert(translator, table, &schema.fields, rows)?]);
        let described = Described::of(setting, &input, &types).await?;
        Ok(described.statements(setting, &|names| targets(names, &schema.fields, into), "", write).await)
    };
    let planning = async {
        if !setting.is_handed_off(Some(base)) {
            check_data_files(base)?;
        }
        let (source, read) = input.with_exact_values().open(setting, &types).await?;
        let places = places(&source.names(), &schema.fields, into)?;
        if source.rows == 0 {
            return Ok(Plan::nothing(TITLE, "There are no rows to append."));
        }
        let source = source.fitted(&schema.fields, &places);
        let trial = Trial::of(setting, &source, base.spec()?).await?;
        let lacking = Vec::from_iter(
            schema.fields.iter().zip(&places).filter(|(_, place)| place.is_none()).map(|(field, _)| &*field.name),
        );
        Ok(Plan::doing(
            format!("Append {}", counted(source.rows, "row")),
            Alteration { matches: None, new_rows: Some(source.clone()) },
        )
        .stats([rows_stat(source.rows, &input, read), trial.partitions()])
        .notes(&source)
        .warn_if(
            !lacking.is_empty(),
            format!("The rows lack {}, which will be null or have a default.", lacking.join(", ")),
        )
        .sample(&trial, 0..schema.fields.len()))
    };
    setting.or_hand_off(Some(base), TITLE, statements, planning).await
}

/// The table's columns, under the names of the files' columns that go into them.
async fn types_for(
    setting: Setting<'_>,
    input: &Input,
    fields: &[NestedField],
    into: Option<&str>,
) -> Result<Vec<NestedField>> {
    let (Input::Files(location, csv), Some(_)) = (input, into) else { return Ok(fields.to_vec()) };
    let storage = &setting.lake.storage;
    let names = Listing::with_options(&**storage, location, csv).await?.first_names(&**storage).await?;
    let named = targets(&names, fields, into).unwrap_or_default().into_iter().zip(names);
    Ok(named.filter_map(|(field, name)| Some(NestedField { name, ..field? })).collect())
}

/// The types that the form gives for some columns.
pub(super) fn given_types(setting: Setting, version: u32) -> Result<Vec<NestedField>> {
    setting.options().text("columns").map_or(Ok(Vec::new()), |text| ddl::columns(text, version))
}

/// `found`, with the `given` types in place of their own, and numbered. `adapt` may change any other primitive.
pub(super) fn schema_of(
    found: &[NestedField],
    given: &[NestedField],
    adapt: &dyn Fn(&str, &mut PrimitiveType) -> Result<()>,
) -> Result<Schema> {
    fn visit(fields: &mut [NestedField], adapt: &dyn Fn(&str, &mut PrimitiveType) -> Result<()>) -> Result<()> {
        let mut names = HashSet::new();
        for field in fields {
            if field.name.is_empty() || !names.insert(field.name.to_lowercase()) {
                return Err(bad_input(format!(
                    "the column name \"{}\" is empty, or is there twice in some letter case",
                    field.name
                ))
                .remedy("Give it one name in all the files, or create the table from a query that renames it."));
            }
            match &mut field.field_type {
                Type::Primitive(primitive) => adapt(&field.name, primitive)?,
                Type::Map(pair) => {
                    pair[0].required = true;
                    visit(&mut pair[..], adapt)?;
                }
                nested => visit(nested.children_mut(), adapt)?,
            }
        }
        Ok(())
    }
    let mut fields = found.to_vec();
    for own in given {
        let unknown = || bad_input(format!("a type is given for {}, but the rows have no such column", own.name));
        let field = &mut fields[place_of(found.iter().map(|field| &field.name), &own.name).ok_or_else(unknown)?];
        *field = NestedField { name: field.name.clone(), ..own.clone() };
    }
    visit(&mut fields, adapt)?;
    ddl::assign_ids(&mut fields, &mut 0);
    Ok(Schema::of(fields))
}

pub(super) async fn create(setting: Setting<'_>) -> Result<Plan> {
    let (input, version, name) =
        (Input::of(setting)?, new_table::format_version(setting)?, setting.levels("name", "the table's name")?);
    let (given, terms) = (given_types(setting, version)?, setting.options().text("partitioning").unwrap_or_default());
    let (title, renamed) = (format!("Create the table {}", dotted(&name)), setting.target.named(name));
    partitioning::typed(terms)?;
    let inferred = RefCell::new(None);
    let statements = async {
        let (described, inferred) = (Described::of(setting, &input, &given).await?, inferred.take());
        let is_untyped =
            inferred.is_none() && matches!(&described, Described::Files(_, Ok(outline)) if outline.delimiter.is_some());
        let note = if is_untyped {
            "The page has not read the whole file, so a column is a string unless it is given under Types."
        } else {
            ""
        };
        let (definition, types) = (Definition::of(setting, [])?, inferred.as_ref().unwrap_or(&given));
        let wanted = |names: &[String]| {
            let typed = |name: &String| {
                Some(NestedField {
                    name: name.clone(),
                    ..types[place_of(types.iter().map(|own| &own.name), name)?].clone()
                })
            };
            Ok(names.iter().map(typed).collect())
        };
        let write = |translator: &Translator, table: &str, rows: Rows| {
            let schema = schema_of(&rows.fields, &given, &|_, _| Ok(()))?;
            let spec = partitioning::first(terms, &schema)?;
            Ok(vec![
                definition.statement(translator, table, &schema, &spec)?,
                insert(translator, table, &schema.fields, rows)?,
            ])
        };
        Ok(described.statements(Setting { target: &renamed, ..setting }, &wanted, note, write).await)
    };
    let planning = async {
        let place = new_table::Place::for_files(setting).await?;
        let (source, read) = input.open(setting, &given).await?;
        let schema = schema_of(&source.fields, &given, &|_, primitive| {
            use PrimitiveType::*;
            *primitive = match &*primitive {
                Unknown | Variant | Spatial(_) => String,
                TimestampNs if version < 3 => Timestamp,
                TimestamptzNs if version < 3 => Timestamptz,
                other => other.clone(),
            };
            Ok(())
        })?;
        inferred.replace(Some(schema.fields.clone()));
        check_writable(&schema)?;
        let spec = partitioning::first(terms, &schema)?;
        let source = source.fitted(&schema.fields, &Vec::from_iter((0..schema.fields.len()).map(Some)));
        let trial = Trial::of(setting, &source, &spec).await?;
        let is_narrow = |field: &&NestedField| {
            matches!(field.field_type, Type::Primitive(PrimitiveType::Decimal { .. }))
                && place_of(given.iter().map(|own| &own.name), &field.name).is_none()
        };
        let narrow = schema.fields.iter().find(is_narrow).filter(|_| matches!(&input, Input::Files(location, _) if icesonde_core::FileType::of(location) != Some(icesonde_core::FileType::Parquet)));
        let hint = narrow.map(|field| format!(" A later value with more decimals than {} has here will not fit, so give double if it is a measurement.", field.name));
        let (table, task) = (
            NewTable::new(setting, place, &schema, &spec, [])?,
            Alteration { matches: None, new_rows: Some(source.clone()) },
        );
        table.check_data_files(setting.lake)?;
        let plan = table
            .plan(Rc::new(task))
            .stats([rows_stat(source.rows, &input, read), trial.partitions()])
            .notes(&source)
            .columns(&[], &schema.fields);
        let plan = plan
            .aside(format!("To change a type, give it under Types, as in ts timestamptz.{}", hint.unwrap_or_default()));
        Ok(table.facts(plan.sample(&trial, 0..schema.fields.len())))
    };
    setting.or_hand_off(None, &title, statements, planning).await
}
