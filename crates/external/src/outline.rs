//! Describes files without reading all their rows, so that an engine can be told to read them.

use std::sync::Arc;

use icesonde_core::{FileType, Result, Storage, file_name};
use icesonde_spec::schema::{NestedField, PrimitiveType};

use crate::chunks::{TextChunk, read_first_rows};
use crate::csv::cells::read_cells;
use crate::json_lines::read_json_columns;
use crate::listed_source::ListedSource;
use crate::partition_keys::partition_keys;

/// What a statement for another engine must say to read the same files as the page does.
#[derive(Clone)]
pub struct FilesOutline {
    /// The files' format as Spark names it: `csv`, `orc` or `parquet`.
    pub format: &'static str,
    /// The delimiter of CSV files, or `None` for another format.
    pub delimiter: Option<char>,
    /// The characters that end the header of the first CSV file. For another format it is `\n`.
    pub line_end: &'static str,
    /// The columns that the files store. Those of CSV files are all strings.
    pub stored_fields: Vec<NestedField>,
    /// The columns that the files' `key=value` folders add, outermost first.
    pub partition_fields: Vec<NestedField>,
}

/// An outline, or the end of a sentence that says why an engine would not read the same rows.
type OutlineOrReason = std::result::Result<FilesOutline, String>;

impl ListedSource {
    /// Describes the files for another engine, from their footers or from the start of the first
    /// CSV file. The inner error says why an engine would not read the same rows, as the end of a
    /// sentence.
    pub async fn outline(
        &self,
        storage: Arc<dyn Storage>,
        wanted: &[NestedField],
    ) -> Result<OutlineOrReason> {
        let refuse = |reason: &str| Ok(Err(reason.to_owned()));
        let mut folders = self.files.iter().flat_map(|file| file.folders.split('/'));
        if folders.any(|folder| !folder.is_empty() && !folder.contains('=')) {
            return refuse("it would skip the folders that are not named key=value");
        }
        let mut names = self.files.iter().map(|file| file_name(&file.location));
        if names.any(|name| name.starts_with(['_', '.'])) {
            return refuse("it would skip a file whose name begins with _ or a dot");
        }

        let mut outline = match self.file_type() {
            FileType::JsonLines => {
                return refuse("it would drop any JSON field that is not in the table");
            }
            FileType::Csv => {
                let first_rows = read_first_rows(&*storage, &self.text_files()).await?;
                if first_rows.as_ref().is_some_and(|chunk| !chunk.is_utf8) {
                    return refuse("the file is not UTF-8");
                }
                let Some(outline) = first_rows.and_then(|chunk| self.csv_outline(&chunk)) else {
                    return refuse(
                        "the file does not begin with a plain header, or has quotes of another \
                         kind",
                    );
                };
                outline
            }
            _ => self.columnar_outline(storage, wanted).await?,
        };

        for key in partition_keys(&self.files, wanted)? {
            if outline
                .stored_fields
                .iter()
                .any(|column| column.name.eq_ignore_ascii_case(&key.name))
            {
                return refuse("it would read a folder's key instead of the column of that name");
            }
            outline
                .partition_fields
                .push(NestedField::optional(0, &key.name, key.primitive));
        }
        Ok(Ok(outline))
    }

    /// Returns an outline with no keys, or `None` unless the file's layout is plain.
    fn csv_outline(&self, first_rows: &TextChunk) -> Option<FilesOutline> {
        let part = first_rows.as_part(&self.files, 0);
        let layout = part.layout.filter(|layout| layout.is_plain)?;
        let after_header = &part.text[layout.rows_start..];
        let line_end = ["\r\n", "\r"]
            .into_iter()
            .find(|line_end| after_header.starts_with(line_end));
        let column = |name: &String| NestedField::optional(0, name, PrimitiveType::String);
        Some(FilesOutline {
            format: "csv",
            delimiter: Some(layout.dialect.delimiter.into()),
            line_end: line_end.unwrap_or("\n"),
            stored_fields: layout.names.iter().map(column).collect(),
            partition_fields: Vec::new(),
        })
    }

    /// Returns an outline with no keys.
    async fn columnar_outline(
        &self,
        storage: Arc<dyn Storage>,
        wanted: &[NestedField],
    ) -> Result<FilesOutline> {
        let is_orc = self.is_orc(&*storage).await?;
        let mut table = self.open_columnar(storage, wanted).await?;
        table.fields.truncate(table.stored_field_count);
        Ok(FilesOutline {
            format: if is_orc { "orc" } else { "parquet" },
            delimiter: None,
            line_end: "\n",
            stored_fields: table.fields,
            partition_fields: Vec::new(),
        })
    }

    /// Returns the names of the columns in the first rows of text, in their order. Parquet and ORC
    /// files have their own types, and give none.
    pub async fn first_column_names(&self, storage: &dyn Storage) -> Result<Vec<String>> {
        if self.file_type() == FileType::Parquet {
            return Ok(Vec::new());
        }
        let Some(chunk) = read_first_rows(storage, &self.text_files()).await? else {
            return Ok(Vec::new());
        };

        let part = chunk.as_part(&self.files, 0);
        let names = match part.layout {
            Some(layout) => read_cells(&part, layout)
                .map(|csv| csv.columns.into_iter().map(|column| column.name).collect()),
            None => read_json_columns(&part, &[]).map(|json| {
                json.columns
                    .into_iter()
                    .map(|column| column.field.name)
                    .collect()
            }),
        };
        names.map_err(|problem| problem.or_in_file(part.location))
    }
}
