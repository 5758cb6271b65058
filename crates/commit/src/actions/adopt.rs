//! A table over a Hive-style folder, whose files stay where they are.

use std::rc::Rc;

use arrow::array::{ArrayRef, StringArray};
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::name::dotted;
use icesonde_core::{FileType, Result};
use icesonde_external::{Listing, PlainTable};
use icesonde_protocol::units::{bytes, count, counted};
use icesonde_reader::check_spec_types;
use icesonde_spec::datum::Datum;
use icesonde_spec::name_mapping;
use icesonde_spec::partition::{PartitionSpec, Transform};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema};

use super::import::{given_types, schema_of};
use super::new_table::{self, NewTable};
use super::properties::GC_ENABLED;
use super::table_statement::Definition;
use super::tables::in_bucket;
use super::{Setting, partitioning};
use crate::data::fit::fit;
use crate::data::source::Source;
use crate::data::terms::Bound;
use crate::plan::Plan;
use crate::tasks::adoption::Adoption;
use crate::translation::{Tables, Untranslatable, because};
use crate::{AT_ONCE, bad_input, refused};

pub(super) async fn adopt(setting: Setting<'_>) -> Result<Plan> {
    let (lake, version, name) =
        (setting.lake, new_table::format_version(setting)?, setting.levels("name", "the table's name")?);
    let (location, given) = (in_bucket(setting.needed("source", "the Hive folder")?)?, given_types(setting, version)?);
    let (place, listing) = (new_table::Place::for_files(setting).await?, Listing::of(&*lake.storage, location).await?);
    if listing.file_type() != FileType::Parquet {
        return Err(refused("only Parquet and ORC files can be adopted", "Create a table from their rows instead.")
            .in_file(location));
    } else if format!("{}/", icesonde_core::ecs::with_scheme(&place.folder)).starts_with(&format!("{location}/")) {
        return Err(bad_input("the table's own folder would lie inside the Hive folder")
            .remedy("Give another under Folder for new files."));
    }
    listing.check_outside_tables(&*lake.storage).await?;
    let (keys, format) = (listing.keys()?, if listing.is_orc(&*lake.storage).await? { "orc" } else { "parquet" });
    let (title, renamed) = (format!("Create the table {}", dotted(&name)), setting.target.named(name));

    let folder = Rc::new(listing.open(lake.storage.clone(), &given).await?);
    let schema = schema_of(&folder.fields, &given, &|name, primitive| as_stored(name, primitive, version))?;
    let checks =
        stream::iter(&folder.files).map(|one| check_spec_types(lake.storage.clone(), &one.file, &schema.fields));
    checks.buffered(AT_ONCE).try_collect::<()>().await?;
    let spec =
        partitioning::of_terms(keys.iter().map(|key| (Transform::Identity, vec![key.clone()])).collect(), &schema)?;
    let partitions = partitions(&folder, &schema, &spec)?;

    let statements = async {
        let definition = Definition::of(setting, [(GC_ENABLED, "false".to_owned())])?;
        let outline = listing.outline(lake.storage.clone(), &given).await?.map_err(Untranslatable);
        Ok(Setting { target: &renamed, ..setting }.translated(&Tables::default(), "", |translator, table| {
            let dialect = translator.dialect;
            if !translator.is_spark() {
                return because("it adopts only the tables of a Hive catalog");
            }
            outline.clone()?;
            let [own, source] =
                [table, &format!("{format}.{}", dialect.quoted_name(location))].map(|text| dialect.string(text));
            Ok(vec![
                definition.statement(translator, table, &schema, &spec)?,
                format!(
                    "CALL {}.system.add_files(table => {own}, source_table => {source})",
                    dialect.name(&renamed.subject.catalog)
                ),
            ])
        }))
    };
    let planning = async {
        setting.check_limit(listing.bytes())?;
        let source = Source::of_files(lake, folder.clone())?
            .fitted(&schema.fields, &Vec::from_iter((0..schema.fields.len()).map(Some)));
        let mapping = serde_json::to_string(&name_mapping::of_fields(&schema.fields)).unwrap_or_default();
        let table = NewTable::new(
            setting,
            place,
            &schema,
            &spec,
            [(GC_ENABLED, "false".to_owned()), (name_mapping::PROPERTY, mapping)],
        )?;
        let distinct = std::collections::HashSet::<_>::from_iter(&partitions);
        let nulls = distinct.iter().filter(|tuple| tuple.contains(&None)).count() as u64;
        let stats = [
            ("Files", count(folder.files.len() as u64), format!("{} in {location}", bytes(listing.bytes()))),
            ("Rows", count(source.rows), "by their footers".to_owned()),
            (
                "Partitions",
                count(distinct.len() as u64),
                if nulls > 0 { format!("{} with a null", count(nulls)) } else { String::new() },
            ),
        ];
        let plan = table
            .plan(Rc::new(Adoption { folder: folder.clone(), partitions: partitions.clone(), source: source.clone() }))
            .stats(stats)
            .notes(&source);
        let plan = plan
            .text(format!("No file is moved, renamed or changed. Before the table gets its name, its rows are read both ways, and the checksums of {} are compared.", counted(schema.fields.len() as u64, "column")))
            .warn_if(true, "The table has the files that are there now. It misses any that come later, and breaks if one is deleted or overwritten.");
        Ok(table.facts(plan.columns(&[], &schema.fields)))
    };
    setting.or_hand_off(None, &title, statements, planning).await
}

/// The files are not rewritten, so the table must have their types.
fn as_stored(name: &str, primitive: &mut PrimitiveType, version: u32) -> Result<()> {
    use PrimitiveType::*;
    match primitive {
        Unknown => *primitive = String,
        TimestampNs | TimestamptzNs | Variant | Spatial(_) if version < 3 => {
            let kind = icesonde_spec::schema::Type::from(primitive.clone());
            return Err(bad_input(format!("the column {name} is of type {kind}, which needs format version 3"))
                .remedy("Choose version 3, or create a table from the rows instead."));
        }
        _ => {}
    }
    Ok(())
}

/// Each file's values, from its folders' names.
fn partitions(folder: &PlainTable, schema: &Schema, spec: &PartitionSpec) -> Result<Vec<Vec<Option<Datum>>>> {
    let mut all = vec![Vec::new(); folder.files.len()];
    for (key, field) in folder.keys.iter().zip(&spec.fields) {
        let column = Vec::<NestedField>::from_iter(field.term.source_ids.iter().filter_map(|id| schema.path_to(*id)));
        let (term, texts): (_, ArrayRef) =
            (Bound::new(&field.term, &column)?, std::sync::Arc::new(StringArray::from(key.texts.clone())));
        let values = [fit(&column[0], Some(&texts), texts.len()).map_err(|misfit| {
            bad_input(format!("in its folder for {}, {}", key.name, misfit.reason))
                .in_file(&folder.files[misfit.row].file.location)
        })?];
        let reader = term.reader(&values);
        all.iter_mut().enumerate().try_for_each(|(file, tuple)| reader.get(file).map(|value| tuple.push(value)))?;
    }
    Ok(all)
}
