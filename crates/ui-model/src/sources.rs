//! The tables and files that a query can read, and how each is reached.

use std::rc::Rc;

use icesonde_client::{Address, CatalogClient, Connection, Located, LocationContent, Locator};
use icesonde_core::relation::{MetadataTable, TableVersionRef};
use icesonde_core::{Cause, Problem, Result, parent};
use icesonde_protocol::sql;

use crate::names::KnownSource;

/// A table or some files, and how they are reached.
#[derive(Clone)]
pub struct QuerySource {
    /// Its name and location.
    pub known: KnownSource,
    /// What finds it again.
    pub locator: Locator,
    /// The connection through which it is read.
    pub connection: Rc<Connection>,
    /// The catalog that it was opened through, if any.
    pub catalog: Option<Rc<CatalogClient>>,
    /// Whether it is an Iceberg table, and not plain files.
    pub is_table: bool,
}

impl QuerySource {
    /// Makes the source of a file, or of a folder of files.
    pub fn from_files(located: &Located, catalog: Option<Rc<CatalogClient>>) -> Self {
        Self {
            known: KnownSource::files(located.content.location()),
            locator: located.locator.clone(),
            connection: located.connection.clone(),
            catalog,
            is_table: false,
        }
    }

    /// Makes the source of a table. `folders` are those that lead to it, which name it if no
    /// catalog does.
    pub fn from_table(
        located: &Located,
        catalog: Option<Rc<CatalogClient>>,
        folders: &[String],
    ) -> Self {
        let location = table_folder(located);
        let known = match (&located.name, &catalog) {
            (Some(name), Some(_)) => KnownSource {
                name: name.clone(),
                location: location.to_owned(),
            },
            (name, _) => KnownSource::table(name.as_deref().unwrap_or(folders), location),
        };
        Self {
            known,
            is_table: true,
            ..Self::from_files(located, catalog)
        }
    }

    /// Makes a source that stands for the open table in a query where there is none, so that names
    /// are those of `catalog`.
    pub fn from_catalog(catalog: Rc<CatalogClient>, connection: Rc<Connection>) -> Result<Self> {
        let known = KnownSource {
            name: Vec::new(),
            location: catalog.root().unwrap_or("s3://bucket").to_owned(),
        };
        let origin = Locator::at(connection.clone(), Address::parse(&known.location)?);
        Ok(Self {
            known,
            locator: origin,
            connection,
            catalog: Some(catalog),
            is_table: false,
        })
    }

    /// Whether it stands for a catalog, and has no rows of its own.
    pub fn is_catalog(&self) -> bool {
        self.known.name.is_empty() && !self.is_table
    }

    /// Finds it on its store. A table is found at the version that is current now.
    pub async fn locate(&self) -> Result<Located> {
        if self.is_table {
            return self.locator.locate().await;
        }
        let target = LocationContent::Files {
            location: self.known.location.clone(),
        };
        Ok(Located {
            locator: self.locator.clone(),
            connection: self.connection.clone(),
            content: target,
            name: None,
        })
    }

    /// Says what the SQL worker is to scan for it. A metadata table of plain files is an error.
    pub fn scan_target(
        &self,
        version: TableVersionRef,
        part: Option<MetadataTable>,
    ) -> Result<sql::ResolvedTarget> {
        let KnownSource { name, location } = self.known.clone();
        if self.is_table {
            Ok(sql::ResolvedTarget::Table {
                name,
                version,
                part,
            })
        } else if part.is_none() {
            Ok(sql::ResolvedTarget::Files { location })
        } else {
            Err(
                Problem::new(Cause::BadInput, "only an Iceberg table has metadata tables")
                    .in_file(&location)
                    .with_remedy("Write the file's name without a metadata table."),
            )
        }
    }
}

/// Gives the table's folder: that of its metadata file, less `/metadata`.
pub(crate) fn table_folder(located: &Located) -> &str {
    parent(located.content.location()).trim_end_matches("/metadata")
}

/// Finds the catalog's table of this name. It is found by its pointer if the catalog has not been
/// listed since it was made.
pub async fn locate_in_catalog(
    catalog: &Rc<CatalogClient>,
    connection: &Rc<Connection>,
    name: &[String],
) -> Result<Located> {
    let origin = match catalog.locator_of(name) {
        Some(origin) => origin,
        None => Locator::at(
            connection.clone(),
            Address::parse(&catalog.location_of(name))?,
        ),
    };
    Ok(Located {
        name: Some(name.to_vec()),
        ..origin.locate().await?
    })
}
