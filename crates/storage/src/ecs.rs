//! The Dell ECS catalog, whose tables and namespaces are small objects of [properties](crate::properties).

pub const TABLE: &str = ".table";
pub const NAMESPACE: &str = ".namespace";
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
