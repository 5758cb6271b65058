use serde::{Deserialize, Serialize};

/// Where recorded paths can be read instead. The longest prefix wins, and matches only whole segments.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrefixMap(Vec<(String, String)>);

impl PrefixMap {
    pub fn add(&mut self, from: &str, to: &str) {
        let folder = |prefix: &str| {
            if prefix.ends_with('/') {
                prefix.to_owned()
            } else {
                format!("{prefix}/")
            }
        };
        let place = self
            .0
            .iter()
            .take_while(|(known, _)| known.len() >= folder(from).len())
            .count();
        self.0.insert(place, (folder(from), folder(to)));
    }

    /// `None` if no prefix matches.
    pub fn mapped(&self, location: &str) -> Option<String> {
        self.0
            .iter()
            .find_map(|(from, to)| match location.strip_prefix(from) {
                Some(rest) => Some(format!("{to}{rest}")),
                None => to
                    .strip_suffix('/')
                    .filter(|_| from.strip_suffix('/') == Some(location))
                    .map(str::to_owned),
            })
    }

    pub fn apply(&self, location: &str) -> String {
        self.mapped(location).unwrap_or_else(|| location.to_owned())
    }
}

/// How the paths in a table's metadata are to be taken.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum PathResolution {
    /// The table may be a copy. A path that the map matches is left for the connection to map.
    MayHaveMoved(PrefixMap),
    /// As they stand, as in a bundle.
    Recorded,
    /// As they stand, and the metadata is a catalog's reply, not the file itself.
    FromCatalog,
}

impl Default for PathResolution {
    fn default() -> Self {
        Self::MayHaveMoved(PrefixMap::default())
    }
}
