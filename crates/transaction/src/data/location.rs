//! Chooses where a new data or delete file goes, as Java's location providers would.

use icesonde_core::Result;
use icesonde_spec::metadata::TableMetadata;

use crate::errors::needs_engine;

const PROVIDER: &str = "write.location-provider.impl";

/// Fails if the table names a location provider of its own.
pub(super) fn check_location_provider(metadata: &TableMetadata) -> Result<()> {
    if let Some(class) = metadata.properties.get(PROVIDER) {
        return Err(needs_engine(format!(
            "the table sets {PROVIDER} to {class}, and Icesonde cannot run that Java class"
        )));
    }
    Ok(())
}

/// The location of a new file of this name. `partition_folders` is empty or ends in a slash.
///
/// The bits of `random` spread the files of the object storage layout.
pub(super) fn data_file_location(
    metadata: &TableMetadata,
    partition_folders: &str,
    name: &str,
    random: u32,
) -> String {
    let property = |key: &str| metadata.properties.get(key).map(|value| value.trim());
    let is_set_to =
        |key: &str, word: &str| property(key).is_some_and(|value| value.eq_ignore_ascii_case(word));

    let is_object_storage = is_set_to("write.object-storage.enabled", "true");
    let object_storage_path = if is_object_storage {
        property("write.object-storage.path")
    } else {
        None
    };
    let data_path = property("write.data.path")
        .or(object_storage_path)
        .or(property("write.folder-storage.path"));
    let table_location = metadata.location.trim_end_matches('/');
    let root = match data_path {
        Some(path) => path.trim_end_matches('/').to_owned(),
        None => format!("{table_location}/data"),
    };
    if !is_object_storage {
        return format!("{root}/{partition_folders}{name}");
    }

    let entropy = entropy_folders(random);
    let table = table_folders(table_location, &root);
    if !is_set_to("write.object-storage.partitioned-paths", "false") {
        format!("{root}/{entropy}/{table}{partition_folders}{name}")
    } else if table.is_empty() {
        format!("{root}/{entropy}-{name}")
    } else {
        format!("{root}/{entropy}/{table}{name}")
    }
}

/// Twenty bits as four folders, such as `0101/0110/1001/10110010`.
fn entropy_folders(random: u32) -> String {
    let bits = format!("{:020b}", random >> 12);
    format!(
        "{}/{}/{}/{}",
        &bits[..4],
        &bits[4..8],
        &bits[8..12],
        &bits[12..]
    )
}

/// Tables may share a `root` outside their own locations, so there a path has the last two levels
/// of its table's location.
fn table_folders(table_location: &str, root: &str) -> String {
    let mut levels = table_location.rsplit('/');
    match (levels.next(), levels.next()) {
        (Some(table), Some(namespace)) if !root.starts_with(table_location) => {
            format!("{namespace}/{table}/")
        }
        _ => String::new(),
    }
}
