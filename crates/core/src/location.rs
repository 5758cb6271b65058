//! What can be told from a location's text.

/// A format of file that can be read without a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileType {
    /// Apache Parquet.
    Parquet,
    /// Delimited text, whether by commas, tabs or another character.
    Csv,
    /// JSON text, usually with one object on each line.
    JsonLines,
}

impl FileType {
    /// Tells a file's type by its extension, in any letter case and before any `.gz`.
    pub fn from_location(location: &str) -> Option<Self> {
        let name = file_name(location).to_ascii_lowercase();
        let (_, extension) = name.trim_end_matches(".gz").rsplit_once('.')?;
        match extension {
            "parquet" | "parq" | "pq" => Some(Self::Parquet),
            "csv" | "tsv" | "tab" | "psv" | "txt" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::JsonLines),
            _ => None,
        }
    }

    /// Whether the name ends in `.txt`. Such a file is read as CSV when it is named, but among
    /// other files it is more likely to be prose.
    pub fn is_txt(location: &str) -> bool {
        location
            .to_ascii_lowercase()
            .trim_end_matches(".gz")
            .ends_with(".txt")
    }
}

/// Gives all that comes before the last `/`, which is nothing if there is no `/`.
pub fn parent(location: &str) -> &str {
    location.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// Gives all that comes after the last `/`, which is the whole text if there is no `/`.
pub fn file_name(location: &str) -> &str {
    location.rsplit_once('/').map_or(location, |(_, name)| name)
}
