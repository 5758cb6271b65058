//! The names that `SHOW TABLES` and `SHOW SCHEMAS` list.

use icesonde_client::{CatalogClient, EntryKind};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::sql::{NamesRequest, NamesResponse};

use crate::sources::QuerySource;

/// They come from the open table's catalog. With none, they are those of the tables and files that the tab has opened.
pub async fn list(
    open: &QuerySource,
    others: &[QuerySource],
    listed: NamesRequest,
) -> Result<NamesResponse> {
    let own_namespace = open
        .known
        .name
        .split_last()
        .map_or(&[][..], |(_, namespace)| namespace);
    let (mut names, note) = match (&open.catalog, listed) {
        (Some(catalog), NamesRequest::Namespaces) => (children(catalog, &[], true).await?, None),
        (Some(catalog), NamesRequest::Tables { namespace }) if namespace.is_empty() => {
            (children(catalog, own_namespace, false).await?, None)
        }
        (Some(catalog), NamesRequest::Tables { namespace }) => (
            children(catalog, &in_catalog(catalog, &namespace).await?, false).await?,
            None,
        ),
        (None, listed) => {
            let known = std::iter::once(open)
                .chain(others)
                .filter_map(|source| source.known.name.split_last());
            let name = |(own, namespace): (&String, &[String])| match &listed {
                NamesRequest::Namespaces => namespace.last().cloned(),
                NamesRequest::Tables { namespace: wanted } => (wanted.is_empty()
                    || is_same(wanted.last(), namespace.last()))
                .then(|| own.clone()),
            };
            let note = "No catalog is open, so the list has only what this tab has opened.";
            (known.filter_map(name).collect(), Some(note.to_owned()))
        }
    };
    names.sort();
    names.dedup();
    Ok(NamesResponse { names, note })
}

fn is_same(one: Option<&String>, other: Option<&String>) -> bool {
    one.map(|name| name.to_lowercase()) == other.map(|name| name.to_lowercase())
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
async fn in_catalog(catalog: &CatalogClient, written: &[String]) -> Result<Vec<String>> {
    let mut namespace = Vec::new();
    for (place, level) in written.iter().enumerate() {
        let known = children(catalog, &namespace, true).await?;
        match known
            .iter()
            .find(|name| *name == level)
            .or_else(|| known.iter().find(|name| is_same(Some(name), Some(level))))
        {
            Some(name) => namespace.push(name.clone()),
            None if place == 0 && written.len() > 1 => {}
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
