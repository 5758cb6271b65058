//! What a location turns out to hold.

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LocationContent {
    Metadata {
        location: String,
        found: MetadataChoice,
    },
    Parquet {
        location: String,
    },
    /// A CSV or JSON Lines file, or a folder of files that belong to no table.
    Files {
        location: String,
    },
    Bundle {
        location: String,
    },
}

impl LocationContent {
    pub fn location(&self) -> &str {
        let (Self::Metadata { location, .. }
        | Self::Parquet { location }
        | Self::Files { location }
        | Self::Bundle { location }) = self;
        location
    }
}

/// How a metadata file was chosen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MetadataChoice {
    /// By the user, a REST catalog or a bundle.
    Named,
    /// By an ECS catalog's `.table` object.
    Pointed,
    /// By the version hint, and then any versions after it.
    Hinted { versions_past_hint: u64 },
    /// The highest `v<N>` in a folder with no usable hint, which is how Hadoop tables define it.
    HighestVersion,
    /// Only a catalog knows. `rivals` are the files with the same number, or written later.
    Guessed { rivals: Vec<String> },
}
