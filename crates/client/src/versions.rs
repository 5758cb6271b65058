//! Which of a folder's metadata files is current.

use futures::future::try_join_all;
use icesonde_core::name::trim_pasted;
use icesonde_core::{Cause, ListedFile, Problem, Result, Storage, file_name, parent};

use crate::location_content::{LocationContent, MetadataChoice};
use crate::response::is_absence;

/// The endings of a metadata file's name. The plain one is last, as two of the others end in it.
const SUFFIXES: [&str; 4] = [
    ".gz.metadata.json",
    ".gzip.metadata.json",
    ".metadata.json.gz",
    ".metadata.json",
];
/// The name of the file in which a Hadoop table records its latest version.
pub(crate) const VERSION_HINT: &str = "version-hint.text";
/// How far a version hint may lag before the folder is listed instead.
const MAX_STALE_VERSIONS: u64 = 100;

/// The metadata file that is taken for the current one.
struct ChosenMetadata {
    name: String,
    choice: MetadataChoice,
}

/// A listed metadata file, with the version number in its name.
struct NumberedMetadata<'a> {
    version: u64,
    file: &'a ListedFile,
}

/// Finds the current metadata file in `folder`, by the version hint or else by a listing.
pub(crate) async fn find_current_metadata(
    storage: &dyn Storage,
    folder: &str,
) -> Result<LocationContent> {
    let hint = read_hint(storage, folder).await?;
    let hinted = match &hint {
        Some(hint) => follow_hint(storage, folder, hint).await?,
        None => None,
    };
    let chosen = match hinted {
        Some(chosen) => chosen,
        None => {
            let files = storage
                .list(folder)
                .await
                .map_err(|problem| explain_listing_failure(problem, hint.as_deref()))?;
            choose_from_listing(&files).ok_or_else(|| no_metadata_file(folder))?
        }
    };
    Ok(LocationContent::Metadata {
        location: format!("{folder}/{}", chosen.name),
        choice: chosen.choice,
    })
}

/// Checks in one or two requests that the hint names this metadata file, and that no Hadoop version
/// follows it.
pub(crate) async fn is_still_hinted(storage: &dyn Storage, location: &str) -> Result<bool> {
    let folder = parent(location);
    let name = file_name(location);
    let Some(hint) = read_hint(storage, folder).await? else {
        return Ok(false);
    };
    let Some(stem) = metadata_stem(name) else {
        return Ok(false);
    };

    let hinted = hinted_stem(&hint);
    let Some(version) = hadoop_version(stem) else {
        return Ok(hinted == stem);
    };
    if hinted != stem && hinted.parse() != Ok(version) {
        return Ok(false);
    }

    let suffix = &name[stem.len()..];
    let next_name = format!("v{}{suffix}", version.saturating_add(1));
    Ok(!exists(storage, folder, &next_name).await?)
}

/// Reads the first line of the version hint. One that is missing, empty or a web page gives `None`.
async fn read_hint(storage: &dyn Storage, folder: &str) -> Result<Option<String>> {
    let location = format!("{folder}/{VERSION_HINT}");
    let bytes = match storage.read_range(&location, 0..1024).await {
        Ok(part) => part.bytes,
        Err(problem) if is_absence(&problem) => return Ok(None),
        Err(problem) => return Err(problem),
    };

    let text = String::from_utf8_lossy(&bytes);
    let hint = trim_pasted(text.lines().next().unwrap_or_default());
    let is_usable = !hint.is_empty() && !hint.starts_with('<');
    Ok(is_usable.then(|| hint.to_owned()))
}

/// A hint holds a number, a file's name or its stem. This gives the number or the stem.
fn hinted_stem(hint: &str) -> &str {
    metadata_stem(file_name(hint)).unwrap_or(hint)
}

