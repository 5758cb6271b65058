//! Hive Metastore, which a browser cannot reach, but whose table parameters can be pasted.

use icesonde_core::{Cause, Problem};

const PARAMETER: &str = "metadata_location";

/// Finds the value of `metadata_location` in a pasted line or table of Hive Metastore's parameters.
pub(crate) fn find_metadata_location(pasted: &str) -> Option<&str> {
    pasted.match_indices(PARAMETER).find_map(|(start, _)| {
        // The name also ends `previous_metadata_location`.
        let starts_word = pasted[..start]
            .chars()
            .next_back()
            .is_none_or(|before| is_separator(before) || "({".contains(before));
        if starts_word {
            leading_metadata_file(&pasted[start + PARAMETER.len()..])
        } else {
            None
        }
    })
}

/// Reads the path of a metadata file from the text that follows the parameter's name.
fn leading_metadata_file(after_name: &str) -> Option<&str> {
    let line = after_name
        .strip_prefix(is_separator)?
        .trim_start_matches(is_separator)
        .lines()
        .next()?;
    let end = [".metadata.json.gz", ".metadata.json"]
        .iter()
        .find_map(|suffix| Some(line.find(suffix)? + suffix.len()))?;
    Some(&line[..end])
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "=:|,'\"`".contains(character)
}

/// Reports that Hive Metastore cannot be reached, and says what to open instead.
pub(crate) fn hive_metastore_unsupported() -> Problem {
    Problem::new(
        Cause::Unsupported,
        "a browser cannot use Hive Metastore's Thrift protocol",
    )
    .with_remedy(
        "Open the catalog with the launcher: icesonde --catalog NAME. Or open the table's \
         metadata_location, which SHOW TBLPROPERTIES shows in Hive.",
    )
}
