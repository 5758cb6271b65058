//! The names that `SHOW TABLES` and `SHOW SCHEMAS` list.

use icesonde_client::{CatalogClient, EntryKind};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::sql::{NamesRequest, NamesResponse};

use crate::sources::QuerySource;

/// They come from the open table's catalog. With none, they are those of the tables and files that the tab has opened.
pub async fn list(
    open: &QuerySource,
    others: &[QuerySource],
    request: NamesRequest,
) -> Result<NamesResponse> {
    let open_namespace = open
        .known
        .name
        .split_last()
        .map_or(&[][..], |(_, namespace)| namespace);
    let (mut names, note) = match (&open.catalog, request) {
        (Some(catalog), NamesRequest::Namespaces) => (children(catalog, &[], true).await?, None),
        (Some(catalog), NamesRequest::Tables { namespace }) if namespace.is_empty() => {
            (children(catalog, open_namespace, false).await?, None)
        }
        (Some(catalog), NamesRequest::Tables { namespace }) => (
            children(
                catalog,
                &resolve_namespace(catalog, &namespace).await?,
                false,
            )
            .await?,
            None,
        ),
        (None, request) => {
            let known = std::iter::once(open)
                .chain(others)
                .filter_map(|source| source.known.name.split_last());
            let name = |(table, namespace): (&String, &[String])| match &request {
                NamesRequest::Namespaces => namespace.last().cloned(),
                NamesRequest::Tables { namespace: wanted } => (wanted.is_empty()
                    || is_same_name(wanted.last(), namespace.last()))
                .then(|| table.clone()),
            };
            let note = "No catalog is open, so the list has only what this tab has opened.";
            (known.filter_map(name).collect(), Some(note.to_owned()))
        }
    };
    names.sort();
    names.dedup();
    Ok(NamesResponse { names, note })
}

fn is_same_name(left: Option<&String>, right: Option<&String>) -> bool {
    left.map(|name| name.to_lowercase()) == right.map(|name| name.to_lowercase())
}

async fn children(
    catalog: &CatalogClient,
    namespace: &[String],
    wants_namespaces: bool,
) -> Result<Vec<String>> {
    let entries = catalog.children(namespace).await?;
    let wanted = entries
        .iter()
        .filter(|entry| (entry.kind == EntryKind::Namespace) == wants_namespaces);
    Ok(wanted
        .filter_map(|entry| entry.name.last().cloned())
        .collect())
}

/// The namespace in the catalog's own spelling. Its first level may be the name that an engine has for the catalog.
async fn resolve_namespace(catalog: &CatalogClient, written: &[String]) -> Result<Vec<String>> {
    let mut namespace = Vec::new();
    for (index, level) in written.iter().enumerate() {
        let known = children(catalog, &namespace, true).await?;
        match known.iter().find(|name| *name == level).or_else(|| {
            known
                .iter()
                .find(|name| is_same_name(Some(name), Some(level)))
        }) {
            Some(name) => namespace.push(name.clone()),
            None if index == 0 && written.len() > 1 => {}
            None => {
                let detail = format!("there is no namespace {}", written.join("."));
                return Err(
                    Problem::new(Cause::NotFound, detail).remedy("SHOW SCHEMAS lists them.")
                );
            }
        }
    }
    Ok(namespace)
}
