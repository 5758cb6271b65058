//! The tables and files that a query can read, and the way to each.

use std::rc::Rc;

use icesonde_client::{Address, Catalog, Connection, Located, Origin, Target};
use icesonde_core::relation::{MetadataTable, Version};
use icesonde_core::{Cause, Problem, Result, parent};
use icesonde_protocol::sql;

use crate::lookup::{Candidate, Lookup, Way};
use crate::names::Known;

/// A table or some files, and the way to them.
#[derive(Clone)]
pub struct Source {
    pub known: Known,
    pub origin: Origin,
    pub connection: Rc<Connection>,
    pub catalog: Option<Rc<Catalog>>,
    pub is_table: bool,
}

impl Source {
    pub fn of_files(located: &Located, catalog: Option<Rc<Catalog>>) -> Self {
        Self {
            known: Known::files(located.target.location()),
            origin: located.origin.clone(),
            connection: located.connection.clone(),
            catalog,
            is_table: false,
        }
    }

    /// `folders` are those that lead to the table, which name it if no catalog does.
    pub fn of_table(located: &Located, catalog: Option<Rc<Catalog>>, folders: &[String]) -> Self {
        let location = table_folder(located);
        let known = match (&located.name, &catalog) {
            (Some(name), Some(_)) => Known { name: name.clone(), location: location.to_owned() },
            (name, _) => Known::table(name.as_deref().unwrap_or(folders), location),
        };
        Self { known, is_table: true, ..Self::of_files(located, catalog) }
    }

    /// It stands for the open table in a query where there is none, so that names are those of `catalog`.
    pub fn of_catalog(catalog: Rc<Catalog>, connection: Rc<Connection>) -> Result<Self> {
        let known = Known { name: Vec::new(), location: catalog.root().unwrap_or("s3://bucket").to_owned() };
        let origin = Origin::at(connection.clone(), Address::parse(&known.location)?);
        Ok(Self { known, origin, connection, catalog: Some(catalog), is_table: false })
    }

    /// A table is found at the version that is current now.
    pub async fn locate(&self) -> Result<Located> {
        if self.is_table {
            return self.origin.locate().await;
        }
        let target = Target::Files { location: self.known.location.clone() };
        Ok(Located { origin: self.origin.clone(), connection: self.connection.clone(), target, name: None })
    }

    /// What the SQL worker is to scan for it.
    pub fn target(&self, version: Version, part: Option<MetadataTable>) -> Result<sql::Target> {
        let Known { name, location } = self.known.clone();
        if self.is_table {
            Ok(sql::Target::Table { name, version, part })
        } else if part.is_none() {
            Ok(sql::Target::Files { location })
        } else {
            Err(Problem::new(Cause::BadInput, "only an Iceberg table has metadata tables")
                .in_file(&location)
                .remedy("Name the file alone."))
        }
    }
}

pub(crate) fn table_folder(located: &Located) -> &str {
    parent(located.target.location()).trim_end_matches("/metadata")
}

/// What `name` means, with the metadata table that it asks for. Anything but the open table is opened by `start`.
/// `catalog` is what the page's statements call the open table's catalog.
pub async fn find<S>(
    open: &Source,
    others: &[Source],
    catalog: &str,
    name: &[String],
    start: impl AsyncFn(Located, Option<Rc<Catalog>>) -> Result<S>,
) -> Result<(Option<S>, Option<MetadataTable>)> {
    let Candidate { way, part, .. } = Lookup { open, others, catalog }.only(name).await?;
    let other = match way {
        Way::Open => None,
        Way::InCatalog(located) => Some(start(located, open.catalog.clone()).await?),
        Way::At(located) => Some(start(located, None).await?),
        Way::Opened(source) => {
            let located =
                Located { name: source.is_table.then(|| source.known.name.clone()), ..source.locate().await? };
            Some(start(located, source.catalog.clone()).await?)
        }
    };
    Ok((other, part))
}

/// The catalog's table of this name. It is found by its pointer if the catalog has not been listed since it was made.
pub async fn in_catalog(catalog: &Rc<Catalog>, connection: &Rc<Connection>, name: &[String]) -> Result<Located> {
    let origin = match catalog.origin_of(name) {
        Some(origin) => origin,
        None => Origin::at(connection.clone(), Address::parse(&catalog.location_of(name))?),
    };
    Ok(Located { name: Some(name.to_vec()), ..origin.locate().await? })
}
