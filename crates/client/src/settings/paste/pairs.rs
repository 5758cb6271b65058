//! The keys and values that are found in pasted text.

use crate::settings::aliases::is_understood;

/// This stands for a value that the text computes, and so does not hold.
pub(super) const VARIABLE: &str = "${}";

/// Keys with their values, in the order of the text.
pub(super) type PastedPairs = Vec<(String, String)>;

/// A pasted key, without the prefixes that each tool puts before a property's name.
pub(super) struct PastedKey {
    /// The catalog that the key belongs to. It is empty if the key belongs to none.
    pub catalog: String,
    pub property: String,
}

impl PastedKey {
    /// Reads a key of PyIceberg, Spark, Flink or Hadoop, or the name of a shell variable.
    pub(super) fn parse(key: &str) -> Self {
        let key = key
            .strip_prefix("$Env:")
            .or(key.strip_prefix("$env:"))
            .unwrap_or(key);
        if let Some(rest) = key.strip_prefix("PYICEBERG_CATALOG__")
            && let Some((catalog, property)) = rest.split_once("__")
        {
            return Self {
                catalog: catalog.to_lowercase(),
                property: property.to_lowercase().replace("__", ".").replace('_', "-"),
            };
        }

        let (catalog, property) = ["spark.sql.catalog.", "catalog.", "catalogs."]
            .iter()
            .find_map(|prefix| key.strip_prefix(prefix)?.split_once('.'))
            .unwrap_or(("", key));
        let property = property
            .trim_start_matches("spark.")
            .trim_start_matches("hadoop.");
        Self {
            catalog: catalog.to_owned(),
            property: property.to_owned(),
        }
    }
}

/// Whether a pasted key has any bearing on the settings.
pub(super) fn is_wanted(key: &str) -> bool {
    is_understood(&PastedKey::parse(key).property)
}

/// Keeps the pairs whose keys have a bearing on the settings.
pub(super) fn only_wanted(mut pairs: PastedPairs) -> PastedPairs {
    pairs.retain(|(key, _)| is_wanted(key));
    pairs
}
