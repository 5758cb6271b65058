//! Hive Metastore, which a browser cannot reach, but whose table parameters can be pasted.

use icesonde_core::{Cause, Problem};

/// The value in a pasted line or table of Hive Metastore's parameters.
pub(crate) fn find_metadata_location(pasted: &str) -> Option<&str> {
    const NAME: &str = "metadata_location";
    let is_gap = |one: char| one.is_whitespace() || "=:|,'\"`".contains(one);
    let mut places = pasted.match_indices(NAME).filter(|(at, _)| {
        pasted[..*at]
            .chars()
            .next_back()
            .is_none_or(|one| is_gap(one) || "({".contains(one))
    });
    places.find_map(|(at, _)| {
        let value = pasted[at + NAME.len()..]
            .strip_prefix(is_gap)?
            .trim_start_matches(is_gap)
            .lines()
            .next()?;
        let end = [".metadata.json.gz", ".metadata.json"]
            .iter()
            .find_map(|end| Some(value.find(end)? + end.len()))?;
        Some(&value[..end])
    })
}

pub(crate) fn hive_metastore_unsupported() -> Problem {
    Problem::new(Cause::Unsupported, "a browser cannot speak Hive Metastore's Thrift").remedy(
        "Open the table's metadata_location, which SHOW TBLPROPERTIES in Hive gives, or use a REST front such as Amoro or Gravitino.",
    )
}
