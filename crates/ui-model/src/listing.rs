//! The names that `SHOW TABLES` and `SHOW SCHEMAS` list.

use icesonde_client::{CatalogClient, EntryKind};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::sql::{NamesRequest, NamesResponse};

use crate::sources::QuerySource;

/// Lists names from the open table's catalog. With no catalog, they are those of the tables and
/// files that the tab has opened.
pub async fn list_names(
    open: &QuerySource,
    others: &[QuerySource],
    request: NamesRequest,
) -> Result<NamesResponse> {
    let mut names;
    let mut note = None;
    if let Some(catalog) = &open.catalog {
        names = catalog_names(catalog, open, request).await?;
    } else {
        names = opened_names(open, others, &request);
        let reason =
            "No catalog is open, so the list shows only what you have opened in this browser tab.";
        note = Some(reason.to_owned());
    }
    names.sort();
    names.dedup();
    Ok(NamesResponse { names, note })
}

async fn catalog_names(
    catalog: &CatalogClient,
    open: &QuerySource,
    request: NamesRequest,
) -> Result<Vec<String>> {
    match request {
        NamesRequest::Namespaces => children(catalog, &[], ChildKind::Namespace).await,
        NamesRequest::Tables { namespace } if namespace.is_empty() => {
            let open_namespace = open
                .known
                .name
                .split_last()
                .map_or(&[][..], |(_, namespace)| namespace);
            children(catalog, open_namespace, ChildKind::Table).await
        }
        NamesRequest::Tables { namespace } => {
            let namespace = resolve_namespace(catalog, &namespace).await?;
            children(catalog, &namespace, ChildKind::Table).await
        }
    }
}

fn opened_names(open: &QuerySource, others: &[QuerySource], request: &NamesRequest) -> Vec<String> {
    let mut names = Vec::new();
    for source in std::iter::once(open).chain(others) {
        let Some((table, namespace)) = source.known.name.split_last() else {
            continue;
        };
        match request {
            NamesRequest::Namespaces => names.extend(namespace.last().cloned()),
            NamesRequest::Tables { namespace: wanted } => {
                if wanted.is_empty() || is_same_name(wanted.last(), namespace.last()) {
                    names.push(table.clone());
                }
            }
        }
    }
    names
}

fn is_same_name(left: Option<&String>, right: Option<&String>) -> bool {
    left.map(|name| name.to_lowercase()) == right.map(|name| name.to_lowercase())
}

/// Which of a namespace's children are listed.
enum ChildKind {
    Namespace,
    Table,
}

async fn children(
    catalog: &CatalogClient,
    namespace: &[String],
    kind: ChildKind,
) -> Result<Vec<String>> {
    let entries = catalog.children(namespace).await?;
    let wanted = entries.iter().filter(|entry| match kind {
        ChildKind::Namespace => entry.kind == EntryKind::Namespace,
        ChildKind::Table => entry.kind != EntryKind::Namespace,
    });
    Ok(wanted
        .filter_map(|entry| entry.name.last().cloned())
        .collect())
}

/// Gives the namespace in the catalog's own spelling. Its first level may be the name that an
/// engine has for the catalog.
async fn resolve_namespace(catalog: &CatalogClient, written: &[String]) -> Result<Vec<String>> {
    let mut namespace = Vec::new();
    for (index, level) in written.iter().enumerate() {
        let known = children(catalog, &namespace, ChildKind::Namespace).await?;
        let exact = known.iter().find(|name| *name == level);
        let in_any_case = || {
            known
                .iter()
                .find(|name| is_same_name(Some(name), Some(level)))
        };
        match exact.or_else(in_any_case) {
            Some(name) => namespace.push(name.clone()),
            None if index == 0 && written.len() > 1 => {}
            None => {
                let detail = format!("there is no namespace {}", written.join("."));
                return Err(Problem::new(Cause::NotFound, detail)
                    .with_remedy("Run SHOW SCHEMAS to list the namespaces."));
            }
        }
    }
    Ok(namespace)
}
