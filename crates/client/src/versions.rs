//! Which of a folder's metadata files is current.

use futures::future::try_join_all;
use icesonde_core::name::tidy;
use icesonde_core::{Cause, ListedFile, Problem, Result, Storage, file_name, parent};

use crate::location_content::{LocationContent, MetadataChoice};
use crate::response::is_absence;

const SUFFIXES: [&str; 4] = [
    ".gz.metadata.json",
    ".gzip.metadata.json",
    ".metadata.json.gz",
    ".metadata.json",
];
pub(crate) const VERSION_HINT: &str = "version-hint.text";
/// How far a version hint may lag before the folder is listed instead.
const MAX_STALE_VERSIONS: u64 = 100;

async fn read_hint(storage: &dyn Storage, folder: &str) -> Result<Option<String>> {
    let hint = match storage
        .read_range(&format!("{folder}/{VERSION_HINT}"), 0..1024)
        .await
    {
        Ok(part) => String::from_utf8_lossy(&part.bytes)
            .lines()
            .next()
            .map(|line| tidy(line).to_owned()),
        Err(problem) if is_absence(&problem) => None,
        Err(problem) => return Err(problem),
    };
    Ok(hint.filter(|hint| !hint.is_empty() && !hint.starts_with('<')))
}

/// A check of one or two requests: the hint names this metadata file, and no Hadoop version follows it.
pub(crate) async fn is_still_hinted(storage: &dyn Storage, location: &str) -> Result<bool> {
    let (folder, name) = (parent(location), file_name(location));
    let (Some(hint), Some(own)) = (read_hint(storage, folder).await?, stem(name)) else {
        return Ok(false);
    };
    let hinted = stem(file_name(&hint)).unwrap_or(&hint);
    let Some(version) = hadoop_version(own) else {
        return Ok(hinted == own);
    };
    let next = format!("v{}{}", version.saturating_add(1), &name[own.len()..]);
    Ok((hinted == own || hinted.parse() == Ok(version)) && !exists(storage, folder, &next).await?)
}

pub(crate) async fn find_current_metadata(
    storage: &dyn Storage,
    folder: &str,
) -> Result<LocationContent> {
    let hint = read_hint(storage, folder).await?;
    let by_hint = match &hint {
        Some(hint) => follow_hint(storage, folder, hint).await?,
        None => None,
    };
    let (name, found) = match by_hint {
        Some(hinted) => hinted,
        None => {
            let files = storage
                .list(folder)
                .await
                .map_err(|problem| explain_listing_failure(problem, hint.is_some()))?;
            newest(&files).ok_or_else(|| {
                Problem::new(Cause::NotFound, "there is no table metadata file in this folder")
                    .in_file(folder)
                    .remedy("Give the table's own folder, which holds metadata/, or the path of a metadata file. For a folder of plain files, end it with /*.")
            })?
        }
    };
    Ok(LocationContent::Metadata {
        location: format!("{folder}/{name}"),
        found,
    })
}

fn explain_listing_failure(problem: Problem, has_hint: bool) -> Problem {
    let hint = if has_hint {
        "does not lead to the newest file"
    } else {
        "is missing or may not be read"
    };
    let detail = format!(
        "{VERSION_HINT} {hint}, and the folder could not be listed: {}",
        problem.detail
    );
    match problem.cause {
        Cause::Denied => {
            let remedy = format!(
                "{} Without list permission, give the path of a metadata file.",
                problem.remedy
            );
            Problem {
                detail,
                remedy,
                ..problem
            }
        }
        Cause::NotListable | Cause::NoListPermission => Problem { detail, ..problem },
        _ => problem,
    }
}

