//! Previews changes to a catalog's names.

use icesonde_core::catalog::CatalogKind;
use icesonde_core::name::dotted_name;
use icesonde_core::parent;
use icesonde_core::units::{count, time};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Block;
use icesonde_transaction::actions::namespaces::{
    CreateNamespacePlan, DropNamespacePlan, RenameNamespacePlan, Renamed,
};
use icesonde_transaction::actions::tables::{DropTablePlan, RegisterTablePlan, Rename};
use icesonde_transaction::actions::update_properties::GC_ENABLED;

use super::builder::{Preview, code};

/// Says what a new namespace is made of. In an ECS catalog, that is one object.
pub(super) fn create_namespace(plan: &CreateNamespacePlan) -> Preview {
    let effect = match &plan.ecs_root {
        Some(root) => {
            let name = plan.name.join("/");
            format!("This writes the object {root}/{name}.namespace.")
        }
        None => "The namespace is created in the catalog, with no properties.".to_owned(),
    };
    Preview::new(format!("Create the namespace {}", dotted_name(&plan.name))).text(effect)
}

/// Lists the properties that go with an empty namespace.
pub(super) fn drop_namespace(plan: &DropNamespacePlan) -> Preview {
    let rows = plan
        .properties
        .iter()
        .map(|(name, value)| [code(name), code(value)]);
    Preview::new(format!("Drop the namespace {}", dotted_name(&plan.name)))
        .text(
            "The namespace is empty. Its name and properties are removed from the catalog, and no \
             file is deleted.",
        )
        .table(["Property", "Value"], rows)
}

/// Lists every namespace and table that gets a new name.
pub(super) fn rename_namespace(plan: &RenameNamespacePlan) -> Preview {
    let rows = plan.renamed.iter().map(|renamed| {
        let (kind, names) = match renamed {
            Renamed::Namespace(names) => ("namespace", names),
            Renamed::Table(names) => ("table", names),
        };
        [
            Cell::text(kind),
            code(dotted_name(&names.from)),
            code(dotted_name(&names.to)),
        ]
    });
    let from = dotted_name(&plan.namespace.from);
    let to = dotted_name(&plan.namespace.to);
    Preview::new(format!("Rename the namespace {from}"))
        .table(["Kind", "Before", "After"], rows)
        .warn_if(
            plan.merges_namespaces,
            format!(
                "{to} already exists, so the two namespaces are merged, and the properties of {to} \
                 are kept."
            ),
        )
        .text(
            "Tables and namespaces are renamed one at a time, and no file is moved. Writers that \
             use the old names fail from then on. If the rename is interrupted, run it again to \
             finish.",
        )
}

/// Describes the metadata file that gets a name, and warns of others that may write to its table.
pub(super) fn register_table(plan: &RegisterTablePlan) -> Preview {
    let mut preview = Preview::new(format!("Register the table {}", dotted_name(&plan.name)));
    if let Some(twin) = &*plan.table_in_same_folder {
        preview = preview.leading_warning(format!(
            "This catalog already has the table {} in that folder. Write to only one of the two \
             tables. Icesonde deletes no file of either table until one is dropped.",
            dotted_name(twin)
        ));
    }
    preview = preview.warn(
        "Stop writing to this table through any other catalog. Otherwise the two tables would \
         diverge, and each could delete the other's files.",
    );
    if let Some(name) = &plan.later_file {
        preview = preview.warn(format!(
            "The folder also contains {name}, which may be a later version of the table."
        ));
    }

    let last_changed = Cell::or_missing(plan.last_updated_ms, |time_ms| {
        Cell::Text(format!("{} UTC", time(time_ms)))
    });
    let settings = [
        [Cell::text("Metadata file"), code(&plan.metadata_file)],
        [Cell::text("Table location"), code(&plan.location)],
        [Cell::text("Last updated"), last_changed],
        [Cell::text("Snapshots"), Cell::text(count(plan.snapshots))],
        [Cell::text("Format version"), code(plan.format_version)],
    ];
    preview.table(["Setting", "Value"], settings).text(format!(
        "The table's next metadata file is written to {} with {GC_ENABLED}=false, so that nothing \
         deletes the table's files until you change that property.",
        plan.metadata_folder
    ))
}

/// Shows both names of a table, and how this kind of catalog goes from one to the other.
pub(super) fn rename_table(plan: &Rename, catalog_kind: &CatalogKind) -> Preview {
    let from = dotted_name(&plan.from);
    let to = dotted_name(&plan.to);
    let preview = Preview::new(format!("Rename the table {from}"))
        .table(["Before", "After"], [[Cell::Code(from), Cell::Code(to)]]);
    match catalog_kind {
        CatalogKind::Ecs { .. } => preview.text(
            "No file is moved, and writers that use the old name fail from then on. The new table \
             pointer is written before the old pointer is deleted. If the rename is interrupted, \
             run it again to finish.",
        ),
        CatalogKind::Rest { .. } => {
            preview.text("No file is moved. Queries and writers that use the old name fail.")
        }
        CatalogKind::Outside { .. } => preview,
    }
}

/// Says what becomes of a dropped table's files and, after the commit, how to get it back.
pub(super) fn drop_table(plan: &DropTablePlan, catalog_kind: &CatalogKind) -> Preview {
    let mut preview = Preview::new(format!("Drop the table {}", dotted_name(&plan.name)));
    let folder = &plan.metadata_folder;
    if matches!(catalog_kind, CatalogKind::Outside { .. }) {
        return preview.text("The table is removed from the catalog, and no file is deleted.");
    }
    if plan.is_purged {
        return preview.warn(format!(
            "The catalog deletes every file under {}. This cannot be undone.",
            parent(folder)
        ));
    }

    let mut files = String::new();
    if !plan.metadata_file.is_empty() {
        files = if matches!(catalog_kind, CatalogKind::Ecs { .. }) {
            format!(" No file is deleted, and the table's metadata stays in {folder}.")
        } else {
            format!(
                " The catalog is told not to purge the table's files. The table's metadata is in \
                 {folder}."
            )
        };
        preview.after_commit.push(Block::Code {
            title: "Register this metadata file to restore the table".to_owned(),
            text: plan.metadata_file.to_string(),
        });
    }
    preview.text(format!(
        "The table is removed from the catalog, and its writers fail from then on.{files}"
    ))
}
