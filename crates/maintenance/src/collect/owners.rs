//! Whether the metadata files that a table's log lacks are its own.
//!
//! Two tables can share one folder, as after a rename and a new table of the old name.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use icesonde_core::{Cause, ListedFile, Result};
use icesonde_spec::metadata::TableMetadata;
use icesonde_table::table::{MANIFESTS_IN_FLIGHT, Table};

use crate::metadata_files::{is_metadata_file, metadata_version, table_root};

/// Writers put the table's UUID within this many bytes of a metadata file's start.
const HEAD_BYTES: u64 = 4096;

/// Which of the unlogged metadata files are opened to see whose they are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OwnerCheck {
    /// All of them are opened, as they must be before files are deleted.
    Every,
    /// Only the suspect ones are, as a table may have many thousands. Each table numbers its own
    /// one by one, so another table's show as a number that comes twice, or at the end of a run.
    Sample,
}

/// Returns the index in the listing of a metadata file that has another table's UUID.
pub(super) async fn find_foreign_metadata(
    table: &Table,
    listed: &[ListedFile],
    is_unreferenced: impl Fn(usize) -> bool,
    owner_check: OwnerCheck,
) -> Result<Option<usize>> {
    let by_version = metadata_files_by_version(listed);
    let is_lone_and_unlogged = |version: Option<u64>| {
        version.is_some()
            && by_version
                .get(&version)
                .is_some_and(|indices| matches!(indices[..], [index] if is_unreferenced(index)))
    };
    let is_inside_run = |version: Option<u64>| {
        let previous = version.and_then(|number| number.checked_sub(1));
        let next = version.and_then(|number| number.checked_add(1));
        [previous, version, next]
            .into_iter()
            .all(is_lone_and_unlogged)
    };
    let to_open = by_version
        .iter()
        .filter(|(version, _)| owner_check == OwnerCheck::Every || !is_inside_run(**version))
        .flat_map(|(_, indices)| indices.iter().copied())
        .filter(|index| is_unreferenced(*index));

    let read = async |index: usize| {
        let location = format!("{}/{}", table_root(table), listed[index].name);
        (index, read_table_uuid(table, &location).await)
    };
    let mut uuids = stream::iter(to_open)
        .map(read)
        .buffered(MANIFESTS_IN_FLIGHT);
    while let Some((index, uuid)) = uuids.next().await {
        if uuid?.is_some_and(|uuid| Some(uuid) != table.metadata.table_uuid) {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// Groups the indices of the metadata files that may be the table's own by their version number.
fn metadata_files_by_version(listed: &[ListedFile]) -> BTreeMap<Option<u64>, Vec<usize>> {
    let mut by_version = BTreeMap::<_, Vec<usize>>::new();
    for (index, object) in listed.iter().enumerate() {
        // A table in a folder further down is known by its path.
        if is_metadata_file(&object.name) && !object.name.contains("/metadata/") {
            let version = metadata_version(&object.name);
            by_version.entry(version).or_default().push(index);
        }
    }
    by_version
}

/// Reads a metadata file's table UUID. It is `None` for a file that is gone, or is no metadata.
async fn read_table_uuid(table: &Table, location: &str) -> Result<Option<String>> {
    let head = match table.storage.read_range(location, 0..HEAD_BYTES).await {
        Ok(part) => part.bytes,
        Err(problem) if matches!(problem.cause, Cause::NotFound | Cause::Truncated) => {
            return Ok(None);
        }
        Err(problem) => return Err(problem),
    };
    if let Some(uuid) = find_table_uuid(&String::from_utf8_lossy(&head)) {
        return Ok(Some(uuid.to_owned()));
    }

    let metadata = TableMetadata::read(&table.storage.read(location).await?).ok();
    Ok(metadata.and_then(|metadata| metadata.table_uuid))
}

/// Finds the value of `"table-uuid"` in the start of a metadata file's JSON.
fn find_table_uuid(json: &str) -> Option<&str> {
    let (_, after_key) = json.split_once("\"table-uuid\"")?;
    let (separator, after_quote) = after_key.split_once('"')?;
    let (uuid, _) = after_quote.split_once('"')?;
    (separator.trim() == ":").then_some(uuid)
}
