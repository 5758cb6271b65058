//! Finds all that a name in FROM could mean: in the open table's catalog, beside it on its store,
//! and among all that the tab has opened. More than one meaning is an error.

use std::rc::Rc;

use icesonde_client::{
    Address, CatalogClient, Connection, ConnectionSettings, ListDepth, Located, LocationContent,
    Locator, is_absence,
};
use icesonde_core::quoting::Engine;
use icesonde_core::relation::MetadataTable;
use icesonde_core::{Cause, FileType, Problem, Result, file_name, parent};

use crate::names;
use crate::names::{KnownSource, NameReading, OPEN_TABLE_ALIAS, SplitName};
use crate::sources::{QuerySource, table_folder};

/// Finds what `name` means, with the metadata table that it asks for. The open table is `None`, and
/// any other is opened by `start`. `catalog` is what the page's statements call the open table's
/// catalog.
pub async fn resolve_name<S>(
    open: &QuerySource,
    others: &[QuerySource],
    catalog: &str,
    name: &[String],
    start: impl AsyncFn(Located, Option<Rc<CatalogClient>>) -> Result<S>,
) -> Result<FoundTable<S>> {
    let lookup = NameLookup {
        open,
        others,
        catalog,
    };
    let NameCandidate { origin, part, .. } = lookup.resolve(name).await?;
    let other = match origin {
        CandidateOrigin::Open => None,
        CandidateOrigin::InCatalog(located) => Some(start(located, open.catalog.clone()).await?),
        CandidateOrigin::At(located) => Some(start(located, None).await?),
        CandidateOrigin::Opened(source) => {
            let located = Located {
                name: source.is_table.then(|| source.known.name.clone()),
                ..source.locate().await?
            };
            Some(start(located, source.catalog.clone()).await?)
        }
    };
    Ok(FoundTable {
        other,
        metadata_table: part,
    })
}

/// All that a name is looked up in.
struct NameLookup<'a> {
    open: &'a QuerySource,
    others: &'a [QuerySource],
    /// The catalog's name in the page's statements.
    catalog: &'a str,
}

/// One thing that a name could mean.
struct NameCandidate<'a> {
    origin: CandidateOrigin<'a>,
    part: Option<MetadataTable>,
    known: KnownSource,
}

/// Where a candidate was found.
enum CandidateOrigin<'a> {
    /// It is the open table or file.
    Open,
    /// It is in the open table's catalog.
    InCatalog(Located),
    /// It is a neighbour of the open table, or at a location that was written.
    At(Located),
    /// The tab has opened it before.
    Opened(&'a QuerySource),
}

impl<'a> NameCandidate<'a> {
    fn new(origin: CandidateOrigin<'a>, known: KnownSource) -> Self {
        Self {
            origin,
            part: None,
            known,
        }
    }

    fn is_table(&self) -> bool {
        match &self.origin {
            CandidateOrigin::Open | CandidateOrigin::InCatalog(_) => true,
            CandidateOrigin::At(located) => {
                matches!(located.content, LocationContent::Metadata { .. })
            }
            CandidateOrigin::Opened(source) => source.is_table,
        }
    }

    fn at(located: Located) -> Self {
        let known = match located.content {
            LocationContent::Metadata { .. } => {
                let folder = table_folder(&located);
                KnownSource::table(
                    &[
                        file_name(parent(folder)).to_owned(),
                        file_name(folder).to_owned(),
                    ],
                    folder,
                )
            }
            _ => KnownSource::files(located.content.location()),
        };
        Self::new(CandidateOrigin::At(located), known)
    }
}

