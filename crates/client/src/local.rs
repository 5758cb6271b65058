//! What can be opened among files that were picked or dropped.

use std::collections::BTreeSet;

use icesonde_core::{FileType, file_name, parent};

use crate::versions::stem;

/// What can be opened among these files: the tables, or failing that the metadata files, or else [`local_sources`]
/// and each Parquet file.
pub fn local_entrances<'a>(files: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let metadata = files.clone().filter(|file| stem(file).is_some());
    let is_alone = files.clone().nth(1).is_none();
    let parquet = files
        .clone()
        .filter(|file| is_alone || FileType::of(file) == Some(FileType::Parquet));
    let folders = plain_sources(files.clone()).into_iter().map(|source| {
        if FileType::of(source).is_some() {
            source.to_owned()
        } else {
            format!("{source}/*")
        }
    });
    let plain = folders.chain(parquet.map(str::to_owned)).collect();
    let kinds: [BTreeSet<String>; 3] = [
        tables(files).map(str::to_owned).collect(),
        metadata.map(str::to_owned).collect(),
        plain,
    ];
    kinds
        .into_iter()
        .find(|found| !found.is_empty())
        .into_iter()
        .flatten()
        .collect()
}

/// What a query can name among these files, and whether each is a table.
pub fn local_sources<'a>(files: impl Iterator<Item = &'a str> + Clone) -> Vec<(&'a str, bool)> {
    match BTreeSet::from_iter(tables(files.clone())) {
        tables if tables.is_empty() => plain_sources(files)
            .into_iter()
            .map(|source| (source, false))
            .collect(),
        tables => tables.into_iter().map(|table| (table, true)).collect(),
    }
}

fn tables<'a>(files: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let folders = files
        .filter(|file| stem(file).is_some())
        .map(parent)
        .filter(|folder| file_name(folder) == "metadata");
    // If the metadata folder itself was given, there is none above it.
    folders.map(|folder| {
        Some(parent(folder))
            .filter(|table| table.contains("://"))
            .unwrap_or(folder)
    })
}

/// Each folder that has `key=value` folders or numbered parts in it, and each other file of a known type.
fn plain_sources<'a>(files: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let source = |file: &'a str| match parent(file)
        .split_once('=')
        .map(|(before, _)| parent(before))
        .filter(|folder| folder.contains("://"))
    {
        Some(folder) => Some(folder),
        None if file_name(file).starts_with(['.', '_']) => None,
        None if file_name(file).starts_with("part-") && parent(file) != "local://files" => {
            Some(parent(file))
        }
        None => FileType::of(file).map(|_| file),
    };
    let (txt, others): (BTreeSet<_>, BTreeSet<_>) = files
        .filter_map(source)
        .partition(|one| FileType::is_txt(one));
    // In a folder that has other data, a .txt file is taken for prose.
    let is_prose = |file: &&str| !others.is_empty() && parent(file) != "local://files";
    txt.into_iter()
        .filter(|file| !is_prose(file))
        .chain(others.iter().copied())
        .collect()
}
