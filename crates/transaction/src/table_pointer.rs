//! A table's current version, as its catalog names it.

use bytes::Bytes;
use icesonde_client::ecs::catalog::EcsPointer;

/// What a catalog says of a table.
#[derive(Clone, Default)]
pub struct TablePointer {
    /// Of the metadata file, as it is recorded. Empty if none is.
    pub location: String,
    /// From a REST catalog.
    pub metadata: Option<Bytes>,
    /// From an ECS catalog, the object that a commit swaps.
    pub ecs_pointer: EcsPointer,
    /// Whether the pointer is only what a drop or a rename has yet to delete. It takes no commit.
    pub is_dropped: bool,
    pub date_ms: Option<i64>,
}

impl TablePointer {
    pub(crate) fn at(location: &str) -> Self {
        Self {
            location: location.to_owned(),
            ..Self::default()
        }
    }
}
