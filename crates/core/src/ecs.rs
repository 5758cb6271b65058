//! The Dell ECS catalog, whose tables and namespaces are small objects of [properties](crate::properties).

pub const TABLE: &str = ".table";
pub const NAMESPACE: &str = ".namespace";
/// Takes the place of a pointer's own key just before the pointer is deleted, so that no writer can commit to it.
pub const DROPPED_KEY: &str = "icesonde_dropped_metadata_location";
pub const MAX_OBJECT_BYTES: u64 = 64 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Released,
    /// The one that has `s3.base.key`.
    Draft,
}

impl Dialect {
    pub fn pointer_key(self) -> &'static str {
        ["iceberg_metadata_location", "icebergMetadataLocation"][self as usize]
    }

    /// Java refuses an object that does not have this header set to 0.
    pub fn version_header(self) -> &'static str {
        ["x-amz-meta-iceberg_properties_version", "x-amz-meta-ecs-object-property-version"][self as usize]
    }

    /// The metadata location in a `.table` object, as it is recorded.
    pub fn pointed(properties: &[(String, String)]) -> Option<(Self, &str)> {
        properties.iter().rev().filter(|(_, value)| !value.is_empty()).find_map(|(key, value)| {
            let dialect = [Self::Released, Self::Draft].into_iter().find(|one| one.pointer_key() == key)?;
            Some((dialect, value.trim_end()))
        })
    }
}

/// The draft records locations as `bucket/key`.
pub fn with_scheme(location: &str) -> String {
    let first = location.split('/').next().unwrap_or_default();
    if first.is_empty() || first.contains(':') { location.to_owned() } else { format!("s3://{location}") }
}

/// The last metadata location of a table whose pointer is about to be deleted.
pub fn dropped(properties: &[(String, String)]) -> Option<&str> {
    let location = properties.iter().find(|(key, _)| key == DROPPED_KEY).map(|(_, location)| location.as_str());
    location.filter(|_| Dialect::pointed(properties).is_none())
}
