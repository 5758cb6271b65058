//! What can be said of files without reading their rows, so that an engine can be told to read them.

use std::sync::Arc;

use icesonde_core::{FileType, Result, Storage};
use icesonde_spec::schema::{NestedField, PrimitiveType};

use crate::chunks::beginning;
use crate::{ListedSource, csv, folder, json_lines};

#[derive(Clone)]
pub struct FilesOutline {
    /// As Spark names it.
    pub format: &'static str,
    /// Of CSV files, whose columns are all strings.
    pub delimiter: Option<char>,
    /// That of the header.
    pub line_end: &'static str,
    pub stored: Vec<NestedField>,
    /// Those of the folders.
    pub keys: Vec<NestedField>,
}

impl ListedSource {
    /// The inner error says why an engine would not read the same rows, as the end of a sentence.
    pub async fn outline(
        &self,
        storage: Arc<dyn Storage>,
        wanted: &[NestedField],
    ) -> Result<std::result::Result<FilesOutline, String>> {
        let no = |reason: &str| Ok(Err(reason.to_owned()));
        let mut folders = self.members.iter().flat_map(|one| one.folders.split('/'));
        if folders.any(|folder| !folder.is_empty() && !folder.contains('=')) {
            return no("it would pass over the folders that are not named key=value");
        }
        if self
            .members
            .iter()
            .any(|one| icesonde_core::file_name(&one.location).starts_with(['_', '.']))
        {
            return no("it would pass over a file whose name begins with _ or a dot");
        }
        let mut line_end = "\n";
        let (format, delimiter, stored) = match self.file_type() {
            FileType::JsonLines => {
                return no("it would drop any member of the JSON that the table lacks");
            }
            FileType::Csv => {
                let first = beginning(&*storage, &self.text_files()).await?;
                if first.as_ref().is_some_and(|chunk| !chunk.is_utf8) {
                    return no("the file is not UTF-8");
                }
                let first = first.as_ref().map(|chunk| chunk.text(&self.members, 0));
                let Some(layout) = first
                    .and_then(|text| text.layout)
                    .filter(|layout| layout.is_plain)
                else {
                    return no(
                        "the file does not begin with a plain header, or has quotes of another kind",
                    );
                };
                let after_header = first.map_or("", |first| &first.text[layout.rows_start..]);
                line_end = ["\r\n", "\r"]
                    .into_iter()
                    .find(|end| after_header.starts_with(end))
                    .unwrap_or(line_end);
                let column = |name: &String| NestedField::optional(0, name, PrimitiveType::String);
                (
                    "csv",
                    Some(layout.dialect.delimiter.into()),
                    layout.names.iter().map(column).collect(),
                )
            }
            _ => {
                let format = if self.is_orc(&*storage).await? {
                    "orc"
                } else {
                    "parquet"
                };
                let mut table = self.open(storage, wanted).await?;
                table.fields.truncate(table.stored);
                (format, None, table.fields)
            }
        };
        let keys = Vec::from_iter(
            folder::keys(&self.members, wanted)?
                .into_iter()
                .map(|key| NestedField::optional(0, &key.name, key.primitive)),
        );
        if keys.iter().any(|key| {
            stored
                .iter()
                .any(|own| own.name.eq_ignore_ascii_case(&key.name))
        }) {
            return no("it would read a folder's key in place of the column of that name");
        }
        Ok(Ok(FilesOutline {
            format,
            delimiter,
            line_end,
            stored,
            keys,
        }))
    }

    /// The columns of the first rows of text, in their order. Other files have their own types, and give none.
    pub async fn first_names(&self, storage: &dyn Storage) -> Result<Vec<String>> {
        if self.file_type() == FileType::Parquet {
            return Ok(Vec::new());
        }
        let Some(chunk) = beginning(storage, &self.text_files()).await? else {
            return Ok(Vec::new());
        };
        let text = chunk.text(&self.members, 0);
        let names = match text.layout {
            Some(layout) => csv::cells::cells(&text, layout)
                .map(|cells| cells.columns.into_iter().map(|(name, _)| name).collect()),
            None => json_lines::parse(&text, &[]).map(|json| {
                json.columns
                    .into_iter()
                    .map(|(field, _)| field.name)
                    .collect()
            }),
        };
        names.map_err(|problem| problem.or_in_file(text.location))
    }
}
