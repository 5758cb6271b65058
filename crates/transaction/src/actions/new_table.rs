//! The first version of a new table.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use icesonde_client::ecs::EcsFormat;
use icesonde_client::write_request::WriteRequest;
use icesonde_core::catalog::CatalogKind;
use icesonde_core::{Problem, Result};
use icesonde_dialect::ddl;
use icesonde_dialect::ddl::PartitionTerm;
use icesonde_external::convert::place_of;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};
use icesonde_spec::schema_json::{assign_ids, spec_json, type_json};
use serde_json::json;

use super::tables::new_name;
use super::update_schema::check_unreserved;
use super::update_spec;
use crate::base::BaseVersion;
use crate::catalog::operations::CatalogUpdate;
use crate::context::ActionContext;
use crate::data::support::{check_data_files, check_unencrypted};
use crate::planned::{CommitWork, Planned};
use crate::raw_object::{RawObject, convert};
use crate::tasks::task::{FileTaskRunner, WriteTask};
use crate::write_env::WriteEnv;

/// One that holds nothing, not even a dropped or renamed table's files. Empty where the catalog chooses.
async fn new_folder(context: ActionContext<'_>, definition: &TableDefinition) -> Result<String> {
    let name = &definition.name;
    let catalog = new_name(context, name).await?;
    let typed = definition.location.as_deref();
    let is_filled = async |folder: &str| {
        let inside = context
            .lake
            .catalog_io
            .ask(WriteRequest::List {
                folder: folder.to_owned(),
            })
            .await?
            .unwrap_or_default()
            .children;
        Result::Ok(!inside.branches.is_empty() || !inside.leaves.is_empty())
    };
    // The table's clean-up would take whatever lies there for its orphans.
    if let Some(folder) =
        typed.filter(|_| context.target.venue != (CatalogKind::Rest { has_keys: false }))
        && is_filled(folder).await?
    {
        return Err(Problem::bad_input("the folder is not empty")
            .in_file(folder)
            .remedy("Choose an empty one, or register the table that is there."));
    }
    let Some((root, dialect)) = catalog.ecs().await? else {
        return Ok(typed.unwrap_or_default().to_owned());
    };
    let mut folder = typed.map_or_else(|| format!("{root}/{}", name.join("/")), str::to_owned);
    if typed.is_none() && is_filled(&folder).await? {
        folder = format!("{folder}-{}", context.seed.simple());
    }
    Ok(folder
        .split_once("://")
        .filter(|_| dialect == EcsFormat::Draft)
        .map_or(&*folder, |(_, path)| path)
        .to_owned())
}

