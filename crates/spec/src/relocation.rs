//! Finds the files of a table that was opened somewhere other than where it says it is.

use crate::metadata::TableMetadata;

/// Whether the metadata file at `opened` lies outside every folder that the table records for it.
/// Both are compared as `map` leaves them.
pub fn is_moved(metadata: &TableMetadata, opened: &str, map: impl Fn(&str) -> String) -> bool {
    let opened = normalize_scheme(&map(opened));
    let contains_opened = |folder: &str| {
        let folder = normalize_scheme(&map(folder));
        opened.starts_with(&format!("{}/", folder.trim_end_matches('/')))
    };

    let metadata_path = metadata.properties.get("write.metadata.path");
    let list_folders = metadata.snapshots().iter().filter_map(|snapshot| {
        let (folder, _) = snapshot.relocation_anchor()?.rsplit_once('/')?;
        Some(folder)
    });
    let mut folders = std::iter::once(metadata.location.as_str())
        .chain(metadata_path.map(String::as_str))
        .chain(list_folders);
    !folders.any(contains_opened)
}

/// Returns where `recorded` is now: it keeps its position relative to the folder of `anchor`, which
/// has become `folder`. Returns `None` if that position is above the root of the store.
pub fn relocate(recorded: &str, anchor: &str, folder: &str) -> Option<String> {
    let target = segments(recorded);
    let mut old_folder = segments(anchor);
    old_folder.pop();
    let pairs = old_folder.iter().zip(&target);
    let shared = pairs.take_while(|(left, right)| left == right).count();
    let levels_up = old_folder.len() - shared;

    let (scheme, rest) = folder.split_once("://")?;
    let mut path: Vec<_> = rest.split('/').collect();
    // The first segment is the bucket or the host, which must stay.
    if levels_up >= path.len() {
        return None;
    }
    path.truncate(path.len() - levels_up);
    path.extend(&target[shared..]);
    Some(format!("{scheme}://{}", path.join("/")))
}

/// Tells what lies below a folder, however its scheme and its slashes are written.
pub struct FolderPrefix {
    /// The bucket or the host, which is empty for a location that has neither.
    store: String,
    /// The folder's segments, each followed by a slash.
    path: String,
}

/// Where a location lies below a folder.
pub struct RelativePath {
    /// The path below the folder, without a slash at its end.
    pub path: String,
    /// Whether the location's bucket or host is the folder's too.
    pub is_same_store: bool,
}

impl FolderPrefix {
    /// Normalises the location of a folder.
    pub fn new(location: &str) -> Self {
        let location = normalize_scheme(location);
        let store = location
            .split_once("://")
            .and_then(|(_, rest)| rest.split('/').next())
            .unwrap_or_default();
        Self {
            store: store.to_owned(),
            path: segments(&location)
                .iter()
                .map(|segment| format!("{segment}/"))
                .collect(),
        }
    }

    /// Spells a relative path as [`Self::name_of`] would, with no empty or `.` segments.
    pub fn normalize_relative_path(name: &str) -> String {
        split_path(name).join("/")
    }

    /// Returns the path of `location` below the folder, or `None` if its path is not below the
    /// folder's.
    pub fn relative_path(&self, location: &str) -> Option<RelativePath> {
        let Self { store, path } = Self::new(location);
        let name = path.strip_prefix(&self.path)?.trim_end_matches('/');
        Some(RelativePath {
            path: name.to_owned(),
            is_same_store: store == self.store,
        })
    }
}

/// Writes one spelling for all of a folder's, which begins with that of any folder above it.
impl std::fmt::Display for FolderPrefix {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.store, self.path)
    }
}

/// Gives one spelling to the schemes of S3, and one to the paths of the file system.
fn normalize_scheme(location: &str) -> String {
    let path = location.strip_prefix("file:").unwrap_or(location);
    if path.starts_with("///") || (path.starts_with('/') && !path.starts_with("//")) {
        return format!("file:///{}", path.trim_start_matches('/'));
    }
    match location.split_once("://") {
        Some((scheme, rest)) if ["s3", "s3a", "s3n", "ecs"].contains(&&*scheme.to_lowercase()) => {
            format!("s3://{rest}")
        }
        // The draft ECS catalog records `bucket/key`.
        None if !location.starts_with('/') && !location.contains(":/") => {
            format!("s3://{location}")
        }
        _ => location.to_owned(),
    }
}

/// Returns the path's segments without scheme, authority or `.`. Nothing is percent-decoded.
fn segments(location: &str) -> Vec<&str> {
    let path = match location.split_once(":/") {
        Some((scheme, rest)) if !scheme.contains('/') => match rest.strip_prefix('/') {
            Some(with_authority) => with_authority.split_once('/').map_or("", |(_, path)| path),
            None => rest,
        },
        _ => location,
    };
    split_path(path)
}

fn split_path(path: &str) -> Vec<&str> {
    path.split('/')
        .filter(|segment| !matches!(*segment, "" | "."))
        .collect()
}
