//! A table over a Hive-style folder, whose files stay where they are.

use std::collections::HashSet;
use std::rc::Rc;

use arrow::array::{ArrayRef, StringArray};
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::AT_ONCE;
use icesonde_core::amount::Amount;
use icesonde_core::{FileType, Problem, Result};
use icesonde_dialect::ddl::PartitionTerm;
use icesonde_external::convert::fit;
use icesonde_external::{ExternalTable, ListedSource};
use icesonde_reader::check_spec_types;
use icesonde_spec::datum::Datum;
use icesonde_spec::name_mapping;
use icesonde_spec::partition::{PartitionSpec, Transform};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema};

use super::limit::{ReadLimit, RowsRead, plan_or_hand_off};
use super::new_table::{NewTable, NewTablePlan, TableDefinition, schema_of};
use super::update_properties::GC_ENABLED;
use super::{new_table, update_spec};
use crate::context::ActionContext;
use crate::data::source::InputSource;
use crate::data::terms::BoundTerm;
use crate::planned::{NotCompared, Planned};
use crate::tasks::add_files::AddFilesTask;

/// The files are not rewritten, so the table must have their types.
fn as_stored(name: &str, primitive: &mut PrimitiveType, version: u32) -> Result<()> {
    use PrimitiveType::*;
    match primitive {
        Unknown => *primitive = String,
        TimestampNs | TimestamptzNs | Variant | Spatial(_) if version < 3 => {
            let kind = icesonde_spec::schema::Type::from(primitive.clone());
            return Err(Problem::bad_input(format!(
                "the column {name} is of type {kind}, which needs format version 3"
            ))
            .remedy("Choose version 3, or create a table from the rows instead."));
        }
        _ => {}
    }
    Ok(())
}

/// Each file's values, from its folders' names.
fn partitions(
    folder: &ExternalTable,
    schema: &Schema,
    spec: &PartitionSpec,
) -> Result<Vec<Vec<Option<Datum>>>> {
    let mut all = vec![Vec::new(); folder.files.len()];
    for (key, field) in folder.keys.iter().zip(&spec.fields) {
        let column = Vec::<NestedField>::from_iter(
            field
                .term
                .source_ids
                .iter()
                .filter_map(|id| schema.path_to(*id)),
        );
        let (term, texts): (_, ArrayRef) = (
            BoundTerm::new(&field.term, &column)?,
            std::sync::Arc::new(StringArray::from(key.texts.clone())),
        );
        let values = [
            fit(&column[0], Some(&texts), texts.len()).map_err(|misfit| {
                Problem::bad_input(format!("in its folder for {}, {}", key.name, misfit.reason))
                    .in_file(&folder.files[misfit.row].file.location)
            })?,
        ];
        let reader = term.reader(&values);
        all.iter_mut()
            .enumerate()
            .try_for_each(|(file, tuple)| reader.get(file).map(|value| tuple.push(value)))?;
    }
    Ok(all)
}

/// Creates a table over a Hive-style folder, whose `key=value` folders become its partitions.
pub struct AddFiles {
    /// The table. Its partitioning is that of the folder.
    pub definition: TableDefinition,
    /// The folder.
    pub source: String,
    /// The most that may be read.
    pub limit: ReadLimit,
}

/// The plan of an [`AddFiles`].
#[derive(PartialEq)]
pub struct AddFilesPlan {
    /// The table, with garbage collection turned off.
    pub definition: TableDefinition,
    /// The folder.
    pub source: String,
    /// Its files.
    pub listing: NotCompared<ListedSource>,
    /// Whether they are ORC, and not Parquet.
    pub is_orc: bool,
    /// The table's columns.
    pub columns: Vec<NestedField>,
    /// The table's partition spec.
    pub spec: PartitionSpec,
    /// What the files' footers show.
    pub added: RowsRead<AddedFiles>,
}

/// A new table, and the files that it starts with.
#[derive(PartialEq)]
pub struct AddedFiles {
    /// The table.
    pub table: NewTablePlan,
    /// How many files there are, and their size.
    pub files: Amount,
    /// How many rows they have.
    pub rows: u64,
    /// How many partitions they fall into.
    pub partitions: u64,
    /// How many of those have a null.
    pub null_partitions: u64,
    /// Sentences on how the files were read.
    pub notes: Vec<String>,
}

pub(crate) async fn plan(
    action: &AddFiles,
    context: ActionContext<'_>,
) -> Result<Planned<AddFilesPlan>> {
    let env = context.lake;
    let location = &action.source;
    let mut definition = action.definition.clone();
    definition.check_types()?;
    definition
        .properties
        .insert(GC_ENABLED.to_owned(), "false".to_owned());
    let table_folder = new_table::folder_for_files(context, &definition).await?;
    let listing = ListedSource::of(&*env.storage, location).await?;
    if listing.file_type() != FileType::Parquet {
        return Err(Problem::refused(
            "only Parquet and ORC files can be adopted",
            "Create a table from their rows instead.",
        )
        .in_file(location));
    }
    if format!("{}/", icesonde_client::ecs::with_scheme(&table_folder))
        .starts_with(&format!("{location}/"))
    {
        return Err(
            Problem::bad_input("the table's own folder would lie inside the Hive folder")
                .remedy("Give another under Folder for new files."),
        );
    }
    listing.check_outside_tables(&*env.storage).await?;
    let terms: Vec<_> = listing
        .keys()?
        .iter()
        .map(|key| PartitionTerm {
            transform: Transform::Identity,
            column: vec![key.clone()],
        })
        .collect();
    let is_orc = listing.is_orc(&*env.storage).await?;
    let folder = Rc::new(
        listing
            .open(env.storage.clone(), &definition.columns)
            .await?,
    );
    let schema = schema_of(&folder.fields, &definition.columns, &|name, primitive| {
        as_stored(name, primitive, definition.format_version)
    })?;
    let checks = stream::iter(&folder.files)
        .map(|plain| check_spec_types(env.storage.clone(), &plain.file, &schema.fields));
    checks.buffered(AT_ONCE).try_collect::<()>().await?;
    let spec = update_spec::of_terms(&terms, &schema)?;
    let partitions = partitions(&folder, &schema, &spec)?;
    let planning = async {
        action.limit.check(listing.bytes())?;
        let source = InputSource::of_files(env, folder.clone())?.fitted(
            &schema.fields,
            &Vec::from_iter((0..schema.fields.len()).map(Some)),
        );
        let mut mapped = definition.clone();
        let mapping =
            serde_json::to_string(&name_mapping::of_fields(&schema.fields)).unwrap_or_default();
        mapped
            .properties
            .insert(name_mapping::PROPERTY.to_owned(), mapping);
        let table = NewTable::new(context, &mapped, table_folder, &schema, &spec)?;
        let distinct: HashSet<_> = partitions.iter().collect();
        let task = AddFilesTask {
            folder: folder.clone(),
            partitions: partitions.clone(),
            source: source.clone(),
        };
        Ok(table.with_task(task).map(|table| AddedFiles {
            table,
            files: Amount {
                files: folder.files.len() as u64,
                bytes: listing.bytes(),
            },
            rows: source.rows,
            partitions: distinct.len() as u64,
            null_partitions: distinct
                .iter()
                .filter(|tuple| tuple.contains(&None))
                .count() as u64,
            notes: source.notes,
        }))
    };
    let planned = plan_or_hand_off(context, None, planning).await?;
    Ok(planned.map(|added| AddFilesPlan {
        definition,
        source: location.clone(),
        listing: NotCompared(listing),
        is_orc,
        columns: schema.fields,
        spec,
        added,
    }))
}
