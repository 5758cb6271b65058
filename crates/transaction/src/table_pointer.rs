//! A table's current version, as its catalog names it.

use bytes::Bytes;
use icesonde_client::ecs::catalog::EcsPointer;

/// What a catalog says of a table.
#[derive(Clone, Default)]
pub struct TablePointer {
    /// The location of the metadata file, as the catalog records it. It is empty if it has none.
    pub location: String,
    /// The metadata's text, if a REST catalog was asked for it.
    pub metadata: Option<Bytes>,
    /// In an ECS catalog, the object that a commit swaps.
    pub ecs_pointer: EcsPointer,
    /// Whether the pointer is only what a drop or a rename has yet to delete. It takes no commit.
    pub is_dropped: bool,
    /// The server's time when it answered, in milliseconds since 1970, if the page may see it.
    pub date_ms: Option<i64>,
}

impl TablePointer {
    /// A pointer to a metadata file that no catalog was asked about.
    pub(crate) fn to_file(location: &str) -> Self {
        Self {
            location: location.to_owned(),
            ..Self::default()
        }
    }
}
