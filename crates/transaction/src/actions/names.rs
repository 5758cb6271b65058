//! What a new table or namespace may be called.

use icesonde_core::name::dotted;
use icesonde_core::{Problem, Result};

use crate::catalog::operations::CatalogOperations;

pub(super) fn parent(name: &[String]) -> &[String] {
    &name[..name.len().saturating_sub(1)]
}

pub(super) fn taken(what: &str, name: &[String]) -> icesonde_core::Problem {
    Problem::bad_input(format!("there is a {what} called {} already", dotted(name)))
        .remedy("Choose another name.")
}

/// Its namespace must exist.
pub(super) async fn check_place(catalog: &dyn CatalogOperations, name: &[String]) -> Result<()> {
    let own = name.last().map_or("", String::as_str);
    // Java's ECS catalog puts a name into a URI as it stands.
    let is_plain = own
        .chars()
        .all(|one| one.is_alphanumeric() || "_-$".contains(one));
    if own.len() > 255 || own.contains(char::is_control) || own.contains('/') {
        Err(Problem::bad_input(
            "a name is one line of at most 255 bytes, with no slash",
        ))
    } else if !is_plain && catalog.ecs().await?.is_some() {
        Err(Problem::bad_input(format!(
            "in an ECS catalog a name has only letters, digits, _, - and $, unlike \"{own}\""
        )))
    } else if !parent(name).is_empty()
        && catalog.namespace_properties(parent(name)).await?.is_none()
    {
        Err(
            Problem::bad_input(format!("there is no namespace {}", dotted(parent(name))))
                .remedy("Create it first. This form keeps its values until you come back."),
        )
    } else {
        Ok(())
    }
}

/// In an ECS catalog a table and a namespace of one name would share a folder.
pub(super) async fn check_no_namespace(
    catalog: &dyn CatalogOperations,
    table: &[String],
) -> Result<()> {
    match catalog.ecs().await?.is_some() && catalog.namespace_properties(table).await?.is_some() {
        true => Err(taken("namespace", table)),
        false => Ok(()),
    }
}

pub(super) async fn check_no_table(
    catalog: &dyn CatalogOperations,
    namespace: &[String],
) -> Result<()> {
    match catalog.ecs().await?.is_some() && catalog.table_pointer(namespace, false).await?.is_some()
    {
        true => Err(taken("table", namespace)),
        false => Ok(()),
    }
}
