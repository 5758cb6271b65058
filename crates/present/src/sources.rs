//! Finds the table or the files that a query names: in the open table's catalog, among all that the tab has opened,
//! or on their stores.

use std::rc::Rc;

use icesonde_access::{Address, Catalog, Connection, Depth, Located, Origin, Scheme, Settings, Target, is_absence};
use icesonde_protocol::scan::{MetadataTable, Version};
use icesonde_protocol::sql;
use icesonde_storage::{Cause, Problem, Result, parent};

use crate::names::{self, Known, Meaning};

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
        let location = parent(located.target.location()).trim_end_matches("/metadata");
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

/// What `name` means, with the metadata table that it asks for. Anything but the open table is opened by `start`.
pub async fn find<S>(
    open: &Source,
    others: &[Source],
    name: &[String],
    start: impl AsyncFn(Located, Option<Rc<Catalog>>) -> Result<S>,
) -> Result<(Option<S>, Option<MetadataTable>)> {
    let known: Vec<_> = others.iter().map(|source| source.known.clone()).collect();
    let mut has_asked_catalog = false;
    for (full_name, part) in names::in_catalog(name, &open.known, &known) {
        let Some(origin) = open.catalog.as_ref().and_then(|catalog| catalog.origin_of(&full_name)) else { break };
        match origin.locate().await {
            Err(problem) if problem.cause == Cause::NotFound => has_asked_catalog = true,
            located => return Ok((Some(start(located?, open.catalog.clone()).await?), part)),
        }
    }
    let (meaning, part) = names::meaning(name, &open.known, &known)?;
    let other = match meaning {
        Meaning::Open => None,
        Meaning::Known(place) => Some(start(others[place].locate().await?, others[place].catalog.clone()).await?),
        Meaning::Written(text) => {
            let address = Address::parse(&text)?;
            let connection = connection_for(&address, open, others).await?;
            Some(start(Origin::at(connection, address).locate_for_query().await?, None).await?)
        }
        // A dropped table may have left its folder behind.
        Meaning::Beside(_) if has_asked_catalog => return Err(names::unknown(name, &known)),
        Meaning::Beside(locations) => {
            Some(first_there(open, &locations, start).await?.ok_or_else(|| names::unknown(name, &known))?)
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

async fn first_there<S>(
    open: &Source,
    locations: &[String],
    start: impl AsyncFn(Located, Option<Rc<Catalog>>) -> Result<S>,
) -> Result<Option<S>> {
    for address in locations.iter().filter_map(|location| Address::parse(&Address::text_for(location)).ok()) {
        let started = match Origin::at(open.connection.clone(), address).locate_for_query().await {
            Ok(located) if !is_there(&located).await => continue,
            Ok(located) => start(located, None).await,
            Err(problem) => Err(problem),
        };
        if !started.as_ref().is_err_and(is_absence) {
            return started.map(Some);
        }
    }
    Ok(None)
}

/// Whether it is a table, a file, or a folder that holds a file.
async fn is_there(Located { connection, target, .. }: &Located) -> bool {
    matches!(target, Target::Metadata { .. })
        || connection.size(target.location()).await.is_ok()
        || connection.list(target.location(), Depth::All).await.is_ok_and(|files| !files.is_empty())
}

/// The connection that is already open on that bucket, or else the newest one to any.
async fn connection_for(address: &Address, open: &Source, others: &[Source]) -> Result<Rc<Connection>> {
    if !matches!(address.scheme, Scheme::S3 | Scheme::Other) {
        return Connection::new(open.connection.tab(), address, &Settings::default()).await;
    }
    let bucket = |location: &str| location.split('/').nth(2).map(str::to_owned);
    let mut on_s3 = std::iter::once(open).chain(others).filter(|source| source.connection.is_s3());
    let on_bucket = on_s3.clone().find(|source| bucket(&source.known.location) == bucket(&address.location));
    on_bucket.or(on_s3.next()).map(|source| source.connection.clone()).ok_or_else(|| {
        Problem::new(Cause::BadInput, "no connection to an S3 store is open in this tab")
            .in_file(&address.location)
            .remedy("Open it, or any table on its store, with Open… first.")
    })
}