/// `found`, with the `given` types in place of their own, and numbered. `adapt` may change any other primitive.
pub fn schema_of(
    found: &[NestedField],
    given: &[NestedField],
    adapt: &dyn Fn(&str, &mut PrimitiveType) -> Result<()>,
) -> Result<Schema> {
    fn visit(
        fields: &mut [NestedField],
        adapt: &dyn Fn(&str, &mut PrimitiveType) -> Result<()>,
    ) -> Result<()> {
        let mut names = HashSet::new();
        for field in fields {
            if field.name.is_empty() || !names.insert(field.name.to_lowercase()) {
                return Err(Problem::bad_input(format!(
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
        let unknown = || {
            Problem::bad_input(format!(
                "a type is given for {}, but the rows have no such column",
                own.name
            ))
        };
        let field = &mut fields
            [place_of(found.iter().map(|field| &field.name), &own.name).ok_or_else(unknown)?];
        *field = NestedField {
            name: field.name.clone(),
            ..own.clone()
        };
    }
    visit(&mut fields, adapt)?;
    assign_ids(&mut fields, &mut 0);
    Ok(Schema::of(fields))
}

/// A table that is to be created.
#[derive(Clone, PartialEq)]
pub struct TableDefinition {
    /// Its namespace and its own name.
    pub name: Vec<String>,
    /// It is 1, 2 or 3.
    pub format_version: u32,
    /// Its folder, or `None` to leave that to the catalog.
    pub location: Option<String>,
    /// Its columns or, if they are inferred, the types of some. Their ids are not yet assigned.
    pub columns: Vec<NestedField>,
    /// Its partition fields.
    pub partitioning: Vec<PartitionTerm>,
    /// Its properties.
    pub properties: BTreeMap<String, String>,
}

impl TableDefinition {
    pub(super) fn check_types(&self) -> Result<()> {
        self.columns
            .iter()
            .try_for_each(|field| ddl::check_format_version(&field.field_type, self.format_version))
    }
}

/// The first version of a table, as the user is shown it.
#[derive(PartialEq)]
pub struct NewTablePlan {
    /// Its namespace and its own name.
    pub name: Vec<String>,
    /// Its format version.
    pub format_version: u32,
    /// Its folder. It is empty where the catalog chooses.
    pub folder: String,
    /// Its columns.
    pub columns: Vec<NestedField>,
    /// Its partition fields.
    pub partitioning: Vec<PartitionTerm>,
    /// Its properties.
    pub properties: BTreeMap<String, String>,
}

/// As [`new_folder`], for a table whose files are written before it exists.
pub(super) async fn folder_for_files(
    context: ActionContext<'_>,
    definition: &TableDefinition,
) -> Result<String> {
    if context.target.venue == (CatalogKind::Rest { has_keys: false }) {
        return Err(Problem::refused(
            "the files come before the table, and the catalog grants access only to tables that it has",
            "Open the catalog with keys of your own under Storage, or create the table first and then append.",
        ));
    }
    new_folder(context, definition).await
}

pub(super) struct NewTable {
    plan: NewTablePlan,
    metadata: RawObject,
}

impl NewTable {
    pub(crate) fn new(
        context: ActionContext,
        definition: &TableDefinition,
        folder: String,
        schema: &Schema,
        spec: &PartitionSpec,
    ) -> Result<Self> {
        schema
            .fields
            .iter()
            .try_for_each(|field| check_unreserved(&field.name))?;
        let version = definition.format_version;
        let properties = &definition.properties;
        let last_id = schema.flatten().len();
        let mut schema_json = type_json(&Type::Struct(schema.fields.clone()));
        schema_json["schema-id"] = 0.into();
        let mut metadata = json!({
            "format-version": version,
            "table-uuid": uuid::Uuid::new_v4().to_string(),
            "location": folder,
            "last-updated-ms": context.lake.catalog_io.now_ms(),
            "last-column-id": last_id,
            "current-schema-id": 0,
            "schemas": [schema_json],
            "default-spec-id": 0,
            "partition-specs": [spec_json(spec)],
            "last-partition-id": 999 + spec.fields.len(),
            "default-sort-order-id": 0,
            "sort-orders": [{ "order-id": 0, "fields": [] }],
            "properties": properties,
            // Older Java needs the member, and version 3 forbids -1.
            "current-snapshot-id": (version < 3).then_some(-1),
            "refs": {},
            "snapshots": [],
            "snapshot-log": [],
            "metadata-log": [],
        });
        let by_version = [
            ("schema", (version == 1).then_some(schema_json)),
            (
                "partition-spec",
                (version == 1).then(|| spec_json(spec)["fields"].take()),
            ),
            ("last-sequence-number", (version > 1).then_some(0.into())),
            ("next-row-id", (version > 2).then_some(0.into())),
        ];
        by_version
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .for_each(|(key, value)| metadata[key] = value);

        let plan = NewTablePlan {
            name: definition.name.clone(),
            format_version: version,
            folder,
            columns: schema.fields.clone(),
            partitioning: update_spec::named_terms(schema, spec),
            properties: properties.clone(),
        };
        Ok(Self {
            plan,
            metadata: convert(&metadata)?,
        })
    }

    /// Fails unless the page can write data files as the new table asks.
    pub(crate) fn check_data_files(&self, env: &WriteEnv) -> Result<()> {
        let base = BaseVersion::staged(env, self.metadata.text().as_bytes())?;
        check_unencrypted(&base)?;
        check_data_files(&base)
    }

    /// The table comes to be with the task's commit.
    pub(crate) fn with_task(self, task: impl FileTaskRunner + 'static) -> Planned<NewTablePlan> {
        let name = self.plan.name.clone();
        let work = CommitWork::Task(WriteTask {
            task: Rc::new(task),
            new_table: Some((name.clone(), self.metadata)),
        });
        Planned {
            new_name: Some(name),
            ..Planned::new(self.plan, work)
        }
    }
}

pub(crate) async fn create(
    definition: &TableDefinition,
    context: ActionContext<'_>,
) -> Result<Planned<NewTablePlan>> {
    definition.check_types()?;
    let mut schema = Schema::of(definition.columns.clone());
    assign_ids(&mut schema.fields, &mut 0);
    let spec = update_spec::of_terms(&definition.partitioning, &schema)?;
    let folder = new_folder(context, definition).await?;
    let NewTable { plan, metadata } = NewTable::new(context, definition, folder, &schema, &spec)?;
    let step = CatalogUpdate::CreateTable {
        name: plan.name.clone(),
        metadata,
    };
    Ok(Planned {
        new_name: Some(plan.name.clone()),
        ..Planned::new(plan, CommitWork::Steps(vec![step]))
    })
}
