//! What can be told from a location's text.

/// The files that can be read without a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileType {
    Parquet,
    Csv,
    JsonLines,
}

impl FileType {
    /// By its extension, in any letter case and before any `.gz`.
    pub fn of(location: &str) -> Option<Self> {
        match file_name(location)
            .to_ascii_lowercase()
            .trim_end_matches(".gz")
            .rsplit_once('.')?
            .1
        {
            "parquet" | "parq" | "pq" => Some(Self::Parquet),
            "csv" | "tsv" | "tab" | "psv" | "txt" => Some(Self::Csv),
            "jsonl" | "ndjson" | "json" => Some(Self::JsonLines),
            _ => None,
        }
    }

    /// Such a file is read as CSV when it is named, but among other files it is more likely to be prose.
    pub fn is_txt(location: &str) -> bool {
        location
            .to_ascii_lowercase()
            .trim_end_matches(".gz")
            .ends_with(".txt")
    }
}

/// All before the last `/`.
pub fn parent(location: &str) -> &str {
    location.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// All after the last `/`.
pub fn file_name(location: &str) -> &str {
    location.rsplit_once('/').map_or(location, |(_, name)| name)
}
