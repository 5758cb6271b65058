//! Finding what a location holds, and which of a table's metadata files is current.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use icesonde_storage::{Cause, FileType, Listed, Problem, Result, Storage, file_name, parent};

use crate::address::Address;

const SUFFIXES: [&str; 4] = [".gz.metadata.json", ".gzip.metadata.json", ".metadata.json.gz", ".metadata.json"];
const HINT: &str = "version-hint.text";
/// How far a version hint may lag before the folder is listed instead.
const MAX_STALE_VERSIONS: u64 = 100;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    Metadata {
        location: String,
        found: Found,
    },
    Parquet {
        location: String,
    },
    /// A CSV or JSON Lines file, or a folder of files that belong to no table.
    Files {
        location: String,
    },
}

/// How a metadata file was chosen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Found {
    Named,
    /// By the version hint, and then any versions after it.
    Hinted {
        versions_past_hint: u64,
    },
    /// The highest `v<N>` in a folder with no usable hint, which is how Hadoop tables define it.
    HighestVersion,
    /// Only a catalog knows. `rivals` are the files with the same number, or written later.
    Guessed {
        rivals: Vec<String>,
    },
}

pub async fn locate(storage: &dyn Storage, address: &Address) -> Result<Target> {
    let location = address.location.as_str();
    let name = file_name(location).to_ascii_lowercase();
    if name.ends_with(".json") || name.ends_with(".json.gz") {
        return Ok(Target::Metadata { location: location.to_owned(), found: Found::Named });
    }
    match (without_wildcards(location), FileType::of(location)) {
        (Some(folder), _) => return Ok(Target::Files { location: folder.to_owned() }),
        (_, Some(FileType::Parquet)) => return Ok(Target::Parquet { location: location.to_owned() }),
        (_, Some(_)) => return Ok(Target::Files { location: location.to_owned() }),
        _ => {}
    }
    if address.is_presigned() {
        return by_content(storage, location).await;
    }
    let location = if name == HINT { parent(location) } else { location };
    let mut result = in_folder(storage, &format!("{location}/metadata")).await;
    let found_nothing = |result: &Result<Target>| result.as_ref().is_err_and(is_absence);
    if found_nothing(&result) && file_name(location) == "metadata" {
        result = in_folder(storage, location).await;
    }
    if found_nothing(&result) {
        // Hive and Trino write Parquet files with no extension.
        match by_content(storage, location).await {
            Err(problem) if problem.cause != Cause::Unsupported => {}
            file => return file,
        }
    }
    result
}

/// As [`locate`], but whatever is not a table is taken for files.
pub async fn locate_for_query(storage: &dyn Storage, address: &Address) -> Result<Target> {
    let files =
        Target::Files { location: without_wildcards(&address.location).unwrap_or(&address.location).to_owned() };
    if FileType::of(&address.location).is_some() && stem(&address.location).is_none() {
        return Ok(files);
    }
    match locate(storage, address).await {
        Err(problem) if problem.cause == Cause::NotFound => Ok(files),
        found => found,
    }
}

/// The folder of `logs/*` or `logs/**/*.parquet`, which mean all of its files.
fn without_wildcards(location: &str) -> Option<&str> {
    let is_wildcard = |segment: &str| {
        segment.starts_with('*') && matches!(segment.trim_start_matches('*').chars().next(), None | Some('.'))
    };
    let (folder, rest) = location.split_at(location.find("/*")?);
    rest.split('/').skip(1).all(is_wildcard).then_some(folder)
}

/// What can be opened among these files: the tables, or failing that the metadata files, or else [`local_sources`]
/// and each Parquet file.
pub fn local_entrances<'a>(files: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let metadata = files.clone().filter(|file| stem(file).is_some());
    let is_alone = files.clone().nth(1).is_none();
    let parquet = files.clone().filter(|file| is_alone || FileType::of(file) == Some(FileType::Parquet));
    let folders = plain_sources(files.clone())
        .into_iter()
        .map(|source| if FileType::of(source).is_some() { source.to_owned() } else { format!("{source}/*") });
    let plain = folders.chain(parquet.map(str::to_owned)).collect();
    let kinds: [BTreeSet<String>; 3] =
        [tables(files).map(str::to_owned).collect(), metadata.map(str::to_owned).collect(), plain];
    kinds.into_iter().find(|found| !found.is_empty()).into_iter().flatten().collect()
}

/// What a query can name among these files, and whether each is a table.
pub fn local_sources<'a>(files: impl Iterator<Item = &'a str> + Clone) -> Vec<(&'a str, bool)> {
    match BTreeSet::from_iter(tables(files.clone())) {
        tables if tables.is_empty() => plain_sources(files).into_iter().map(|source| (source, false)).collect(),
        tables => tables.into_iter().map(|table| (table, true)).collect(),
    }
}

fn tables<'a>(files: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let folders =
        files.filter(|file| stem(file).is_some()).map(parent).filter(|folder| file_name(folder) == "metadata");
    // If the metadata folder itself was given, there is none above it.
    folders.map(|folder| Some(parent(folder)).filter(|table| table.contains("://")).unwrap_or(folder))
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
        None if file_name(file).starts_with("part-") && parent(file) != "local://files" => Some(parent(file)),
        None => FileType::of(file).map(|_| file),
    };
    files.filter_map(source).collect()
}

/// Without list permission, S3 answers 403 for a file that is not there.
pub fn is_absence(problem: &Problem) -> bool {
    matches!(problem.cause, Cause::NotFound | Cause::Denied | Cause::NotListable)
}

