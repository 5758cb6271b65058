//! Plans a table over a Hive-style folder, whose files stay where they are.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::ecs::with_scheme;
use icesonde_client::listing::CONCURRENT_REQUESTS;
use icesonde_core::amount::Amount;
use icesonde_core::{FileType, Problem, Result};
use icesonde_dialect::ddl::PartitionTerm;
use icesonde_external::convert::convert_column;
use icesonde_external::{ExternalTable, ListedSource};
use icesonde_reader::check_spec_types;
use icesonde_spec::name_mapping;
use icesonde_spec::partition::{PartitionSpec, Transform};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};

use super::limit::{ReadLimit, RowsRead, plan_or_hand_off};
use super::new_table::{NewTable, NewTablePlan, TableDefinition, choose_folder, new_table_schema};
use super::update_properties::GC_ENABLED;
use super::update_spec;
use crate::context::ActionContext;
use crate::data::partitioned_writer::PartitionTuple;
use crate::data::source::InputSource;
use crate::data::terms::BoundTerm;
use crate::planned::{NotCompared, Planned};
use crate::tasks::add_files::AddFilesTask;

/// Creates a table over a Hive-style folder, whose `key=value` folders become its partitions.
pub struct AddFiles {
    /// The table to create. Its partitioning is ignored in favour of the folder's.
    pub definition: TableDefinition,
    /// The location of the Hive folder.
    pub source_folder: String,
    /// The most that may be read.
    pub limit: ReadLimit,
}

/// The plan of an [`AddFiles`].
#[derive(PartialEq)]
pub struct AddFilesPlan {
    /// The table as it was asked for, with garbage collection turned off.
    pub definition: TableDefinition,
    /// The location of the Hive folder.
    pub source_folder: String,
    /// The files that were listed in the folder.
    pub listing: NotCompared<ListedSource>,
    /// Whether the first file is ORC, and not Parquet.
    pub is_orc: bool,
    /// The table's columns, with their field ids.
    pub columns: Vec<NestedField>,
    /// The table's partition spec, with an identity field for each key of the folder.
    pub spec: PartitionSpec,
    /// What the files' footers show, unless the change is left to another engine.
    pub added: RowsRead<AddedFiles>,
}

/// A new table, and the files that it starts with.
#[derive(PartialEq)]
pub struct AddedFiles {
    /// The table's first version.
    pub table: NewTablePlan,
    /// How many files there are, and their size.
    pub files: Amount,
    /// How many rows they have.
    pub rows: u64,
    /// How many partitions they fall into.
    pub partitions: u64,
    /// How many of those partitions have a null value.
    pub null_partitions: u64,
    /// Sentences on how the files were read.
    pub notes: Vec<String>,
}

/// Lists the folder and reads its files' footers, to plan an [`AddFiles`].
pub(crate) async fn plan(
    action: &AddFiles,
    context: ActionContext<'_>,
) -> Result<Planned<AddFilesPlan>> {
    if context.has_only_vended_credentials() {
        return Err(Problem::refused(
            "the Hive folder must be read first, and the catalog vends credentials only for its \
             own tables",
            "Open the catalog with your own access keys, entered under Storage.",
        ));
    }
    let storage = &context.env.storage;
    let mut definition = action.definition.clone();
    definition.check_types()?;
    definition
        .properties
        .insert(GC_ENABLED.to_owned(), "false".to_owned());
    let table_folder = choose_folder(context, &definition).await?;

    let listing = ListedSource::list(&**storage, &action.source_folder).await?;
    check_source(&listing, &action.source_folder, &table_folder)?;
    listing.check_outside_tables(&**storage).await?;
    let terms = identity_terms(&listing)?;
    let is_orc = listing.is_orc(&**storage).await?;
    let folder = Rc::new(
        listing
            .open_columnar(storage.clone(), &definition.columns)
            .await?,
    );

    let schema = new_table_schema(&folder.fields, &definition.columns, &|name, primitive| {
        adapt_stored_type(name, primitive, definition.format_version)
    })?;
    stream::iter(&folder.files)
        .map(|external| check_spec_types(storage.clone(), &external.file, &schema.fields))
        .buffered(CONCURRENT_REQUESTS)
        .try_collect::<()>()
        .await?;
    let spec = update_spec::first_spec(&terms, &schema)?;
    let partitions = partitions_of_files(&folder, &schema, &spec)?;

    let planning = async {
        action.limit.check(listing.total_bytes())?;
        let source = InputSource::from_columnar_files(context.env, folder.clone())?
            .fit_by_position(&schema.fields);
        let mapped = with_name_mapping(&definition, &schema);
        let table = NewTable::new(context, &mapped, table_folder, &schema, &spec)?;

        let distinct: HashSet<_> = partitions.iter().collect();
        let with_null = distinct.iter().filter(|tuple| tuple.contains(&None));
        let task = AddFilesTask {
            folder: folder.clone(),
            partitions: partitions.clone(),
            source: source.clone(),
        };
        Ok(table.with_task(task).map(|table| AddedFiles {
            table,
            files: Amount {
                files: folder.files.len() as u64,
                bytes: listing.total_bytes(),
            },
            rows: source.rows,
            partitions: distinct.len() as u64,
            null_partitions: with_null.count() as u64,
            notes: source.notes,
        }))
    };
    let planned = plan_or_hand_off(context, None, planning).await?;

    Ok(planned.map(|added| AddFilesPlan {
        definition,
        source_folder: action.source_folder.clone(),
        listing: NotCompared(listing),
        is_orc,
        columns: schema.fields,
        spec,
        added,
    }))
}

