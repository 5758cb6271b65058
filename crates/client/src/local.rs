//! What can be opened among files that were picked or dropped.

use std::collections::BTreeSet;

use icesonde_core::{FileType, file_name, parent};

use crate::versions::is_metadata_file;

/// The folder of the files that were given one by one, and not in a folder of their own.
const LOOSE_FILES: &str = "local://files";

/// Gives the sorted locations that can be opened among these files. They are the tables; failing
/// that, the metadata files; and failing that, the [`local_sources`] and each Parquet file.
pub fn openable_local_locations<'a>(files: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let mut locations: BTreeSet<String> = tables(files.clone()).map(str::to_owned).collect();
    if locations.is_empty() {
        let metadata_files = files.clone().filter(|file| is_metadata_file(file));
        locations = metadata_files.map(str::to_owned).collect();
    }
    if locations.is_empty() {
        locations = plain_locations(files);
    }
    locations.into_iter().collect()
}

/// Gives what a query can name among these files. If there is a table, there are only tables.
pub fn local_sources<'a>(files: impl Iterator<Item = &'a str> + Clone) -> Vec<LocalSource<'a>> {
    let found: BTreeSet<_> = tables(files.clone()).collect();
    if found.is_empty() {
        let sources = plain_sources(files);
        sources
            .into_iter()
            .map(|location| LocalSource {
                location,
                is_table: false,
            })
            .collect()
    } else {
        found
            .into_iter()
            .map(|location| LocalSource {
                location,
                is_table: true,
            })
            .collect()
    }
}

/// Gives the table's folder for each metadata file that is in a folder called `metadata`.
fn tables<'a>(files: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let metadata_folders = files
        .filter(|file| is_metadata_file(file))
        .map(parent)
        .filter(|folder| file_name(folder) == "metadata");
    metadata_folders.map(|folder| {
        // If the metadata folder itself was given, there is none above it.
        let table = parent(folder);
        if table.contains("://") { table } else { folder }
    })
}

/// Gives what opens among files of no table: each source, each Parquet file, and a file that is
/// alone.
fn plain_locations<'a>(files: impl Iterator<Item = &'a str> + Clone) -> BTreeSet<String> {
    let sources = plain_sources(files.clone()).into_iter().map(|source| {
        if FileType::from_location(source).is_some() {
            source.to_owned()
        } else {
            format!("{source}/*")
        }
    });
    let is_alone = files.clone().nth(1).is_none();
    let single_files =
        files.filter(|file| is_alone || FileType::from_location(file) == Some(FileType::Parquet));
    sources.chain(single_files.map(str::to_owned)).collect()
}

/// Gives each folder that has `key=value` folders or numbered parts in it, and each other file of a
/// known type.
fn plain_sources<'a>(files: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let mut sources: BTreeSet<_> = files.filter_map(source_of).collect();
    // In a folder that has other data, a .txt file is taken for prose.
    if sources.iter().any(|source| !FileType::is_txt(source)) {
        sources.retain(|source| !FileType::is_txt(source) || parent(source) == LOOSE_FILES);
    }
    sources
}

/// Gives the folder or the file under which a query would read `file`, or `None` if it is no data.
fn source_of(file: &str) -> Option<&str> {
    let folder = parent(file);
    if let Some((up_to_first_key, _)) = folder.split_once('=')
        && parent(up_to_first_key).contains("://")
    {
        return Some(parent(up_to_first_key));
    }

    let name = file_name(file);
    if name.starts_with(['.', '_']) {
        None
    } else if name.starts_with("part-") && folder != LOOSE_FILES {
        Some(folder)
    } else {
        FileType::from_location(file).is_some().then_some(file)
    }
}

/// Something among picked or dropped files that a query can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LocalSource<'a> {
    /// Its location.
    pub location: &'a str,
    /// Whether it is an Iceberg table, and not plain files.
    pub is_table: bool,
}
