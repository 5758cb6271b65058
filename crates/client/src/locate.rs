//! Finding what a location holds.

use icesonde_core::{Cause, FileType, Problem, Result, Storage, file_name, parent};

use crate::address::{Address, AddressScheme};
use crate::bundle::{SNIFFED_BYTES, is_bundle, starts_like_bundle};
use crate::ecs;
use crate::location_content::{LocationContent, MetadataChoice};
use crate::response::is_absence;
use crate::versions::{VERSION_HINT, find_current_metadata, stem};

pub async fn locate(storage: &dyn Storage, address: &Address) -> Result<LocationContent> {
    let location = address.location.as_str();
    let name = file_name(location).to_ascii_lowercase();
    if let Some(folder) = without_wildcards(location) {
        return Ok(LocationContent::Files {
            location: folder.to_owned(),
        });
    }
    if name.ends_with(ecs::TABLE) {
        return Ok(pointed(ecs::read_pointer(storage, location).await?));
    }
    if name.ends_with(".json") && stem(&name).is_none() && is_bundle(storage, location).await? {
        return Ok(LocationContent::Bundle {
            location: location.to_owned(),
        });
    }
    if name.ends_with(".json") || name.ends_with(".json.gz") {
        return Ok(LocationContent::Metadata {
            location: location.to_owned(),
            found: MetadataChoice::Named,
        });
    }
    match FileType::of(location) {
        Some(FileType::Parquet) => {
            return Ok(LocationContent::Parquet {
                location: location.to_owned(),
            });
        }
        Some(_) => {
            return Ok(LocationContent::Files {
                location: location.to_owned(),
            });
        }
        None => {}
    }
    if address.is_presigned() {
        return detect_by_content(storage, location).await;
    }
    let location = if name == VERSION_HINT {
        parent(location)
    } else {
        location
    };
    let mut result = find_current_metadata(storage, &format!("{location}/metadata")).await;
    let found_nothing = |result: &Result<LocationContent>| result.as_ref().is_err_and(is_absence);
    if found_nothing(&result) && file_name(location) == "metadata" {
        result = find_current_metadata(storage, location).await;
    }
    let is_guess = matches!(
        result,
        Ok(LocationContent::Metadata {
            found: MetadataChoice::Guessed { .. },
            ..
        })
    );
    let is_in_bucket = matches!(address.scheme, AddressScheme::S3 | AddressScheme::Other)
        && location.matches('/').count() > 2;
    if (is_guess || found_nothing(&result)) && is_in_bucket {
        // After a rename, the pointer of this name may belong to a table in another folder.
        let key = |location: &str| {
            AddressScheme::split(location).map_or(String::new(), |(_, path)| format!("{path}/"))
        };
        match ecs::read_pointer(storage, &format!("{location}{}", ecs::TABLE)).await {
            Ok(metadata) if !is_guess || key(&metadata).starts_with(&key(location)) => {
                return Ok(pointed(metadata));
            }
            _ => {}
        }
    }
    if found_nothing(&result) {
        // Hive and Trino write Parquet files with no extension.
        match detect_by_content(storage, location).await {
            Err(problem) if problem.cause != Cause::Unsupported => {}
            file => return file,
        }
    }
    result
}

fn pointed(location: String) -> LocationContent {
    LocationContent::Metadata {
        location,
        found: MetadataChoice::Pointed,
    }
}

/// Whether only its content can tell.
pub fn may_be_bundle(address: &Address) -> bool {
    let name = file_name(&address.location).to_ascii_lowercase();
    stem(&name).is_none()
        && (address.is_presigned() || name.ends_with(".json") || name.contains("bundle"))
}

/// As [`locate`], but whatever is not a table is taken for files.
pub async fn locate_for_query(storage: &dyn Storage, address: &Address) -> Result<LocationContent> {
    let files = LocationContent::Files {
        location: without_wildcards(&address.location)
            .unwrap_or(&address.location)
            .to_owned(),
    };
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
        segment.starts_with('*')
            && matches!(
                segment.trim_start_matches('*').chars().next(),
                None | Some('.')
            )
    };
    let (folder, rest) = location.split_at(location.find("/*")?);
    rest.split('/').skip(1).all(is_wildcard).then_some(folder)
}

async fn detect_by_content(storage: &dyn Storage, location: &str) -> Result<LocationContent> {
    let start = storage.read_range(location, 0..SNIFFED_BYTES).await?.bytes;
    let location = location.to_owned();
    match &start[..] {
        [b'P', b'A', b'R', b'1' | b'E', ..] => Ok(LocationContent::Parquet { location }),
        _ if starts_like_bundle(&start) => Ok(LocationContent::Bundle { location }),
        [b'{', ..] | [0x1f, 0x8b, ..] => Ok(LocationContent::Metadata { location, found: MetadataChoice::Named }),
        [] | [b'<', ..] => Err(Problem::new(Cause::NotFound, "it is empty, or a web page").in_file(&location)),
        _ => Err(Problem::new(Cause::Unsupported, "it is neither table metadata nor a Parquet file")
            .in_file(&location)
            .remedy(
                "Open a table's folder, a .metadata.json file, a Parquet file, or one that ends in .csv or .jsonl.",
            )),
    }
}