/// Finds the hinted file, and then any versions after it. It gives `None` if the file is missing,
/// or the hint lags too far.
async fn follow_hint(
    storage: &dyn Storage,
    folder: &str,
    hint: &str,
) -> Result<Option<ChosenMetadata>> {
    let chosen = |name, versions_past_hint| ChosenMetadata {
        name,
        choice: MetadataChoice::Hinted { versions_past_hint },
    };
    let hinted = hinted_stem(hint);
    let Some(version) = hinted
        .parse::<u64>()
        .ok()
        .or_else(|| hadoop_version(hinted))
    else {
        let name = existing_file_name(storage, folder, hinted).await?;
        return Ok(name.map(|name| chosen(name, 0)));
    };

    let mut newest = None;
    for versions_past_hint in 0..=MAX_STALE_VERSIONS {
        let stem = format!("v{}", version.saturating_add(versions_past_hint));
        match existing_file_name(storage, folder, &stem).await? {
            Some(name) => newest = Some(chosen(name, versions_past_hint)),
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

/// Gives the name under which the metadata file of this stem exists, plain or compressed, if any.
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
    if let Some(name) = probe(plain).await? {
        return Ok(Some(name));
    }
    let names = try_join_all(compressed.map(&probe)).await?;
    Ok(names.into_iter().flatten().next())
}

fn choose_from_listing(files: &[ListedFile]) -> Option<ChosenMetadata> {
    let hadoop_files = numbered_files(files, hadoop_version);
    let catalog_files = numbered_files(files, catalog_version);

    // A Hadoop table that was registered in a catalog goes on under the catalog's names.
    let Some(chosen) = highest(&catalog_files) else {
        return Some(ChosenMetadata {
            name: highest(&hadoop_files)?.file.name.clone(),
            choice: MetadataChoice::HighestVersion,
        });
    };

    let same_number = catalog_files
        .iter()
        .filter(|other| other.version == chosen.version && other.file != chosen.file);
    let written_last = catalog_files
        .iter()
        .chain(&hadoop_files)
        .filter(|other| other.file.modified_ms > chosen.file.modified_ms)
        .max_by_key(|other| other.file.modified_ms);
    let rivals = same_number
        .chain(written_last)
        .map(|rival| rival.file.name.clone())
        .collect();
    Some(ChosenMetadata {
        name: chosen.file.name.clone(),
        choice: MetadataChoice::Guessed { rivals },
    })
}

/// Gives the metadata files from whose stems `parse_version` can read a number.
fn numbered_files(
    files: &[ListedFile],
    parse_version: fn(&str) -> Option<u64>,
) -> Vec<NumberedMetadata<'_>> {
    let numbered = files.iter().filter_map(|file| {
        let version = parse_version(metadata_stem(&file.name)?)?;
        Some(NumberedMetadata { version, file })
    });
    numbered.collect()
}

/// Gives the file with the highest number. A tie goes to the later file, and then to the later
/// name.
fn highest<'a>(files: &'a [NumberedMetadata<'a>]) -> Option<&'a NumberedMetadata<'a>> {
    files
        .iter()
        .max_by_key(|NumberedMetadata { version, file }| (*version, file.modified_ms, &file.name))
}

fn no_metadata_file(folder: &str) -> Problem {
    let detail = "there is no table metadata file in this folder";
    Problem::new(Cause::NotFound, detail)
        .in_file(folder)
        .with_remedy(
            "Give the table folder that contains metadata/, or the path of a metadata file. For a \
             folder of plain data files, end the path with /*.",
        )
}

/// Says why the listing was needed, where it failed for lack of a right or of a way to list.
fn explain_listing_failure(problem: Problem, hint: Option<&str>) -> Problem {
    let hint_fault = match hint {
        Some(_) => "does not point to the newest metadata file",
        None => "is missing or cannot be read",
    };
    let detail = format!(
        "{VERSION_HINT} {hint_fault}, and the folder could not be listed: {}",
        problem.detail
    );
    match problem.cause {
        Cause::Denied => {
            let remedy = format!(
                "{} Without list permission, give the path of a metadata file.",
                problem.remedy
            );
            Problem { detail, ..problem }.with_remedy(remedy)
        }
        Cause::NotListable | Cause::NoListPermission => Problem { detail, ..problem },
        _ => problem,
    }
}

/// Whether a name or a location ends as a metadata file's does.
pub(crate) fn is_metadata_file(name: &str) -> bool {
    metadata_stem(name).is_some()
}

/// Whether a metadata file is named as a catalog names them, which is `<NNNNN>-<uuid>`.
pub(crate) fn is_catalog_written(name: &str) -> bool {
    metadata_stem(name).and_then(catalog_version).is_some()
}

fn metadata_stem(name: &str) -> Option<&str> {
    SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix))
}

/// Reads the number in `v<N>`.
fn hadoop_version(stem: &str) -> Option<u64> {
    stem.strip_prefix('v')?.parse().ok()
}

/// Reads the number in `<NNNNN>-<uuid>`.
fn catalog_version(stem: &str) -> Option<u64> {
    // A bare UUID, whose first group may be all digits, is Hadoop's temporary file.
    let is_bare_uuid = stem.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    if is_bare_uuid {
        return None;
    }
    let (number, _) = stem.split_once('-')?;
    number.parse().ok()
}
