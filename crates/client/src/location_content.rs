//! What a location turns out to hold.

/// What a location holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LocationContent {
    /// An Iceberg table, at one of its metadata files.
    Metadata {
        /// The location of the metadata file.
        location: String,
        /// How that file was chosen among the table's versions.
        choice: MetadataChoice,
    },
    /// One Parquet file.
    Parquet {
        /// The location of the file.
        location: String,
    },
    /// A CSV or JSON Lines file, or a folder of files that belong to no table.
    Files {
        /// The location of the file or the folder, without any wildcard.
        location: String,
    },
    /// A share bundle, which has not been read yet.
    Bundle {
        /// The location of the bundle's own file.
        location: String,
    },
}

impl LocationContent {
    /// Stands for a metadata file that was named, and not chosen from a folder.
    pub(crate) fn named_metadata(location: String) -> Self {
        Self::Metadata {
            location,
            choice: MetadataChoice::Named,
        }
    }

    /// Says how the metadata file was chosen, or gives `None` if this is no table.
    pub(crate) fn metadata_choice(&self) -> Option<&MetadataChoice> {
        match self {
            Self::Metadata { choice: found, .. } => Some(found),
            _ => None,
        }
    }

    /// Gives the location of the file or the folder, whatever it holds.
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
    /// The user, a REST catalog or a bundle named it.
    Named,
    /// An ECS catalog's `.table` object points to it.
    Pointed,
    /// The version hint led to it, or to a version before it.
    Hinted {
        /// How many versions later it is than the one that the hint names.
        versions_past_hint: u64,
    },
    /// It is the highest `v<N>` in a folder with no usable hint, which is how Hadoop tables define
    /// the current one.
    HighestVersion,
    /// It has the highest number of the files that a catalog wrote, but only that catalog knows
    /// which is current.
    Guessed {
        /// The names of the other files with the same number, and of the latest file that was
        /// written after it.
        rivals: Vec<String>,
    },
}
