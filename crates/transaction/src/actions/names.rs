//! Checks what a new table or namespace may be called.

use icesonde_core::name::dotted_name;
use icesonde_core::{Problem, Result};

use crate::catalog::operations::{CatalogOperations, PointerDetail};
use crate::table_pointer::TablePointer;

const MAX_NAME_BYTES: usize = 255;

/// The error for a name that the catalog has already. `kind` is `table` or `namespace`.
pub(super) fn name_taken(kind: &str, name: &[String]) -> Problem {
    Problem::bad_input(format!(
        "a {kind} called {} already exists",
        dotted_name(name)
    ))
    .with_remedy("Choose another name.")
}

/// The error for a name that has this pointer already.
pub(super) fn table_name_taken(name: &[String], pointer: &TablePointer) -> Problem {
    let problem = name_taken("table", name);
    if pointer.is_dropped {
        problem.with_remedy(
            "A drop of that table is in progress, or was interrupted. Drop the table again to free \
             the name.",
        )
    } else {
        problem
    }
}

/// Fails unless the catalog can spell the name's last level, and has the namespace before it.
pub(super) async fn check_valid_name(
    catalog: &dyn CatalogOperations,
    name: &[String],
) -> Result<()> {
    let last_level = name.last().map_or("", String::as_str);
    if last_level.len() > MAX_NAME_BYTES
        || last_level.contains(char::is_control)
        || last_level.contains('/')
    {
        return Err(Problem::bad_input(
            "a name must be one line of at most 255 bytes, with no slash",
        ));
    }

    // Java's ECS catalog puts a name into a URI as it stands.
    let is_plain = last_level
        .chars()
        .all(|character| character.is_alphanumeric() || "_-$".contains(character));
    if !is_plain && catalog.is_ecs().await? {
        return Err(Problem::bad_input(format!(
            "in a Dell ECS catalog, which keeps its table pointers in the bucket, a name may \
             contain only letters, digits, _, - and $, unlike \"{last_level}\""
        )));
    }

    let namespace = &name[..name.len().saturating_sub(1)];
    if !namespace.is_empty() && !catalog.has_namespace(namespace).await? {
        return Err(Problem::bad_input(format!(
            "there is no namespace {}",
            dotted_name(namespace)
        ))
        .with_remedy(
            "Create the namespace first. This form keeps its values until you come back.",
        ));
    }
    Ok(())
}

/// Fails if an ECS catalog has a namespace of a table's name, as the two would share a folder.
pub(super) async fn check_no_namespace(
    catalog: &dyn CatalogOperations,
    table: &[String],
) -> Result<()> {
    if catalog.is_ecs().await? && catalog.has_namespace(table).await? {
        return Err(name_taken("namespace", table));
    }
    Ok(())
}

/// Fails if an ECS catalog has a table of a namespace's name, as the two would share a folder.
pub(super) async fn check_no_table(
    catalog: &dyn CatalogOperations,
    namespace: &[String],
) -> Result<()> {
    if catalog.is_ecs().await? && catalog.has_table(namespace).await? {
        return Err(name_taken("table", namespace));
    }
    Ok(())
}

/// Fails unless a new table may have this name, and nothing else has it.
pub(super) async fn check_new_table_name(
    catalog: &dyn CatalogOperations,
    name: &[String],
) -> Result<()> {
    check_valid_name(catalog, name).await?;
    check_no_namespace(catalog, name).await?;
    match catalog
        .table_pointer(name, PointerDetail::LocationOnly)
        .await?
    {
        Some(pointer) => Err(table_name_taken(name, &pointer)),
        None => Ok(()),
    }
}
