//! Plans the first version of a new table.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use icesonde_client::ecs::EcsFormat;
use icesonde_client::write_request::WriteRequest;
use icesonde_core::{Problem, Result};
use icesonde_dialect::ddl;
use icesonde_dialect::ddl::PartitionTerm;
use icesonde_external::index_of_name;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type, assign_ids};
use icesonde_spec::schema_json::{spec_json, type_json};
use serde_json::{Value as Json, json};
use uuid::Uuid;

use super::column_checks::check_unreserved;
use super::names::check_new_table_name;
use super::update_spec;
use crate::base::{BaseVersion, UNPARTITIONED_LAST_FIELD_ID};
use crate::catalog::operations::CatalogUpdate;
use crate::context::ActionContext;
use crate::data::support::{check_can_write_data, check_unencrypted};
use crate::planned::{CommitWork, Planned};
use crate::raw_object::{RawObject, convert_json};
use crate::tasks::task::{FileTaskRunner, TableToCreate, WriteTask};
use crate::write_env::WriteEnv;

/// A table that is to be created.
#[derive(Clone, PartialEq)]
pub struct TableDefinition {
    /// The table's namespace and its own name.
    pub name: Vec<String>,
    /// The table's format version, which is 1, 2 or 3.
    pub format_version: u32,
    /// The table's folder, or `None` to leave that to the catalog.
    pub location: Option<String>,
    /// The table's columns or, if they are inferred, the types of some. They have no ids yet.
    pub columns: Vec<NestedField>,
    /// The table's partition fields, by the names of their columns.
    pub partitioning: Vec<PartitionTerm>,
    /// The properties that the table starts with.
    pub properties: BTreeMap<String, String>,
}

impl TableDefinition {
    /// Fails if a column has a type that needs a later format version.
    pub(super) fn check_types(&self) -> Result<()> {
        self.columns
            .iter()
            .try_for_each(|field| ddl::check_format_version(&field.field_type, self.format_version))
    }
}

/// The first version of a table, as the user is shown it.
#[derive(PartialEq)]
pub struct NewTablePlan {
    /// The table's namespace and its own name.
    pub name: Vec<String>,
    /// The table's format version, which is 1, 2 or 3.
    pub format_version: u32,
    /// The table's folder. It is empty where the catalog chooses.
    pub folder: String,
    /// The table's columns, with their field ids.
    pub columns: Vec<NestedField>,
    /// The table's partition fields, by the names of their columns.
    pub partitioning: Vec<PartitionTerm>,
    /// The properties that the table starts with.
    pub properties: BTreeMap<String, String>,
}

/// Plans a table with no rows.
pub(crate) async fn plan(
    definition: &TableDefinition,
    context: ActionContext<'_>,
) -> Result<Planned<NewTablePlan>> {
    definition.check_types()?;
    let mut schema = Schema::from_fields(definition.columns.clone());
    assign_ids(&mut schema.fields, &mut 0);
    let spec = update_spec::first_spec(&definition.partitioning, &schema)?;
    let folder = choose_folder(context, definition).await?;
    let table = NewTable::new(context, definition, folder, &schema, &spec)?;

    let update = CatalogUpdate::CreateTable {
        name: definition.name.clone(),
        metadata: table.metadata,
    };
    Ok(Planned {
        new_name: Some(definition.name.clone()),
        ..Planned::updating_catalog(table.plan, update)
    })
}

/// Checks the table's name, and chooses its folder. That is empty where the catalog chooses.
///
/// The folder holds nothing, not even a dropped or renamed table's files.
pub(super) async fn choose_folder(
    context: ActionContext<'_>,
    definition: &TableDefinition,
) -> Result<String> {
    let catalog = context.require_catalog()?;
    check_new_table_name(catalog, &definition.name).await?;

    // The table's clean-up would take whatever lies there for its orphans.
    if let Some(folder) = &definition.location
        && !context.has_only_vended_credentials()
        && !is_empty_folder(context.env, folder).await?
    {
        return Err(Problem::bad_input("the folder is not empty")
            .in_file(folder)
            .with_remedy("Choose an empty folder, or register the table that is in this folder."));
    }
    let Some(ecs) = catalog.ecs_layout().await? else {
        return Ok(definition.location.clone().unwrap_or_default());
    };

    let folder = match &definition.location {
        Some(folder) => folder.clone(),
        None => {
            let usual = format!("{}/{}", ecs.root, definition.name.join("/"));
            if is_empty_folder(context.env, &usual).await? {
                usual
            } else {
                format!("{usual}-{}", context.seed.simple())
            }
        }
    };
    // The draft format records locations without their scheme.
    match folder.split_once("://") {
        Some((_, path)) if ecs.format == EcsFormat::Draft => Ok(path.to_owned()),
        _ => Ok(folder),
    }
}

async fn is_empty_folder(env: &WriteEnv, folder: &str) -> Result<bool> {
    let request = WriteRequest::List {
        folder: folder.to_owned(),
    };
    let response = env.catalog_io.send_expecting_success(request).await?;
    let children = response.unwrap_or_default().children;
    Ok(children.branches.is_empty() && children.leaves.is_empty())
}

