//! Finds every table of a catalog.

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::{Problem, Result};

use crate::write_request::Children;

/// A browser keeps six connections to a host.
pub const AT_ONCE: usize = 6;
const MAX_NAMESPACES: usize = 5000;

const MAX_TABLES: usize = 20_000;

/// A catalog that can be walked level by level.
#[async_trait(?Send)]
pub trait NamespaceLister {
    /// Lists a namespace's tables, and every branch under which a table may lie, a namespace or not.
    async fn places(&self, namespace: &[String]) -> Result<Children>;
}

/// The whole name of something in a namespace.
pub fn child(namespace: &[String], own: &str) -> Vec<String> {
    [namespace, &[own.to_owned()]].concat()
}

/// Lists the tables level by level, until there are `enough`.
pub async fn all_tables(catalog: &dyn NamespaceLister, enough: usize) -> Result<Vec<Vec<String>>> {
    let (mut tables, mut level, mut seen) = (Vec::new(), vec![Vec::new()], 0);
    while !level.is_empty() && tables.len() < enough {
        seen += level.len();
        if seen > MAX_NAMESPACES || tables.len() > MAX_TABLES {
            let detail = format!(
                "the catalog is past the limit of {MAX_NAMESPACES} folders or {MAX_TABLES} tables to check"
            );
            return Err(Problem::refused(detail, "Use an engine for this."));
        }
        let listed = stream::iter(&level)
            .map(|namespace| catalog.places(namespace))
            .buffered(AT_ONCE);
        let listed: Vec<_> = listed.try_collect().await?;
        for (namespace, children) in std::mem::take(&mut level).iter().zip(listed) {
            tables.extend(children.leaves.iter().map(|own| child(namespace, own)));
            level.extend(children.branches.iter().map(|own| child(namespace, own)));
        }
    }
    Ok(tables)
}
