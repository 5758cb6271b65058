//! Finding the files of a table that was opened somewhere other than where it says it is.

use crate::metadata::TableMetadata;

/// Whether the metadata file at `opened` lies outside every place that the table records for it. Both are compared
/// as `map` leaves them.
pub fn is_moved(metadata: &TableMetadata, opened: &str, map: impl Fn(&str) -> String) -> bool {
    let opened = normalize_s3_scheme(&map(opened));
    let contains_opened = |folder: &str| {
        opened.starts_with(&format!(
            "{}/",
            normalize_s3_scheme(&map(folder)).trim_end_matches('/')
        ))
    };
    let list_folders = metadata
        .snapshots()
        .iter()
        .filter_map(|one| Some(one.anchor()?.rsplit_once('/')?.0));
    let named = [
        Some(&metadata.location),
        metadata.properties.get("write.metadata.path"),
    ];
    !named
        .into_iter()
        .flatten()
        .map(String::as_str)
        .chain(list_folders)
        .any(contains_opened)
}

/// Where `recorded` is now: it keeps its place relative to the folder of `anchor`, which has become `folder`.
/// `None` if that place is above the root of the store.
pub fn relocate(recorded: &str, anchor: &str, folder: &str) -> Option<String> {
    let (target, mut from) = (segments(recorded), segments(anchor));
    from.pop();
    let shared = from.iter().zip(&target).take_while(|(a, b)| a == b).count();

    let (scheme, rest) = folder.split_once("://")?;
    let mut path: Vec<_> = rest.split('/').collect();
    path.truncate(
        path.len()
            .checked_sub(from.len() - shared)
            .filter(|kept| *kept > 0)?,
    );
    path.extend(&target[shared..]);
    Some(format!("{scheme}://{}", path.join("/")))
}

/// Tells what lies below a folder, however its scheme and its slashes are written.
pub struct FolderPrefix {
    store: String,
    path: String,
}

impl FolderPrefix {
    pub fn new(location: &str) -> Self {
        let location = normalize_s3_scheme(location);
        let store = location
            .split_once("://")
            .and_then(|(_, rest)| rest.split('/').next())
            .unwrap_or_default();
        Self {
            store: store.to_owned(),
            path: segments(&location)
                .iter()
                .map(|one| format!("{one}/"))
                .collect(),
        }
    }

    /// A name below a folder, as [`Self::name_of`] gives it.
    pub fn tidy(name: &str) -> String {
        Vec::from_iter(
            name.split('/')
                .filter(|segment| !matches!(*segment, "" | ".")),
        )
        .join("/")
    }

    /// The path below it, and whether the bucket or host is the same too.
    pub fn name_of(&self, location: &str) -> Option<(String, bool)> {
        let Self { store, path } = Self::new(location);
        Some((
            path.strip_prefix(&self.path)?
                .trim_end_matches('/')
                .to_owned(),
            store == self.store,
        ))
    }
}

/// One spelling for all of a folder's, which begins with that of any folder above it.
impl std::fmt::Display for FolderPrefix {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.store, self.path)
    }
}

fn normalize_s3_scheme(location: &str) -> String {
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

/// The path's segments without scheme, authority or `.`. Nothing is percent-decoded.
fn segments(location: &str) -> Vec<&str> {
    let path = match location.split_once(":/") {
        Some((scheme, rest)) if !scheme.contains('/') => match rest.strip_prefix('/') {
            Some(with_authority) => with_authority.split_once('/').map_or("", |(_, path)| path),
            None => rest,
        },
        _ => location,
    };
    path.split('/')
        .filter(|segment| !matches!(*segment, "" | "."))
        .collect()
}
