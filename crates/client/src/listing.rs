//! Finds every table of a catalog.

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::{Problem, Result};

use crate::write_request::Children;

/// How many requests to a catalog are made at once. A browser keeps six connections to a host.
pub const CONCURRENT_REQUESTS: usize = 6;
const MAX_NAMESPACES: usize = 5000;
const MAX_TABLES: usize = 20_000;

/// A catalog that can be walked level by level.
#[async_trait(?Send)]
pub trait NamespaceLister {
    /// Lists a namespace's tables, and every branch under which a table may lie, a namespace or
    /// not.
    async fn list_for_walk(&self, namespace: &[String]) -> Result<Children>;
}

/// Gives the whole name of what is called `name` within `namespace`.
pub fn child_name(namespace: &[String], name: &str) -> Vec<String> {
    [namespace, &[name.to_owned()]].concat()
}

/// Lists the tables level by level, and stops after the level that brings them to `enough`. It
/// refuses a catalog that is past the limits.
pub async fn all_tables(catalog: &dyn NamespaceLister, enough: usize) -> Result<Vec<Vec<String>>> {
    let mut tables = Vec::new();
    let mut level = vec![Vec::new()];
    let mut namespaces_seen = 0;
    while !level.is_empty() && tables.len() < enough {
        namespaces_seen += level.len();
        if namespaces_seen > MAX_NAMESPACES || tables.len() > MAX_TABLES {
            let detail = format!(
                "the catalog exceeds the limit of {MAX_NAMESPACES} folders or {MAX_TABLES} tables \
                 to check"
            );
            return Err(Problem::refused(
                detail,
                "Use an engine such as Spark or Trino.",
            ));
        }

        let listings: Vec<_> = stream::iter(&level)
            .map(|namespace| catalog.list_for_walk(namespace))
            .buffered(CONCURRENT_REQUESTS)
            .try_collect()
            .await?;

        let mut next_level = Vec::new();
        for (namespace, children) in level.iter().zip(listings) {
            tables.extend(
                children
                    .leaves
                    .iter()
                    .map(|name| child_name(namespace, name)),
            );
            next_level.extend(
                children
                    .branches
                    .iter()
                    .map(|name| child_name(namespace, name)),
            );
        }
        level = next_level;
    }
    Ok(tables)
}
