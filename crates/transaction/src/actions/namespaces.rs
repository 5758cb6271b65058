//! Namespaces.

use icesonde_client::java_properties::PropertyList;
use icesonde_client::listing::child;
use icesonde_core::name::dotted;
use icesonde_core::units::counted;
use icesonde_core::{Problem, Result};

use super::tables::Rename;
use super::{names, tables};
use crate::catalog::operations::{CatalogOperations, CatalogUpdate};
use crate::context::ActionContext;
use crate::planned::{CommitWork, Planned};

const MAX_STEPS: usize = 200;

async fn existing(catalog: &dyn CatalogOperations, name: &[String]) -> Result<PropertyList> {
    catalog
        .namespace_properties(name)
        .await?
        .ok_or_else(|| Problem::bad_input(format!("there is no namespace {}", dotted(name))))
}

/// No catalog can do this in one step. A new name that exists is taken for an earlier try, which this then finishes.
pub(crate) async fn rename(
    action: &Rename,
    context: ActionContext<'_>,
) -> Result<Planned<RenameNamespacePlan>> {
    let catalog = context.catalog()?;
    let Rename { from, to } = action.clone();
    if to.starts_with(&from) || from.starts_with(&to) {
        return Err(Problem::bad_input(
            "the new name is the old one, or one lies inside the other",
        ));
    }
    names::check_place(catalog, &to).await?;
    let (mut steps, mut drops, mut renamed, mut merges) =
        (Vec::new(), Vec::new(), Vec::new(), false);
    let mut waiting = vec![(from.clone(), to.clone())];
    while let Some((old, new)) = waiting.pop() {
        let (properties, inside) = (
            existing(catalog, &old).await?,
            catalog.children(&old).await?,
        );
        if let Some(view) = inside.views.first() {
            return Err(Problem::refused(
                format!(
                    "{} holds the view {view}, and views are not renamed here",
                    dotted(&old)
                ),
                "Rename it with an engine first.",
            ));
        } else if renamed.len() + inside.leaves.len() >= MAX_STEPS {
            return Err(Problem::refused(
                format!("it holds more than the limit of {MAX_STEPS} names"),
                "Rename its tables with an engine.",
            ));
        }
        names::check_no_table(catalog, &new).await?;
        match catalog.namespace_properties(&new).await? {
            Some(_) => merges = true,
            None => steps.push(CatalogUpdate::CreateNamespace(new.clone(), properties)),
        }
        renamed.push(Renamed::Namespace(Rename {
            from: old.clone(),
            to: new.clone(),
        }));
        for own in &inside.leaves {
            let (old, new) = (child(&old, own), child(&new, own));
            steps.push(tables::renaming(catalog, &old, &new).await?);
            renamed.push(Renamed::Table(Rename { from: old, to: new }));
        }
        waiting.extend(
            inside
                .branches
                .iter()
                .map(|own| (child(&old, own), child(&new, own))),
        );
        drops.push(CatalogUpdate::DropNamespace(old));
    }
    steps.extend(drops.into_iter().rev());
    Ok(Planned::new(
        RenameNamespacePlan {
            namespace: action.clone(),
            renamed,
            merges,
        },
        CommitWork::Steps(steps),
    ))
}

/// The plan for renaming a namespace.
#[derive(PartialEq)]
pub struct RenameNamespacePlan {
    /// The namespace itself.
    pub namespace: Rename,
    /// It and all that it holds.
    pub renamed: Vec<Renamed>,
    /// Whether one of the new namespaces exists already.
    pub merges: bool,
}

/// One name that changes with a namespace's.
#[derive(PartialEq)]
pub enum Renamed {
    /// A namespace's.
    Namespace(Rename),
    /// A table's.
    Table(Rename),
}

/// The plan for creating a namespace.
#[derive(PartialEq)]
pub struct CreateNamespacePlan {
    /// Its name.
    pub name: Vec<String>,
    /// The root folder, if it is an ECS catalog's.
    pub ecs_root: Option<String>,
}

pub(crate) async fn create(
    name: &[String],
    context: ActionContext<'_>,
) -> Result<Planned<CreateNamespacePlan>> {
    let catalog = context.catalog()?;
    names::check_place(catalog, name).await?;
    names::check_no_table(catalog, name).await?;
    if catalog.namespace_properties(name).await?.is_some() {
        return Err(names::taken("namespace", name));
    }
    let effect = CreateNamespacePlan {
        name: name.to_vec(),
        ecs_root: catalog.ecs().await?.map(|(root, _)| root.to_owned()),
    };
    Ok(Planned::new(
        effect,
        CommitWork::Steps(vec![CatalogUpdate::CreateNamespace(
            name.to_vec(),
            Vec::new(),
        )]),
    ))
}

/// The plan for dropping an empty namespace.
#[derive(PartialEq)]
pub struct DropNamespacePlan {
    /// Its name.
    pub name: Vec<String>,
    /// The properties that go with it.
    pub properties: PropertyList,
}

pub(crate) async fn drop(
    name: &[String],
    context: ActionContext<'_>,
) -> Result<Planned<DropNamespacePlan>> {
    let catalog = context.catalog()?;
    let properties = existing(catalog, name).await?;
    let inside = catalog.children(name).await?;
    let all = [inside.leaves, inside.branches, inside.views].concat();
    if let Some(first) = all.first() {
        return Err(Problem::bad_input(format!(
            "{} holds {}, such as {first}",
            dotted(name),
            counted(all.len() as u64, "name")
        ))
        .remedy("Drop or rename them first."));
    }
    Ok(Planned::new(
        DropNamespacePlan {
            name: name.to_vec(),
            properties,
        },
        CommitWork::Steps(vec![CatalogUpdate::DropNamespace(name.to_vec())]),
    ))
}