impl<'a> NameLookup<'a> {
    /// Finds the name's one meaning. None, or more than one, is an error.
    async fn resolve(&self, name: &[String]) -> Result<NameCandidate<'a>> {
        for reading in names::readings(name, self.catalog) {
            let mut candidates = self.candidates(&reading).await?;
            if candidates.len() > 1 {
                return Err(self.ambiguous(name, &candidates));
            } else if let Some(only) = candidates.pop() {
                return Ok(only);
            }
        }
        let known = Vec::from_iter(self.others.iter().map(|source| source.known.clone()));
        Err(names::unknown_table(name, self.catalog, &known))
    }

    /// The last part of a name may be a table's, or that of a metadata table.
    async fn candidates(
        &self,
        &NameReading { name, is_qualified }: &NameReading<'_>,
    ) -> Result<Vec<NameCandidate<'a>>> {
        let SplitName { table, part } = names::split_metadata_table(name);
        if part.is_none() {
            return self.tables(name, is_qualified).await;
        }

        let is_bare = matches!(name, [only] if !only.contains('$'));
        let mut candidates = if is_bare && !self.open.is_table {
            Vec::new()
        } else {
            self.tables(&table, is_qualified).await?
        };
        for candidate in &mut candidates {
            candidate.part = part;
        }

        let is_clear =
            name.len() == table.len() || table[0].contains("://") || is_open_alias(&table);
        if is_bare || !is_clear {
            match self.tables(name, is_qualified).await {
                Ok(tables) => candidates.extend(tables),
                // Some catalogs refuse a name of that many levels.
                Err(_) if !candidates.is_empty() => {}
                Err(problem) => return Err(problem),
            }
        }

        // A file has no metadata tables. Alone it stays, so that the error says so.
        let is_readable =
            |candidate: &NameCandidate| candidate.part.is_none() || candidate.is_table();
        if candidates.iter().any(is_readable) {
            candidates.retain(is_readable);
        }
        Ok(candidates)
    }

    async fn tables(&self, name: &[String], is_qualified: bool) -> Result<Vec<NameCandidate<'a>>> {
        let open = || NameCandidate::new(CandidateOrigin::Open, self.open.known.clone());
        match name {
            [location] if location.contains("://") => {
                return Ok(vec![self.at_location(location).await?]);
            }
            _ if is_open_alias(name) => return Ok(vec![open()]),
            _ => {}
        }

        let called = self
            .others
            .iter()
            .filter(|source| source.known.is_called(name));
        let called = Vec::from_iter(called.filter(|source| source.is_table || !is_qualified));
        let mut candidates = if self.open.known.is_called(name) {
            vec![open()]
        } else {
            let has_meaning = !called.is_empty();
            self.in_catalog_or_beside(name, has_meaning).await?
        };
        if is_qualified && !candidates.is_empty() {
            return Ok(candidates);
        }

        let has_rivals = candidates.len() + called.len() > 1;
        for source in called {
            let is_listed = candidates
                .iter()
                .any(|candidate| self.is_same(candidate, source));
            // A table may have been dropped or renamed since it was opened.
            let is_gone = async || {
                source
                    .locate()
                    .await
                    .is_err_and(|problem| problem.cause == Cause::NotFound)
            };
            if !(is_listed || has_rivals && is_gone().await) {
                candidates.push(NameCandidate::new(
                    CandidateOrigin::Opened(source),
                    source.known.clone(),
                ));
            }
        }
        Ok(candidates)
    }

    /// A catalog's table keeps its name when it is created again in another folder.
    fn is_same(&self, candidate: &NameCandidate, source: &QuerySource) -> bool {
        let address =
            |source: &QuerySource| source.catalog.as_ref().map(|catalog| catalog.address());
        let is_in_catalog = matches!(
            candidate.origin,
            CandidateOrigin::Open | CandidateOrigin::InCatalog(_)
        ) && self
            .open
            .catalog
            .as_ref()
            .is_some_and(|catalog| catalog.locator_of(&candidate.known.name).is_some());
        candidate.known.location == source.known.location
            || is_in_catalog
                && address(source) == address(self.open)
                && candidate.known.name == source.known.name
    }

    /// Looks in the catalog if there is one, as a dropped table may have left its folder behind,
    /// and else among the open table's neighbours. A location that may not be read is passed over
    /// if the name `has_meaning` elsewhere.
    async fn in_catalog_or_beside(
        &self,
        name: &[String],
        has_meaning: bool,
    ) -> Result<Vec<NameCandidate<'a>>> {
        let full_name = names::with_namespace(name, &self.open.known);
        let is_file = matches!(name, [only] if FileType::from_location(only).is_some());
        let catalog = self.open.catalog.as_ref();
        let Some(origin) = catalog.and_then(|catalog| catalog.locator_of(&full_name)) else {
            return match self.neighbours(name).await {
                Err(_) if has_meaning => Ok(Vec::new()),
                found => found,
            };
        };

        if is_file && has_meaning {
            return Ok(Vec::new());
        }
        match origin.locate().await {
            Ok(located) => {
                // A pointer by itself is named after its whole path.
                let located = Located {
                    name: Some(full_name.clone()),
                    ..located
                };
                let known = KnownSource {
                    name: full_name,
                    location: table_folder(&located).to_owned(),
                };
                Ok(vec![NameCandidate::new(
                    CandidateOrigin::InCatalog(located),
                    known,
                )])
            }
            Err(problem)
                if problem.cause == Cause::NotFound || has_meaning && is_absence(&problem) =>
            {
                Ok(Vec::new())
            }
            Err(problem) => Err(problem),
        }
    }

    async fn neighbours(&self, name: &[String]) -> Result<Vec<NameCandidate<'a>>> {
        let connection = &self.open.connection;
        let mut locations = names::neighbour_locations(name, &self.open.known.location);
        let mut failure = None;
        for location in &locations.clone() {
            if FileType::from_location(location).is_some() {
                continue;
            }
            let folder = parent(location);
            let table_name = file_name(location).to_lowercase();
            match connection
                .list_folders(folder, &format!("{table_name}-"))
                .await
            {
                Ok(listed) => {
                    for child in &listed {
                        if names::without_trino_id(child) == Some(&table_name) {
                            locations.push(format!("{folder}/{child}"));
                        }
                    }
                }
                // Many stores cannot be listed, and then only the plain name is found.
                Err(problem) if is_absence(&problem) => {}
                Err(problem) => failure = Some(problem),
            }
        }

        let mut candidates = Vec::new();
        for location in &locations {
            let Ok(address) = Address::parse(&Address::text_for(location)) else {
                continue;
            };
            let locator = Locator::at(connection.clone(), address);
            match locator.locate_for_query().await {
                Ok(located) if exists(&located).await => {
                    candidates.push(NameCandidate::at(located))
                }
                Err(problem) if !is_absence(&problem) => failure = failure.or(Some(problem)),
                _ => {}
            }
        }
        match failure {
            Some(problem) if candidates.is_empty() => Err(problem),
            _ => Ok(candidates),
        }
    }

    async fn at_location(&self, location: &str) -> Result<NameCandidate<'a>> {
        let is_dropped = |source: &&QuerySource| {
            location.starts_with("local://") && source.known.location == location
        };
        if let Some(source) = self.others.iter().find(is_dropped) {
            return Ok(NameCandidate::new(
                CandidateOrigin::Opened(source),
                source.known.clone(),
            ));
        }

        let address = Address::parse(location)?;
        let connection = connection_for(&address, self.open, self.others).await?;
        let files = LocationContent::Files {
            location: address.location.clone(),
        };
        let origin = Locator::at(connection.clone(), address);
        let located = match origin.locate_for_query().await {
            // A file of no known type may be given to read_csv.
            Err(problem) if problem.cause == Cause::Unsupported => Located {
                locator: origin,
                connection,
                content: files,
                name: None,
            },
            located => located?,
        };
        Ok(NameCandidate::at(located))
    }

    fn ambiguous(&self, name: &[String], candidates: &[NameCandidate]) -> Problem {
        let part = |candidate: &NameCandidate| {
            candidate
                .part
                .map(|part| format!(".{}", part.name()))
                .unwrap_or_default()
        };
        let meaning = |candidate: &NameCandidate| match (&candidate.origin, candidate.part) {
            (CandidateOrigin::Open, None) if self.open.is_table => "the open table".to_owned(),
            (CandidateOrigin::Open, None) => "the open file".to_owned(),
            (CandidateOrigin::Open, Some(_)) => "the open table's metadata table".to_owned(),
            (_, None) => candidate.known.location.clone(),
            (_, Some(_)) => format!("the metadata table of {}", candidate.known.location),
        };
        let meanings = Vec::from_iter(candidates.iter().map(meaning));
        let advice = |(candidate, meaning)| {
            format!(
                "{}{} for {meaning}",
                self.unambiguous_name(name, candidate, candidates),
                part(candidate)
            )
        };
        let choices = candidates.iter().zip(&meanings).map(advice);
        Problem::new(
            Cause::BadInput,
            format!("{} could mean {}", name.join("."), meanings.join(" or ")),
        )
        .with_remedy(format!("Write {}.", Vec::from_iter(choices).join(", or ")))
    }

    /// Gives a name for `candidate` that no other of `candidates` has, unlike the one that was
    /// `typed`.
    fn unambiguous_name(
        &self,
        typed: &[String],
        candidate: &NameCandidate,
        candidates: &[NameCandidate],
    ) -> String {
        let KnownSource { name, location } = &candidate.known;
        let is_unique = |name: &[String]| {
            candidates
                .iter()
                .filter(|other| other.known.is_called(name))
                .count()
                == 1
        };
        let file = [file_name(location).to_owned()];
        match candidate.origin {
            CandidateOrigin::Open => OPEN_TABLE_ALIAS.to_owned(),
            _ if FileType::from_location(location).is_some() && is_unique(&file) => {
                Engine::Trino.string_literal(&file[0])
            }
            _ if name.len() > typed.len() && is_unique(name) => names::dotted(name),
            CandidateOrigin::InCatalog(_) => {
                names::dotted(&[&[self.catalog.to_owned()], &name[..]].concat())
            }
            _ => Engine::Trino.string_literal(location),
        }
    }
}

