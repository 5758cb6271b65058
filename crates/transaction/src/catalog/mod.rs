//! The two catalogs that take commits.

pub mod ecs;
pub mod folders;
pub mod open;
pub mod rest;

use async_trait::async_trait;
use icesonde_client::ecs::Dialect;
use icesonde_client::listing::Namespaces;
use icesonde_client::properties::Properties;
use icesonde_client::write_request::Children;
use icesonde_core::catalog::{Target, Venue};
use icesonde_core::{Paths, Problem, Result};

use crate::attempt::Attempt;
use crate::base::{Base, no_table};
use crate::head::Head;
use crate::lake::{Lake, Written};
use crate::object::Object;
use crate::update::Update;

/// One change to a catalog's names.
pub enum Step {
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
pub trait Catalog: Namespaces {
    async fn head(&self, table: &[String], with_metadata: bool) -> Result<Option<Head>>;

    async fn namespace(&self, name: &[String]) -> Result<Option<Properties>>;

    async fn children(&self, namespace: &[String]) -> Result<Children>;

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

/// Loads the version that is current now. It keeps what an `earlier` one has read, where that still holds.
pub async fn load_table(
    lake: &Lake,
    catalog: &dyn Catalog,
    name: &[String],
    paths: &Paths,
    earlier: Option<&Base>,
) -> Result<Base> {
    let head = catalog.head(name, true).await?.filter(|head| !head.is_dropped).ok_or_else(|| no_table(name))?;
    Base::at(lake, head, paths, earlier).await
}

/// As [`load_table`], for a target that may also be a metadata file outside any catalog.
pub async fn load_target(
    lake: &Lake,
    catalog: Option<&dyn Catalog>,
    target: &Target,
    earlier: Option<&Base>,
) -> Result<Base> {
    match (&target.venue, catalog.zip(target.table.as_ref())) {
        (Venue::Outside { location, .. }, _) => Base::at(lake, Head::at(location), &target.paths, earlier).await,
        (_, Some((catalog, name))) => load_table(lake, catalog, name, &target.paths, earlier).await,
        (_, None) => Err(Problem::bad_input("this action needs a table").remedy("Name one.")),
    }
}