async fn by_content(storage: &dyn Storage, location: &str) -> Result<Target> {
    let start = storage.read_range(location, 0..4).await?.bytes;
    let location = location.to_owned();
    match &start[..] {
        b"PAR1" | b"PARE" => Ok(Target::Parquet { location }),
        [b'{', ..] | [0x1f, 0x8b, ..] => Ok(Target::Metadata { location, found: Found::Named }),
        [] | [b'<', ..] => Err(Problem::new(Cause::NotFound, "it is empty, or a web page").in_file(&location)),
        _ => Err(Problem::new(Cause::Unsupported, "it is neither table metadata nor a Parquet file")
            .in_file(&location)
            .remedy(
                "Open a table's folder, a .metadata.json file, a Parquet file, or one that ends in .csv or .jsonl.",
            )),
    }
}

async fn in_folder(storage: &dyn Storage, folder: &str) -> Result<Target> {
    let hint = match storage.read_range(&format!("{folder}/{HINT}"), 0..1024).await {
        Ok(part) => String::from_utf8_lossy(&part.bytes).lines().next().map(|line| crate::tidy(line).to_owned()),
        Err(problem) if is_absence(&problem) => None,
        Err(problem) => return Err(problem),
    };
    let hint = hint.filter(|hint| !hint.is_empty() && !hint.starts_with('<'));
    let by_hint = match &hint {
        Some(hint) => follow_hint(storage, folder, hint).await?,
        None => None,
    };
    let (name, found) = match by_hint {
        Some(hinted) => hinted,
        None => {
            let files = storage.list(folder).await.map_err(|problem| unlisted(problem, hint.is_some()))?;
            newest(&files).ok_or_else(|| {
                Problem::new(Cause::NotFound, "there is no table metadata file in this folder")
                    .in_file(folder)
                    .remedy("Give the table's own folder, which holds metadata/, or the path of a metadata file. For a folder of plain files, end it with /*.")
            })?
        }
    };
    Ok(Target::Metadata { location: format!("{folder}/{name}"), found })
}

fn unlisted(problem: Problem, has_hint: bool) -> Problem {
    let hint = if has_hint { "does not lead to the newest file" } else { "is missing or may not be read" };
    let detail = format!("{HINT} {hint}, and the folder could not be listed: {}", problem.detail);
    match problem.cause {
        Cause::Denied => {
            let remedy = format!("{} Without list permission, give the path of a metadata file.", problem.remedy);
            Problem { detail, remedy, ..problem }
        }
        Cause::NotListable => Problem { detail, ..problem },
        _ => problem,
    }
}

/// A hint holds a number, a file name or its stem.
async fn follow_hint(storage: &dyn Storage, folder: &str, hint: &str) -> Result<Option<(String, Found)>> {
    let hinted = stem(file_name(hint)).unwrap_or(hint);
    let Some(version) = hinted.parse().ok().or_else(|| hadoop_version(hinted)) else {
        let name = existing(storage, folder, hinted).await?;
        return Ok(name.map(|name| (name, Found::Hinted { versions_past_hint: 0 })));
    };
    let mut newest = None;
    for versions_past_hint in 0..=MAX_STALE_VERSIONS {
        match existing(storage, folder, &format!("v{}", u64::saturating_add(version, versions_past_hint))).await? {
            Some(name) => newest = Some((name, Found::Hinted { versions_past_hint })),
            None => return Ok(newest),
        }
    }
    Ok(None)
}

/// The name under which this version exists, if any.
async fn existing(storage: &dyn Storage, folder: &str, stem: &str) -> Result<Option<String>> {
    let probe = async |suffix: &str| match storage.read_range(&format!("{folder}/{stem}{suffix}"), 0..1).await {
        // Some hosts answer every unknown path with their front page.
        Ok(part) => Ok((!part.bytes.starts_with(b"<")).then(|| format!("{stem}{suffix}"))),
        Err(problem) if is_absence(&problem) => Ok(None),
        Err(problem) => Err(problem),
    };
    let [compressed @ .., plain] = SUFFIXES;
    match probe(plain).await? {
        None => Ok(try_join_all(compressed.map(&probe)).await?.into_iter().flatten().next()),
        name => Ok(name),
    }
}

fn newest(files: &[Listed]) -> Option<(String, Found)> {
    let numbered = |version: fn(&str) -> Option<u64>| -> Vec<(u64, &Listed)> {
        files.iter().filter_map(|file| Some((version(stem(&file.name)?)?, file))).collect()
    };
    let (hadoop, catalog) = (numbered(hadoop_version), numbered(catalog_version));
    let order = |(version, file): &&(u64, &Listed)| (*version, file.modified_ms, file.name.clone());
    // A Hadoop table that was registered in a catalog goes on under the catalog's names.
    let Some((highest, chosen)) = catalog.iter().max_by_key(order) else {
        return hadoop.iter().max_by_key(order).map(|(_, file)| (file.name.clone(), Found::HighestVersion));
    };
    let same_number = catalog.iter().filter(|(version, file)| version == highest && file != chosen);
    let later = catalog.iter().chain(&hadoop).filter(|(_, file)| file.modified_ms > chosen.modified_ms);
    let latest = later.max_by_key(|(_, file)| file.modified_ms);
    let rivals = same_number.chain(latest).map(|(_, file)| file.name.clone()).collect();
    Some((chosen.name.clone(), Found::Guessed { rivals }))
}

fn stem(name: &str) -> Option<&str> {
    SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix))
}

fn hadoop_version(stem: &str) -> Option<u64> {
    stem.strip_prefix('v')?.parse().ok()
}

/// From `<NNNNN>-<uuid>`. A bare UUID, whose first group may be all digits, is Hadoop's temporary file.
fn catalog_version(stem: &str) -> Option<u64> {
    let is_bare_uuid = stem.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    stem.split_once('-').filter(|_| !is_bare_uuid)?.0.parse().ok()
}
