//! The objects under a table's location, matched to the files that its metadata names.

use std::sync::Arc;

use icesonde_core::amount::Amount;
use icesonde_core::{ListedFile, Result, parent};
use icesonde_spec::relocation::FolderPrefix;
use icesonde_table::reachability::Reachability;
use icesonde_table::table::Table;

use super::owners::{OwnerCheck, find_foreign_metadata};
use super::path_matcher::{PathMatch, PathMatcher};
use crate::metadata_files::root;

#[derive(Clone, Copy, PartialEq)]
pub enum ObjectRole {
    Reachable(u32),
    /// A metadata file that is current or logged, the version hint, or statistics.
    TableMetadata,
    Unreferenced,
}

pub struct ObjectListing {
    pub reachable: Arc<Reachability>,
    pub listed: Vec<ListedFile>,
    /// Like `listed`.
    pub roles: Vec<ObjectRole>,
    /// Objects that should be in the listing.
    pub missing: Vec<u32>,
    /// Objects that lie elsewhere, by their recorded sizes.
    pub outside: Amount,
    /// The place in the listing of a metadata file that has another table's UUID.
    pub foreign_metadata: Option<usize>,
}

impl ObjectListing {
    pub(crate) async fn read(
        table: &Table,
        reachable: Arc<Reachability>,
        asking: OwnerCheck,
    ) -> Result<Self> {
        let metadata = &table.metadata;
        let mut listed = table.storage.list_all(root(table)).await?;
        listed.retain(|one| !(one.name.ends_with('/') && one.size == Some(0)));
        let (matcher, mut roles) = (
            PathMatcher::new(table, &listed),
            vec![ObjectRole::Unreferenced; listed.len()],
        );

        let logged = metadata
            .metadata_log
            .iter()
            .map(|entry| &entry.metadata_file);
        let statistics = metadata
            .statistics
            .iter()
            .chain(&metadata.partition_statistics)
            .map(|file| &file.statistics_path);
        let own = [
            table.location.clone(),
            format!("{}/version-hint.text", parent(&table.location)),
        ];
        let recorded = logged
            .chain(statistics)
            .map(|path| matcher.find(None, path));
        for found in recorded.chain(own.iter().map(|location| matcher.look_up(location))) {
            found
                .listed
                .into_iter()
                .flatten()
                .for_each(|place| roles[place] = ObjectRole::TableMetadata);
        }
        let (mut missing, mut outside) = (Vec::new(), Amount::default());
        for ((path, object), id) in reachable.objects.iter().zip(0..) {
            match matcher.find(
                Some(metadata.snapshots()[object.snapshot as usize].snapshot_id),
                path,
            ) {
                PathMatch {
                    listed: [None, None],
                    is_inside: true,
                } => missing.push(id),
                PathMatch {
                    listed: [None, None],
                    ..
                } => outside.add(object.size.unwrap_or(0)),
                found => found
                    .listed
                    .into_iter()
                    .flatten()
                    .for_each(|place| roles[place] = ObjectRole::Reachable(id)),
            }
        }
        // Keys that differ only in their slashes cannot be told apart.
        if matcher.by_name.len() < listed.len() {
            for (place, one) in listed.iter().enumerate() {
                roles[place] = roles[matcher.by_name[&FolderPrefix::tidy(&one.name)]];
            }
        }
        drop(matcher);
        let foreign_metadata = find_foreign_metadata(
            table,
            &listed,
            |place| roles[place] == ObjectRole::Unreferenced,
            asking,
        )
        .await?;
        Ok(Self {
            reachable,
            listed,
            roles,
            missing,
            outside,
            foreign_metadata,
        })
    }
}
