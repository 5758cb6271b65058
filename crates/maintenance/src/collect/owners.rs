//! Whether the metadata files that a table's log lacks are its own. Two tables can share one folder, as after a rename
//! and a new table of the old name.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use icesonde_core::{Cause, ListedFile, Result};
use icesonde_spec::metadata::TableMetadata;
use icesonde_table::table::{MANIFESTS_IN_FLIGHT, Table};

use crate::metadata_files::{is_metadata_file, root, version};

/// Writers put the table's UUID at the start of a metadata file.
const HEAD_BYTES: u64 = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum OwnerCheck {
    /// Before files are deleted.
    Every,
    /// A table may have many thousands. Each table numbers its own one by one, so another table's show as a number that
    /// comes twice, or at the end of a run of numbers.
    Sample,
}

/// The place in the listing of a metadata file that has another table's UUID.
pub(crate) async fn find_foreign_metadata(
    table: &Table,
    listed: &[ListedFile],
    is_unnamed: impl Fn(usize) -> bool,
    asking: OwnerCheck,
) -> Result<Option<usize>> {
    let mut by_version = BTreeMap::<_, Vec<usize>>::new();
    // A table in a folder further down is known by its path.
    let may_be_own = |name: &str| is_metadata_file(name) && !name.contains("/metadata/");
    for (place, one) in listed
        .iter()
        .enumerate()
        .filter(|(_, one)| may_be_own(&one.name))
    {
        by_version
            .entry(version(&one.name))
            .or_default()
            .push(place);
    }
    let is_unlogged = |place: &usize| is_unnamed(*place);
    let is_lone_unlogged = |number: Option<u64>| {
        number.is_some()
            && by_version
                .get(&number)
                .is_some_and(|places| matches!(&places[..], [one] if is_unlogged(one)))
    };
    let is_inside_run = |number: &Option<u64>| {
        let neighbours = [
            number.and_then(|own| own.checked_sub(1)),
            *number,
            number.and_then(|own| own.checked_add(1)),
        ];
        neighbours.into_iter().all(is_lone_unlogged)
    };
    let asked = by_version
        .iter()
        .filter(|(number, _)| asking == OwnerCheck::Every || !is_inside_run(number));
    let asked = asked.flat_map(|(_, places)| places.iter().copied().filter(is_unlogged));
    let read = async |place: usize| {
        (
            place,
            table_uuid(table, &format!("{}/{}", root(table), listed[place].name)).await,
        )
    };
    let mut owners = stream::iter(asked).map(read).buffered(MANIFESTS_IN_FLIGHT);
    while let Some((place, owner)) = owners.next().await {
        if owner?.is_some_and(|uuid| Some(uuid) != table.metadata.table_uuid) {
            return Ok(Some(place));
        }
    }
    Ok(None)
}

/// `None` for a file that is gone, or is no metadata.
async fn table_uuid(table: &Table, file: &str) -> Result<Option<String>> {
    let opening = match table.storage.read_range(file, 0..HEAD_BYTES).await {
        Err(problem) if matches!(problem.cause, Cause::NotFound | Cause::Truncated) => {
            return Ok(None);
        }
        part => part?.bytes,
    };
    let text = String::from_utf8_lossy(&opening);
    match Vec::from_iter(
        text.split_once("\"table-uuid\"")
            .into_iter()
            .flat_map(|(_, rest)| rest.splitn(3, '"')),
    )[..]
    {
        [colon, uuid, _] if colon.trim() == ":" => Ok(Some(uuid.to_owned())),
        _ => Ok(TableMetadata::read(&table.storage.read(file).await?)
            .ok()
            .and_then(|metadata| metadata.table_uuid)),
    }
}