/// A hint holds a number, a file name or its stem.
async fn follow_hint(
    storage: &dyn Storage,
    folder: &str,
    hint: &str,
) -> Result<Option<(String, MetadataChoice)>> {
    let hinted = stem(file_name(hint)).unwrap_or(hint);
    let Some(version) = hinted.parse().ok().or_else(|| hadoop_version(hinted)) else {
        let name = existing_file_name(storage, folder, hinted).await?;
        return Ok(name.map(|name| {
            (
                name,
                MetadataChoice::Hinted {
                    versions_past_hint: 0,
                },
            )
        }));
    };
    let mut newest = None;
    for versions_past_hint in 0..=MAX_STALE_VERSIONS {
        match existing_file_name(
            storage,
            folder,
            &format!("v{}", u64::saturating_add(version, versions_past_hint)),
        )
        .await?
        {
            Some(name) => newest = Some((name, MetadataChoice::Hinted { versions_past_hint })),
            None => return Ok(newest),
        }
    }
    Ok(None)
}

async fn exists(storage: &dyn Storage, folder: &str, name: &str) -> Result<bool> {
    match storage.read_range(&format!("{folder}/{name}"), 0..1).await {
        // Some hosts answer every unknown path with their front page.
        Ok(part) => Ok(!part.bytes.starts_with(b"<")),
        Err(problem) if is_absence(&problem) => Ok(false),
        Err(problem) => Err(problem),
    }
}

/// The name under which this version exists, if any.
async fn existing_file_name(
    storage: &dyn Storage,
    folder: &str,
    stem: &str,
) -> Result<Option<String>> {
    let probe = async |suffix: &str| {
        let name = format!("{stem}{suffix}");
        Result::Ok(exists(storage, folder, &name).await?.then_some(name))
    };
    let [compressed @ .., plain] = SUFFIXES;
    match probe(plain).await? {
        None => Ok(try_join_all(compressed.map(&probe))
            .await?
            .into_iter()
            .flatten()
            .next()),
        name => Ok(name),
    }
}

fn newest(files: &[ListedFile]) -> Option<(String, MetadataChoice)> {
    let numbered = |version: fn(&str) -> Option<u64>| -> Vec<(u64, &ListedFile)> {
        files
            .iter()
            .filter_map(|file| Some((version(stem(&file.name)?)?, file)))
            .collect()
    };
    let (hadoop, catalog) = (numbered(hadoop_version), numbered(catalog_version));
    let order =
        |(version, file): &&(u64, &ListedFile)| (*version, file.modified_ms, file.name.clone());
    // A Hadoop table that was registered in a catalog goes on under the catalog's names.
    let Some((highest, chosen)) = catalog.iter().max_by_key(order) else {
        return hadoop
            .iter()
            .max_by_key(order)
            .map(|(_, file)| (file.name.clone(), MetadataChoice::HighestVersion));
    };
    let same_number = catalog
        .iter()
        .filter(|(version, file)| version == highest && file != chosen);
    let later = catalog
        .iter()
        .chain(&hadoop)
        .filter(|(_, file)| file.modified_ms > chosen.modified_ms);
    let latest = later.max_by_key(|(_, file)| file.modified_ms);
    let rivals = same_number
        .chain(latest)
        .map(|(_, file)| file.name.clone())
        .collect();
    Some((chosen.name.clone(), MetadataChoice::Guessed { rivals }))
}

pub(crate) fn is_metadata_file(name: &str) -> bool {
    stem(name).is_some()
}

pub(crate) fn is_catalog_written(name: &str) -> bool {
    stem(name).and_then(catalog_version).is_some()
}

pub(crate) fn stem(name: &str) -> Option<&str> {
    SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix))
}

fn hadoop_version(stem: &str) -> Option<u64> {
    stem.strip_prefix('v')?.parse().ok()
}

/// From `<NNNNN>-<uuid>`. A bare UUID, whose first group may be all digits, is Hadoop's temporary file.
fn catalog_version(stem: &str) -> Option<u64> {
    let is_bare_uuid = stem.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    stem.split_once('-')
        .filter(|_| !is_bare_uuid)?
        .0
        .parse()
        .ok()
}
