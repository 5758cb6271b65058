//! Finds the catalog's view that a name in FROM means.

use icesonde_client::{CatalogClient, EntryKind};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::sql::{CatalogView, ViewColumn};

use crate::names;
use crate::sources::QuerySource;

/// The dialects whose SQL may run here, the best first.
const DIALECTS: [&str; 2] = ["trino", "spark"];

/// Looks for a view of this name in the open table's catalog. `catalog_name` is what the page's
/// statements call that catalog.
pub async fn find_view(
    open: &QuerySource,
    catalog_name: &str,
    name: &[String],
) -> Result<Option<CatalogView>> {
    let Some(catalog) = open
        .catalog
        .as_ref()
        .filter(|catalog| catalog.root().is_none())
    else {
        return Ok(None);
    };
    for reading in names::readings(name, catalog_name) {
        let wanted = names::with_namespace(reading.name, &open.known);
        if let Some(name) = listed_view(catalog, &wanted).await {
            return read_view(catalog, catalog_name, name).await.map(Some);
        }
    }
    Ok(None)
}

/// Returns the view's name as the catalog spells it. A namespace that is not listed has no views.
async fn listed_view(catalog: &CatalogClient, wanted: &[String]) -> Option<Vec<String>> {
    let (own, namespace @ [_, ..]) = wanted.split_last()? else {
        return None;
    };
    let entries = catalog.children(namespace).await.ok()?;
    let views = entries.iter().filter(|entry| entry.kind == EntryKind::View);
    let is_named = |name: &&Vec<String>| {
        name.last()
            .is_some_and(|last| last.eq_ignore_ascii_case(own))
    };
    let names = views.map(|entry| &entry.name).filter(is_named);
    names.max_by_key(|name| *name == wanted).cloned()
}

async fn read_view(
    catalog: &CatalogClient,
    catalog_name: &str,
    name: Vec<String>,
) -> Result<CatalogView> {
    let definition = catalog.view(&name).await?;
    let in_dialect = |dialect: &&str| {
        let mut texts = definition.texts.iter();
        texts.find(|text| text.dialect.eq_ignore_ascii_case(dialect))
    };
    let text = DIALECTS
        .iter()
        .find_map(in_dialect)
        .or(definition.texts.first());
    let text = text.cloned().ok_or_else(|| {
        let detail = format!(
            "the current version of the view {} has no SQL",
            name.join(".")
        );
        Problem::new(Cause::Unsupported, detail)
    })?;

    let mut sources = definition.query_columns.into_iter();
    let columns = definition.columns.into_iter().map(|name| ViewColumn {
        source: sources.next().unwrap_or_else(|| name.clone()),
        name,
    });
    let mut namespace = definition.default_namespace;
    if namespace.is_empty() {
        namespace.extend_from_slice(&name[..name.len() - 1]);
    }
    Ok(CatalogView {
        name,
        sql: text.sql,
        dialect: text.dialect,
        catalog: catalog_name.to_owned(),
        default_catalog: definition.default_catalog,
        default_namespace: namespace,
        columns: columns.collect(),
    })
}
