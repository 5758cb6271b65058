//! The two catalogs that take commits.

mod ecs;
mod probe;
mod rest;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::ecs::{Dialect, with_scheme};
use icesonde_core::orders::Children;
use icesonde_core::{Result, parent};
use icesonde_protocol::change::Venue;
use icesonde_spec::relocation::Folder;

use crate::base::Base;
use crate::lake::Written;
use crate::landing::Attempt;
use crate::object::Object;
use crate::update::Update;
use crate::{AT_ONCE, Lake, refused};

const MAX_NAMESPACES: usize = 5000;
const MAX_TABLES: usize = 20_000;

pub(crate) type Properties = Vec<(String, String)>;

/// What a catalog says of a table.
#[derive(Clone, Default)]
pub(crate) struct Head {
    /// Of the metadata file, as it is recorded. Empty if none is.
    pub location: String,
    /// From a REST catalog.
    pub metadata: Option<Bytes>,
    /// These three are an ECS pointer's.
    pub etag: Option<String>,
    pub properties: Properties,
    /// Whether the pointer is only what a drop or a rename has yet to delete. It takes no commit.
    pub is_dropped: bool,
    pub date_ms: Option<i64>,
}

/// One change to a catalog's names.
pub(crate) enum Step {
    CreateNamespace(Vec<String>, Properties),
    DropNamespace(Vec<String>),
    /// `metadata` is a whole first version.
    CreateTable {
        name: Vec<String>,
        metadata: Object,
    },
    /// The table starts from the version that follows `base`.
    Register {
        name: Vec<String>,
        base: Base,
        updates: Vec<Update>,
    },
    RenameTable {
        from: Vec<String>,
        to: Vec<String>,
        head: Head,
    },
    DropTable(Vec<String>, Head),
}

/// From the methods that write, an error means that the deciding request was not sent.
#[async_trait(?Send)]
pub(crate) trait Catalog {
    async fn head(&self, table: &[String], with_metadata: bool) -> Result<Option<Head>>;

    async fn namespace(&self, name: &[String]) -> Result<Option<Properties>>;

    async fn children(&self, namespace: &[String]) -> Result<Children>;

    /// As `children`, with every branch under which a table may lie, a namespace or not.
    async fn places(&self, namespace: &[String]) -> Result<Children> {
        self.children(namespace).await
    }

    /// The root and the dialect of an ECS catalog.
    async fn ecs(&self) -> Result<Option<(&str, Dialect)>> {
        Ok(None)
    }

    /// That a lost race will be noticed.
    async fn prove(&self) -> Result<()> {
        Ok(())
    }

    /// The first version of a table as the catalog would have it, which a commit then creates. `metadata` is ours.
    async fn stage(&self, table: &[String], metadata: &Object) -> Result<Base>;

    async fn commit(&self, table: &[String], base: &Base, updates: &[Update], written: &Written) -> Result<Attempt>;

    async fn take(&self, step: &Step, written: &Written) -> Result<Attempt>;
}

impl Head {
    pub fn at(location: &str) -> Self {
        Self { location: location.to_owned(), ..Self::default() }
    }
}

pub(crate) fn of(lake: &Lake, venue: &Venue) -> Option<Box<dyn Catalog>> {
    match venue {
        Venue::Ecs { root } => Some(Box::new(ecs::Ecs::new(lake.clone(), root))),
        Venue::Rest { .. } => Some(Box::new(rest::Rest(lake.clone()))),
        Venue::Outside { .. } => None,
    }
}

pub(crate) fn child(namespace: &[String], own: &str) -> Vec<String> {
    [namespace, &[own.to_owned()]].concat()
}

/// Level by level, until there are `enough`.
pub(crate) async fn all_tables(catalog: &dyn Catalog, enough: usize) -> Result<Vec<Vec<String>>> {
    let (mut tables, mut level, mut seen) = (Vec::new(), vec![Vec::new()], 0);
    while !level.is_empty() && tables.len() < enough {
        seen += level.len();
        if seen > MAX_NAMESPACES || tables.len() > MAX_TABLES {
            let detail =
                format!("the catalog is past the limit of {MAX_NAMESPACES} folders or {MAX_TABLES} tables to check");
            return Err(refused(detail, "Use an engine for this."));
        }
        let listed = stream::iter(&level).map(|namespace| catalog.places(namespace)).buffered(AT_ONCE);
        let listed: Vec<_> = listed.try_collect().await?;
        for (namespace, children) in std::mem::take(&mut level).iter().zip(listed) {
            tables.extend(children.leaves.iter().map(|own| child(namespace, own)));
            level.extend(children.branches.iter().map(|own| child(namespace, own)));
        }
    }
    Ok(tables)
}

/// Whether `inner` is the folder `outer`, or lies in it.
pub(crate) fn holds(outer: &str, inner: &str) -> bool {
    Folder::new(outer).name_of(inner).is_some_and(|(_, is_same_store)| is_same_store)
}

/// Whether the table of this metadata file lies in the folder `root`, or around it.
pub(crate) fn shares_folder(root: &str, metadata_file: &str) -> bool {
    holds(root, metadata_file)
        || parent(metadata_file).strip_suffix("/metadata").is_some_and(|outer| holds(outer, root))
}

/// The first of `tables` that lies in the folder `root` or around it, with its metadata file.
pub(crate) async fn resolving_to(
    catalog: &dyn Catalog,
    tables: impl IntoIterator<Item = Vec<String>>,
    root: &str,
) -> Result<Option<(Vec<String>, String)>> {
    let mut heads =
        stream::iter(tables).map(async |table| (catalog.head(&table, false).await, table)).buffered(AT_ONCE);
    while let Some((head, table)) = heads.next().await {
        let Some(file) = head?.map(|head| with_scheme(&head.location)) else { continue };
        if shares_folder(root, &file) {
            return Ok(Some((table, file)));
        }
    }
    Ok(None)
}
