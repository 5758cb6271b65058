//! Namespaces.

use icesonde_core::Result;
use icesonde_core::name::dotted;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::units::counted;

use super::{Setting, names, tables};
use crate::catalog::{Catalog, Properties, Step, child};
use crate::plan::{Plan, Work, code};
use crate::{bad_input, refused};

const MAX_STEPS: usize = 200;

async fn existing(catalog: &dyn Catalog, name: &[String]) -> Result<Properties> {
    catalog.namespace(name).await?.ok_or_else(|| bad_input(format!("there is no namespace {}", dotted(name))))
}

pub(super) async fn create(setting: Setting<'_>) -> Result<Plan> {
    let (catalog, name) = (setting.catalog()?, setting.levels("name", "the namespace")?);
    names::check_place(catalog, &name).await?;
    names::check_no_table(catalog, &name).await?;
    if catalog.namespace(&name).await?.is_some() {
        return Err(names::taken("namespace", &name));
    }
    Ok(Plan::new(
        format!("Create the namespace {}", dotted(&name)),
        Work::Steps(vec![Step::CreateNamespace(name.clone(), Vec::new())]),
    )
    .text(match catalog.ecs().await? {
        Some((root, _)) => format!("This writes the object {root}/{}.namespace.", name.join("/")),
        None => "The catalog gets this namespace, with no properties.".to_owned(),
    }))
}

pub(super) async fn drop(setting: Setting<'_>) -> Result<Plan> {
    let (catalog, name) = (setting.catalog()?, setting.levels("name", "the namespace")?);
    let (properties, inside) = (existing(catalog, &name).await?, catalog.children(&name).await?);
    let all = [inside.leaves, inside.branches, inside.views].concat();
    if let Some(first) = all.first() {
        return Err(bad_input(format!(
            "{} holds {}, such as {first}",
            dotted(&name),
            counted(all.len() as u64, "name")
        ))
        .remedy("Drop or rename them first."));
    }
    Ok(Plan::new(format!("Drop the namespace {}", dotted(&name)), Work::Steps(vec![Step::DropNamespace(name)]))
        .text("It is empty. Its name and its properties go, and no file is deleted.")
        .table(["Property", "Value"], properties.iter().map(|(name, value)| [code(name), code(value)])))
}

/// No catalog can do this in one step. A new name that exists is taken for an earlier try, which this then finishes.
pub(super) async fn rename(setting: Setting<'_>) -> Result<Plan> {
    let (catalog, from, to) =
        (setting.catalog()?, setting.levels("name", "the namespace")?, setting.levels("to", "the new name")?);
    if to.starts_with(&from) || from.starts_with(&to) {
        return Err(bad_input("the new name is the old one, or one lies inside the other"));
    }
    names::check_place(catalog, &to).await?;
    let (mut steps, mut drops, mut rows, mut merges) = (Vec::new(), Vec::new(), Vec::new(), false);
    let mut waiting = vec![(from.clone(), to.clone())];
    while let Some((old, new)) = waiting.pop() {
        let (properties, inside) = (existing(catalog, &old).await?, catalog.children(&old).await?);
        if let Some(view) = inside.views.first() {
            return Err(refused(
                format!("{} holds the view {view}, and views are not renamed here", dotted(&old)),
                "Rename it with an engine first.",
            ));
        } else if rows.len() + inside.leaves.len() >= MAX_STEPS {
            return Err(refused(
                format!("it holds more than the limit of {MAX_STEPS} names"),
                "Rename its tables with an engine.",
            ));
        }
        names::check_no_table(catalog, &new).await?;
        match catalog.namespace(&new).await? {
            Some(_) => merges = true,
            None => steps.push(Step::CreateNamespace(new.clone(), properties)),
        }
        rows.push([Cell::text("namespace"), code(dotted(&old)), code(dotted(&new))]);
        for own in &inside.leaves {
            let (old, new) = (child(&old, own), child(&new, own));
            steps.push(tables::renaming(catalog, &old, &new).await?);
            rows.push([Cell::text("table"), code(dotted(&old)), code(dotted(&new))]);
        }
        waiting.extend(inside.branches.iter().map(|own| (child(&old, own), child(&new, own))));
        drops.push(Step::DropNamespace(old));
    }
    steps.extend(drops.into_iter().rev());
    Ok(Plan::new(format!("Rename the namespace {}", dotted(&from)), Work::Steps(steps))
        .table(["Kind", "Before", "After"], rows)
        .warn_if(merges, format!("{} exists already, so the two become one, with its properties.", dotted(&to)))
        .text("The names change one at a time, and no file is moved. Writers that use the old names fail from then on. If this is cut short, making the same change again finishes it."))
}
