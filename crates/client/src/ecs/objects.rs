//! Tables and namespaces of an ECS catalog, as small objects of
//! [properties](crate::java_properties).

use icesonde_core::{Cause, Problem, Result, Storage};
use uuid::Uuid;

use crate::java_properties;
use crate::java_properties::PropertyList;
use crate::write_request::{WriteCondition, WriteRequest};

/// The ending of the object that points to a table's current metadata file.
pub const TABLE_SUFFIX: &str = ".table";
/// The ending of the object that holds a namespace's properties.
pub const NAMESPACE_SUFFIX: &str = ".namespace";
/// This key takes the place of a pointer's own just before the pointer is deleted, so that no
/// writer can commit to it.
pub(super) const DROPPED_KEY: &str = "icesonde_dropped_metadata_location";
/// The most bytes that are read of a catalog's object.
pub const MAX_OBJECT_BYTES: u64 = 64 << 10;

/// How an ECS catalog spells the keys, the locations and the headers of its objects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EcsFormat {
    /// The format of the catalog as Iceberg has released it.
    Released,
    /// The format of the catalog's draft, which is the one that has the setting `s3.base.key`.
    Draft,
}

impl EcsFormat {
    /// Gives the property under which a `.table` object holds its metadata location.
    fn pointer_key(self) -> &'static str {
        match self {
            Self::Released => "iceberg_metadata_location",
            Self::Draft => "icebergMetadataLocation",
        }
    }

    /// Gives the header that an object must have set to 0, or else Java refuses it.
    fn version_header(self) -> &'static str {
        match self {
            Self::Released => "x-amz-meta-iceberg_properties_version",
            Self::Draft => "x-amz-meta-ecs-object-property-version",
        }
    }

    /// Finds the metadata location in a `.table` object, as it is recorded, and the format that its
    /// key shows. It gives `None` if there is no location.
    pub fn find_location(properties: &[(String, String)]) -> Option<(Self, &str)> {
        properties
            .iter()
            .rev()
            .filter(|(_, value)| !value.is_empty())
            .find_map(|(key, value)| {
                let format = [Self::Released, Self::Draft]
                    .into_iter()
                    .find(|format| format.pointer_key() == key)?;
                Some((format, value.trim_end()))
            })
    }
}

/// Adds `s3://` to a location that the draft format has recorded as `bucket/key`. Any other stays
/// as it is.
pub fn with_scheme(location: &str) -> String {
    let first_segment = location.split('/').next().unwrap_or_default();
    if first_segment.is_empty() || first_segment.contains(':') {
        location.to_owned()
    } else {
        format!("s3://{location}")
    }
}

/// Gives the last metadata location of a table whose pointer is about to be deleted, and `None` for
/// any other.
pub(super) fn dropped_location(properties: &[(String, String)]) -> Option<&str> {
    if EcsFormat::find_location(properties).is_some() {
        return None;
    }
    let (_, location) = properties.iter().find(|(key, _)| key == DROPPED_KEY)?;
    Some(location)
}

/// Reads the metadata location in a `.table` object, and gives it a scheme if it has none. It fails
/// if the table has been dropped.
pub(crate) async fn read_pointer(storage: &dyn Storage, pointer: &str) -> Result<String> {
    let part = storage.read_range(pointer, 0..MAX_OBJECT_BYTES).await?;
    let properties = java_properties::parse(&String::from_utf8_lossy(&part.bytes));
    if let Some((_, location)) = EcsFormat::find_location(&properties) {
        return Ok(with_scheme(location));
    }

    let problem = match dropped_location(&properties) {
        Some(last) => Problem::refused(
            "the table has been dropped or renamed, and only its name is left",
            format!("Drop the table again to remove the name. Its last metadata file is {last}."),
        ),
        None => Problem::new(
            Cause::Corrupt,
            format!(
                "the table's pointer has no {} property",
                EcsFormat::Released.pointer_key()
            ),
        ),
    };
    Err(problem.in_file(pointer))
}

/// Makes the conditional write of a catalog's object. Each write differs from every other, and so
/// does its ETag.
pub(super) fn put_request(
    location: &str,
    properties: &PropertyList,
    format: EcsFormat,
    condition: WriteCondition,
) -> WriteRequest {
    WriteRequest::Put {
        location: location.to_owned(),
        bytes: java_properties::write(&format!("Icesonde {}", Uuid::new_v4()), properties).into(),
        condition: Some(condition),
        version_header: Some(format.version_header().to_owned()),
    }
}

/// Reports that CORS hides the ETag of the object at `location`.
pub(super) fn hidden_etag(location: &str) -> Problem {
    Problem::new(
        Cause::HiddenHeader,
        "the object store does not expose the ETag header, which is needed to swap a table pointer \
         safely",
    )
    .in_file(location)
}

/// Makes the properties point to a metadata file, as `format` records it.
pub(super) fn with_metadata_location(
    properties: PropertyList,
    format: EcsFormat,
    metadata: &str,
) -> PropertyList {
    let recorded = match format {
        EcsFormat::Released => with_scheme(metadata),
        EcsFormat::Draft => metadata
            .split_once("://")
            .map_or(metadata, |(_, path)| path)
            .to_owned(),
    };
    with_location(properties, format.pointer_key(), recorded)
}

/// Records `location` under `key`, in place of any location under any format's key.
pub(super) fn with_location(
    mut properties: PropertyList,
    key: &str,
    location: String,
) -> PropertyList {
    let location_keys = [
        EcsFormat::Released.pointer_key(),
        EcsFormat::Draft.pointer_key(),
        DROPPED_KEY,
    ];
    properties.retain(|(existing, _)| !location_keys.contains(&existing.as_str()));
    properties.push((key.to_owned(), location));
    properties
}

/// Gives a table's location from that of its `.table` object. The table's own name may end in
/// `.table` too.
pub(crate) fn without_table_suffix(location: &str) -> &str {
    location.strip_suffix(TABLE_SUFFIX).unwrap_or(location)
}
