//! Plans the creating, renaming and dropping of namespaces.

use icesonde_client::java_properties::PropertyList;
use icesonde_client::listing::child_name;
use icesonde_client::write_request::Children;
use icesonde_core::name::dotted_name;
use icesonde_core::units::counted;
use icesonde_core::{Problem, Result};

use super::names::{check_no_table, check_valid_name, name_taken};
use super::tables::{Rename, rename_table_update};
use crate::catalog::operations::{CatalogOperations, CatalogUpdate};
use crate::context::ActionContext;
use crate::planned::{CommitWork, Planned};

/// The most tables and namespaces that one rename may take with it.
const MAX_RENAMED_NAMES: usize = 200;

/// The plan for creating a namespace.
#[derive(PartialEq)]
pub struct CreateNamespacePlan {
    /// The levels of the new namespace's name.
    pub name: Vec<String>,
    /// The catalog's root folder, if it is an ECS catalog.
    pub ecs_root: Option<String>,
}

/// Plans a new namespace with no properties. A name that is taken is an error.
pub(crate) async fn plan_create(
    name: &[String],
    context: ActionContext<'_>,
) -> Result<Planned<CreateNamespacePlan>> {
    let catalog = context.require_catalog()?;
    check_valid_name(catalog, name).await?;
    check_no_table(catalog, name).await?;
    if catalog.has_namespace(name).await? {
        return Err(name_taken("namespace", name));
    }

    let effect = CreateNamespacePlan {
        name: name.to_vec(),
        ecs_root: catalog.ecs_layout().await?.map(|ecs| ecs.root.to_owned()),
    };
    let update = CatalogUpdate::CreateNamespace {
        name: name.to_vec(),
        properties: Vec::new(),
    };
    Ok(Planned::updating_catalog(effect, update))
}

/// The plan for renaming a namespace.
#[derive(PartialEq)]
pub struct RenameNamespacePlan {
    /// The old and the new name of the namespace itself.
    pub namespace: Rename,
    /// The namespace and all that it holds, in the order in which they get their new names.
    pub renamed: Vec<Renamed>,
    /// Whether one of the new namespaces exists already.
    pub merges_namespaces: bool,
}

/// One name that changes with a namespace's.
#[derive(PartialEq)]
pub enum Renamed {
    /// The name of a namespace changes.
    Namespace(Rename),
    /// The name of a table changes.
    Table(Rename),
}

/// Plans to create the new namespaces, rename each table, and then drop the old namespaces.
///
/// No catalog can do this in one step. A new name that exists is taken for an earlier try, which
/// this then finishes.
pub(crate) async fn plan_rename(
    action: &Rename,
    context: ActionContext<'_>,
) -> Result<Planned<RenameNamespacePlan>> {
    let catalog = context.require_catalog()?;
    if action.to.starts_with(&action.from) || action.from.starts_with(&action.to) {
        return Err(Problem::bad_input(
            "the new name is the same as the old name, or one namespace is inside the other",
        ));
    }
    check_valid_name(catalog, &action.to).await?;

    let mut effect = RenameNamespacePlan {
        namespace: action.clone(),
        renamed: Vec::new(),
        merges_namespaces: false,
    };
    let mut steps = Vec::new();
    let mut drops = Vec::new();
    let mut pending = vec![action.clone()];
    while let Some(namespace) = pending.pop() {
        let properties = existing_properties(catalog, &namespace.from).await?;
        let children = catalog.children(&namespace.from).await?;
        check_can_rename(&namespace.from, &children, effect.renamed.len())?;
        check_no_table(catalog, &namespace.to).await?;

        if catalog.has_namespace(&namespace.to).await? {
            effect.merges_namespaces = true;
        } else {
            steps.push(CatalogUpdate::CreateNamespace {
                name: namespace.to.clone(),
                properties,
            });
        }
        effect.renamed.push(Renamed::Namespace(namespace.clone()));

        let rename_child = |name: &String| Rename {
            from: child_name(&namespace.from, name),
            to: child_name(&namespace.to, name),
        };
        for table in children.leaves.iter().map(rename_child) {
            steps.push(rename_table_update(catalog, &table).await?);
            effect.renamed.push(Renamed::Table(table));
        }
        pending.extend(children.branches.iter().map(rename_child));
        drops.push(CatalogUpdate::DropNamespace(namespace.from));
    }

    // A namespace is dropped after those within it.
    steps.extend(drops.into_iter().rev());
    Ok(Planned::new(effect, CommitWork::UpdateCatalog(steps)))
}

fn check_can_rename(namespace: &[String], children: &Children, names_so_far: usize) -> Result<()> {
    if let Some(view) = children.views.first() {
        let detail = format!(
            "{} contains the view {view}, and Icesonde does not rename views",
            dotted_name(namespace)
        );
        return Err(Problem::refused(
            detail,
            "Rename the view with a query engine first.",
        ));
    }
    if names_so_far + children.leaves.len() >= MAX_RENAMED_NAMES {
        return Err(Problem::refused(
            format!(
                "the namespace contains more than the limit of {MAX_RENAMED_NAMES} tables and \
                 namespaces"
            ),
            "Rename the namespace's tables with a query engine.",
        ));
    }
    Ok(())
}

/// The plan for dropping an empty namespace.
#[derive(PartialEq)]
pub struct DropNamespacePlan {
    /// The levels of the namespace's name.
    pub name: Vec<String>,
    /// The properties that go with the namespace.
    pub properties: PropertyList,
}

/// Plans to drop a namespace. One that holds anything is an error.
pub(crate) async fn plan_drop(
    name: &[String],
    context: ActionContext<'_>,
) -> Result<Planned<DropNamespacePlan>> {
    let catalog = context.require_catalog()?;
    let properties = existing_properties(catalog, name).await?;
    let children = catalog.children(name).await?;
    let child_names = [children.leaves, children.branches, children.views].concat();
    if let Some(first) = child_names.first() {
        return Err(Problem::bad_input(format!(
            "{} is not empty: it contains {}, such as {first}",
            dotted_name(name),
            counted(child_names.len() as u64, "item")
        ))
        .with_remedy("Drop or move the namespace's tables, views and nested namespaces first."));
    }

    let effect = DropNamespacePlan {
        name: name.to_vec(),
        properties,
    };
    let update = CatalogUpdate::DropNamespace(name.to_vec());
    Ok(Planned::updating_catalog(effect, update))
}

/// The properties of a namespace that must exist.
async fn existing_properties(
    catalog: &dyn CatalogOperations,
    name: &[String],
) -> Result<PropertyList> {
    catalog
        .namespace_properties(name)
        .await?
        .ok_or_else(|| Problem::bad_input(format!("there is no namespace {}", dotted_name(name))))
}