/// Makes a new table's schema from the `inferred` columns, with `given` types in place of theirs.
///
/// `adapt` is called with the name of each primitive field, and may change its type. It is an error
/// if a name is empty or is there twice, or if a given column is not among the inferred ones.
pub fn new_table_schema(
    inferred: &[NestedField],
    given: &[NestedField],
    adapt: &dyn Fn(&str, &mut PrimitiveType) -> Result<()>,
) -> Result<Schema> {
    let mut fields = inferred.to_vec();
    for given_field in given {
        let names = inferred.iter().map(|field| &field.name);
        let index = index_of_name(names, &given_field.name).ok_or_else(|| {
            Problem::bad_input(format!(
                "a type is given for {}, but the source rows have no such column",
                given_field.name
            ))
        })?;
        fields[index] = NestedField {
            name: inferred[index].name.clone(),
            ..given_field.clone()
        };
    }

    adapt_fields(&mut fields, adapt)?;
    assign_ids(&mut fields, &mut 0);
    Ok(Schema::from_fields(fields))
}

/// Checks the names at every depth, adapts each primitive, and makes the keys of maps required.
fn adapt_fields(
    fields: &mut [NestedField],
    adapt: &dyn Fn(&str, &mut PrimitiveType) -> Result<()>,
) -> Result<()> {
    let mut names = HashSet::new();
    for field in fields {
        if field.name.is_empty() || !names.insert(field.name.to_lowercase()) {
            return Err(Problem::bad_input(format!(
                "the column name \"{}\" is empty, or appears twice when letter case is ignored",
                field.name
            ))
            .with_remedy(
                "Give the column the same name in all the files, or create the table from a query \
                 that renames it.",
            ));
        }
        match &mut field.field_type {
            Type::Primitive(primitive) => adapt(&field.name, primitive)?,
            Type::Map(key_and_value) => {
                key_and_value[0].required = true;
                adapt_fields(&mut key_and_value[..], adapt)?;
            }
            nested => adapt_fields(nested.children_mut(), adapt)?,
        }
    }
    Ok(())
}

/// A table's first version, both as it is shown and as it is stored.
pub(super) struct NewTable {
    plan: NewTablePlan,
    metadata: RawObject,
}

impl NewTable {
    /// Makes the first version, with a new UUID. A column with a reserved name is an error.
    pub(super) fn new(
        context: ActionContext,
        definition: &TableDefinition,
        folder: String,
        schema: &Schema,
        spec: &PartitionSpec,
    ) -> Result<Self> {
        for field in &schema.fields {
            check_unreserved(&field.name)?;
        }

        let now_ms = context.env.catalog_io.now_ms();
        let metadata = first_metadata(definition, &folder, schema, spec, now_ms);
        let plan = NewTablePlan {
            name: definition.name.clone(),
            format_version: definition.format_version,
            folder,
            columns: schema.fields.clone(),
            partitioning: update_spec::named_terms(schema, spec),
            properties: definition.properties.clone(),
        };
        Ok(Self {
            plan,
            metadata: convert_json(&metadata)?,
        })
    }

    /// Fails unless the page can write data files as the new table asks.
    pub(super) fn check_can_write_rows(&self, env: &WriteEnv) -> Result<()> {
        let base = BaseVersion::staged(env, self.metadata.text().as_bytes())?;
        check_unencrypted(&base)?;
        check_can_write_data(&base)
    }

    /// The plan in which one commit creates the table with the task's files.
    pub(super) fn with_task(self, task: impl FileTaskRunner + 'static) -> Planned<NewTablePlan> {
        let name = self.plan.name.clone();
        let task = WriteTask {
            runner: Rc::new(task),
            new_table: Some(TableToCreate {
                name: name.clone(),
                metadata: self.metadata,
            }),
        };
        Planned {
            new_name: Some(name),
            ..Planned::new(self.plan, CommitWork::RunTask(task))
        }
    }
}

fn first_metadata(
    definition: &TableDefinition,
    folder: &str,
    schema: &Schema,
    spec: &PartitionSpec,
    now_ms: i64,
) -> Json {
    let format_version = definition.format_version;
    let mut schema_json = type_json(&Type::Struct(schema.fields.clone()));
    schema_json["schema-id"] = 0.into();

    let mut metadata = json!({
        "format-version": format_version,
        "table-uuid": Uuid::new_v4().to_string(),
        "location": folder,
        "last-updated-ms": now_ms,
        "last-column-id": schema.flatten().len(),
        "current-schema-id": 0,
        "schemas": [schema_json],
        "default-spec-id": 0,
        "partition-specs": [spec_json(spec)],
        "last-partition-id": UNPARTITIONED_LAST_FIELD_ID as usize + spec.fields.len(),
        "default-sort-order-id": 0,
        "sort-orders": [{ "order-id": 0, "fields": [] }],
        "properties": definition.properties,
        // Older Java needs the member, and version 3 forbids -1.
        "current-snapshot-id": (format_version < 3).then_some(-1),
        "refs": {},
        "snapshots": [],
        "snapshot-log": [],
        "metadata-log": [],
    });
    if format_version == 1 {
        metadata["schema"] = schema_json;
        metadata["partition-spec"] = spec_json(spec)["fields"].take();
    }
    if format_version > 1 {
        metadata["last-sequence-number"] = 0.into();
    }
    if format_version > 2 {
        metadata["next-row-id"] = 0.into();
    }
    metadata
}
