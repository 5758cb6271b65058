//! Lists the files that a location means, which is one file or all those in a folder.

use bytes::Bytes;
use icesonde_core::{Cause, FileType, ListedFile, Problem, Result, Storage, file_name, parent};

/// A part of a path that shows a table format, with that format's name. In the folder of such a
/// table, not every file is live.
const TABLE_MARKERS: [(&str, &str); 3] = [
    ("_delta_log/", "a Delta Lake"),
    (".hoodie/", "a Hudi"),
    (".metadata.json", "an Iceberg"),
];

/// A file that has been listed, or was named by itself.
#[derive(Clone)]
pub(crate) struct FolderFile {
    pub location: String,
    /// The file's size in bytes as stored, or `None` if the listing did not give it.
    pub size: Option<u64>,
    /// The path of its folder, below the one that was named.
    pub folders: String,
    /// The file's bytes, once it has been fetched whole.
    pub content: Option<Bytes>,
}

/// The files at a location, which are all of one type.
pub(crate) struct FileListing {
    /// ORC counts as Parquet.
    pub file_type: FileType,
    /// There is at least one file, and they are sorted by path.
    pub files: Vec<FolderFile>,
}

/// Lists CSV, JSON Lines or Parquet files. One with no extension is taken for Parquet, as Hive and
/// Trino write those.
pub(crate) async fn list_files(storage: &dyn Storage, location: &str) -> Result<FileListing> {
    let fallback = |name: &str| has_no_extension(name).then_some(FileType::Parquet);
    list_files_of_one_type(storage, location, FileType::Parquet, fallback).await
}

/// Lists files as [`list_files`] does, but also takes a folder of `.orc` files.
pub(crate) async fn list_files_including_orc(
    storage: &dyn Storage,
    location: &str,
) -> Result<FileListing> {
    let fallback = |name: &str| {
        (has_no_extension(name) || has_orc_extension(name)).then_some(FileType::Parquet)
    };
    list_files_of_one_type(storage, location, FileType::Parquet, fallback).await
}

/// Lists files that the user has said are CSV. It is an error if their extension says otherwise.
pub(crate) async fn list_csv_files(
    storage: &dyn Storage,
    location: &str,
) -> Result<Vec<FolderFile>> {
    let fallback = |name: &str| (!has_orc_extension(name)).then_some(FileType::Csv);
    let listing = list_files_of_one_type(storage, location, FileType::Csv, fallback).await?;
    if listing.file_type != FileType::Csv {
        return Err(
            Problem::bad_input("the file extension is not that of a CSV file")
                .in_file(location)
                .with_remedy("Query the file without read_csv and the CSV settings."),
        );
    }
    Ok(listing.files)
}

/// Where an extension tells nothing, a single file is of `single_file_type`, and `fallback` gives
/// the type of a file in a folder.
async fn list_files_of_one_type(
    storage: &dyn Storage,
    location: &str,
    single_file_type: FileType,
    fallback: fn(&str) -> Option<FileType>,
) -> Result<FileListing> {
    let named_type = FileType::from_location(location);
    let not_a_file = match storage.size(location).await {
        Ok(size) => {
            let file = FolderFile {
                location: location.to_owned(),
                size: Some(size),
                folders: String::new(),
                content: None,
            };
            return Ok(FileListing {
                file_type: named_type.unwrap_or(single_file_type),
                files: vec![file],
            });
        }
        Err(problem) if matches!(problem.cause, Cause::NotFound | Cause::Denied) => problem,
        Err(problem) => return Err(problem),
    };

    // It may be a folder even with an extension, as Spark gives its output names like out.parquet.
    match storage.list_all(location).await {
        Ok(listed) if !listed.is_empty() => select_data_files(location, listed, fallback)
            .map_err(|problem| problem.in_file(location)),
        Err(problem) if named_type.is_none() => {
            Err(problem.with_remedy("Name one file, or open the folder as s3://."))
        }
        _ => Err(not_a_file),
    }
}

/// Drops a folder's empty and hidden files, and checks that the rest are of one type.
fn select_data_files(
    location: &str,
    mut listed: Vec<ListedFile>,
    fallback: fn(&str) -> Option<FileType>,
) -> Result<FileListing> {
    for (marker, format) in TABLE_MARKERS {
        if listed.iter().any(|file| file.name.contains(marker)) {
            let detail =
                format!("the folder contains {format} table, whose files are not all live");
            return Err(Problem::bad_input(detail)
                .with_remedy("Name a table's own folder, or a folder of plain files."));
        }
    }

    let is_hidden = |segment: &str| segment.starts_with(['_', '.']) && !segment.contains('=');
    listed.retain(|file| file.size != Some(0) && !file.name.split('/').any(is_hidden));
    listed.sort_by(|left, right| left.name.cmp(&right.name));

    let type_of = |name: &str| FileType::from_location(name).or_else(|| fallback(name));
    let Some(file_type) = listed.iter().find_map(|file| type_of(&file.name)) else {
        return Err(
            Problem::bad_input("the folder contains no CSV, JSON Lines or Parquet file")
                .with_remedy("Check the path."),
        );
    };
    // A README.txt beside CSV files holds none of their rows.
    let are_all_txt = listed.iter().all(|file| FileType::is_txt(&file.name));
    let has_other_type =
        |name: &str| type_of(name) != Some(file_type) || (FileType::is_txt(name) && !are_all_txt);
    if let Some(other) = listed.iter().find(|file| has_other_type(&file.name)) {
        let detail = format!(
            "{} is not of the same type as the folder's other files",
            other.name
        );
        return Err(
            Problem::bad_input(detail).with_remedy("Name one file, or a folder of one type.")
        );
    }

    let files = listed.into_iter().map(|file| FolderFile {
        location: format!("{location}/{}", file.name),
        size: file.size,
        folders: parent(&file.name).to_owned(),
        content: None,
    });
    Ok(FileListing {
        file_type,
        files: files.collect(),
    })
}

fn has_no_extension(name: &str) -> bool {
    !file_name(name).contains('.')
}

/// Returns whether a name ends with `.orc`, in any letter case.
pub(crate) fn has_orc_extension(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with(".orc")
}

/// Adds up the stored sizes in bytes of the files whose size is known.
pub(crate) fn total_size(files: &[FolderFile]) -> u64 {
    files
        .iter()
        .filter_map(|file| file.size)
        .fold(0, u64::saturating_add)
}
