//! The keys and values that are found in pasted text.

use crate::settings::aliases::is_understood;

/// Stands for a value that the text does not hold.
pub(crate) const VARIABLE: &str = "${}";

pub(crate) type Pairs = Vec<(String, String)>;

/// The catalog that a key belongs to, if any, and the rest of it.
pub(crate) fn split_key(key: &str) -> (String, String) {
    let key = key
        .strip_prefix("$Env:")
        .or(key.strip_prefix("$env:"))
        .unwrap_or(key);
    if let Some((name, rest)) = key
        .strip_prefix("PYICEBERG_CATALOG__")
        .and_then(|rest| rest.split_once("__"))
    {
        return (
            name.to_lowercase(),
            rest.to_lowercase().replace("__", ".").replace('_', "-"),
        );
    }
    let prefixes = ["spark.sql.catalog.", "catalog.", "catalogs."];
    let named = prefixes
        .iter()
        .find_map(|prefix| key.strip_prefix(prefix)?.split_once('.'));
    let (name, rest) = named.unwrap_or(("", key));
    (
        name.to_owned(),
        rest.trim_start_matches("spark.")
            .trim_start_matches("hadoop.")
            .to_owned(),
    )
}

pub(crate) fn is_wanted(key: &str) -> bool {
    is_understood(&split_key(key).1)
}
