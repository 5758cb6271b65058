//! Tables and namespaces of an ECS catalog, as small objects of [properties](crate::java_properties).

use icesonde_core::{Cause, Problem, Result, Storage};
use uuid::Uuid;

use crate::java_properties;
use crate::java_properties::PropertyList;
use crate::write_request::{WriteCondition, WriteRequest};

pub const TABLE: &str = ".table";
pub const NAMESPACE: &str = ".namespace";
/// Takes the place of a pointer's own key just before the pointer is deleted, so that no writer can commit to it.
pub(crate) const DROPPED_KEY: &str = "icesonde_dropped_metadata_location";
pub const MAX_OBJECT_BYTES: u64 = 64 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EcsFormat {
    Released,
    /// The one that has `s3.base.key`.
    Draft,
}

impl EcsFormat {
    pub(crate) fn pointer_key(self) -> &'static str {
        ["iceberg_metadata_location", "icebergMetadataLocation"][self as usize]
    }

    /// Java refuses an object that does not have this header set to 0.
    pub(crate) fn version_header(self) -> &'static str {
        [
            "x-amz-meta-iceberg_properties_version",
            "x-amz-meta-ecs-object-property-version",
        ][self as usize]
    }

    /// The metadata location in a `.table` object, as it is recorded.
    pub fn pointed(properties: &[(String, String)]) -> Option<(Self, &str)> {
        properties
            .iter()
            .rev()
            .filter(|(_, value)| !value.is_empty())
            .find_map(|(key, value)| {
                let dialect = [Self::Released, Self::Draft]
                    .into_iter()
                    .find(|one| one.pointer_key() == key)?;
                Some((dialect, value.trim_end()))
            })
    }
}

/// The draft records locations as `bucket/key`.
pub fn with_scheme(location: &str) -> String {
    let first = location.split('/').next().unwrap_or_default();
    if first.is_empty() || first.contains(':') {
        location.to_owned()
    } else {
        format!("s3://{location}")
    }
}

/// The last metadata location of a table whose pointer is about to be deleted.
pub(crate) fn dropped(properties: &[(String, String)]) -> Option<&str> {
    let location = properties
        .iter()
        .find(|(key, _)| key == DROPPED_KEY)
        .map(|(_, location)| location.as_str());
    location.filter(|_| EcsFormat::pointed(properties).is_none())
}

/// The metadata location in a `.table` object.
pub(crate) async fn read_pointer(storage: &dyn Storage, pointer: &str) -> Result<String> {
    let bytes = storage
        .read_range(pointer, 0..MAX_OBJECT_BYTES)
        .await?
        .bytes;
    let empty = || {
        Problem::new(
            Cause::Corrupt,
            format!("it holds no {}", EcsFormat::Released.pointer_key()),
        )
    };
    let properties = java_properties::parse(&String::from_utf8_lossy(&bytes));
    match (EcsFormat::pointed(&properties), dropped(&properties)) {
        (Some((_, location)), _) => Ok(with_scheme(location)),
        (None, Some(last)) => Err(Problem::new(
            Cause::Refused,
            "the table has been dropped or renamed, and only its name is left",
        )
        .in_file(pointer)
        .remedy(format!(
            "Drop the table again to remove the name. Its last metadata file is {last}."
        ))),
        (None, None) => Err(empty().in_file(pointer)),
    }
}

/// Each write differs from every other, and so does its ETag.
pub(super) fn put(
    location: &str,
    properties: &PropertyList,
    dialect: EcsFormat,
    condition: WriteCondition,
) -> WriteRequest {
    WriteRequest::Put {
        location: location.to_owned(),
        bytes: java_properties::write(&format!("Icesonde {}", Uuid::new_v4()), properties).into(),
        condition: Some(condition),
        version_header: Some(dialect.version_header().to_owned()),
    }
}

pub(super) fn hidden_etag(location: &str) -> Problem {
    Problem::new(
        Cause::HiddenHeader,
        "the store does not reveal ETag, without which no pointer can be swapped",
    )
    .in_file(location)
}

pub(super) fn with_metadata_location(
    properties: PropertyList,
    dialect: EcsFormat,
    metadata: &str,
) -> PropertyList {
    let recorded = match dialect {
        EcsFormat::Released => with_scheme(metadata),
        EcsFormat::Draft => metadata
            .split_once("://")
            .map_or(metadata, |(_, path)| path)
            .to_owned(),
    };
    with_location(properties, dialect.pointer_key(), recorded)
}

pub(super) fn with_location(
    mut properties: PropertyList,
    key: &str,
    location: String,
) -> PropertyList {
    let keys = [
        EcsFormat::Released.pointer_key(),
        EcsFormat::Draft.pointer_key(),
        DROPPED_KEY,
    ];
    properties.retain(|(own, _)| !keys.contains(&own.as_str()));
    properties.push((key.to_owned(), location));
    properties
}