fn is_open_alias(name: &[String]) -> bool {
    matches!(name, [only] if only.eq_ignore_ascii_case(OPEN_TABLE_ALIAS))
}

/// Whether it is a table, a file, or a folder that holds a file.
async fn exists(located: &Located) -> bool {
    let Located {
        connection,
        content: target,
        ..
    } = located;
    matches!(target, LocationContent::Metadata { .. })
        || connection.size(target.location()).await.is_ok()
        || connection
            .list(target.location(), ListDepth::All)
            .await
            .is_ok_and(|files| !files.is_empty())
}

/// Gives the connection that is already open on that bucket, or else the newest one to any.
async fn connection_for(
    address: &Address,
    open: &QuerySource,
    others: &[QuerySource],
) -> Result<Rc<Connection>> {
    if !address.scheme.is_object_store() {
        return Connection::new(
            open.connection.platform(),
            address,
            &ConnectionSettings::default(),
        )
        .await;
    }

    let bucket = |location: &str| location.split('/').nth(2).map(str::to_owned);
    let mut on_stores = std::iter::once(open)
        .chain(others)
        .filter(|source| source.connection.is_object_store());
    let on_bucket = on_stores
        .clone()
        .find(|source| bucket(&source.known.location) == bucket(&address.location));
    on_bucket
        .or(on_stores.next())
        .map(|source| source.connection.clone())
        .ok_or_else(|| {
            Problem::new(
                Cause::BadInput,
                "no connection to an object store is open in this tab",
            )
            .in_file(&address.location)
            .with_remedy(
                "First use Open… to open this location, or any table on the same object store.",
            )
        })
}

/// What a name in FROM means.
pub struct FoundTable<S> {
    /// The table or the files, now opened. It is `None` for the open table.
    pub other: Option<S>,
    /// The metadata table that the name asks for, if any.
    pub metadata_table: Option<MetadataTable>,
}