fn check_source(listing: &ListedSource, location: &str, table_folder: &str) -> Result<()> {
    if listing.file_type() != FileType::Parquet {
        return Err(Problem::refused(
            "only Parquet and ORC files can be imported in place",
            "Use \"Create a table from data\" instead.",
        )
        .in_file(location));
    }
    if format!("{}/", with_scheme(table_folder)).starts_with(&format!("{location}/")) {
        return Err(
            Problem::bad_input("the table's location would be inside the Hive folder")
                .with_remedy("Enter a different folder under \"Location for new files\"."),
        );
    }
    Ok(())
}

/// A partition term for each key of the `key=value` folders.
fn identity_terms(listing: &ListedSource) -> Result<Vec<PartitionTerm>> {
    let keys = listing.partition_key_names()?;
    let terms = keys.iter().map(|key| PartitionTerm {
        transform: Transform::Identity,
        column: vec![key.clone()],
    });
    Ok(terms.collect())
}

/// The files are not rewritten, so the table must have their types.
fn adapt_stored_type(name: &str, primitive: &mut PrimitiveType, format_version: u32) -> Result<()> {
    use PrimitiveType::*;
    match primitive {
        Unknown => *primitive = String,
        TimestampNs | TimestamptzNs | Variant | Spatial(_) if format_version < 3 => {
            let stored_type = Type::from(primitive.clone());
            return Err(Problem::bad_input(format!(
                "the column {name} is of type {stored_type}, which needs format version 3"
            ))
            .with_remedy("Choose format version 3, or use \"Create a table from data\" instead."));
        }
        _ => {}
    }
    Ok(())
}

/// The definition with a name mapping, by which files without field ids are read.
fn with_name_mapping(definition: &TableDefinition, schema: &Schema) -> TableDefinition {
    let mapping = name_mapping::from_fields(&schema.fields);
    let json = serde_json::to_string(&mapping).unwrap_or_default();
    let mut mapped = definition.clone();
    mapped
        .properties
        .insert(name_mapping::PROPERTY.to_owned(), json);
    mapped
}

/// Each file's partition, from the names of its folders.
fn partitions_of_files(
    folder: &ExternalTable,
    schema: &Schema,
    spec: &PartitionSpec,
) -> Result<Vec<PartitionTuple>> {
    let mut tuples = vec![Vec::new(); folder.files.len()];
    for (key, field) in folder.partition_keys.iter().zip(&spec.fields) {
        let source_ids = field.term.source_ids.iter();
        let columns = Vec::from_iter(source_ids.filter_map(|id| schema.narrowed_column(*id)));
        let term = BoundTerm::new(&field.term, &columns)?;

        // The key's values are read as a column with a row for each file.
        let texts: ArrayRef = Arc::new(StringArray::from(key.texts.clone()));
        let values = convert_column(&columns[0], Some(&texts), texts.len()).map_err(|failure| {
            Problem::bad_input(format!(
                "in the file's partition folder for {}, {}",
                key.name, failure.reason
            ))
            .in_file(&folder.files[failure.row].file.location)
        })?;
        let reader = term.reader(std::slice::from_ref(&values));
        for (file, tuple) in tuples.iter_mut().enumerate() {
            tuple.push(reader.get(file)?);
        }
    }
    Ok(tuples)
}
