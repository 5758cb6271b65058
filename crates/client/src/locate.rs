//! Finds out what a location holds.

use icesonde_core::{Cause, FileType, Problem, Result, Storage, file_name, parent};

use crate::address::{Address, AddressScheme, is_below_bucket};
use crate::bundle::{SNIFFED_BYTES, is_bundle, starts_like_bundle};
use crate::ecs;
use crate::location_content::{LocationContent, MetadataChoice};
use crate::response::is_absence;
use crate::versions::{VERSION_HINT, find_current_metadata, is_metadata_file};

/// Finds out what an address holds: by its name where that tells, or else by looking for a table
/// there, or else by its first bytes.
pub async fn locate(storage: &dyn Storage, address: &Address) -> Result<LocationContent> {
    let location = address.location.as_str();
    if let Some(content) = detect_by_name(storage, location).await? {
        return Ok(content);
    }
    if address.is_presigned() {
        return detect_by_content(storage, location).await;
    }

    let location = if file_name(location).eq_ignore_ascii_case(VERSION_HINT) {
        parent(location)
    } else {
        location
    };
    let mut table = find_current_metadata(storage, &format!("{location}/metadata")).await;
    if table.as_ref().is_err_and(is_absence) && file_name(location) == "metadata" {
        table = find_current_metadata(storage, location).await;
    }
    let is_missing = table.as_ref().is_err_and(is_absence);
    let is_guess = table.as_ref().is_ok_and(|content| {
        matches!(
            content.metadata_choice(),
            Some(MetadataChoice::Guessed { .. })
        )
    });

    let is_in_bucket = address.scheme.is_object_store() && is_below_bucket(location);
    if (is_guess || is_missing) && is_in_bucket {
        let pointer = format!("{location}{}", ecs::TABLE_SUFFIX);
        // After a rename, the pointer of this name may belong to a table in another folder.
        if let Ok(metadata) = ecs::read_pointer(storage, &pointer).await
            && (is_missing || is_inside(&metadata, location))
        {
            return Ok(pointed(metadata));
        }
    }

    if is_missing {
        // Hive and Trino write Parquet files with no extension.
        match detect_by_content(storage, location).await {
            Err(problem) if problem.cause != Cause::Unsupported => {}
            file => return file,
        }
    }
    table
}

/// Tells what a location holds by its wildcard or its extension, if it has one that is known.
async fn detect_by_name(storage: &dyn Storage, location: &str) -> Result<Option<LocationContent>> {
    if let Some(folder) = without_wildcards(location) {
        let location = folder.to_owned();
        return Ok(Some(LocationContent::Files { location }));
    }

    let name = file_name(location).to_ascii_lowercase();
    let location = location.to_owned();
    let content = if name.ends_with(ecs::TABLE_SUFFIX) {
        pointed(ecs::read_pointer(storage, &location).await?)
    } else if name.ends_with(".json")
        && !is_metadata_file(&name)
        && is_bundle(storage, &location).await?
    {
        LocationContent::Bundle { location }
    } else if name.ends_with(".json") || name.ends_with(".json.gz") {
        LocationContent::named_metadata(location)
    } else {
        match FileType::from_location(&location) {
            Some(FileType::Parquet) => LocationContent::Parquet { location },
            Some(FileType::Csv | FileType::JsonLines) => LocationContent::Files { location },
            None => return Ok(None),
        }
    };
    Ok(Some(content))
}

/// Whether a file is below a folder, whatever schemes the two are spelled with.
fn is_inside(file: &str, folder: &str) -> bool {
    let path_with_slash = |location: &str| match AddressScheme::split(location) {
        Some((_, path)) => format!("{path}/"),
        None => String::new(),
    };
    path_with_slash(file).starts_with(&path_with_slash(folder))
}

fn pointed(location: String) -> LocationContent {
    LocationContent::Metadata {
        location,
        choice: MetadataChoice::Pointed,
    }
}

/// Whether the address may be a bundle's, so that only the file's content can tell.
pub fn may_be_bundle(address: &Address) -> bool {
    let name = file_name(&address.location).to_ascii_lowercase();
    !is_metadata_file(&name)
        && (address.is_presigned() || name.ends_with(".json") || name.contains("bundle"))
}

/// Does as [`locate`], but whatever is not a table is taken for files.
pub async fn locate_for_query(storage: &dyn Storage, address: &Address) -> Result<LocationContent> {
    let location = address.location.as_str();
    let files = LocationContent::Files {
        location: without_wildcards(location).unwrap_or(location).to_owned(),
    };
    if FileType::from_location(location).is_some() && !is_metadata_file(location) {
        return Ok(files);
    }
    match locate(storage, address).await {
        Err(problem) if problem.cause == Cause::NotFound => Ok(files),
        found => found,
    }
}

/// Gives the folder of `logs/*` or `logs/**/*.parquet`, which both mean all of its files. Any other
/// location gives `None`.
fn without_wildcards(location: &str) -> Option<&str> {
    let is_wildcard = |segment: &str| {
        segment.starts_with('*')
            && matches!(
                segment.trim_start_matches('*').chars().next(),
                None | Some('.')
            )
    };
    let (folder, rest) = location.split_at(location.find("/*")?);
    rest.split('/').skip(1).all(is_wildcard).then_some(folder)
}

/// Tells what a file is by its first bytes.
async fn detect_by_content(storage: &dyn Storage, location: &str) -> Result<LocationContent> {
    let start = storage.read_range(location, 0..SNIFFED_BYTES).await?.bytes;
    let location = location.to_owned();
    match &start[..] {
        [b'P', b'A', b'R', b'1' | b'E', ..] => Ok(LocationContent::Parquet { location }),
        _ if starts_like_bundle(&start) => Ok(LocationContent::Bundle { location }),
        // Metadata is JSON, which may be compressed with gzip.
        [b'{', ..] | [0x1f, 0x8b, ..] => Ok(LocationContent::named_metadata(location)),
        [] | [b'<', ..] => Err(Problem::new(
            Cause::NotFound,
            "the file is empty, or is a web page",
        )
        .in_file(&location)),
        _ => {
            let detail = "the file is neither table metadata nor a Parquet file";
            let remedy =
                "Open a table's folder, a .metadata.json file, or a Parquet, .csv or .jsonl file.";
            Err(Problem::new(Cause::Unsupported, detail)
                .in_file(&location)
                .with_remedy(remedy))
        }
    }
}
