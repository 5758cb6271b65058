//! Where to read the paths that a table records, if its files are somewhere else.

use serde::{Deserialize, Serialize};

/// Says where recorded paths can be read instead. The longest prefix wins, and matches only whole
/// segments.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrefixMap(
    /// Each recorded prefix with its replacement, longest first. Both end in `/`.
    Vec<(String, String)>,
);

impl PrefixMap {
    /// Has the paths in the folder `from` read in the folder `to`. If `from` was added before, the
    /// earlier entry wins.
    pub fn add(&mut self, from: &str, to: &str) {
        let from = with_trailing_slash(from);
        let index = self
            .0
            .iter()
            .take_while(|(prefix, _)| prefix.len() >= from.len())
            .count();
        self.0.insert(index, (from, with_trailing_slash(to)));
    }

    /// Gives where to read `location` instead, or `None` if no prefix matches it.
    pub fn mapped(&self, location: &str) -> Option<String> {
        self.0.iter().find_map(|(from, to)| {
            if let Some(rest) = location.strip_prefix(from) {
                Some(format!("{to}{rest}"))
            } else if from.strip_suffix('/') == Some(location) {
                to.strip_suffix('/').map(str::to_owned)
            } else {
                None
            }
        })
    }

    /// Gives where to read `location`, which is the location itself if no prefix matches it.
    pub fn apply(&self, location: &str) -> String {
        self.mapped(location).unwrap_or_else(|| location.to_owned())
    }
}

fn with_trailing_slash(prefix: &str) -> String {
    if prefix.ends_with('/') {
        prefix.to_owned()
    } else {
        format!("{prefix}/")
    }
}

/// How the paths in a table's metadata are to be resolved.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum PathResolution {
    /// The table may be a copy. A path that the map matches is left for the connection to map.
    MayHaveMoved(PrefixMap),
    /// Paths are read as they are recorded, as in a bundle.
    Recorded,
    /// Paths are read as they are recorded, and the metadata is a catalog's reply, not the file
    /// itself.
    FromCatalog,
}

impl Default for PathResolution {
    fn default() -> Self {
        Self::MayHaveMoved(PrefixMap::default())
    }
}
