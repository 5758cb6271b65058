//! Previews of changes to a catalog's names.

use icesonde_core::catalog::CatalogKind;
use icesonde_core::name::dotted;
use icesonde_core::parent;
use icesonde_core::units::{count, time};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Block;
use icesonde_transaction::actions::namespaces::{
    CreateNamespacePlan, DropNamespacePlan, RenameNamespacePlan, Renamed,
};
use icesonde_transaction::actions::tables::{DropTablePlan, RegisterPlan, Rename};
use icesonde_transaction::actions::update_properties::GC_ENABLED;

use super::builder::{Preview, code};

pub(super) fn create_namespace(plan: &CreateNamespacePlan) -> Preview {
    Preview::new(format!("Create the namespace {}", dotted(&plan.name))).text(
        match &plan.ecs_root {
            Some(root) => format!(
                "This writes the object {root}/{}.namespace.",
                plan.name.join("/")
            ),
            None => "The catalog gets this namespace, with no properties.".to_owned(),
        },
    )
}

pub(super) fn drop_namespace(plan: &DropNamespacePlan) -> Preview {
    Preview::new(format!("Drop the namespace {}", dotted(&plan.name)))
        .text("It is empty. Its name and its properties go, and no file is deleted.")
        .table(
            ["Property", "Value"],
            plan.properties
                .iter()
                .map(|(name, value)| [code(name), code(value)]),
        )
}

pub(super) fn rename_namespace(plan: &RenameNamespacePlan) -> Preview {
    let rows = plan.renamed.iter().map(|renamed| {
        let (kind, names) = match renamed {
            Renamed::Namespace(names) => ("namespace", names),
            Renamed::Table(names) => ("table", names),
        };
        [
            Cell::text(kind),
            code(dotted(&names.from)),
            code(dotted(&names.to)),
        ]
    });
    Preview::new(format!("Rename the namespace {}", dotted(&plan.namespace.from))).table(["Kind", "Before", "After"], rows)
        .warn_if(plan.merges, format!("{} exists already, so the two become one, with its properties.", dotted(&plan.namespace.to)))
        .text("The names change one at a time, and no file is moved. Writers that use the old names fail from then on. If this is cut short, making the same change again finishes it.")
}

pub(super) fn register_table(plan: &RegisterPlan) -> Preview {
    let twin = plan.twin.as_ref().map(|twin| format!("This catalog has the table {} in that folder already. Write to only one of the two. The page deletes no file of either until one is dropped.", dotted(twin)));
    let settings = [
        ("Metadata file", code(&plan.metadata_file)),
        ("Folder", code(&plan.location)),
        (
            "Last changed",
            Cell::or_missing(plan.last_updated_ms, |ms| {
                Cell::text(format!("{} UTC", time(ms)))
            }),
        ),
        ("Snapshots", Cell::text(count(plan.snapshots))),
        ("Format version", code(plan.format_version)),
    ];
    Preview::new(format!("Register the table {}", dotted(&plan.name))).leading_warning(twin)
        .warn("No other catalog may go on writing to this table. The two would drift apart, and each could delete the other's files.")
        .with(plan.later_file.as_ref().map(|name| Block::Warning(format!("The folder also has {name}, which may be a later version."))))
        .table(["Setting", "Value"], settings.map(|(label, value)| [Cell::text(label), value]))
        .text(format!("Its next version is written to {} with {GC_ENABLED}=false, so that nothing deletes its files until you change that.", plan.metadata_folder))
}

pub(super) fn rename_table(plan: &Rename, catalog_kind: &CatalogKind) -> Preview {
    let preview = Preview::new(format!("Rename the table {}", dotted(&plan.from))).table(
        ["Before", "After"],
        [[code(dotted(&plan.from)), code(dotted(&plan.to))]],
    );
    match catalog_kind {
        CatalogKind::Ecs { .. } => preview.text("No file is moved, and writers that use the old name fail from then on. The new pointer is written before the old one is deleted. If this is cut short, making the same change again finishes it."),
        CatalogKind::Rest { .. } => preview.text("No file is moved. Queries and writers that use the old name fail."),
        CatalogKind::Outside { .. } => preview,
    }
}

pub(super) fn drop_table(plan: &DropTablePlan, catalog_kind: &CatalogKind) -> Preview {
    let mut preview = Preview::new(format!("Drop the table {}", dotted(&plan.name)));
    let folder = &plan.metadata_folder;
    let files = match catalog_kind {
        CatalogKind::Outside { .. } => {
            return preview.text("Its name goes from the catalog, and no file is deleted.");
        }
        _ if plan.is_purged => {
            return preview.warn(format!(
                "The catalog deletes every file under {}. This cannot be undone.",
                parent(folder)
            ));
        }
        _ if plan.metadata_file.is_empty() => String::new(),
        CatalogKind::Ecs { .. } => {
            format!(" No file is deleted, and its metadata stays in {folder}.")
        }
        CatalogKind::Rest { .. } => {
            format!(" The catalog is told not to purge its files, whose metadata is in {folder}.")
        }
    };
    if !plan.metadata_file.is_empty() {
        preview.after_commit.push(Block::Code {
            title: "Register this file to get the table back".to_owned(),
            text: plan.metadata_file.to_string(),
        });
    }
    preview.text(format!(
        "Its name goes from the catalog, and its writers fail from then on.{files}"
    ))
}
