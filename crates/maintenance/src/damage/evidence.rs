//! The evidence on which a file is called missing or corrupt.
//!
//! A file is missing only if the store has just answered 404 for it, and a listing that was just
//! made lacks it. Any doubt is an error, as a repair that is wrong about this loses rows.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::lock::Mutex;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::{Cause, ListedFile, PathResolution, Problem, Result, file_name, parent};
use icesonde_spec::container_damage::container_damage;
use icesonde_spec::relocation::is_moved;
use icesonde_table::parallel_reads::{fail_if_transient, is_damage};
use icesonde_table::table::Table;
use percent_encoding::percent_decode_str;

use crate::collect::path_matcher::PathMatcher;
use crate::metadata_files::table_root;

/// A browser opens this many connections to one host.
const CHECKS_AT_ONCE: usize = 6;

/// Why a file is of no use.
#[derive(Clone, PartialEq)]
pub enum FileFault {
    /// The store does not have it.
    Missing,
    /// The store has it, and its bytes break its format's rules as this clause says.
    Corrupt(String),
}

/// Fails unless each of these files is missing now, on the same evidence as in a repair.
pub async fn check_still_missing(table: &Table, paths: &[String]) -> Result<()> {
    let listing = &StoreListing::read(table).await?;
    let check = async |path: &String| {
        if listing.has_gone(path).await? {
            return Ok(());
        }
        let problem = Problem::refused(
            "a file that was missing exists again, and the statement would delete its rows",
            "Preview the repair again.",
        );
        Err(problem.in_file(path))
    };
    stream::iter(paths)
        .map(Ok)
        .try_for_each_concurrent(CHECKS_AT_ONCE, check)
        .await
}

/// A file that the store does not have.
pub(super) struct MissingFile<'a> {
    pub path: &'a str,
    pub recorded_size: Option<u64>,
}

/// The objects directly in one folder, by name.
type FolderListing = Arc<HashMap<String, ListedFile>>;

/// A new listing of a table's location, and of any other folder that a file is looked for in.
pub(super) struct StoreListing<'a> {
    table: &'a Table,
    /// The objects under the table's location, or why it cannot be listed.
    in_location: Result<Vec<ListedFile>>,
    matcher: PathMatcher<'a>,
    other_folders: Mutex<HashMap<String, FolderListing>>,
}

impl<'a> StoreListing<'a> {
    /// Lists the table's location. It refuses a table that is read elsewhere than it was written.
    pub(super) async fn read(table: &'a Table) -> Result<Self> {
        check_not_moved(table)?;
        let in_location = fail_if_transient(table.storage.list_all(table_root(table)).await)?;
        Ok(Self {
            table,
            matcher: PathMatcher::new(table, in_location.as_deref().unwrap_or_default()),
            in_location,
            other_folders: Mutex::default(),
        })
    }

    /// Returns the object at this path, if the listing of the table's location has one.
    pub(super) fn object_in_location(&self, path: &str) -> Option<&ListedFile> {
        let found = self.matcher.look_up(path);
        if !found.is_inside {
            return None;
        }
        self.in_location.as_ref().ok()?.get(found.indices().next()?)
    }

    /// Whether the path is under the table's location.
    pub(super) fn is_in_location(&self, path: &str) -> bool {
        self.matcher.look_up(path).is_inside
    }

    /// Looks for a path in the listing that covers it. It fails if no listing can be had.
    async fn object(&self, path: &str) -> Result<Option<ListedFile>> {
        if self.is_in_location(path) {
            if let Err(problem) = &self.in_location {
                return Err(unconfirmed(path, problem));
            }
            return Ok(self.object_in_location(path).cloned());
        }
        let objects = self.folder_of(path).await?;
        let name = file_name(path);
        let decoded_name = percent_decode_str(name).decode_utf8_lossy();
        Ok(objects.get(name).or(objects.get(&*decoded_name)).cloned())
    }

    async fn folder_of(&self, path: &str) -> Result<FolderListing> {
        let folder = parent(path);
        let mut folders = self.other_folders.lock().await;
        if let Some(objects) = folders.get(folder) {
            return Ok(objects.clone());
        }
        let listed = self.table.storage.list(folder).await;
        let listed = listed.map_err(|problem| unconfirmed(path, &problem))?;
        let by_name = listed
            .into_iter()
            .map(|object| (object.name.clone(), object));
        let objects = Arc::new(HashMap::from_iter(by_name));
        folders.insert(folder.to_owned(), objects.clone());
        Ok(objects)
    }

    /// Confirms that a file for which the store has just answered 404 is in no listing either.
    pub(super) async fn confirm_missing(&self, path: &str) -> Result<FileFault> {
        if self.object(path).await?.is_none() {
            return Ok(FileFault::Missing);
        }
        let problem = Problem::refused(
            "storage reports that the file does not exist, but the storage listing includes it",
            "The file is not treated as missing. Check the object store and any proxy in front of \
             it, and try again.",
        );
        Err(problem.in_file(path))
    }

