//! The first version of a new table.

use std::collections::BTreeMap;
use std::rc::Rc;

use icesonde_core::Result;
use icesonde_core::ecs::Dialect;
use icesonde_core::name::dotted;
use icesonde_core::orders::Order;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::change::Venue;
use icesonde_spec::name_mapping;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::{Schema, Type};
use serde_json::json;

use super::columns::check_unreserved;
use super::limit::check_unencrypted;
use super::tables::{in_bucket, new_name};
use super::{Setting, partitioning, properties};
use crate::base::Base;
use crate::catalog::{Catalog, Step};
use crate::data::check_data_files;
use crate::object::{Object, convert};
use crate::plan::{Plan, Work, code};
use crate::tasks::{Errand, Task};
use crate::update::spec_json;
use crate::{Lake, bad_input, ddl, refused};

pub(super) fn format_version(setting: Setting) -> Result<u32> {
    let version =
        setting.text("format-version").unwrap_or("2").parse().ok().filter(|version| (1..=3).contains(version));
    version.ok_or_else(|| bad_input("the format version is not 1, 2 or 3"))
}

/// A name and a folder that are free.
pub(super) struct Place {
    name: Vec<String>,
    pub folder: String,
}

impl Place {
    async fn of(setting: Setting<'_>) -> Result<Self> {
        let (catalog, name) = new_name(setting).await?;
        Ok(Self { folder: new_folder(setting, catalog, &name).await?, name })
    }

    /// For a table whose files are written before it exists.
    pub async fn for_files(setting: Setting<'_>) -> Result<Self> {
        match setting.target.venue == (Venue::Rest { has_keys: false }) {
            true => Err(refused(
                "the files come before the table, and the catalog grants access only to tables that it has",
                "Open the catalog with keys of your own under Storage, or create the table first and then append.",
            )),
            false => Self::of(setting).await,
        }
    }
}

/// One that holds nothing, not even a dropped or renamed table's files. Empty where the catalog chooses.
async fn new_folder(setting: Setting<'_>, catalog: &dyn Catalog, name: &[String]) -> Result<String> {
    let typed = setting.text("location").map(in_bucket).transpose()?;
    let is_filled = async |folder: &str| {
        let inside = setting.lake.ask(Order::List { folder: folder.to_owned() }).await?.unwrap_or_default().children;
        Result::Ok(!inside.branches.is_empty() || !inside.leaves.is_empty())
    };
    // The table's clean-up would take whatever lies there for its orphans.
    if let Some(folder) = typed.filter(|_| setting.target.venue != (Venue::Rest { has_keys: false }))
        && is_filled(folder).await?
    {
        return Err(bad_input("the folder is not empty")
            .in_file(folder)
            .remedy("Choose an empty one, or register the table that is there."));
    }
    let Some((root, dialect)) = catalog.ecs().await? else { return Ok(typed.unwrap_or_default().to_owned()) };
    let mut folder = typed.map_or_else(|| format!("{root}/{}", name.join("/")), str::to_owned);
    if typed.is_none() && is_filled(&folder).await? {
        folder = format!("{folder}-{}", setting.seed.simple());
    }
    Ok(folder.split_once("://").filter(|_| dialect == Dialect::Draft).map_or(&*folder, |(_, path)| path).to_owned())
}

pub(super) struct NewTable {
    place: Place,
    metadata: Object,
    facts: Vec<[Cell; 2]>,
}

impl NewTable {
    /// `own` properties take the place of the form's.
    pub fn new<const N: usize>(
        setting: Setting,
        place: Place,
        schema: &Schema,
        spec: &PartitionSpec,
        own: [(&str, String); N],
    ) -> Result<Self> {
        schema.fields.iter().try_for_each(|field| check_unreserved(&field.name))?;
        let mut properties: BTreeMap<_, _> =
            properties::parse(setting.options().text("properties").unwrap_or_default())?;
        properties.extend(own.map(|(name, value)| (name.to_owned(), value)));
        let (version, folder, last_id) = (format_version(setting)?, &place.folder, schema.flatten().len());
        let mut schema_json = ddl::type_json(&Type::Struct(schema.fields.clone()));
        schema_json["schema-id"] = 0.into();
        let mut metadata = json!({
            "format-version": version,
            "table-uuid": uuid::Uuid::new_v4().to_string(),
            "location": folder,
            "last-updated-ms": setting.lake.clerk.now_ms(),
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
            ("partition-spec", (version == 1).then(|| spec_json(spec)["fields"].take())),
            ("last-sequence-number", (version > 1).then_some(0.into())),
            ("next-row-id", (version > 2).then_some(0.into())),
        ];
        by_version
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .for_each(|(key, value)| metadata[key] = value);

        let folder = if folder.is_empty() { Cell::text("the catalog's choice") } else { code(folder) };
        let facts = [
            ("Format version", code(version)),
            ("Partitioned by", code(partitioning::label(schema, spec))),
            ("Folder", folder),
        ];
        let shown = properties.iter().map(|(name, value)| {
            (
                &**name,
                if N > 0 && name == name_mapping::PROPERTY {
                    Cell::text("each column by its name")
                } else {
                    code(value)
                },
            )
        });
        let facts = facts.into_iter().chain(shown).map(|(label, value)| [Cell::text(label), value]).collect();
        Ok(Self { metadata: convert(&metadata)?, facts, place })
    }

    /// Whether the page can write data files as the new table asks.
    pub fn check_data_files(&self, lake: &Lake) -> Result<()> {
        let base = Base::unpublished(lake, self.metadata.text().as_bytes())?;
        check_unencrypted(&base).and_then(|()| check_data_files(&base))
    }

    fn titled(&self, work: Work) -> Plan {
        let name = &self.place.name;
        Plan { new_name: Some(name.clone()), ..Plan::new(format!("Create the table {}", dotted(name)), work) }
    }

    /// The table comes to be with the task's commit.
    pub fn plan(&self, task: Rc<dyn Task>) -> Plan {
        self.titled(Work::Errand(Errand { task, new_table: Some((self.place.name.clone(), self.metadata.clone())) }))
    }

    pub fn facts(self, plan: Plan) -> Plan {
        plan.table(["Setting", "Value"], self.facts)
    }
}

pub(super) async fn create(setting: Setting<'_>) -> Result<Plan> {
    let text = |name| setting.options().text(name).unwrap_or_default();
    let mut schema = Schema::of(ddl::columns(text("columns"), format_version(setting)?)?);
    ddl::assign_ids(&mut schema.fields, &mut 0);
    let spec = partitioning::first(text("partitioning"), &schema)?;
    let table = NewTable::new(setting, Place::of(setting).await?, &schema, &spec, [])?;
    let step = Step::CreateTable { name: table.place.name.clone(), metadata: table.metadata.clone() };
    let plan = table.titled(Work::Steps(vec![step])).columns(&[], &schema.fields);
    Ok(table.facts(plan))
}