    /// Judges a manifest or a manifest list that has just failed to read with `problem`.
    ///
    /// `is_cut` says whether a sound Avro file lacks its last blocks.
    pub(super) async fn judge_unread(
        &self,
        path: &str,
        problem: Problem,
        is_cut: impl Fn(&[u8]) -> bool,
    ) -> Result<FileFault> {
        if !is_damage(&problem) {
            return Err(not_judged(problem));
        }
        if problem.cause == Cause::NotFound {
            return self.confirm_missing(path).await;
        }

        let file = self.table.storage.read(path).await.map_err(not_judged)?;
        let listed_size = self.object(path).await?.and_then(|object| object.size);
        if listed_size != Some(file.len() as u64) {
            let detail = "the number of bytes that storage returned differs from the file's size \
                in the storage listing";
            return Err(not_judged(
                Problem::new(Cause::Unavailable, detail).in_file(path),
            ));
        }
        if let Some(detail) = container_damage(&file) {
            return Ok(FileFault::Corrupt(detail));
        }
        if problem.cause == Cause::Truncated && is_cut(&file) {
            return Ok(FileFault::Corrupt(problem.detail));
        }
        let detail = format!(
            "the file could not be confirmed as corrupt, although {}",
            problem.detail
        );
        Err(not_judged(
            Problem::new(Cause::Unsupported, detail).in_file(path),
        ))
    }

    /// Says whether a manifest or a list that was read earlier, and is cached, has gone since.
    pub(super) async fn has_gone(&self, path: &str) -> Result<bool> {
        if self.object_in_location(path).is_some() {
            return Ok(false);
        }
        match self.table.storage.read_range(path, 0..1).await {
            Ok(_) => Ok(false),
            Err(problem) if problem.cause == Cause::NotFound => {
                self.confirm_missing(path).await.map(|_| true)
            }
            Err(problem) => Err(not_judged(problem)),
        }
    }

    /// Fails if the `missing` files seem to be elsewhere, as those of a copied table are.
    /// `present` gives the paths of the snapshot's other files.
    pub(super) async fn check_not_elsewhere<'p>(
        &self,
        missing: &[MissingFile<'_>],
        present: impl Iterator<Item = &'p str>,
    ) -> Result<()> {
        if missing.is_empty() {
            return Ok(());
        }
        let mut used_names = HashSet::new();
        let mut has_file_outside = false;
        for path in present {
            used_names.extend(self.object_in_location(path).map(|object| &object.name));
            has_file_outside |= !self.is_in_location(path);
        }

        let listed = self.in_location.iter().flatten();
        let unused: HashMap<_, _> = listed
            .filter(|object| !used_names.contains(&object.name))
            .map(|object| ((file_name(&object.name), object.size), &object.name))
            .collect();
        for file in missing {
            if let Some(name) = unused.get(&(file_name(file.path), file.recorded_size)) {
                let root = table_root(self.table);
                let detail = format!("the file seems to have been moved to {root}/{name}");
                let remedy = "Copy the file back to the path that the table records.";
                return Err(Problem::refused(detail, remedy).in_file(file.path));
            }
            if !has_file_outside
                && !self.is_in_location(file.path)
                && self.folder_of(file.path).await?.is_empty()
            {
                let detail = "the file is outside the table location, in a folder that has none of \
                    the table's files, so the table may have been copied from another object store";
                return Err(Problem::refused(detail, COPY_REMEDY).in_file(file.path));
            }
        }
        Ok(())
    }
}

/// The remedy for a table that seems to be a copy without its files.
pub(super) const COPY_REMEDY: &str = "Finish the copy, or open the table at its original location. \
    If the files are really lost, roll back or drop the table.";

/// Refuses a table whose files are looked for elsewhere than it records, or whose metadata file is.
fn check_not_moved(table: &Table) -> Result<()> {
    let location = &table.metadata.location;
    let is_mapped = match &table.paths {
        PathResolution::MayHaveMoved(prefixes) => prefixes.mapped(location).is_some(),
        PathResolution::Recorded | PathResolution::FromCatalog => false,
    };
    let is_elsewhere = is_moved(&table.metadata, &table.metadata_location, str::to_owned);
    if !table.is_moved && !is_mapped && !is_elsewhere {
        return Ok(());
    }
    Err(Problem::refused(
        format!(
            "the table was written at {location} but is being read from another location, so a \
             file that is not found here may not be lost"
        ),
        "Open the table at its original location.",
    ))
}

fn unconfirmed(path: &str, listing_problem: &Problem) -> Problem {
    let detail = format!(
        "the file cannot be read, and a storage listing cannot confirm why, because {}",
        listing_problem.detail
    );
    let problem = Problem::new(listing_problem.cause, detail);
    problem.with_remedy(&listing_problem.remedy).in_file(path)
}

fn not_judged(problem: Problem) -> Problem {
    let remedy = format!(
        "The file may be intact, so it is not treated as missing or corrupt. {}",
        problem.remedy
    );
    problem.with_remedy(remedy)
}
